package activities

import (
	"context"
	"fmt"
	"strings"

	"hydranet/internal/contract"
	"hydranet/internal/disk"
	"hydranet/internal/workspace"
)

// deliver always writes the patch. Only a fix of the run's own gets a branch, and only a verified one is applied.
func (s *Session) deliver(ctx context.Context, _ string, in contract.DeliverInput) (contract.Delivery, error) {
	outcome := in.Outcome
	patch, err := s.repo.Patch(s.base(), outcome.Result.Tree)
	if err != nil || patch == "" {
		return contract.Delivery{}, err
	}
	delivery := contract.Delivery{Patch: s.run.PatchPath()}
	if err := disk.Write(delivery.Patch, []byte(patch)); err != nil || outcome.Verdict == contract.Failed || s.manifest.Input.Task.Verifies != nil {
		return delivery, err
	}
	result := workspace.Result{Branch: "hydra/fix-" + s.run.ID, Tree: outcome.Result.Tree, Message: s.commitMessage(outcome), Time: in.Time}
	switch commit, err := s.repo.Deliver(ctx, s.manifest.Origin, result); {
	case disk.IsFull(err) || err != nil && ctx.Err() != nil:
		return delivery, err
	case err != nil:
		delivery.Problem = fmt.Sprintf("the branch could not be created: %v\n  apply the patch instead: git apply %s", err, delivery.Patch)
	default:
		delivery.Branch, delivery.Commit, delivery.OnUncommitted = result.Branch, commit, len(s.manifest.Origin.Uncommitted) > 0
	}
	if s.settings.Apply && outcome.Verdict != contract.Verified {
		delivery.Problem += "\n--apply writes only a verified fix\n  read this one first, then: git apply " + delivery.Patch
	} else if s.settings.Apply {
		err := s.repo.Apply(s.manifest.Origin, outcome.Result.Tree)
		if delivery.Applied = err == nil; err != nil {
			delivery.Problem += fmt.Sprintf("\nthe fix was not applied: %v\n  merge it yourself: git cherry-pick %s", err, result.Branch)
		}
	}
	if in.NoPullRequest != "" {
		delivery.Problem += "\nthe pull request was given up: " + in.NoPullRequest
	} else if err := s.openPullRequest(ctx, outcome, &delivery); err != nil {
		return delivery, err
	}
	delivery.Problem = strings.TrimSpace(delivery.Problem)
	if outcome.Verdict != contract.Verified {
		return delivery, nil
	}
	s.learn(ctx, outcome.Result.Tree)
	return delivery, s.repo.Prune(outcome.Attempt)
}

func (s *Session) commitMessage(outcome contract.Outcome) string {
	var m strings.Builder
	fmt.Fprintf(&m, "Fix: %s\n\n", s.manifest.Input.Task.Title)
	for _, test := range outcome.Proof.Fixed {
		fmt.Fprintf(&m, "Failed before, passes now: %s\n", test)
	}
	for _, reason := range outcome.Proof.Reasons {
		fmt.Fprintf(&m, "Not proved: %s\n", reason)
	}
	fmt.Fprintf(&m, "\nHydra-Run: %s\nHydra-Verdict: %s\n", s.run.ID, outcome.Verdict)
	return strings.ReplaceAll(m.String(), "\x00", "")
}
