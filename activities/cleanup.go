package activities

import (
	"context"

	"hydranet/internal/contract"
	"hydranet/internal/disk"
	"hydranet/internal/sandbox"
)

// release lets a run wait for days without holding a sandbox.
func (s *Session) release(context.Context, string, contract.Nothing) (contract.Nothing, error) {
	s.executor.Release()
	return contract.Nothing{}, nil
}

// cleanup removes every sandbox and working folder of the run, also those of a worker that was killed.
func (s *Session) cleanup(ctx context.Context, _ string, _ contract.Nothing) (contract.Nothing, error) {
	s.running.stop(ctx)
	s.apps.closeStages()
	s.agents.closeAll()
	s.executor.Release()
	sandbox.Sweep(ctx, s.home.ID, func(owner sandbox.Owner) bool { return owner.Run == s.run.ID || owner.Gone() })
	return contract.Nothing{}, disk.RemoveAll(s.run.WorkDir())
}
