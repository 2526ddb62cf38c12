package mesh

import (
	"context"
	"time"

	"go.temporal.io/api/serviceerror"
	"go.temporal.io/api/workflowservice/v1"
	"google.golang.org/grpc"

	"hydranet/internal/contract"
)

// nodeNamespace is what a node calls the namespace. The gateway puts the real one in its place.
const nodeNamespace = "hydra"

// gateway is all of Temporal that a node can reach: it may take the activities of its own two queues, and answer them.
// It can neither read a history nor start, signal or end a workflow.
type gateway struct {
	workflowservice.UnimplementedWorkflowServiceServer
	cluster   *Cluster
	lives     *liveness
	engine    workflowservice.WorkflowServiceClient
	namespace string
}

var gatewayMethods = []string{
	"GetSystemInfo", "DescribeNamespace", "PollActivityTaskQueue", "RecordActivityTaskHeartbeat",
	"RespondActivityTaskCompleted", "RespondActivityTaskFailed", "RespondActivityTaskCanceled", "ShutdownWorker",
}

func forward[Q, R any](ctx context.Context, call func(context.Context, Q, ...grpc.CallOption) (R, error), request Q) (R, error) {
	response, err := call(ctx, request)
	if err != nil {
		err = serviceerror.ToStatus(err).Err()
	}
	return response, err
}

// respond forwards a task's answer. One that Temporal does not take stays in the books, and is given up unless the node repeats it.
func respond[Q interface{ GetTaskToken() []byte }, R any](ctx context.Context, lives *liveness, call func(context.Context, Q, ...grpc.CallOption) (R, error), request Q) (R, error) {
	restore := lives.answered(request.GetTaskToken())
	response, err := forward(ctx, call, request)
	if err != nil {
		restore()
	}
	return response, err
}

func (g gateway) PollActivityTaskQueue(ctx context.Context, r *workflowservice.PollActivityTaskQueueRequest) (*workflowservice.PollActivityTaskQueueResponse, error) {
	caller := callerOf(ctx)
	m, err := g.cluster.recognise(caller)
	if err != nil {
		return nil, err
	}
	if queue := r.GetTaskQueue().GetName(); queue != contract.NodeQueue(m.Name) && queue != contract.RoleQueue(m.Role) {
		return nil, refusal{notAllowed, "a node may poll only its own queue and its role's"}
	}
	// A poll lasts a minute, and ends sooner if its node is revoked. It hands that node no task.
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	go func() {
		for sleep(ctx, contract.HeartbeatInterval) {
			if _, err := g.cluster.recognise(caller); err != nil {
				cancel()
			}
		}
	}()
	r.Namespace, r.Identity = g.namespace, m.Name
	response, err := forward(ctx, g.engine.PollActivityTaskQueue, r)
	if len(response.GetTaskToken()) > 0 {
		g.lives.handed(m.Name, response.GetTaskToken(), response.GetActivityType().GetName())
	}
	if _, revoked := g.cluster.recognise(caller); revoked != nil {
		return nil, revoked
	}
	return response, err
}

func (g gateway) GetSystemInfo(ctx context.Context, r *workflowservice.GetSystemInfoRequest) (*workflowservice.GetSystemInfoResponse, error) {
	return forward(ctx, g.engine.GetSystemInfo, r)
}

func (g gateway) DescribeNamespace(ctx context.Context, _ *workflowservice.DescribeNamespaceRequest) (*workflowservice.DescribeNamespaceResponse, error) {
	return forward(ctx, g.engine.DescribeNamespace, &workflowservice.DescribeNamespaceRequest{Namespace: g.namespace})
}

func (g gateway) RecordActivityTaskHeartbeat(ctx context.Context, r *workflowservice.RecordActivityTaskHeartbeatRequest) (*workflowservice.RecordActivityTaskHeartbeatResponse, error) {
	r.Namespace = g.namespace
	return forward(ctx, g.engine.RecordActivityTaskHeartbeat, r)
}

func (g gateway) RespondActivityTaskCompleted(ctx context.Context, r *workflowservice.RespondActivityTaskCompletedRequest) (*workflowservice.RespondActivityTaskCompletedResponse, error) {
	r.Namespace = g.namespace
	return respond(ctx, g.lives, g.engine.RespondActivityTaskCompleted, r)
}

func (g gateway) RespondActivityTaskFailed(ctx context.Context, r *workflowservice.RespondActivityTaskFailedRequest) (*workflowservice.RespondActivityTaskFailedResponse, error) {
	r.Namespace = g.namespace
	return respond(ctx, g.lives, g.engine.RespondActivityTaskFailed, r)
}

func (g gateway) RespondActivityTaskCanceled(ctx context.Context, r *workflowservice.RespondActivityTaskCanceledRequest) (*workflowservice.RespondActivityTaskCanceledResponse, error) {
	r.Namespace = g.namespace
	return respond(ctx, g.lives, g.engine.RespondActivityTaskCanceled, r)
}

// ShutdownWorker is not passed on: it names queues, and a node's polls end with its connection anyway.
func (gateway) ShutdownWorker(context.Context, *workflowservice.ShutdownWorkerRequest) (*workflowservice.ShutdownWorkerResponse, error) {
	return &workflowservice.ShutdownWorkerResponse{}, nil
}

// sleep reports whether ctx is still live.
func sleep(ctx context.Context, d time.Duration) bool {
	select {
	case <-ctx.Done():
	case <-time.After(d):
	}
	return ctx.Err() == nil
}
