package activities

import (
	"context"
	"errors"

	"hydranet/internal/code/workspace"
	"hydranet/internal/contract"
	"hydranet/internal/disk"
	"hydranet/internal/fault"
)

// commit makes the commit that a person is asked to approve, and keeps it for the delivery. It makes no branch.
func (s *deliverySteps) commit(ctx context.Context, _ string, in contract.DeliverInput) (string, error) {
	// An approval accepts the fix's test changes, so the commit has the message and the files of the proof with them.
	var accepted contract.Proof
	if err := s.run.GetJSON(in.Outcome.Proof.IfAccepted, &accepted); err != nil {
		return "", err
	}
	if accepted.Verdict != "" && accepted.Verdict != contract.Failed {
		accepted.Account = in.Outcome.Proof.Account
		in.Outcome.Verdict, in.Outcome.Proof = accepted.Verdict, &accepted
	}
	origin, err := s.destination()
	if err != nil {
		return "", err
	}
	result, err := s.result(ctx, origin, in)
	if err != nil {
		return "", err
	}
	made, err := s.repo.Commit(ctx, origin, result)
	if err == nil {
		err = s.repo.Keep(ctx, origin, made)
	}
	if err == nil || ctx.Err() != nil || disk.IsFull(err) {
		return made.Commit, err
	}
	return "", undelivered{fault.With(s.withWayOn("the commit to approve could not be made", origin, err),
		"the fix is kept: `hydra diff %s` prints it, and `hydra resume %[1]s` tries again", s.run.ID)}
}

// destination reads the origin anew, since `hydra resume --repo` may have named another repository after this worker began.
func (s *deliverySteps) destination() (workspace.Origin, error) {
	manifest, err := s.run.Manifest()
	return manifest.Origin, err
}

// result describes the commits of an outcome.
func (s *deliverySteps) result(ctx context.Context, origin workspace.Origin, in contract.DeliverInput) (result workspace.Result, err error) {
	result = workspace.Result{Tree: in.Outcome.Result.Tree, Time: in.Time, MayRestore: in.Resumed}
	if result.Message, err = s.commitMessage(ctx, origin, in.Outcome); err != nil {
		return result, err
	}
	err = s.run.GetJSON(in.Outcome.Proof.LeftOut, &result.LeftOut)
	return result, err
}

// commitsFor returns the approved commit, if there is one, and otherwise makes one. An approved commit is replaced
// only after a person has been told that it is lost.
func (s *deliverySteps) commitsFor(ctx context.Context, origin workspace.Origin, approved string, result workspace.Result) (workspace.Commits, error) {
	if approved != "" {
		if made, err := s.repo.PutBack(ctx, origin, approved); !errors.Is(err, workspace.ErrCommitLost) || !result.MayRestore {
			return made, err
		}
	}
	return s.repo.Commit(ctx, origin, result)
}
