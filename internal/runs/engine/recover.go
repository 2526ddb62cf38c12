package engine

import (
	"context"
	"errors"

	commonpb "go.temporal.io/api/common/v1"
	enumspb "go.temporal.io/api/enums/v1"
	workflowpb "go.temporal.io/api/workflow/v1"
	"go.temporal.io/api/workflowservice/v1"
	"go.temporal.io/sdk/temporal"
	"google.golang.org/protobuf/encoding/protowire"

	"hydranet/internal/contract"
)

// Recover hands back the tasks that the server gave to a worker that no longer has them, so that
// work goes on now and not after their timeouts. The caller must be the run's only worker; running
// says which activities it really has. If any of this fails, the timeouts still do the same.
func (c *Connection) Recover(ctx context.Context, workflowID string, running func(activityID string) bool) error {
	described, err := c.DescribeWorkflowExecution(ctx, workflowID, "")
	if err != nil {
		return err
	}
	// A task that waits in the sticky queue comes by itself. Resetting that queue would make Temporal drop it.
	execution := described.GetWorkflowExecutionInfo().GetExecution()
	if task := described.GetPendingWorkflowTask(); task.GetState() == enumspb.PENDING_WORKFLOW_TASK_STATE_STARTED {
		err = c.failWorkflowTask(ctx, execution, task.GetAttempt(), described.GetWorkflowExecutionInfo().GetHistoryLength())
	}
	return errors.Join(err, c.interrupt(ctx, described, func(pending *workflowpb.PendingActivityInfo) bool { return !running(pending.GetActivityId()) }))
}

// Interrupt has a workflow issue its started activities of one name again.
func (c *Connection) Interrupt(ctx context.Context, workflowID, activity string) error {
	described, err := c.DescribeWorkflowExecution(ctx, workflowID, "")
	if err != nil {
		return err
	}
	return c.interrupt(ctx, described, func(pending *workflowpb.PendingActivityInfo) bool {
		return pending.GetActivityType().GetName() == activity
	})
}

func (c *Connection) interrupt(ctx context.Context, described *workflowservice.DescribeWorkflowExecutionResponse, picks func(*workflowpb.PendingActivityInfo) bool) (err error) {
	execution := described.GetWorkflowExecutionInfo().GetExecution()
	lost := temporal.NewApplicationError("the worker that had this step is gone", contract.FailureInterrupted)
	for _, pending := range described.GetPendingActivities() {
		if pending.GetLastStartedTime() != nil && picks(pending) {
			err = errors.Join(err, c.CompleteActivityByID(ctx, c.Namespace, execution.GetWorkflowId(), execution.GetRunId(), pending.GetActivityId(), nil, lost))
		}
	}
	return err
}

// failWorkflowTask rebuilds the token that died with the worker: Temporal has no call that fails a
// workflow task by id. The fields are those of temporal.server.api.token.v1.Task.
func (c *Connection) failWorkflowTask(ctx context.Context, execution *commonpb.WorkflowExecution, attempt int32, historyLength int64) error {
	namespace, err := c.WorkflowService().DescribeNamespace(ctx, &workflowservice.DescribeNamespaceRequest{Namespace: c.Namespace})
	if err != nil {
		return err
	}
	// The scheduled event is just before the history's end, or for a retried task just after it.
	for scheduled := historyLength + 1; scheduled > max(0, historyLength-8); scheduled-- {
		var token []byte
		for field, value := range []string{namespace.GetNamespaceInfo().GetId(), execution.GetWorkflowId(), execution.GetRunId()} {
			token = protowire.AppendString(protowire.AppendTag(token, protowire.Number(field+1), protowire.BytesType), value)
		}
		for field, value := range []int64{scheduled, int64(attempt)} {
			token = protowire.AppendVarint(protowire.AppendTag(token, protowire.Number(field+4), protowire.VarintType), uint64(value))
		}
		_, err = c.WorkflowService().RespondWorkflowTaskFailed(ctx, &workflowservice.RespondWorkflowTaskFailedRequest{
			Namespace: c.Namespace, TaskToken: token, Cause: enumspb.WORKFLOW_TASK_FAILED_CAUSE_RESET_STICKY_TASK_QUEUE,
		})
		if err == nil {
			break
		}
	}
	return err
}
