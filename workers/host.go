package workers

import (
	"context"
	"errors"
	"io/fs"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"hydranet/internal/contract"
	"hydranet/internal/runs"
	"hydranet/internal/runs/store"
)

const (
	// hostPoll is the pause between two looks at the load while runs queue, and idlePoll that between two looks for new runs.
	hostPoll = 100 * time.Millisecond
	idlePoll = 300 * time.Millisecond
	// hostRetry is the pause before a run is tried again that has another worker, or could not be taken up.
	hostRetry = time.Second
)

// guest is a run that the server has taken up.
type guest struct {
	worker atomic.Pointer[Worker]
	// last is its newest event.
	last atomic.Pointer[contract.Event]
	gone atomic.Bool
}

// hostRuns is the worker of every run that is left with the home's server, until ctx ends. Runs that have yet to begin
// take their turns, oldest first, as admission allows.
func hostRuns(ctx context.Context, service *runs.Service, backlog func() int) {
	var hosting sync.WaitGroup
	defer hosting.Wait()
	guests := map[string]*guest{}
	takeUp := func(run store.Run) {
		g := &guest{}
		guests[run.ID] = g
		hosting.Go(func() { g.stay(ctx, service, run); g.gone.Store(true) })
	}
	var door admission
	var queue []store.Run
	arrivals := service.Home.WatchAssigned()
	var wait time.Duration
	for ; ctx.Err() == nil; pause(ctx, wait) {
		for id, g := range guests {
			if g.gone.Load() {
				delete(guests, id)
				arrivals.Forget(id)
			}
		}
		for _, run := range arrivals.New() {
			if run.IsApp() || run.HasSteps() {
				takeUp(run)
			} else {
				queue = append(queue, run)
			}
		}
		if wait = hostPoll; len(queue) == 0 {
			door, wait = admission{}, idlePoll
			continue
		}
		now := load{busy: backlog()}
		for _, g := range guests {
			g.addTo(&now)
		}
		if door.admits(now) {
			takeUp(queue[0])
			queue = slices.Delete(queue, 0, 1)
		}
	}
}

func (g *guest) addTo(l *load) {
	worker, last := g.worker.Load(), g.last.Load()
	switch {
	case last != nil && last.State != contract.Running:
		return
	case worker == nil:
		return // another process has it
	case last == nil:
		l.busy++ // it is starting
	case last.Type == contract.ToolCalled && last.Tool == contract.Claim:
		l.unseated++
	}
	l.open++
	l.busy += worker.working()
}

// stay returns once there is nothing left to do for the run, or ctx ends.
func (g *guest) stay(ctx context.Context, service *runs.Service, run store.Run) {
	for ; ctx.Err() == nil && service.Home.IsAssigned(run); pause(ctx, hostRetry) {
		err := g.work(ctx, service, run)
		if err == nil {
			service.Home.Unassign(run)
			return
		}
		if ctx.Err() == nil && !errors.Is(err, store.ErrBusy) {
			service.Logger.Warn("cannot work on a run", "run", run.ID, "error", err)
		}
	}
}

func (g *guest) work(ctx context.Context, service *runs.Service, run store.Run) error {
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
	g.worker.Store(worker)
	defer g.worker.Store(nil)
	// Reading the history to its end also archives it.
	return service.History.Events(ctx, run, true, func(e contract.Event) error { g.last.Store(&e); return nil })
}

func pause(ctx context.Context, d time.Duration) {
	select {
	case <-ctx.Done():
	case <-time.After(d):
	}
}
