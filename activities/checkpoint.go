package activities

import (
	"context"

	"hydranet/internal/code/workspace"
	"hydranet/internal/contract"
)

func (s *changeSteps) checkpoint(ctx context.Context, _ string, in contract.CheckpointInput) (result contract.CheckpointResult, err error) {
	parent, _, err := s.repo.ReadCheckpoint(in.Parent)
	if err != nil {
		return result, err
	}
	changes, err := s.repo.Changes(parent.Tree, in.Tree)
	if err != nil {
		return result, err
	}
	in.Saved.Files = contract.ListFiles(workspace.Paths(changes))
	result.Saved = in.Saved
	if result.Saved.Commit, err = s.repo.Checkpoint(in); err != nil || in.Tree == s.base() {
		return result, err
	}
	// Also a checkpoint that changes nothing holds the whole patch, and may be the one that a rollback returns to.
	patch, err := s.prover.Classify(ctx, in.Tree)
	result.ChangesTests = len(patch.Altered)+len(patch.Hooks) > 0
	result.OnlyNewTests = len(changes) > 0 && len(patch.NewTests) > 0 && len(patch.Source) == 0 && !result.ChangesTests
	return result, err
}
