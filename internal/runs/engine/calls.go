package engine

import (
	"context"
	"sync/atomic"

	enumspb "go.temporal.io/api/enums/v1"
	taskqueuepb "go.temporal.io/api/taskqueue/v1"
	"go.temporal.io/api/workflowservice/v1"
	"google.golang.org/grpc"
)

// calls sees every call to Temporal.
type calls struct{ unanswered atomic.Int64 }

// Backlog counts the calls that Temporal is working on for this process. Those that wait for news are no part of it.
func (c *Connection) Backlog() int { return int(c.calls.unanswered.Load()) }

func (c *calls) option() grpc.DialOption { return grpc.WithChainUnaryInterceptor(c.intercept) }

func (c *calls) intercept(ctx context.Context, method string, request, reply any, conn *grpc.ClientConn, invoke grpc.UnaryInvoker, options ...grpc.CallOption) error {
	waits := false
	switch r := request.(type) {
	case *workflowservice.PollWorkflowTaskQueueRequest:
		waits = true
		nameStickyQueue(r.GetTaskQueue())
	case *workflowservice.RespondWorkflowTaskCompletedRequest:
		nameStickyQueue(r.GetStickyAttributes().GetWorkerTaskQueue())
	case *workflowservice.GetWorkflowExecutionHistoryRequest:
		waits = r.GetWaitNewEvent()
	case *workflowservice.PollActivityTaskQueueRequest, *workflowservice.PollNexusTaskQueueRequest:
		waits = true
	}
	if !waits {
		c.unanswered.Add(1)
		defer c.unanswered.Add(-1)
	}
	return invoke(ctx, method, request, reply, conn, options...)
}

// nameStickyQueue gives a worker the sticky queue of the one before it, in place of the SDK's random name. A queue here
// has one worker at a time. So a dead worker's task needs no timeout to reach the next, and the timeout can be too long
// for load to reach, which would replay a whole history for every step.
func nameStickyQueue(queue *taskqueuepb.TaskQueue) {
	if queue.GetKind() == enumspb.TASK_QUEUE_KIND_STICKY {
		queue.Name = queue.GetNormalName() + "-sticky"
	}
}
