package durable

import (
	"cmp"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"time"

	"go.temporal.io/sdk/temporal"
	"go.temporal.io/sdk/workflow"

	"hydranet/internal/contract"
	"hydranet/internal/contract/step"
)

// maxMoves is how many other nodes get a step that one could not do, before that counts against the run.
const maxMoves = 2

// Options say how a step is done.
type Options struct {
	Summary string
	// Bookkeeping runs while the run is paused or waits for an approval, and whatever the budget.
	Bookkeeping bool
	// Local does a short step of bookkeeping within the workflow's own task. It costs no round trip and leaves one
	// event in the history, and nothing else that the task decides is sent to Temporal before it has ended.
	Local bool
	// Wasted, if set, receives what the requests of a failed model call have cost.
	Wasted *contract.Call
	// Took, if set, receives the step's time, which the caller then charges.
	Took *time.Duration
	// Head, on a cluster, makes the step run at that head's seat.
	Head *Head
	// queue makes it run on any node that polls that queue.
	queue string
}

// Do does one activity, once in effect: every execution carries the same key. Each refresh may update the input
// before an execution. The key stays, so a stored result still wins.
func Do[I, R any](ctx workflow.Context, r *Run, activity step.Of[I, R], in I, o Options, refresh ...func(*I)) (R, error) {
	var done contract.Done[R]
	name, input := string(activity), contract.Step[I]{Run: r.Input.Run, Input: in}
	inherited, err := r.key(ctx, name, &input.Key, &input.Input)
	// To do a command twice costs only time, since the first result counts.
	input.Fresh = !inherited && !r.Input.Rewound && r.Input.Mesh && (name == contract.SandboxExec || name == contract.Test)
	if err == nil {
		err = r.retry(ctx, name, o, func(timeLeft time.Duration, seat string) error {
			input.TimeLeft, input.Seat = timeLeft, seat
			for _, update := range refresh {
				update(&input.Input)
			}
			defer func() { input.Fresh = false }()
			return r.issue(ctx, name, o, input, &done)
		})
	}
	if *cmp.Or(o.Took, &r.progress.Spent.Time) += done.Took; err == nil && done.OutOfTime {
		err = OutOfBudget("time")
	}
	return done.Result, err
}

// number gives a step the place that it would have again if the run lost its history, so that it finds its stored result.
// How often a run asks for a seat depends on its nodes, so those steps are counted apart, and store nothing.
func (r *Run) number(ctx workflow.Context, activity string) string {
	p := r.progress
	if activity == contract.Claim || activity == contract.Explain {
		p.Seatings++
		return fmt.Sprintf("%d.%d", p.Counter, p.Seatings)
	}
	p.Counter++
	r.Control.replay(ctx)
	return fmt.Sprint(p.Counter)
}

// key names a step. One that was under way when the run was migrated gets its old key and its old input back.
func (r *Run) key(ctx workflow.Context, activity string, key *string, in any) (inherited bool, err error) {
	encoded, err := json.Marshal(in)
	if err != nil {
		return false, err
	}
	number := r.number(ctx, activity)
	if begun, found := r.unfinished.take(activity, encoded); found {
		*key = begun.Key
		return true, json.Unmarshal(begun.Input, in)
	}
	*key = fmt.Sprintf("%x", sha256.Sum256(fmt.Appendf(nil, "%s %s %s %s", r.Input.Run, number, activity, encoded)))
	return false, nil
}

// retry calls execute whenever the run may work, until it succeeds or its failure counts against the run.
func (r *Run) retry(ctx workflow.Context, activity string, o Options, execute func(timeLeft time.Duration, seat string) error) error {
	control, seat := r.Control, r.Seats.of(activity, o.Head)
	wasSuspended := control.suspension.Activity == activity || control.resumedFrom == r.unfinished.Suspension && control.resumedFrom.Activity == activity
	for reissues, retries, moves := 0, 0, 0; ; {
		if err := workflow.Await(ctx, func() bool { return !control.suspended() && (o.Bookkeeping || !control.mustWait()) }); err != nil {
			return err
		}
		if control.givenUp && wasSuspended {
			r.unfinished.Suspension = Suspension{}
			return control.resumedFrom.Why.Err()
		}
		var timeLeft time.Duration
		if !o.Bookkeeping {
			if timeLeft = r.Input.Settings.Budget.Time - r.progress.Spent.Time; timeLeft <= 0 {
				return OutOfBudget("time")
			}
		}
		var seatID string
		if seat != nil {
			if seatID = seat.ID; seatID == "" {
				if _, err := r.Seats.Claim(ctx, o.Head, roleOf(activity)); err != nil {
					return err
				}
				continue // the run may have been paused meanwhile
			}
		}
		err := execute(timeLeft, seatID)
		failure, _ := errors.AsType[*temporal.ApplicationError](err)
		var details contract.FailureDetails
		if failure != nil && failure.Details(&details) != nil {
			details.Problem.Cause = failure.Message()
		}
		if o.Wasted != nil && details.Call.Tokens > 0 {
			*o.Wasted = details.Call
		}
		refused := IsRefusal(FailureKind(err))
		if refused && seat != nil {
			r.Seats.Vacate(ctx, seat)
		}
		switch {
		case err == nil:
			return nil
		case ctx.Err() != nil:
			return ctx.Err()
		case Interrupted(err) && reissues < MaxReissues:
			reissues++
		case refused && (seat != nil || o.queue != "") && moves < maxMoves:
			moves++
		case refused && r.endedBy(failure.Type()):
			return Ending{Kind: contract.EndedUnusable, Reason: details.Problem}
		case refused && control.givenUp:
			return details.Problem.Err()
		case refused:
			wasSuspended, moves = true, 0
			control.suspend(ctx, Suspension{activity, details.Problem})
		case retries < MaxRetries:
			retries++
			if err := workflow.Sleep(ctx, time.Duration(retries)*200*time.Millisecond); err != nil {
				return err
			}
		case failure != nil:
			return fmt.Errorf("%s failed: %w", activity, details.Problem.Err())
		default:
			return fmt.Errorf("%s failed: %w", activity, err)
		}
	}
}

// endedBy reports whether a refusal ends the run. Otherwise it suspends the run, and with it the run's batch.
func (r *Run) endedBy(kind string) bool {
	if r.Input.InBatch {
		return kind == contract.FailureRejected
	}
	// Once work has been paid for, even a revoked key only suspends the run.
	return kind != contract.FailureOutage && r.progress.Spent.Tokens == 0
}

// issue executes a step once, wherever it belongs.
func (r *Run) issue(ctx workflow.Context, activity string, o Options, input, result any) error {
	// A claim may wait for days, and touches nothing.
	if o.queue == "" {
		r.running++
		defer func() { r.running-- }()
	}
	if r.Seats.of(activity, o.Head) != nil {
		return r.Seats.execute(ctx, activity, o, input, result)
	}
	options := ActivityOptions(activity, o.Summary)
	if o.Local {
		local := workflow.LocalActivityOptions{Summary: o.Summary, StartToCloseTimeout: options.StartToCloseTimeout, RetryPolicy: options.RetryPolicy}
		return workflow.ExecuteLocalActivity(workflow.WithLocalActivityOptions(ctx, local), activity, input).Get(ctx, result)
	}
	options.TaskQueue = o.queue
	return workflow.ExecuteActivity(workflow.WithActivityOptions(ctx, options), activity, input).Get(ctx, result)
}
