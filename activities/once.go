package activities

import (
	"context"
	"encoding/json"
	"errors"
	"time"

	"go.temporal.io/sdk/activity"
	"go.temporal.io/sdk/temporal"

	"hydranet/internal/cluster/mesh"
	"hydranet/internal/contract"
	"hydranet/internal/disk"
	"hydranet/internal/fault"
	"hydranet/internal/propose/model"
	"hydranet/internal/runs/store"
	"hydranet/internal/sandbox/executor"
)

var (
	errOutOfTime = errors.New("the run's time budget is used up")
	errStopped   = errors.New("the step was stopped")
)

// refusal marks what would have kept a run on one machine from starting: the user must change something.
type refusal struct{ error }

func (r refusal) Unwrap() error { return r.error }

// keyed is an activity as Temporal calls it.
type keyed[I, R any] = func(context.Context, contract.Step[I]) (contract.Done[R], error)

type handler[I, R any] func(ctx context.Context, key string, in I) (R, error)

// once makes an activity of a handler. A step whose key has a stored result is not done again.
func once[I, R any](s *Session, handle handler[I, R]) keyed[I, R] {
	return func(ctx context.Context, step contract.Step[I]) (contract.Done[R], error) {
		defer heartbeat(ctx)()
		task := activity.GetInfo(ctx)
		done, err := do(ctx, s, task, step, handle)
		if task.IsLocalActivity && err == nil {
			done.Asked, err = json.Marshal(step)
		}
		return done, failure(ctx, err, s.redact)
	}
}

func do[I, R any](ctx context.Context, s *Session, task activity.Info, step contract.Step[I], handle handler[I, R]) (contract.Done[R], error) {
	ctx, end := s.running.begin(ctx, task, step.Key)
	defer end()
	done, err := store.Once(s.run, step.Key, func() (done contract.Done[R], err error) {
		limited := ctx
		if step.TimeLeft > 0 {
			var cancel context.CancelFunc
			limited, cancel = context.WithTimeoutCause(ctx, step.TimeLeft, errOutOfTime)
			defer cancel()
		}
		started := time.Now()
		damage := s.watchDamage()
		if err = ctx.Err(); err == nil {
			done.Result, err = handle(limited, step.Key, step.Input)
		}
		if err := damage(); err != nil {
			return done, err
		}
		if done.Took = time.Since(started); err != nil && errors.Is(context.Cause(limited), errOutOfTime) {
			return contract.Done[R]{Took: step.TimeLeft, OutOfTime: true}, nil
		}
		return done, err
	})
	if err != nil && ctx.Err() != nil {
		err = errStopped
	}
	return done, err
}

// costly is once for a step that calls a model or runs a command. A worker that was started only to handle a signal
// has no API key, so it leaves such a step to the run's next full worker.
func costly[I, R any](s *Session, handle handler[I, R]) keyed[I, R] {
	return once(s, func(ctx context.Context, key string, in I) (result R, err error) {
		if s.wanted == nil {
			return handle(ctx, key, in)
		}
		s.wantedOnce.Do(func() { close(s.wanted) })
		<-ctx.Done()
		return result, ctx.Err()
	})
}

// maxFailure bounds each part of a failure in history.
const maxFailure = 4000

// failure tells the workflow whether to issue the step again, to suspend, or to give up soon.
func failure(ctx context.Context, err error, redact func(string) string) error {
	if err == nil {
		return nil
	}
	problem, kind := fault.Describe(err), "Error"
	switch {
	case ctx.Err() != nil, errors.Is(err, errStopped):
		problem, kind = fault.Describe(errStopped), contract.FailureInterrupted
	case errors.Is(err, mesh.ErrUnreachable):
		kind = contract.FailureInterrupted
	case disk.IsFull(err):
		problem, kind = fault.Describe(disk.Explain(err)), contract.FailureOutage
	case model.KindOf(err) == model.Outage, errors.Is(err, executor.ErrSandbox), errors.Is(err, disk.ErrDamaged), store.IsOutage(err), errors.As(err, &undelivered{}):
		kind = contract.FailureOutage
	case model.Denied(err):
		kind = contract.FailureDenied
	case model.KindOf(err) != "", errors.As(err, &refusal{}):
		kind = contract.FailureRejected
	}
	cause, remedy := redact(problem.Cause), redact(string(problem.Remedy))
	details := contract.FailureDetails{Problem: fault.Fault{Cause: cause[:min(len(cause), maxFailure)], Remedy: fault.Remedy(remedy[:min(len(remedy), maxFailure)])}}
	if charged, is := errors.AsType[chargedError](err); is {
		details.Call = charged.call
	}
	return temporal.NewApplicationError(details.Problem.String(), kind, details)
}

// heartbeat shows the server that the worker lives, and is how a cancellation arrives.
func heartbeat(ctx context.Context) (stop func()) {
	interval := activity.GetInfo(ctx).HeartbeatTimeout / 3
	if interval == 0 {
		return func() {}
	}
	stopped := make(chan struct{})
	go func() {
		for {
			select {
			case <-stopped:
				return
			case <-time.After(interval):
				activity.RecordHeartbeat(ctx)
			}
		}
	}()
	return func() { close(stopped) }
}
