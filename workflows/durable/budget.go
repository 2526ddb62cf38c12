package durable

import (
	"time"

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
	reserved contract.Spend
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

// SpendTime counts the time of steps that were not charged as they ended.
func (b *Budget) SpendTime(took time.Duration) { b.run.progress.Spent.Time += took }

// Charge counts a model call's tokens and cost.
func (b *Budget) Charge(call contract.Call) {
	b.run.progress.Spent = b.run.progress.Spent.Plus(contract.Spend{
		Tokens: call.Tokens, Estimated: call.Estimated, Cost: call.Cost, CostUnknown: call.CostUnknown, Written: call.Written, Writing: call.Writing,
	})
}

// Reserve gives one of some calls in parallel its share of what is left, so that they cannot overspend together.
func (b *Budget) Reserve(calls int) (share contract.Allowance, release func()) {
	limit, used, sharers := b.run.Input.Settings.Budget, b.run.progress.Spent.Plus(b.reserved), max(1, calls-b.calling)
	tokens, cost := (limit.Tokens-used.Tokens)/sharers, (limit.Cost-used.Cost)/float64(sharers)
	if share.TokensLeft = tokens; limit.Cost > 0 {
		share.CostLeft = new(cost)
	}
	b.calling, b.reserved = b.calling+1, b.reserved.Plus(contract.Spend{Tokens: tokens, Cost: cost})
	return share, func() {
		b.calling, b.reserved = b.calling-1, b.reserved.Plus(contract.Spend{Tokens: -tokens, Cost: -cost})
	}
}
