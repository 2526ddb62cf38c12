package main

import (
	"context"
	"fmt"

	"hydranet/internal/agent"
	"hydranet/internal/contract"
	"hydranet/internal/demo"
)

// diagnoseModel asks the server about the model. With call set it also spends a few tokens on a tool call.
func (a *app) diagnoseModel(ctx context.Context, settings contract.Settings, call bool, check func(name, detail string, err error) bool) {
	choice, err := agent.Choose(ctx, settings, a.getenv)
	facts := choice.Facts[choice.Model]
	detail := fmt.Sprintf("%s answers, with a window of %d tokens", choice.Model, facts.Window)
	if price := agent.DescribePrice(facts); price != "" {
		detail += "\nprice: " + price
	}
	if check("model", detail, err) && call && choice.Model != demo.Model {
		detail, err = agent.Probe(ctx, choice.Model, facts, a.getenv)
		check("tool call", detail, err)
	}
}
