package workers

import (
	"context"
	"errors"
	"io/fs"
	"sync"
	"time"

	"hydranet/internal/contract"
	"hydranet/internal/runs"
	"hydranet/internal/runs/store"
)

const (
	hostPoll = 100 * time.Millisecond
	// hostRetry is the pause before a run is tried again that has another worker, or could not be taken up.
	hostRetry = time.Second
)

// hostRuns is the worker of every run that is left with the home's server, until ctx ends.
func hostRuns(ctx context.Context, service *runs.Service) {
	var hosting sync.WaitGroup
	defer hosting.Wait()
	var busy sync.Map
	for ; ctx.Err() == nil; pause(ctx, hostPoll) {
		for _, run := range service.Home.AssignedRuns() {
			if _, already := busy.LoadOrStore(run.ID, true); already {
				continue
			}
			hosting.Go(func() {
				defer busy.Delete(run.ID)
				err := host(ctx, service, run)
				if err == nil {
					service.Home.Unassign(run)
					return
				}
				if ctx.Err() == nil && !errors.Is(err, store.ErrBusy) {
					service.Logger.Warn("cannot work on a run", "run", run.ID, "error", err)
				}
				pause(ctx, hostRetry)
			})
		}
	}
}

// host returns nil once there is nothing left to do for the run.
func host(ctx context.Context, service *runs.Service, run store.Run) error {
	if _, err := run.Manifest(); errors.Is(err, fs.ErrNotExist) || runs.Closed(run) {
		return nil
	}
	unlock, err := run.Lock()
	if err != nil {
		return err
	}
	defer unlock()
	worker, err := Start(ctx, service, run, Full)
	if err != nil {
		return err
	}
	defer worker.Stop()
	// Reading the history to its end also archives it.
	return service.History.Events(ctx, run, true, func(contract.Event) error { return nil })
}

func pause(ctx context.Context, d time.Duration) {
	select {
	case <-ctx.Done():
	case <-time.After(d):
	}
}
