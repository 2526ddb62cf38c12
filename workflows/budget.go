package workflows

import (
	"errors"
	"fmt"

	"go.temporal.io/sdk/workflow"

	"hydranet/internal/contract"
)

// ending is an error that ends a head in an orderly way.
type ending struct {
	kind   contract.Ending
	reason string
}

func (e ending) Error() string { return e.reason }

func outOfBudget(budget string) error {
	flag := "--max-" + budget
	if budget == "time" {
		flag = "--timeout"
	}
	return ending{contract.EndedOutOfBudget, fmt.Sprintf("the budget of %s is used up\n  raise %s to go further", budget, flag)}
}

func unusable(reason string) error { return ending{contract.EndedUnusable, reason} }

// halt records why a head cannot go on. What it has may still be proved, since that costs no tokens.
func (r *run) halt(h *head, err error) phase {
	end := ending{contract.EndedError, err.Error()}
	errors.As(err, &end)
	if r.Stopped == nil || end.kind != contract.EndedOutOfBudget || r.Stopped.Ending == contract.EndedOutOfBudget {
		r.Stopped = &contract.Outcome{Ending: end.kind, Reason: end.reason}
	}
	if h == nil || h.Phase == phaseSalvage {
		return phaseDone
	}
	return phaseSalvage
}

// spendStep counts a model call or one of its actions.
func (r *run) spendStep() error {
	if r.Spent.Steps >= r.in.Settings.Budget.Steps {
		return outOfBudget("steps")
	}
	r.Spent.Steps++
	return nil
}

// charge counts a model call against the budgets.
func (r *run) charge(call contract.Call) {
	r.Spent = r.Spent.Plus(contract.Spend{
		Tokens: call.Tokens, Estimated: call.Estimated, Cost: call.Cost, CostUnknown: call.CostUnknown, Written: call.Written, Writing: call.Writing,
	})
}

// chargeUnanswered counts the requests of a model call that ended without a reply.
func (r *run) chargeUnanswered(ctx workflow.Context, h *head, call contract.Call) {
	if r.charge(call); call.Tokens > 0 {
		r.emit(ctx, contract.Event{Type: contract.AgentThought, Attempt: h.Attempt, Summary: "no reply came", Call: &call})
	}
}

// overBudget ends a head whose model call a budget stopped.
func (r *run) overBudget(ctx workflow.Context, h *head, reply contract.CallModelResult) error {
	r.Spent.Steps--
	r.chargeUnanswered(ctx, h, reply.Call)
	if reply.OverBudget == "cost" && reply.Call.CostUnknown {
		return ending{contract.EndedOutOfBudget, fmt.Sprintf("the price of %s is unknown, and at the highest known price its tokens have used up the budget of cost\n"+
			`  give its price in dollars per million tokens, as in --prices '{%q: {"input": 1, "output": 8}}', or raise --max-cost`, h.Model, h.Model)}
	}
	return outOfBudget(reply.OverBudget)
}

// allowance is what one model call may spend.
type allowance struct {
	tokens int
	cost   float64
}

// reserve gives a call its share of what is left, so that calls in parallel cannot overspend together.
func (r *run) reserve() (share allowance, release func()) {
	budget, others := r.in.Settings.Budget, -r.calling
	for _, h := range r.Heads {
		if h.alive() {
			others++
		}
	}
	share.tokens = (budget.Tokens - r.Spent.Tokens - r.reserved.tokens) / max(1, others)
	share.cost = (budget.Cost - r.Spent.Cost - r.reserved.cost) / float64(max(1, others))
	r.calling, r.reserved = r.calling+1, allowance{r.reserved.tokens + share.tokens, r.reserved.cost + share.cost}
	return share, func() {
		r.calling, r.reserved = r.calling-1, allowance{r.reserved.tokens - share.tokens, r.reserved.cost - share.cost}
	}
}
