package inspection

import (
	"fmt"
	"math"
	"time"

	"hydranet/internal/contract"
)

// Ledger is what one run's history says that it spent.
type Ledger struct {
	Run    string
	Budget contract.Budget
	Spent  contract.Spend
	// Cost and Tokens are the sums over its model calls.
	Cost   float64
	Tokens int
	// Heads is how many of its steps can be under way when the time runs out.
	Heads int
}

// Add folds one event of the run's history in.
func (l *Ledger) Add(e contract.Event) {
	if l.Spent = e.Spent; e.Call != nil {
		l.Cost, l.Tokens = l.Cost+e.Call.Cost, l.Tokens+e.Call.Tokens
	}
}

// wrapUpTime allows for the checkpoint, the clean-up and the delivery, which follow the hard stop.
const wrapUpTime = time.Minute

func (l Ledger) overTime() error {
	if l.Spent.Time > l.Budget.Time*time.Duration(max(1, l.Heads))+wrapUpTime {
		return fmt.Errorf("run %s worked for %s under a budget of %s", l.Run, l.Spent.Time.Round(time.Second), l.Budget.Time)
	}
	return nil
}

func (l Ledger) overCost() error {
	const rounding = 1e-6
	switch {
	case math.Abs(l.Cost-l.Spent.Cost) > rounding || l.Tokens != l.Spent.Tokens:
		return fmt.Errorf("the calls of run %s add up to $%.4f and %d tokens, but it counted $%.4f and %d", l.Run, l.Cost, l.Tokens, l.Spent.Cost, l.Spent.Tokens)
	case l.Budget.Cost > 0 && l.Cost > l.Budget.Cost+rounding:
		return fmt.Errorf("run %s cost $%.4f under a budget of $%g", l.Run, l.Cost, l.Budget.Cost)
	case l.Tokens > l.Budget.Tokens:
		return fmt.Errorf("run %s used %d tokens under a budget of %d", l.Run, l.Tokens, l.Budget.Tokens)
	}
	return nil
}

func (in *inspection) reconcile() {
	var total, longest time.Duration
	for _, s := range in.subjects {
		total, longest = total+s.ended.Sub(s.began), max(longest, s.ended.Sub(s.began))
	}
	var all Ledger
	for _, l := range in.Runs {
		all.Cost, all.Tokens, all.Spent.Time = all.Cost+l.Cost, all.Tokens+l.Tokens, all.Spent.Time+l.Spent.Time
	}
	if len(in.subjects) > 0 {
		in.record("spend.sandbox_time", Passed, "%d sandboxes lived %s in all, none longer than the budget of %s; %d recorded runs worked %s, each within its own",
			len(in.subjects), total.Round(100*time.Millisecond), in.Budget, len(in.Runs), all.Spent.Time.Round(time.Second))
	}
	if longest > in.Budget {
		in.record("spend.sandbox_time", Failed, "a sandbox lived %s under a budget of %s", longest.Round(time.Millisecond), in.Budget)
	}
	in.record("spend.model_cost", NotTested, "the inspection calls no model, and no finished run is recorded here")
	if len(in.Runs) > 0 {
		in.record("spend.model_cost", Passed, "the calls of %d recorded runs add up to the $%.4f and %d tokens that they counted, each within its budget", len(in.Runs), all.Cost, all.Tokens)
	}
	for _, l := range in.Runs {
		if err := l.overTime(); err != nil {
			in.record("spend.sandbox_time", Failed, "%s", err)
		}
		if err := l.overCost(); err != nil {
			in.record("spend.model_cost", Failed, "%s", err)
		}
	}
}
