package main

import (
	"context"
	"fmt"

	"hydranet/internal/contract"
	"hydranet/internal/propose/conversation"
	"hydranet/internal/propose/demo"
)

// diagnoseModel asks the server about the model. With call set it also spends a few tokens on a tool call.
func (a *app) diagnoseModel(ctx context.Context, settings contract.Settings, call bool, check func(name, detail string, err error) bool) {
	choice, err := conversation.Choose(ctx, settings, a.getenv)
	facts := choice.Facts[choice.Model]
	detail := fmt.Sprintf("%s answers, with a window of %d tokens", choice.Model, facts.Window)
	if price := conversation.DescribePrice(facts); price != "" {
		detail += "\nprice: " + price
	}
	if check("model", detail, err) && call && choice.Model != demo.Model {
		detail, err = conversation.Probe(ctx, choice.Model, facts, a.getenv)
		check("tool call", detail, err)
	}
}
