package agent

import (
	"cmp"
	"context"

	"hydranet/internal/config"
	"hydranet/internal/contract"
	"hydranet/internal/model"
)

// Check proves, without spending a token, that a model can be called.
func Check(ctx context.Context, name string, getenv func(string) string) (model.Info, error) {
	client, err := Connect(name, getenv)
	if err != nil {
		return model.Info{}, err
	}
	return client.Check(ctx)
}

// Choose fills in the default model and cost budget, and asks the servers about the models.
func Choose(ctx context.Context, settings contract.Settings, getenv func(string) string) (choice contract.ModelChoice, err error) {
	if settings.Model == "" {
		if settings.Model, err = model.Default(ctx, getenv); err != nil {
			return choice, err
		}
	}
	if err := config.SettleCost(&settings); err != nil {
		return choice, err
	}
	choice = contract.ModelChoice{Model: settings.Model, Cost: settings.Budget.Cost, Facts: map[string]contract.ModelFacts{}}
	for _, name := range []string{settings.Model, settings.Escalate} {
		if name == "" {
			continue
		}
		info, err := Check(ctx, name, getenv)
		if err != nil {
			return choice, err
		}
		facts := contract.ModelFacts{Protocol: contract.ProtocolText, Window: cmp.Or(settings.Window, info.Window)}
		if info.Tools {
			facts.Protocol = contract.ProtocolTools
		}
		facts.Protocol, facts.MaxOutput = cmp.Or(settings.Protocol, facts.Protocol), min(info.MaxOutput, facts.Window/4)
		choice.Facts[name] = facts
	}
	return choice, nil
}
