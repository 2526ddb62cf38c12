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
	// heartbeatTimeout notices a dead worker. Steps bound their own time, so longestStep is only a backstop.
	heartbeatTimeout = 15 * time.Second
	longestStep      = 30 * 24 * time.Hour
)

// request names a step. A chore is bookkeeping: it runs while the run is held and whatever the budget.
type request struct {
	activity string
	summary  string
	chore    bool
	// refresh may update the input before each execution. The key stays, so a stored result still wins.
	refresh func()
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
	input := contract.Step[I]{Run: r.in.Run, Input: in, Key: fmt.Sprintf("%x", sha256.Sum256(fmt.Appendf(nil, "%s %d %s %s", r.in.Run, r.Counter, req.activity, encoded)))}
	options := workflow.WithActivityOptions(ctx, workflow.ActivityOptions{
		Summary: req.summary, StartToCloseTimeout: longestStep, HeartbeatTimeout: heartbeatTimeout,
		RetryPolicy: &temporal.RetryPolicy{MaximumAttempts: 1},
	})
	var lastOutage string
	for reissues, retries := 0, 0; ; {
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
		if req.refresh != nil {
			req.refresh()
		}
		r.inFlight++
		err := workflow.ExecuteActivity(options, req.activity, input).Get(ctx, &done)
		r.inFlight--
		var failure *temporal.ApplicationError
		kind := ""
		if errors.As(err, &failure) {
			kind = failure.Type()
		}
		switch {
		case err == nil:
			if r.Spent.Time += done.Took; done.OutOfTime {
				err = outOfBudget("time")
			}
			return done.Result, err
		case ctx.Err() != nil:
			return done.Result, ctx.Err()
		case (kind == contract.FailureInterrupted || temporal.IsTimeoutError(err) || temporal.IsCanceledError(err)) && reissues < maxReissues:
			reissues++
		case kind == contract.FailureRejected && r.Spent.Tokens == 0:
			return done.Result, unusable(failure.Message())
		case kind == contract.FailureOutage || kind == contract.FailureRejected:
			// Work has been paid for, so even a revoked key only suspends the run.
			lastOutage = failure.Message()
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
	r.suspended = why
	r.emit(ctx, contract.Event{Type: contract.ToolResult, Tool: activity, Summary: why})
}
