package fix

import (
	"go.temporal.io/sdk/temporal"
	"go.temporal.io/sdk/workflow"

	"hydranet/internal/contract"
	"hydranet/internal/contract/event"
	"hydranet/internal/contract/step"
	"hydranet/internal/fault"
	"hydranet/workflows/durable"
)

// decide settles the run and cancels every head. The first decision stands.
func (r *run) decide(outcome contract.Outcome) {
	if r.Outcome == nil {
		r.Outcome = &outcome
		r.Control.End()
		r.cancelWork()
	}
}

func (s *search) aborted(reason string) contract.Outcome {
	return contract.Outcome{Verdict: contract.Failed, Ending: contract.EndedAborted, Reason: reason, Attempt: s.Best.Attempt, Result: s.Best.At}
}

// bestEffort is the outcome of a run in which no head concluded.
func (s *search) bestEffort() contract.Outcome {
	outcome := contract.Outcome{Verdict: contract.Failed, Ending: contract.EndedFixed, Attempt: s.Best.Attempt, Result: s.Best.At, Proof: s.Best.Proof}
	if s.Stopped != nil {
		outcome.Ending, outcome.Exhausted, outcome.Reason, outcome.Fault = s.Stopped.Kind, s.Stopped.Exhausted, s.Stopped.Error(), s.Stopped.Reason
	}
	// A fix that nobody approved is handed over only as a patch.
	if s.settings.Approve == contract.ApproveNone {
		outcome.Verdict = s.Best.verdict()
	}
	if quit := outcome.Ending == contract.EndedNotABug || outcome.Ending == contract.EndedGaveUp; quit && outcome.Verdict != contract.Failed {
		outcome.Ending = contract.EndedFixed // a patch stands, whatever its model has said since
	}
	if s.sawNoBug(outcome) {
		why := fault.Fault{
			Cause:  "the test command passes before any change, so it shows no bug; " + outcome.Fault.Cause,
			Remedy: "give {test} a command that fails, or say in {issue} how the bug shows",
		}
		outcome.Reason, outcome.Fault = why.String(), why
	}
	return outcome
}

// sawNoBug is true of a run that came to nothing because its target never failed. A larger budget would not help it.
func (s *search) sawNoBug(outcome contract.Outcome) bool {
	searched := outcome.Ending == contract.EndedGaveUp || outcome.Ending == contract.EndedOutOfBudget
	return searched && outcome.Verdict == contract.Failed && s.settings.Test != "" && s.Baseline != nil && s.Baseline.Failing == 0 &&
		s.Attempts > 0 && (s.Best.At.Tree == "" || s.Best.At.Tree == s.start.Tree)
}

// finish cleans up and delivers, on success, failure and cancellation alike.
func (r *run) finish(whole workflow.Context) (contract.Outcome, error) {
	if whole.Err() != nil {
		r.decide(r.aborted("cancelled in Temporal"))
	}
	r.decide(r.bestEffort())
	ctx, _ := workflow.NewDisconnectedContext(whole)
	outcome := r.Outcome
	note := func(err error, remedy string) {
		if err != nil && outcome.Delivery.Problem == "" {
			outcome.Delivery.Problem = err.Error() + "\n  " + remedy
		}
	}
	r.Seats.VacateAll(ctx, r.seated()...)
	_, unclean := durable.Do(ctx, r.Run, step.Cleanup, contract.Nothing{}, durable.Options{Summary: "remove sandboxes and working folders", Bookkeeping: true})
	var err error
	if outcome.Result.Commit != "" {
		outcome.Delivery, err = deliver(ctx, r.Run, *outcome)
		note(err, "`hydra diff` still prints the patch")
	}
	facts := contract.DeliverInput{Outcome: *outcome, Time: workflow.Now(ctx).UTC()}
	outcome.Delivery.Evidence, err = durable.Do(ctx, r.Run, step.Evidence, facts, durable.Options{Summary: "the facts for a merge gate", Bookkeeping: true})
	note(err, "`hydra evidence make` makes evidence for the branch")
	note(unclean, "`hydra gc` removes what is left")
	r.Control.Drain(ctx)
	r.Log.Emit(ctx, event.Completed(outcome))
	if whole.Err() != nil {
		return *outcome, temporal.NewCanceledError(*outcome)
	}
	return *outcome, nil
}

// deliver hands the result over. If a person gives that up, it still hands over what it can.
func deliver(ctx workflow.Context, run *durable.Run, outcome contract.Outcome) (contract.Delivery, error) {
	in := contract.DeliverInput{Outcome: outcome, Time: workflow.Now(ctx).UTC()}
	options := durable.Options{Summary: "the patch and the branch", Bookkeeping: true}
	delivery, err := durable.Do(ctx, run, step.Deliver, in, options, func(sent *contract.DeliverInput) {
		sent.Resumed = run.Control.Resumed(contract.Deliver)
		in.Time = sent.Time // a migrated step has its old time, and so makes the same commit
	})
	if err != nil && run.Control.GivenUp() {
		in.GivenUp = err.Error()
		return durable.Do(ctx, run, step.Deliver, in, options)
	}
	return delivery, err
}
