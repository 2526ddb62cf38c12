package activities

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"sync"

	"go.temporal.io/sdk/activity"
	"go.temporal.io/sdk/temporal"
	"go.temporal.io/sdk/worker"

	"hydranet/internal/batch"
	"hydranet/internal/contract"
	"hydranet/internal/contract/step"
	"hydranet/internal/runs"
	"hydranet/internal/runs/store"
	"hydranet/internal/secret"
)

// Batches does the steps of batches. Each finds what an earlier execution has done, so none needs a key.
type Batches struct {
	Service *runs.Service
	// Attend is a run's worker until it ends, or is suspended for the reason returned.
	Attend func(context.Context, *runs.Service, store.Run) (suspended string, err error)

	// Ended, if set, gets a value whenever a step has ended, unless it holds one.
	Ended chan struct{}

	running runningSteps
	opened  sync.Map
}

// Register offers them on a worker.
func (b *Batches) Register(w worker.ActivityRegistry) {
	register(w, map[string]any{contract.CheckBatch: b.check})
	offerBatch(w, step.OpenBatch, b.open)
	offerBatch(w, step.PrepareTask, onTask(b, func(ctx context.Context, of *batch.Batch, in contract.TaskInput) (prepared contract.PreparedTask, err error) {
		prepared.Run, err = of.Prepare(ctx, b.Service, in.Task, in.Share)
		prepared.Loop = b.Service.Control.Loop.Name
		return prepared, err
	}))
	offerBatch(w, step.AttendTask, onTask(b, b.attend))
	offerBatch(w, step.GradeTask, onTask(b, func(ctx context.Context, of *batch.Batch, in contract.TaskInput) (contract.Spend, error) {
		return of.Grade(ctx, b.Service, in.Task, in.Problem)
	}))
	offerBatch(w, step.CloseBatch, onTask(b, func(ctx context.Context, of *batch.Batch, in contract.TaskInput) (contract.Nothing, error) {
		defer b.opened.Delete(of.ID)
		return contract.Nothing{}, of.Close(ctx, b.Service.History, in.Problem)
	}))
}

func offerBatch[I, R any](w worker.ActivityRegistry, name step.OfBatch[I, R], handle func(context.Context, I) (R, error)) {
	w.RegisterActivityWithOptions(handle, activity.RegisterOptions{Name: string(name)})
}

// Running reports whether this process is doing that activity now.
func (b *Batches) Running(activityID string) bool { return b.running.has(activityID) }

// Close ends the steps that are running.
func (b *Batches) Close() { b.running.stop(context.Background()) }

func (b *Batches) tell() {
	select {
	case b.Ended <- struct{}{}:
	default:
	}
}

func onTask[R any](b *Batches, handle func(context.Context, *batch.Batch, contract.TaskInput) (R, error)) func(context.Context, contract.TaskInput) (R, error) {
	return func(ctx context.Context, in contract.TaskInput) (result R, err error) {
		defer heartbeat(ctx)()
		defer b.tell()
		key := batch.IDOf(in.Batch, in.Task)
		if in.Abort {
			b.running.cancel(key) // its own heartbeat may be minutes away
		}
		ctx, end := b.running.begin(ctx, activity.GetInfo(ctx), key)
		defer end()
		of, err := b.batch(in.Batch)
		if err == nil {
			result, err = handle(ctx, of, in)
		}
		if _, sorted := errors.AsType[*temporal.ApplicationError](err); sorted {
			return result, err
		}
		return result, failure(ctx, err, secret.Redactor(b.Service.Getenv))
	}
}

func (b *Batches) batch(id string) (*batch.Batch, error) {
	if known, has := b.opened.Load(id); has {
		return known.(*batch.Batch), nil
	}
	found, err := batch.Open(b.Service.Home, id)
	if err == nil {
		b.opened.Store(id, found)
	}
	return found, err
}

func (b *Batches) check(ctx context.Context, in contract.BatchInput) (string, error) {
	defer heartbeat(ctx)()
	var request batch.Request
	err := json.Unmarshal(in.Request, &request)
	if err == nil {
		_, err = batch.Read(request)
	}
	if err == nil {
		err = request.Check(ctx, b.Service, true)
	}
	if err != nil {
		return secret.Redactor(b.Service.Getenv)(err.Error()), nil
	}
	return "", nil
}

// open makes a scheduled batch from its files as they are tonight. If they cannot be read, its report says so.
func (b *Batches) open(ctx context.Context, in contract.BatchInput) (contract.BatchPlan, error) {
	defer heartbeat(ctx)()
	execution := activity.GetInfo(ctx).WorkflowExecution
	if in.Batch == "" {
		in.Batch = batch.IDOf(execution.ID, execution.RunID)
	}
	found, err := b.batch(in.Batch)
	if errors.Is(err, fs.ErrNotExist) && in.Request != nil {
		var request batch.Request
		if err := json.Unmarshal(in.Request, &request); err != nil {
			return contract.BatchPlan{}, err
		}
		m, unreadable := batch.Read(request)
		if m.ID, m.Workflow = in.Batch, execution.ID; unreadable != nil {
			m.Tasks, m.Problem = nil, unreadable.Error()
		}
		if schedule, err := b.Service.Schedules.Describe(ctx, request.Schedule); err == nil {
			m.Missed = schedule.Missed + schedule.Skipped
		}
		found, err = batch.Create(b.Service.Home, m)
	}
	if err != nil {
		return contract.BatchPlan{}, err
	}
	return found.Plan(), nil
}

func (b *Batches) attend(ctx context.Context, of *batch.Batch, in contract.TaskInput) (contract.Nothing, error) {
	run := of.RunOf(in.Task)
	if in.Abort {
		if err := b.Service.Control.Cancel(ctx, run); err != nil {
			return contract.Nothing{}, err
		}
	}
	if err := of.RestoreCheckout(ctx, in.Task, b.Service.Getenv); err != nil {
		b.Service.Logger.Warn("a fix will get a patch and no branch", "run", run.ID, "error", err)
	}
	suspended, err := b.Attend(ctx, b.Service, run)
	if err == nil && suspended != "" {
		err = temporal.NewApplicationError(fmt.Sprintf("%s (run %s): %s", of.Tasks[in.Task].ID, run.ID, suspended), contract.FailureOutage)
	}
	return contract.Nothing{}, err
}
