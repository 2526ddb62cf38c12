package durable

import (
	"hydranet/internal/contract"
	"hydranet/internal/fault"
)

// Ending is an error that ends a head in an orderly way.
type Ending struct {
	Kind   contract.Ending
	Reason fault.Fault
	// Exhausted is the budget that has ended, if one has.
	Exhausted string `json:",omitempty"`
}

func (e Ending) Error() string { return e.Reason.String() }

// OutOfBudget names a budget that is used up: attempts, steps, tokens, cost or time.
func OutOfBudget(budget string) error {
	key := "max_" + budget
	if budget == "time" {
		key = "timeout"
	}
	reason := fault.Fault{Cause: "the budget of " + budget + " is used up", Remedy: fault.Remedy("raise {" + key + "} to go further")}
	return Ending{contract.EndedOutOfBudget, reason, budget}
}

// Budget counts what a run spends.
type Budget struct {
	run *Run
	// reserved is what the model calls under way may spend, and calling how many there are.
	reserved Allowance
	calling  int
}

// SpendStep counts a model call or one of its actions.
func (b *Budget) SpendStep() error {
	spent := &b.run.progress.Spent
	if spent.Steps >= b.run.Input.Settings.Budget.Steps {
		return OutOfBudget("steps")
	}
	spent.Steps++
	return nil
}

// RefundStep takes back the step of a model call that a budget has stopped.
func (b *Budget) RefundStep() { b.run.progress.Spent.Steps-- }

// Charge counts a model call's tokens and cost.
func (b *Budget) Charge(call contract.Call) {
	b.run.progress.Spent = b.run.progress.Spent.Plus(contract.Spend{
		Tokens: call.Tokens, Estimated: call.Estimated, Cost: call.Cost, CostUnknown: call.CostUnknown, Written: call.Written, Writing: call.Writing,
	})
}

// Allowance is what one model call may spend.
type Allowance struct {
	Tokens int
	Cost   float64
}

// Reserve gives a call of one of some heads its share of what is left, so that calls in parallel cannot overspend together.
func (b *Budget) Reserve(heads int) (share Allowance, release func()) {
	limit, spent, sharers := b.run.Input.Settings.Budget, b.run.progress.Spent, max(1, heads-b.calling)
	share = Allowance{(limit.Tokens - spent.Tokens - b.reserved.Tokens) / sharers, (limit.Cost - spent.Cost - b.reserved.Cost) / float64(sharers)}
	b.calling, b.reserved = b.calling+1, Allowance{b.reserved.Tokens + share.Tokens, b.reserved.Cost + share.Cost}
	return share, func() {
		b.calling, b.reserved = b.calling-1, Allowance{b.reserved.Tokens - share.Tokens, b.reserved.Cost - share.Cost}
	}
}
