package workflows

import (
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"time"

	"go.temporal.io/sdk/temporal"
	"go.temporal.io/sdk/workflow"

	"hydranet/internal/contract"
)

const (
	// maxReissues is generous, because an interruption says nothing against the step.
	maxReissues = 1000
	maxRetries  = 3
	// maxMoves is how many other nodes get a step that one could not do, before that counts against the run.
	maxMoves = 2
	// Heartbeats notice a dead worker, and steps bound their own time, so longestStep is only a backstop.
	longestStep = 30 * 24 * time.Hour
)

// request names a step. A chore is bookkeeping: it runs while the run is held and whatever the budget.
type request struct {
	activity string
	summary  string
	chore    bool
	// refresh may update the input before each execution. The key stays, so a stored result still wins.
	refresh func()
	// details, if set, receives the details of the last failure that had any.
	details any
	// On a cluster, a step with a head runs at that head's seat, and one with a queue on any node that polls it.
	head  *head
	queue string
}

func (req request) role() contract.Role {
	if req.activity == contract.CallModel {
		return contract.RoleInference
	}
	return contract.RoleSandbox
}

func activityOptions(summary string) workflow.ActivityOptions {
	return workflow.ActivityOptions{
		Summary: summary, StartToCloseTimeout: longestStep, HeartbeatTimeout: contract.HeartbeatTimeout,
		RetryPolicy: &temporal.RetryPolicy{MaximumAttempts: 1},
	}
}

// failureKind is one of the contract's, or empty.
func failureKind(err error) string {
	if failure, is := errors.AsType[*temporal.ApplicationError](err); is {
		return failure.Type()
	}
	return ""
}

// issue executes a step once, wherever it belongs.
func (r *run) issue(ctx workflow.Context, req request, input, result any) error {
	// A claim may wait for days, and touches nothing.
	if req.queue == "" {
		r.inFlight++
		defer func() { r.inFlight-- }()
	}
	if seat := r.seatFor(req); seat != nil {
		held := *seat
		err := await(ctx, seat, req, input, result)
		if kind := failureKind(err); kind == contract.FailureUnseated || kind == contract.FailureNodeLost {
			r.unseat(ctx, req.head, req.role(), held, err)
			return errUnseated
		}
		return err
	}
	options := activityOptions(req.summary)
	options.TaskQueue = req.queue
	return workflow.ExecuteActivity(workflow.WithActivityOptions(ctx, options), req.activity, input).Get(ctx, result)
}

// interrupted is true of a failure that says nothing against the step.
func interrupted(err error) bool {
	kind := failureKind(err)
	return kind == contract.FailureInterrupted || kind == contract.FailureUnseated || errors.Is(err, errUnseated) ||
		temporal.IsTimeoutError(err) || temporal.IsCanceledError(err)
}

// isRefusal is true of a failure that no retry cures at once.
func isRefusal(kind string) bool {
	return kind == contract.FailureOutage || kind == contract.FailureRejected || kind == contract.FailureDenied
}

// endedBy reports whether a refusal ends the run. Otherwise it suspends the run, and with it the run's batch.
func (r *run) endedBy(kind string) bool {
	if r.in.InBatch {
		return kind == contract.FailureRejected
	}
	// Once work has been paid for, even a revoked key only suspends the run.
	return kind != contract.FailureOutage && r.Spent.Tokens == 0
}

// step does one activity, once in effect: every execution carries the same key.
// It does its own retrying, so that each failure is in the history and none uses up time.
func step[R, I any](ctx workflow.Context, r *run, req request, in I) (R, error) {
	var done contract.Done[R]
	encoded, err := json.Marshal(in)
	if err != nil {
		return done.Result, err
	}
	r.Counter++
	r.recallOverrides()
	input := contract.Step[I]{Run: r.in.Run, Input: in, Key: fmt.Sprintf("%x", sha256.Sum256(fmt.Appendf(nil, "%s %d %s %s", r.in.Run, r.Counter, req.activity, encoded)))}
	seat := r.seatFor(req)
	var lastOutage string
	for reissues, retries, moves := 0, 0, 0; ; {
		if err := workflow.Await(ctx, func() bool { return r.suspended == "" && (req.chore || !r.held()) }); err != nil {
			return done.Result, err
		}
		if r.givenUp && lastOutage != "" {
			return done.Result, errors.New(lastOutage)
		}
		if !req.chore {
			if input.TimeLeft = r.in.Settings.Budget.Time - r.Spent.Time; input.TimeLeft <= 0 {
				return done.Result, outOfBudget("time")
			}
		}
		if seat != nil {
			if input.Seat = seat.ID; seat.ID == "" {
				if _, err := r.claim(ctx, req.head, req.role()); err != nil {
					return done.Result, err
				}
				continue // the run may have been paused meanwhile
			}
		}
		if req.refresh != nil {
			req.refresh()
		}
		err := r.issue(ctx, req, input, &done)
		failure, _ := errors.AsType[*temporal.ApplicationError](err)
		if req.details != nil && failure != nil && failure.HasDetails() {
			_ = failure.Details(req.details)
		}
		kind := failureKind(err)
		refused := isRefusal(kind)
		if refused && seat != nil {
			r.vacate(ctx, seat)
		}
		switch {
		case err == nil:
			if r.Spent.Time += done.Took; done.OutOfTime {
				err = outOfBudget("time")
			}
			return done.Result, err
		case ctx.Err() != nil:
			return done.Result, ctx.Err()
		case interrupted(err) && reissues < maxReissues:
			reissues++
		case refused && (seat != nil || req.queue != "") && moves < maxMoves:
			moves++
		case refused && r.endedBy(kind):
			return done.Result, unusable(failure.Message())
		case refused:
			lastOutage, moves = failure.Message(), 0
			r.suspend(ctx, req.activity, lastOutage)
		case retries < maxRetries:
			retries++
			if err := workflow.Sleep(ctx, time.Duration(retries)*200*time.Millisecond); err != nil {
				return done.Result, err
			}
		case failure != nil:
			return done.Result, fmt.Errorf("%s failed: %s", req.activity, failure.Message())
		default:
			return done.Result, fmt.Errorf("%s failed: %w", req.activity, err)
		}
	}
}

// held reports whether the run may start no model call and no command.
func (r *run) held() bool { return r.Paused || r.suspended != "" || r.waiting != nil }

func (r *run) suspend(ctx workflow.Context, activity, why string) {
	r.suspended, r.undelivered = why, activity == contract.Deliver
	r.emit(ctx, contract.Event{Type: contract.ToolResult, Tool: activity, Summary: why})
}
