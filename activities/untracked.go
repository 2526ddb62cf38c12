package activities

import (
	"context"
	"slices"
	"time"

	"hydranet/internal/code/workspace"
	"hydranet/internal/contract"
	"hydranet/internal/proof/needed"
	"hydranet/internal/proof/verdict"
)

// leaveOutUntracked finds the user's untracked files that a fix does without, by running the commands of its proof
// on trees that lack them. The decision then has those runs, which are about the tree that the branch will hold.
func (s *proofSteps) leaveOutUntracked(ctx context.Context, tree string, decision *verdict.Decision) error {
	untracked := s.manifest.Origin.Untracked
	if len(untracked) == 0 || decision.Verdict == contract.Failed {
		return nil
	}
	changes, err := s.repo.Changes(s.base(), tree)
	if err != nil {
		return err
	}
	copies, err := s.repo.CopiesOf(s.base(), untracked, changes)
	if err != nil {
		return err
	}
	untracked = slices.Concat(untracked, copies)
	// What the fix writes is needed, unless a proof holds for the rest of the fix alone.
	written := workspace.Paths(slices.DeleteFunc(slices.Clone(changes), func(c workspace.Change) bool { return !c.After.Exists() }))
	hasRest := slices.ContainsFunc(changes, func(c workspace.Change) bool { return !slices.Contains(untracked, c.Path) })
	if decision.Verdict != contract.Verified || !hasRest {
		untracked = slices.DeleteFunc(slices.Clone(untracked), func(name string) bool { return slices.Contains(written, name) })
	}
	withApp, err := s.appIsHealthy(ctx, tree)
	if err != nil {
		return err
	}
	proved := decision.Runs
	var longest time.Duration
	leftOut, err := needed.Spare(untracked, needed.ProofFiles(*decision), func(without []string) (bool, error) {
		// Stop early: if the time budget ended within this step, the finished proof would be lost with it.
		if deadline, has := ctx.Deadline(); has && time.Until(deadline) < 2*longest {
			return false, needed.ErrEnough
		}
		defer func(began time.Time) { longest = max(longest, time.Since(began)) }(time.Now())
		lean, err := s.repo.Without(tree, without)
		if err != nil {
			return false, err
		}
		var runs []verdict.Run
		for _, run := range proved {
			report, err := s.prover.TestFresh(ctx, lean, s.prover.Options(run.Command))
			if err != nil || !needed.Holds(decision.Proof, run.Report, report, without) {
				return false, err
			}
			runs = append(runs, verdict.Run{Command: run.Command, Report: report, Exact: true})
		}
		if withApp {
			if healthy, err := s.appIsHealthy(ctx, lean); !healthy {
				return false, err
			}
		}
		decision.Runs = runs
		return true, nil
	})
	if err == nil && len(leftOut) > 0 {
		decision.LeftOut, err = s.run.PutJSON(leftOut)
	}
	return err
}

// appIsHealthy is false in a run without an app.
func (s *proofSteps) appIsHealthy(ctx context.Context, tree string) (bool, error) {
	if s.settings.App.Mode == "" {
		return false, nil
	}
	result, err := s.apps.appCheck(ctx, "", contract.AppCheckInput{Tree: tree, Validate: true})
	return result.Healthy && err == nil, err
}
