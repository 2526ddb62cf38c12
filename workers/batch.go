package workers

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"go.temporal.io/sdk/worker"
	"go.temporal.io/sdk/workflow"

	"hydranet/activities"
	"hydranet/internal/batch"
	"hydranet/internal/contract"
	"hydranet/internal/fault"
	"hydranet/internal/runs"
	"hydranet/internal/runs/store"
	batchflow "hydranet/workflows/batch"
)

// ForegroundBatch is a command's own process as the worker of a batch, and through it of the batch's runs.
type ForegroundBatch struct {
	*runs.Service
	Say      func(string)
	Progress func(done, total int)
}

// Attend works on a batch until it ends, or is suspended for the reason returned. With abort it only cleans up.
func (a ForegroundBatch) Attend(ctx context.Context, b *batch.Batch, abort bool) (suspended string, err error) {
	unlock, err := b.Lock()
	if errors.Is(err, store.ErrBusy) {
		return "", fault.New("another process is working on the batch %s", b.ID).Remedy("`hydra batch show %s` says how it stands, and --fresh starts a second", b.ID)
	} else if err != nil {
		return "", err
	}
	defer unlock()
	_, stop := a.KeepLog(b.Path("worker.log"))
	defer stop()
	if !abort {
		a.Say(fmt.Sprintf("batch: %s, %d of %d tasks to go (Ctrl-C suspends it, `hydra batch resume %[1]s` goes on)", b.ID, len(b.Tasks)-b.Finished(), len(b.Tasks)))
	}
	if err := cmp.Or(a.Batches.Start(ctx, b.ID), b.NoteOutage("")); err != nil {
		return "", err
	}
	ended := make(chan struct{}, 1)
	worker, err := startBatches(ctx, a.Service, contract.BatchWorkflowID(b.ID), ended, func() []string { return []string{b.Workflow} })
	if err != nil {
		return "", err
	}
	defer worker.Stop()
	if err = a.Batches.Steer(ctx, b.Workflow, abort); err == nil {
		suspended, err = a.watch(ctx, b, ended)
	}
	if err != nil && ctx.Err() == nil {
		return "", fault.With(err, "the batch is kept: `hydra batch resume %s` goes on", b.ID)
	}
	return suspended, nil
}

// watch asks the workflow soon after a step has ended, and ever more seldom while none does.
func (a ForegroundBatch) watch(ctx context.Context, b *batch.Batch, ended <-chan struct{}) (suspended string, err error) {
	const soonest, latest = 100 * time.Millisecond, 10 * time.Second
	for wait := soonest; ctx.Err() == nil; wait = min(2*wait, latest) {
		switch status, err := a.Batches.Status(ctx, b.Workflow); {
		case errors.Is(err, runs.ErrClosed):
			return "", b.Close(ctx, a.History, "its workflow was ended in Temporal")
		case err != nil:
			a.Logger.Warn("the batch does not answer", "error", err)
		case status.Suspended != "":
			_ = b.NoteOutage(status.Suspended) // the outage may be a full disk, and this command says it anyway
			return status.Suspended, nil
		}
		a.Progress(b.Finished(), len(b.Tasks))
		select {
		case <-ended:
			wait = soonest
			pause(ctx, wait)
		case <-time.After(wait):
		case <-ctx.Done():
		}
	}
	return "", ctx.Err()
}

// Steer resumes or aborts a batch, and becomes its worker if it has none. A scheduled batch is always the server's.
func (a ForegroundBatch) Steer(ctx context.Context, b *batch.Batch, abort bool) (suspended string, err error) {
	if b.Closed() {
		return "", nil
	} else if b.Request.Schedule == "" && (!abort || !b.HasWorker()) {
		return a.Attend(ctx, b, abort)
	} else if lost, err := closeIfLost(ctx, a.Service, b); lost {
		return "", err
	}
	err = a.Batches.Steer(ctx, b.Workflow, abort)
	if _, up := a.Home.Server(); err == nil && b.Request.Schedule != "" && !up {
		a.Say("that takes effect once `hydra serve` runs")
		return "", nil
	}
	for err == nil && abort && !b.Closed() && ctx.Err() == nil {
		pause(ctx, 100*time.Millisecond)
	}
	return "", err
}

// closeIfLost ends a scheduled batch that Temporal does not know, since only its schedule could start it again.
func closeIfLost(ctx context.Context, service *runs.Service, b *batch.Batch) (lost bool, err error) {
	if b.Request.Schedule == "" || !service.Batches.Lost(ctx, b.Workflow) {
		return false, nil
	}
	return true, b.Close(ctx, service.History, "its workflow was lost with Temporal's database; `hydra resume` finishes a task's open run, and the schedule must be created again")
}

// runSchedules is the worker of the home's scheduled batches, until ctx ends.
func runSchedules(ctx context.Context, service *runs.Service) error {
	settle := func() (open []string) {
		for _, b := range batch.All(service.Home) {
			if b.Request.Schedule == "" || b.Closed() {
				continue
			}
			if lost, err := closeIfLost(ctx, service, b); !lost {
				open = append(open, b.Workflow)
			} else if err != nil {
				service.Logger.Warn("cannot close a batch", "batch", b.ID, "error", err)
			}
		}
		return open
	}
	w, err := startBatches(ctx, service, contract.ScheduleQueue(service.Home.ID), nil, settle)
	if err != nil {
		return err
	}
	<-ctx.Done()
	w.Stop()
	return nil
}

// startBatches starts the worker of a queue of batches. At first, and after each restart of the engine, it calls settle,
// and takes over a dead worker's tasks in the workflows which that leaves open.
func startBatches(ctx context.Context, service *runs.Service, queue string, ended chan struct{}, settle func() []string) (*Worker, error) {
	nameBinary()
	conn, err := service.Engine(ctx)
	if err != nil {
		return nil, err
	}
	life, cancel := context.WithCancel(context.WithoutCancel(ctx))
	steps := &activities.Batches{Service: service, Attend: attend, Ended: ended}
	w := worker.New(conn.Client, queue, options(life))
	w.RegisterWorkflowWithOptions(batchflow.Batch, workflow.RegisterOptions{Name: contract.BatchWorkflow})
	w.RegisterWorkflowWithOptions(batchflow.CheckBatch, workflow.RegisterOptions{Name: contract.CheckBatch})
	steps.Register(w)
	recoverAll := func() {
		for _, id := range settle() {
			recoverTasks(life, service, conn, id, steps.Running)
		}
	}
	restarted := conn.Restarted()
	recoverAll()
	if err := w.Start(); err != nil {
		cancel()
		return nil, err
	}
	go afterRestarts(life, conn, restarted, recoverAll)
	return &Worker{stop: func() { within(stopPatience, w.Stop); cancel(); steps.Close() }}, nil
}

// attend takes a run of a batch up where it stands, also from a suspension, and leaves it when it ends or is suspended again.
func attend(ctx context.Context, service *runs.Service, run store.Run) (suspended string, err error) {
	unlock, err := run.Lock()
	for ; errors.Is(err, store.ErrBusy) && ctx.Err() == nil; unlock, err = run.Lock() {
		pause(ctx, hostRetry)
	}
	if err != nil {
		return "", err
	}
	defer unlock()
	before, err := service.History.Report(ctx, run)
	if err != nil || before.State == contract.Complete {
		return "", err
	}
	w, err := Start(ctx, service, run, Full)
	if err != nil {
		return "", err
	}
	defer w.Stop()
	if before.State == contract.Suspended {
		if _, err := signalResume(ctx, service, run); err != nil {
			return "", err
		}
	}
	was := contract.Running
	err = service.History.Events(ctx, run, true, func(e contract.Event) error {
		if e.State == contract.Suspended && was != e.State && e.Time.After(before.Updated) {
			suspended = e.Summary
			return runs.ErrStop
		}
		was = e.State
		return nil
	})
	return suspended, err
}
