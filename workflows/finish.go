package workflows

import (
	"go.temporal.io/sdk/workflow"

	"hydranet/internal/contract"
)

// decide settles the run and cancels every head. The first decision stands.
func (r *run) decide(outcome contract.Outcome) {
	if r.Outcome == nil {
		r.Outcome, r.Paused, r.suspended, r.waiting = &outcome, false, "", nil
		r.stop()
	}
}

func (r *run) abort(reason string) {
	r.decide(contract.Outcome{Verdict: contract.Failed, Ending: contract.EndedAborted, Reason: reason, Attempt: r.Best.Attempt, Result: r.Best.At})
}

// settle decides a run in which no head concluded, from the best that any of them reached.
func (r *run) settle() {
	outcome := contract.Outcome{Verdict: contract.Failed, Ending: contract.EndedFixed, Attempt: r.Best.Attempt, Result: r.Best.At, Proof: r.Best.Proof}
	if r.Stopped != nil {
		outcome.Ending, outcome.Reason = r.Stopped.Ending, r.Stopped.Reason
	}
	// A fix that nobody approved is handed over only as a patch.
	if r.in.Settings.Approve == contract.ApproveNone {
		outcome.Verdict = r.Best.verdict()
	}
	r.decide(outcome)
}

// finish cleans up and delivers, on success, failure and cancellation alike.
func (r *run) finish(ctx workflow.Context) contract.Outcome {
	if ctx.Err() != nil {
		r.abort("cancelled in Temporal")
	}
	r.settle()
	ctx, _ = workflow.NewDisconnectedContext(ctx)
	r.vacateAll(ctx, r.Heads...)
	_, cleanupErr := step[contract.Nothing](ctx, r, request{activity: contract.Cleanup, summary: "remove sandboxes and working folders", chore: true}, contract.Nothing{})
	if r.Outcome.Result.Commit != "" {
		in := &contract.DeliverInput{Outcome: *r.Outcome, Time: workflow.Now(ctx).UTC()}
		deliver := request{activity: contract.Deliver, summary: "the patch and the branch", chore: true, refresh: func() { in.Resumed = r.undelivered && !r.givenUp }}
		delivery, err := step[contract.Delivery](ctx, r, deliver, in)
		if err != nil && r.givenUp {
			in.GivenUp = err.Error()
			delivery, err = step[contract.Delivery](ctx, r, deliver, in)
		}
		if r.Outcome.Delivery = delivery; err != nil {
			r.Outcome.Delivery.Problem = err.Error() + "\n  `hydra diff` still prints the patch"
		}
	}
	r.leaveEvidence(ctx)
	if cleanupErr != nil && r.Outcome.Delivery.Problem == "" {
		r.Outcome.Delivery.Problem = cleanupErr.Error() + "\n  `hydra gc` removes what is left"
	}
	r.drain(ctx)
	r.closing = true
	r.emit(ctx, contract.Event{Type: contract.RunComplete, Attempt: r.Outcome.Attempt, Summary: string(r.Outcome.Verdict), Outcome: r.Outcome})
	return *r.Outcome
}

func (r *run) leaveEvidence(ctx workflow.Context) {
	if workflow.GetVersion(ctx, "evidence", workflow.DefaultVersion, 1) == workflow.DefaultVersion {
		return
	}
	path, err := step[string](ctx, r, request{activity: contract.Evidence, summary: "the facts for a merge gate", chore: true},
		contract.DeliverInput{Outcome: *r.Outcome, Time: workflow.Now(ctx).UTC()})
	if r.Outcome.Delivery.Evidence = path; err != nil && r.Outcome.Delivery.Problem == "" {
		r.Outcome.Delivery.Problem = err.Error() + "\n  `hydra evidence make` makes evidence for the branch"
	}
}
