package workers

import (
	"context"
	"errors"
	"time"

	"hydranet/internal/runs"
	"hydranet/internal/store"
)

const errandGrace = 5 * time.Second

// Errand implements runs.Errand: it lets the workflow handle a signal, and calls no model.
func Errand(ctx context.Context, service *runs.Service, run store.Run) error {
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
	worker, err := Start(context.WithoutCancel(ctx), service, run, Errands)
	if err != nil {
		return err
	}
	defer worker.Stop()
	select {
	case <-ctx.Done():
	case <-worker.Held:
		// The held step may be one that the signal is about to cancel.
		pause(ctx, errandGrace)
	}
	return nil
}
