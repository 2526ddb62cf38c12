// Package batch holds the workflow that runs a file of tasks. Its histories are replayed by later releases, so a change
// must keep those in testdata replaying.
package batch

import (
	"errors"
	"fmt"
	"time"

	enumspb "go.temporal.io/api/enums/v1"
	"go.temporal.io/sdk/temporal"
	"go.temporal.io/sdk/workflow"

	"hydranet/internal/contract"
	"hydranet/internal/contract/step"
	"hydranet/workflows/durable"
)

const (
	// tasksPerSegment keeps a batch's history far from Temporal's limit.
	tasksPerSegment = 300
	// retryUnattended is how long a scheduled batch stays suspended before it tries again.
	retryUnattended = 5 * time.Minute
	// leastTokens is too few for any prompt.
	leastTokens = 1000
)

// batch is the state of one Batch.
type batch struct {
	contract.BatchInput
	plan   contract.BatchPlan
	status contract.BatchStatus
	// reserved is what the tasks in flight may still use, so that together they cannot overspend.
	reserved contract.Spend
	// resumes counts the signals to resume.
	resumes int
}

// Batch runs the tasks of a file, each as a child workflow, a few at a time and within one budget.
func Batch(ctx workflow.Context, in contract.BatchInput) error {
	if err := durable.CheckVersion(in.Version, "batches with `hydra batch`"); err != nil {
		return err
	}
	b := &batch{BatchInput: in}
	if err := workflow.SetQueryHandler(ctx, contract.StatusQuery, b.query); err != nil {
		return err
	}
	durable.InboxOf(ctx).Listen(ctx, func(_ workflow.Context, signal contract.SentSignal) {
		if signal.Name == contract.SignalResume {
			b.status.Suspended = ""
			b.resumes++
		}
	})
	if err := do(ctx, b, step.OpenBatch, "", b.BatchInput, &b.plan); err != nil {
		return err
	}
	b.Batch, b.Request = b.plan.Batch, nil
	why := b.dispatch(ctx, min(b.plan.Tasks, b.Next+tasksPerSegment))
	lasting, _ := workflow.NewDisconnectedContext(ctx)
	if err := workflow.Await(lasting, func() bool { return b.status.Running == 0 }); err != nil {
		return err
	}
	if ctx.Err() != nil {
		why, b.status.Suspended = "the batch was aborted", ""
	} else if why == "" && b.Next < b.plan.Tasks {
		return workflow.NewContinueAsNewError(ctx, contract.BatchWorkflow, b.BatchInput)
	}
	return do(lasting, b, step.CloseBatch, "", contract.TaskInput{Batch: b.Batch, Problem: why}, new(contract.Nothing))
}

// CheckBatch returns why its worker could not run a batch now, or nothing.
func CheckBatch(ctx workflow.Context, in contract.BatchInput) (problem string, err error) {
	err = workflow.ExecuteActivity(workflow.WithActivityOptions(ctx, durable.ActivityOptions(contract.CheckBatch, "")), contract.CheckBatch, in).Get(ctx, &problem)
	return problem, err
}

func (b *batch) query() (contract.BatchStatus, error) {
	b.status.Spent = b.Spent
	return b.status, nil
}

// dispatch starts the tasks before end, and says why if it stops short.
func (b *batch) dispatch(ctx workflow.Context, end int) string {
	for ; b.Next < end; b.Next++ {
		var share contract.Budget
		enough := false
		if workflow.Await(ctx, func() bool {
			share, enough = b.share()
			return b.status.Suspended == "" && b.status.Running < b.plan.Concurrency && (enough || b.status.Running == 0)
		}) != nil {
			return ""
		}
		if !enough {
			return "the batch's total budget is used up"
		}
		in := contract.TaskInput{Batch: b.Batch, Task: b.Next, Share: share}
		b.status.Running++
		held := b.reserve(contract.Spend{}, share)
		workflow.Go(ctx, func(ctx workflow.Context) { b.task(ctx, in, held); b.status.Running-- })
	}
	return ""
}

// share divides what nobody has used or reserved among the tasks that could start now.
func (b *batch) share() (share contract.Budget, enough bool) {
	total, used := b.plan.Total, b.Spent.Plus(b.reserved)
	parts := max(1, min(b.plan.Concurrency-b.status.Running, b.plan.Tasks-b.Next))
	enough = true
	if total.Tokens > 0 {
		share.Tokens = (total.Tokens - used.Tokens) / parts
		enough = enough && share.Tokens >= leastTokens
	}
	if total.Cost > 0 {
		share.Cost = (total.Cost - used.Cost) / float64(parts)
		enough = enough && share.Cost > 1e-6
	}
	if total.Time > 0 {
		share.Time = (total.Time - used.Time) / time.Duration(parts)
		enough = enough && share.Time >= time.Second
	}
	return share, enough
}

// reserve replaces what a task holds of the total.
func (b *batch) reserve(held contract.Spend, budget contract.Budget) contract.Spend {
	now := contract.Spend{Tokens: budget.Tokens, Cost: budget.Cost, Time: budget.Time}
	b.reserved = b.reserved.Plus(now).Plus(contract.Spend{Tokens: -held.Tokens, Cost: -held.Cost, Time: -held.Time})
	return now
}

// task always ends in a result, unless the batch is aborted. What goes wrong with it is that result's reason.
func (b *batch) task(ctx workflow.Context, in contract.TaskInput, held contract.Spend) {
	defer func() { b.reserve(held, contract.Budget{}) }()
	name := fmt.Sprint("task ", in.Task+1)
	var prepared contract.PreparedTask
	err := do(ctx, b, step.PrepareTask, name, in, &prepared)
	if err == nil && prepared.Run != nil {
		held = b.reserve(held, prepared.Run.Settings.Budget)
		err = b.run(ctx, name, in, *prepared.Run, prepared.Loop)
	}
	var spent contract.Spend
	if err == nil {
		err = do(ctx, b, step.GradeTask, name, in, &spent)
	}
	if err != nil && ctx.Err() == nil {
		in.Problem = err.Error()
		_ = do(ctx, b, step.GradeTask, name, in, &spent) // without a result, the report says that the task was not run
	}
	b.Spent = b.Spent.Plus(spent)
}

// run starts a task's run as a child, and is its worker until it ends. If the batch is aborted, so is the run.
func (b *batch) run(ctx workflow.Context, name string, in contract.TaskInput, run contract.FixInput, loop string) error {
	id := contract.WorkflowID(run.Run)
	child := workflow.ExecuteChildWorkflow(workflow.WithChildOptions(ctx, workflow.ChildWorkflowOptions{
		WorkflowID: id, TaskQueue: id, StaticSummary: run.Task.Title, Memo: map[string]any{contract.LoopMemo: loop},
		WorkflowIDReusePolicy: enumspb.WORKFLOW_ID_REUSE_POLICY_REJECT_DUPLICATE, ParentClosePolicy: enumspb.PARENT_CLOSE_POLICY_REQUEST_CANCEL,
	}), contract.FixWorkflow, run)
	lasting, _ := workflow.NewDisconnectedContext(ctx)
	// A user may have resumed the run by hand before it began here.
	if err := child.GetChildWorkflowExecution().Get(lasting, nil); err != nil && !temporal.IsWorkflowExecutionAlreadyStartedError(err) {
		return err
	}
	err := do(ctx, b, step.AttendTask, name, in, new(contract.Nothing))
	if ctx.Err() != nil {
		b.status.Suspended, in.Abort = "", true
		return errors.Join(ctx.Err(), do(lasting, b, step.AttendTask, name, in, new(contract.Nothing))) // the run needs a worker to clean up
	}
	return err
}

// do does one activity. An outage holds the whole batch, and counts against no task.
func do[I, R any](ctx workflow.Context, b *batch, activity step.OfBatch[I, R], summary string, in I, result *R) error {
	options := workflow.WithActivityOptions(ctx, durable.ActivityOptions(string(activity), summary))
	for reissues, retries, resumes := 0, 0, b.resumes; ; {
		if err := workflow.Await(ctx, func() bool { return b.status.Suspended == "" }); err != nil {
			return err
		}
		err := workflow.ExecuteActivity(options, string(activity), in).Get(ctx, result)
		failure, _ := errors.AsType[*temporal.ApplicationError](err)
		switch kind := durable.FailureKind(err); {
		case err == nil || ctx.Err() != nil:
			return err
		case durable.Interrupted(err) && reissues < durable.MaxReissues:
			reissues++
		case durable.IsRefusal(kind) && resumes < b.resumes:
			resumes = b.resumes // the refusal may be older than the remedy
		case durable.IsRefusal(kind):
			resumes = b.resumes + 1
			b.suspend(ctx, failure.Message())
		case retries < durable.MaxRetries:
			retries++
			_ = workflow.Sleep(ctx, time.Duration(retries)*time.Second)
		case failure != nil:
			return errors.New(failure.Message())
		default:
			return err
		}
	}
}

func (b *batch) suspend(ctx workflow.Context, why string) {
	first := b.status.Suspended == ""
	if b.status.Suspended = why; first && b.plan.Unattended {
		_, _ = workflow.AwaitWithTimeout(ctx, retryUnattended, func() bool { return b.status.Suspended == "" })
		b.status.Suspended = ""
	}
}
