package durable

import (
	"slices"

	"go.temporal.io/sdk/interceptor"
	"go.temporal.io/sdk/workflow"

	"hydranet/internal/contract"
)

// Interceptor must be set on every worker of these workflows. It puts all signals in one Inbox. A channel for each
// name would lose their order, and a pause that was sent before a resume must come first.
func Interceptor() interceptor.WorkerInterceptor { return &inboxInstaller{} }

type inboxInstaller struct {
	interceptor.WorkerInterceptorBase
}

func (*inboxInstaller) InterceptWorkflow(_ workflow.Context, next interceptor.WorkflowInboundInterceptor) interceptor.WorkflowInboundInterceptor {
	return &Inbox{WorkflowInboundInterceptorBase: interceptor.WorkflowInboundInterceptorBase{Next: next}}
}

type inboxKey struct{}

// Inbox holds the signals that a workflow has yet to handle.
type Inbox struct {
	interceptor.WorkflowInboundInterceptorBase
	waiting []contract.SentSignal
}

// InboxOf returns the workflow's inbox.
func InboxOf(ctx workflow.Context) *Inbox { return ctx.Value(inboxKey{}).(*Inbox) }

// ExecuteWorkflow implements interceptor.WorkflowInboundInterceptor.
func (in *Inbox) ExecuteWorkflow(ctx workflow.Context, input *interceptor.ExecuteWorkflowInput) (any, error) {
	return in.Next.ExecuteWorkflow(workflow.WithValue(ctx, inboxKey{}, in), input)
}

// HandleSignal implements interceptor.WorkflowInboundInterceptor.
func (in *Inbox) HandleSignal(ctx workflow.Context, input *interceptor.HandleSignalInput) error {
	if !slices.Contains(contract.Signals, input.SignalName) {
		return in.Next.HandleSignal(ctx, input)
	}
	signal := contract.SentSignal{Name: input.SignalName}
	if payloads := input.Arg.GetPayloads(); len(payloads) > 0 {
		signal.Payload = payloads[0].GetData()
	}
	in.waiting = append(in.waiting, signal)
	return nil
}

// Listen gives handle each signal as it comes, also after the workflow has been cancelled.
func (in *Inbox) Listen(ctx workflow.Context, handle func(workflow.Context, contract.SentSignal)) {
	ctx, _ = workflow.NewDisconnectedContext(ctx)
	workflow.Go(ctx, func(ctx workflow.Context) {
		for workflow.Await(ctx, func() bool { return len(in.waiting) > 0 }) == nil {
			in.drain(ctx, handle)
		}
	})
}

func (in *Inbox) drain(ctx workflow.Context, handle func(workflow.Context, contract.SentSignal)) {
	for len(in.waiting) > 0 {
		next := in.waiting[0]
		in.waiting = in.waiting[1:]
		handle(ctx, next)
	}
}
