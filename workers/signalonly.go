package workers

import (
	"context"
	"errors"
	"time"

	"hydranet/internal/runs"
	"hydranet/internal/runs/store"
)

const signalGrace = 5 * time.Second

// SignalOnly is the worker that lets a workflow handle a signal, and calls no model.
func SignalOnly(service *runs.Service) runs.SignalWorker {
	return func(ctx context.Context, run store.Run) error { return workOnSignals(ctx, service, run) }
}

func workOnSignals(ctx context.Context, service *runs.Service, run store.Run) error {
	unlock, err := run.Lock()
	for ; errors.Is(err, store.ErrBusy); unlock, err = run.Lock() {
		if ctx.Err() != nil {
			return nil
		}
	}
	if err != nil {
		return err
	}
	defer unlock()
	worker, err := Start(context.WithoutCancel(ctx), service, run, SignalsOnly)
	if err != nil {
		return err
	}
	defer worker.Stop()
	select {
	case <-ctx.Done():
	case <-worker.Wanted:
		// The step that waits may be one that the signal is about to cancel.
		pause(ctx, signalGrace)
	}
	return nil
}
