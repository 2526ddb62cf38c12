// Package workers joins the workflow and the activities to task queues. Each run has a queue of its
// own and one worker, so an API key stays in the process that the user gave it to. A node of a cluster
// works on its role's queue and on its own.
package workers

import (
	"context"
	"errors"
	"os"
	"sync"
	"time"

	"go.temporal.io/sdk/interceptor"
	"go.temporal.io/sdk/worker"

	"hydranet/activities"
	"hydranet/internal/contract"
	"hydranet/internal/runs"
	"hydranet/internal/runs/engine"
	"hydranet/internal/runs/store"
	"hydranet/workflows"
	"hydranet/workflows/durable"
)

// Role says which steps a worker may do.
type Role int

const (
	// Full does everything.
	Full Role = iota
	// SignalsOnly lets the workflow handle a signal, but calls no model and runs no command.
	SignalsOnly
)

// Worker is the worker of one run.
type Worker struct {
	// Wanted closes when a worker for signals only is asked to call a model or run a command.
	Wanted <-chan struct{}
	// working counts its steps that keep this machine busy.
	working func() int
	stop    func()
}

var nameBinary = sync.OnceFunc(func() {
	// The SDK would otherwise hash the whole binary at every start, and no other setting avoids that.
	worker.SetBinaryChecksum("hydra")
})

// heartbeatPatience is the least time between an activity's heartbeats. The SDK also cancels the activity if Temporal
// takes that long to answer one, so under load a short time would have model calls made again.
const heartbeatPatience = 20 * time.Second

// options are those of a worker that has its queue to itself. Its activities end with life.
func options(life context.Context) worker.Options {
	return worker.Options{
		BackgroundActivityContext: life,
		Interceptors:              []interceptor.WorkerInterceptor{durable.Interceptor()},
		// The next worker polls the same sticky queue, so only a task for nobody waits this long.
		StickyScheduleToStartTimeout: 30 * time.Second,
		// Most activities come with the answer to their workflow task, and each open poll has a cost.
		MaxConcurrentActivityTaskPollers: 1,
		MaxHeartbeatThrottleInterval:     heartbeatPatience,
		// The default of a second takes a busy or sleeping machine for a deadlock.
		DeadlockDetectionTimeout: time.Minute,
	}
}

// Loop is the workflow code that these workers run.
func Loop() runs.Loop { return runs.Loop{Name: workflows.Loop(), Migrate: workflows.Migrate} }

// Start takes a run up where it stands, starting its workflow if need be. The caller holds the run's lock.
func Start(ctx context.Context, service *runs.Service, run store.Run, role Role) (*Worker, error) {
	nameBinary()
	if err := service.Control.TakeUp(ctx, run); err != nil {
		return nil, err
	}
	conn, err := service.Engine(ctx)
	if err != nil {
		return nil, err
	}
	if role == Full {
		if err := service.Control.RestoreEnvironment(ctx, run, func(line string) { service.Logger.Warn(line, "run", run.ID) }); err != nil {
			return nil, err
		}
	}
	session, err := activities.Open(service.Home, run, service.Getenv)
	if err != nil {
		return nil, err
	}
	started := &Worker{working: session.Working}
	if role == SignalsOnly {
		started.Wanted = session.OnlySignals()
	}
	life, cancel := context.WithCancel(context.WithoutCancel(ctx))
	queue := contract.WorkflowID(run.ID)
	w := worker.New(conn.Client, queue, options(life))
	workflows.Register(w)
	session.Register(w)

	recoverOwn := func() { recoverTasks(life, service, conn, queue, session.Running) }
	stale, _ := os.ReadDir(run.WorkDir())
	restarted := conn.Restarted()
	recoverOwn()
	if err := w.Start(); err != nil {
		cancel()
		return nil, errors.Join(err, session.Close())
	}
	var background sync.WaitGroup
	background.Go(func() { _ = runs.RemoveFolders(run, stale) })
	background.Go(func() { afterRestarts(life, conn, restarted, recoverOwn) })
	started.stop = func() {
		within(stopPatience, w.Stop)
		cancel()
		background.Wait()
		_ = session.Close()
	}
	return started, nil
}

func recoverTasks(ctx context.Context, service *runs.Service, conn *engine.Connection, workflowID string, running func(activityID string) bool) {
	if err := conn.Recover(ctx, workflowID, running); err != nil {
		service.Logger.Warn("lost tasks will come back after their timeouts", "error", err)
	}
}

// afterRestarts calls do when restarted closes, and after each later restart of the engine, until ctx ends.
func afterRestarts(ctx context.Context, conn *engine.Connection, restarted <-chan struct{}, do func()) {
	for {
		select {
		case <-restarted:
			restarted = conn.Restarted()
			do()
		case <-ctx.Done():
			return
		}
	}
}

// Stop ends the running steps and their sandboxes. The run stays open, and another worker can take it up.
func (w *Worker) Stop() { w.stop() }

// stopPatience bounds the wait for a worker to stop: an engine that does not answer must not hold up Ctrl-C.
const stopPatience = time.Second

func within(limit time.Duration, do func()) {
	done := make(chan struct{})
	go func() { do(); close(done) }()
	select {
	case <-done:
	case <-time.After(limit):
	}
}
