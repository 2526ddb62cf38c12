package activities

import (
	"context"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"

	"hydranet/internal/contract"
	"hydranet/internal/propose/conversation"
	"hydranet/internal/propose/model"
	"hydranet/internal/runs/store"
)

// minOutput is the shortest reply that is worth a call.
const minOutput = 256

// overBudget names the budget that has no room for another request.
type overBudget string

func (b overBudget) Error() string {
	return "the budget of " + string(b) + " has no room for a model call"
}

// chargedError is the failure of a step whose requests have cost something.
type chargedError struct {
	error
	call contract.Call
}

func (e chargedError) Unwrap() error { return e.error }

// meter adds up every request of one step, and admits only those that the step's allowance covers.
//
// A step that fails or is killed leaves no result. So for a model with a price, each request is written to the store
// before it is sent, and again with its usage. The step's next execution starts from those records.
type meter struct {
	run   store.Run
	key   string
	in    contract.Allowance
	price contract.Price
	// tiers, if set, take the place of price. An agent's prompts can be longer than any that price allows for.
	tiers []model.Price

	requests int
	spent    contract.Call
	// lowered says that the budget shortened the last reply's limit.
	lowered bool
	// estimated is the size that the last prompt was taken to have, and undercount the factor by which that fell short.
	estimated  int
	undercount float64
}

func openMeter(run store.Run, key string, in contract.Allowance, price contract.Price) (*meter, error) {
	m := &meter{run: run, key: key, in: in, price: price}
	for m.priced() {
		record, err := run.Step(m.recordKey("charged"))
		if errors.Is(err, fs.ErrNotExist) {
			record, err = run.Step(m.recordKey("sent"))
		}
		if errors.Is(err, fs.ErrNotExist) {
			break
		} else if err != nil {
			return nil, err
		}
		var usage model.Usage
		if err := json.Unmarshal(record, &usage); err != nil {
			return nil, fmt.Errorf("the record of an earlier request to the model is damaged: %w", err)
		}
		m.add(usage)
	}
	return m, nil
}

// metered lets ask call a model, and adds up what that costs. over names a budget that had no room for it.
func (s *modelSteps) metered(ctx context.Context, key, name string, allowed contract.Allowance, ask func(model.Client, *meter) error) (call contract.Call, over string, err error) {
	facts := s.manifest.Models[name]
	price, given := s.settings.Prices[name]
	if !given {
		price = facts.Price
	}
	m, err := openMeter(s.run, key, allowed, price)
	if err != nil {
		return call, "", err
	}
	client, err := conversation.Connect(name, s.getenv)
	if err == nil {
		err = ask(client, m)
	}
	call = m.spent
	call.Model, call.CostUnknown = name, facts.PriceUnknown
	if err != nil && call.Tokens > 0 && errors.Is(context.Cause(ctx), errOutOfTime) {
		err = overBudget("time") // a result, unlike an error, tells the workflow what was spent
	}
	if budget, is := errors.AsType[overBudget](err); is {
		return call, string(budget), nil
	} else if err != nil && m.priced() && call.Tokens > 0 {
		err = chargedError{err, call}
	}
	return call, "", err
}

func (m *meter) priced() bool { return m.price.Input+m.price.Output > 0 }

func (m *meter) priceAt(prompt int) contract.Price {
	if m.tiers == nil {
		return m.price
	}
	return conversation.Listed(model.PriceFor(m.tiers, prompt))
}

func (m *meter) recordKey(stage string) string {
	return fmt.Sprintf("%x", sha256.Sum256(fmt.Appendf(nil, "%s request %d %s", m.key, m.requests, stage)))
}

func (m *meter) record(stage string, usage model.Usage) error {
	if !m.priced() {
		return nil
	}
	_, err := store.Once(m.run, m.recordKey(stage), func() (model.Usage, error) { return usage, nil })
	return err
}

func (m *meter) add(usage model.Usage) {
	m.requests++
	m.spent.Tokens += usage.Prompt() + usage.Output
	m.spent.Cost += conversation.Cost(m.priceAt(usage.Prompt()), usage)
	m.spent.Estimated = m.spent.Estimated || usage.Estimated
}

// Admit caps a reply so that the request cannot break a budget.
func (m *meter) Admit(prompt, wanted int) (int, error) {
	m.estimated, prompt = prompt, int(float64(prompt)*max(1, m.undercount))
	least := min(minOutput, wanted)
	allowed := min(wanted, m.in.TokensLeft-m.spent.Tokens-prompt)
	if allowed < least {
		return 0, overBudget("tokens")
	}
	if m.in.CostLeft != nil {
		price := m.priceAt(prompt)
		left := *m.in.CostLeft - m.spent.Cost - max(conversation.Cost(price, model.Usage{Input: prompt}), conversation.Cost(price, model.Usage{CacheWrite: prompt}))
		if price.Output > 0 {
			allowed = int(min(float64(allowed), left/price.Output*1e6))
		}
		if left < 0 || allowed < least {
			return 0, overBudget("cost")
		}
	}
	m.lowered = allowed < wanted
	return allowed, m.record("sent", model.Usage{Input: prompt, Estimated: true})
}

// Charge implements model.Meter.
func (m *meter) Charge(usage model.Usage) error {
	defer m.add(usage)
	m.undercount = float64(usage.Prompt()) / float64(max(1, m.estimated))
	return m.record("charged", usage)
}
