package workflows

import (
	"slices"

	"go.temporal.io/sdk/interceptor"
	"go.temporal.io/sdk/workflow"

	"hydranet/internal/contract"
)

// Interceptor must be set on a worker or a replayer that runs Fix. It puts all signals in one queue.
// A channel per name would lose their order, and a pause that was sent before a resume must come first.
func Interceptor() interceptor.WorkerInterceptor { return &postman{} }

type postman struct {
	interceptor.WorkerInterceptorBase
}

func (*postman) InterceptWorkflow(_ workflow.Context, next interceptor.WorkflowInboundInterceptor) interceptor.WorkflowInboundInterceptor {
	return &mailbox{WorkflowInboundInterceptorBase: interceptor.WorkflowInboundInterceptorBase{Next: next}}
}

type mailboxKey struct{}

type mailbox struct {
	interceptor.WorkflowInboundInterceptorBase
	letters []letter
}

type letter struct {
	name    string
	payload []byte
}

func (m *mailbox) ExecuteWorkflow(ctx workflow.Context, in *interceptor.ExecuteWorkflowInput) (any, error) {
	return m.Next.ExecuteWorkflow(workflow.WithValue(ctx, mailboxKey{}, m), in)
}

func (m *mailbox) HandleSignal(ctx workflow.Context, in *interceptor.HandleSignalInput) error {
	if !slices.Contains(contract.Signals, in.SignalName) {
		return m.Next.HandleSignal(ctx, in)
	}
	l := letter{name: in.SignalName}
	if payloads := in.Arg.GetPayloads(); len(payloads) > 0 {
		l.payload = payloads[0].GetData()
	}
	m.letters = append(m.letters, l)
	return nil
}
