package workflows

import (
	"go.temporal.io/sdk/temporal"
	"go.temporal.io/sdk/workflow"

	"hydranet/internal/contract"
)

// VerifyChange is one `hydra verify`: the baseline and the proof of a run, for a change that exists already.
func VerifyChange(ctx workflow.Context, in contract.FixInput) (contract.Outcome, error) {
	r, err := newRun(ctx, in)
	if err != nil {
		return contract.Outcome{}, err
	}
	work, stop := workflow.WithCancel(ctx)
	r.stop, r.Model = stop, ""
	r.dispatch(ctx)
	r.listen(ctx)
	if err := r.judge(work, *in.Candidate); err != nil {
		r.halt(nil, err)
	}
	outcome := r.finish(ctx)
	if ctx.Err() != nil {
		return outcome, temporal.NewCanceledError(outcome)
	}
	return outcome, nil
}

// judge shows the change as one attempt with one checkpoint, so that every view of a run can show it.
func (r *run) judge(ctx workflow.Context, change contract.Candidate) error {
	h := &head{Phase: phaseVerify, Attempt: 1, At: contract.Position{Commit: change.Saved.Commit, Tree: change.Tree}}
	r.Attempts, r.Best = h.Attempt, candidate{Attempt: h.Attempt, At: h.At}
	branch := contract.Branch{Name: contract.AttemptBranch(h.Attempt), From: r.in.Start.Commit, Hypothesis: r.in.Task.Title}
	r.emit(ctx, contract.Event{Type: contract.BranchCreated, Attempt: h.Attempt, Branch: &branch})
	r.emit(ctx, contract.Event{Type: contract.CheckpointCreated, Attempt: h.Attempt, Summary: change.Saved.Action, Checkpoint: &change.Saved})

	baseline, err := r.measure(ctx, h)
	if err != nil {
		return err
	}
	r.Baseline = &baseline
	r.emit(ctx, contract.Event{Type: contract.ToolResult, Tool: contract.Baseline, Summary: baseline.Summary, Detail: baseline.Failure})
	result, err := r.prove(ctx, h, h.At)
	if err == nil {
		r.decide(contract.Outcome{Verdict: result.Proof.Verdict, Ending: contract.EndedFixed, Attempt: h.Attempt, Result: h.At, Proof: &result.Proof})
	}
	return err
}
