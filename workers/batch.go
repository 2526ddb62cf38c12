package workers

import (
	"context"
	"errors"

	"go.temporal.io/sdk/worker"
	"go.temporal.io/sdk/workflow"

	"hydranet/activities"
	"hydranet/internal/contract"
	"hydranet/internal/runs"
	"hydranet/internal/runs/store"
	"hydranet/workflows/batch"
)

// StartBatch is the worker of a batch that a command has started, and through it of the batch's runs. The caller holds its lock.
func StartBatch(ctx context.Context, service *runs.Service, id string) (*Worker, error) {
	if err := service.StartBatch(ctx, id); err != nil {
		return nil, err
	}
	return startBatches(ctx, service, contract.BatchWorkflowID(id), true)
}

// RunSchedules is the worker of the home's scheduled batches, until ctx ends.
func RunSchedules(ctx context.Context, service *runs.Service) error {
	w, err := startBatches(ctx, service, contract.ScheduleQueue(service.Home.ID), false)
	if err != nil {
		return err
	}
	<-ctx.Done()
	w.Stop()
	return nil
}

// startBatches hands back the tasks of a worker that died at once if the queue is one workflow's own, and otherwise by their timeouts.
func startBatches(ctx context.Context, service *runs.Service, queue string, own bool) (*Worker, error) {
	nameBinary()
	conn, err := service.Engine(ctx)
	if err != nil {
		return nil, err
	}
	life, cancel := context.WithCancel(context.WithoutCancel(ctx))
	steps := &activities.Batches{Service: service, Attend: attend}
	w := worker.New(conn.Client, queue, options(life))
	w.RegisterWorkflowWithOptions(batch.Batch, workflow.RegisterOptions{Name: contract.BatchWorkflow})
	w.RegisterWorkflowWithOptions(batch.CheckBatch, workflow.RegisterOptions{Name: contract.CheckBatch})
	steps.Register(w)
	if own {
		if err := conn.Recover(life, queue, steps.Running); err != nil {
			service.Logger.Warn("lost tasks will come back after their timeouts", "error", err)
		}
	}
	if err := w.Start(); err != nil {
		cancel()
		return nil, err
	}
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
	before, err := service.Report(ctx, run)
	if err != nil || before.State == contract.Complete {
		return "", err
	}
	w, err := Start(ctx, service, run, Full)
	if err != nil {
		return "", err
	}
	defer w.Stop()
	if before.State == contract.Suspended {
		if _, err := service.Signal(ctx, run, contract.SignalResume, contract.Signal{}); err != nil && !errors.Is(err, runs.ErrClosed) {
			return "", err
		}
	}
	was := contract.Running
	err = service.Events(ctx, run, true, func(e contract.Event) error {
		if e.State == contract.Suspended && was != e.State && e.Time.After(before.Updated) {
			suspended = e.Summary
			return runs.ErrStop
		}
		was = e.State
		return nil
	})
	return suspended, err
}
