package fix

import (
	"fmt"

	"go.temporal.io/sdk/workflow"

	"hydranet/internal/contract"
	"hydranet/internal/contract/event"
	"hydranet/internal/fault"
	"hydranet/workflows/durable"
)

// unanswered settles a model call that got no reply, and returns why. The call is no step, but its requests are charged.
func unanswered(ctx workflow.Context, run *durable.Run, h *head, wasted contract.Call, why error) error {
	run.Budget.RefundStep()
	if run.Budget.Charge(wasted); wasted.Tokens > 0 {
		run.Log.Emit(ctx, event.Thought(h.Attempt, "no reply came", contract.Text{}, wasted))
	}
	return why
}

func overBudget(budget string, call contract.Call, model string) error {
	if budget != "cost" || !call.CostUnknown {
		return durable.OutOfBudget(budget)
	}
	return durable.Ending{Kind: contract.EndedOutOfBudget, Exhausted: "cost", Reason: fault.Fault{
		Cause:  fmt.Sprintf("the price of %s is unknown, and at the highest known price its tokens have used up the budget of cost", model),
		Remedy: fault.Advise(`give its price in dollars per million tokens, as in {prices} '{%q: {"input": 1, "output": 8}}', or raise {max_cost}`, model),
	}}
}
