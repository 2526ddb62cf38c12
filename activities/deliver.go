package activities

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"hydranet/internal/code/workspace"
	"hydranet/internal/contract"
	"hydranet/internal/disk"
	"hydranet/internal/fault"
)

// deliverySteps hand a result over.
type deliverySteps struct {
	*files
	search *searchSteps
}

// undelivered marks a result that is ready, and could not be handed over. The run waits until it can be.
type undelivered struct{ error }

func (u undelivered) Unwrap() error { return u.error }

// deliver always writes the patch. Only a fix of the run's own gets a branch, and only a verified one is applied.
func (s *deliverySteps) deliver(ctx context.Context, _ string, in contract.DeliverInput) (contract.Delivery, error) {
	delivery, err := s.handOver(ctx, in)
	failed, is := errors.AsType[undelivered](err)
	if !is || ctx.Err() != nil || disk.IsFull(err) {
		return delivery, err
	}
	// A suspended run would hold up its batch. So that run closes undelivered, and a later `hydra resume` delivers it.
	if in.GivenUp != "" || s.manifest.Input.InBatch {
		delivery.Problem = strings.TrimSpace(delivery.Problem + "\n" + s.redact(failed.Error()))
		return delivery, nil
	}
	kept := "its patch is " + delivery.Patch
	if delivery.Branch != "" {
		kept = "it is on the branch " + delivery.Branch
	}
	return delivery, undelivered{fault.With(failed.error, "the %s fix is kept, and %s; `hydra resume %s` tries again, and `hydra abort %[3]s` gives the rest up", in.Outcome.Verdict, kept, s.run.ID)}
}

// redeliver hands over the result of a run that closed without it, and writes its evidence anew.
func (s *deliverySteps) redeliver(ctx context.Context, outcome contract.Outcome, closed time.Time) (delivery contract.Delivery, err error) {
	in := contract.DeliverInput{Outcome: outcome, Time: closed, Resumed: true}
	delivery, err = s.handOver(ctx, in)
	if failed, is := errors.AsType[undelivered](err); is {
		delivery.Problem = s.redact(failed.Error())
	} else if err != nil {
		return delivery, err
	}
	if delivery.Branch == "" && outcome.Delivery.Branch != "" {
		outcome.Delivery.Problem = delivery.Problem
		return outcome.Delivery, nil
	}
	in.Outcome.Delivery = delivery
	delivery.Evidence, err = s.evidence(ctx, "", in)
	return delivery, err
}

// handOver may be repeated. With an undelivered error, it returns the part that it did hand over.
func (s *deliverySteps) handOver(ctx context.Context, in contract.DeliverInput) (contract.Delivery, error) {
	outcome := in.Outcome
	patch, err := s.repo.Patch(s.base(), outcome.Result.Tree)
	if err != nil || patch == "" {
		return contract.Delivery{}, err
	}
	delivery := contract.Delivery{Patch: s.run.PatchPath()}
	if err := disk.Write(delivery.Patch, []byte(patch)); err != nil || outcome.Verdict == contract.Failed || s.manifest.Input.Task.Verifies != nil {
		return delivery, err
	}
	origin, err := s.destination()
	if err != nil {
		return delivery, err
	}
	result, err := s.result(ctx, origin, in)
	if err != nil {
		return delivery, err
	}
	branch := contract.FixBranchPrefix + s.run.ID
	made, err := s.commitsFor(ctx, origin, outcome.Approved, result)
	if err == nil {
		made.Commit, err = origin.CreateBranch(ctx, branch, made.Commit)
	}
	if err != nil {
		return delivery, undelivered{s.withWayOn("the branch could not be created", origin, err)}
	}
	delivery.Repo, delivery.Branch, delivery.Commit = origin.Root, branch, made.Commit
	delivery.OnUncommitted, delivery.Untracked, delivery.Restored = made.Uncommitted, contract.ListFiles(made.Untracked), made.Restored
	if outcome.Verdict == contract.Verified {
		s.search.learn(ctx, outcome.Result.Tree)
		_ = s.repo.Prune(outcome.Attempt) // this only tidies the run's own branches
	}
	var unapplied, unopened error
	if s.settings.Apply && outcome.Verdict != contract.Verified {
		delivery.Problem = "--apply writes only a verified fix\n  read this one first, then: git apply " + delivery.Patch
	} else if delivery.Applied = outcome.Delivery.Applied; s.settings.Apply && !delivery.Applied {
		if err := s.repo.Apply(origin, outcome.Result.Tree); err != nil {
			unapplied = fault.New("the fix was not applied: %w", err).Remedy("set your own changes aside, or merge it yourself: git cherry-pick %s", branch)
		}
		delivery.Applied = unapplied == nil
	}
	if origin.PullRequest != nil && in.GivenUp != "" {
		cause, _, _ := strings.Cut(in.GivenUp, "\n")
		unopened = errors.New("the pull request was given up: " + cause)
	} else if origin.PullRequest != nil {
		delivery.PullRequest, unopened = s.openPullRequest(ctx, origin, branch, made, *outcome.Proof)
	}
	if err := errors.Join(unapplied, unopened); err != nil {
		return delivery, undelivered{err}
	}
	return delivery, nil
}

// withWayOn adds a remedy to an error of the user's repository.
func (s *deliverySteps) withWayOn(what string, origin workspace.Origin, err error) error {
	remedy := fmt.Sprintf("mend that in %s, or name another clone: hydra resume %s --repo DIR", origin.Root, s.run.ID)
	switch {
	case errors.Is(err, disk.ErrDamaged):
		return err
	case errors.Is(err, workspace.ErrElsewhere):
		remedy = fmt.Sprintf("say where it is now: hydra resume %s --repo DIR", s.run.ID)
	case errors.Is(err, workspace.ErrStartGone):
		remedy = "fetch it back; or resume without it, and the branch begins at HEAD, with a labelled commit that puts back the files that were tested"
	case errors.Is(err, workspace.ErrCommitLost):
		remedy = "bring that back; or resume without it, and the branch gets the approved changes as a new commit, with a labelled one below it if the tested files must be put back"
	}
	return fault.New("%s: %w", what, err).Remedy("%s", remedy)
}
