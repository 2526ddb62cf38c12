package activities

import (
	"cmp"
	"context"
	"slices"

	"hydranet/internal/code/workspace"
	"hydranet/internal/contract"
	"hydranet/internal/search/reaper"
)

// rollback leaves the dead attempt's branch as it is. What goes is its folder, its sandbox and its scratch.
func (s *changeSteps) rollback(ctx context.Context, _ string, in contract.RollbackInput) (result contract.RollbackResult, err error) {
	var tracker reaper.Tracker
	if err := cmp.Or(s.run.GetJSON(in.Memory, &tracker), s.fetch(in.From.Tree, in.To.Tree)); err != nil {
		return result, err
	}
	kept, err := s.digest(in.To.Tree)
	if err != nil {
		return result, err
	}
	result.Digests = slices.DeleteFunc(tracker.Circled(), func(digest string) bool { return digest == kept })
	changes, err := s.repo.Changes(in.To.Tree, in.From.Tree)
	if err != nil {
		return result, err
	}
	// An attempt may have ended by undoing its own work; the files that it circled in still count.
	result.Files = slices.Compact(slices.Sorted(slices.Values(append(workspace.Paths(changes), tracker.Files()...))))
	result.Files = result.Files[:min(len(result.Files), maxCompared)]
	s.agents.session(in.Attempt).Close()
	result.Checksum, err = s.executor.Rollback(ctx, in.Attempt, in.To.Tree)
	return result, err
}
