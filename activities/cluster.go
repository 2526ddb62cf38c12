package activities

import (
	"context"

	"go.temporal.io/sdk/activity"

	"hydranet/internal/cluster/mesh"
	"hydranet/internal/contract"
)

// explain says why no node of a role takes an attempt.
func (s *Session) explain(ctx context.Context, step contract.Step[contract.Role]) (contract.Done[string], error) {
	ctx, end := s.running.begin(ctx, activity.GetInfo(ctx), step.Key)
	defer end()
	why, err := mesh.Shortage(s.home, step.Input)
	return contract.Done[string]{Result: why}, failure(ctx, err, s.redact)
}

// settle completes the manifest with what the nodes have found out. No head runs before it, so nothing reads it meanwhile.
func (s *Session) settle(_ context.Context, _ string, in contract.SettleInput) (contract.Nothing, error) {
	s.manifest.Adopt(in.Choice)
	s.manifest.Input.Task.Sandbox, s.manifest.Layer, s.settings = in.Sandbox, in.Layer, s.manifest.Input.Settings
	return contract.Nothing{}, s.run.Publish(s.manifest)
}
