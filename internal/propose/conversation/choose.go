package conversation

import (
	"cmp"
	"context"
	"slices"

	"hydranet/internal/contract"
	"hydranet/internal/fault"
	"hydranet/internal/propose/model"
)

// defaultCost is the budget, in dollars, of a run that sets none and whose model costs money.
const defaultCost = 10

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
	names := []string{settings.Escalate}
	for _, agent := range settings.Agents {
		names = append(names, agent.Model)
	}
	// Where every agent has a model of its own, the run needs no other.
	if len(settings.Agents) > 0 && !slices.Contains(names[1:], "") {
		settings.Model = names[1]
	}
	if settings.Model == "" {
		if settings.Model, err = model.Default(ctx, getenv); err != nil {
			return choice, err
		}
	}
	if settings.Window == 0 {
		model.Load(ctx, settings.Model, getenv)
	}
	choice = contract.ModelChoice{Model: settings.Model, Cost: settings.Budget.Cost, Facts: map[string]contract.ModelFacts{}}
	for _, name := range append([]string{settings.Model}, names...) {
		if _, known := choice.Facts[name]; name == "" || known {
			continue
		}
		info, err := Check(ctx, name, getenv)
		if err != nil {
			return choice, err
		}
		facts := factsOf(name, info, settings)
		if facts.MaxOutput > facts.Window*3/4 {
			return choice, fault.New("a reply of %d tokens leaves too little of %s's window of %d tokens for a prompt", facts.MaxOutput, name, facts.Window).
				Remedy("lower {max_reply_tokens} to %d or less, or raise {context_window}", facts.Window*3/4)
		}
		if _, given := settings.Prices[name]; given || info.Paid {
			choice.Cost = cmp.Or(choice.Cost, defaultCost)
		}
		if choice.Facts[name] = facts; name == settings.Model {
			choice.Samples = sampling(settings.Search, facts, info)
		}
	}
	return choice, nil
}

// sampling says how a model is asked for samples. A strong one does better in a conversation from the start.
func sampling(search string, facts contract.ModelFacts, info model.Info) contract.Sampling {
	switch {
	case search == contract.SearchConverse, search != contract.SearchSample && !facts.Small:
		return ""
	case info.Batches:
		return contract.SampleAtOnce
	}
	return contract.SampleInTurn
}

// factsOf puts the user's settings over what is known of a model.
func factsOf(name string, info model.Info, settings contract.Settings) contract.ModelFacts {
	facts := contract.ModelFacts{Protocol: contract.ProtocolText, Window: cmp.Or(settings.Window, info.Window), Reasons: info.Reasons}
	if info.Tools {
		facts.Protocol = contract.ProtocolTools
	}
	facts.Protocol, facts.MaxOutput = cmp.Or(settings.Protocol, facts.Protocol), cmp.Or(settings.MaxReplyTokens, min(info.MaxOutput, facts.Window/4))
	facts.Small = info.Small && facts.Protocol == contract.ProtocolText
	if _, given := settings.Prices[name]; given || !info.Paid {
		return facts
	}
	// A price that rises with the prompt is taken at the longest prompt that the run can send.
	longest := facts.Window - facts.MaxOutput
	price := model.PriceFor(info.Prices, longest)
	if facts.PriceUnknown = info.Prices == nil; facts.PriceUnknown {
		price = model.HighestPrice(longest)
	}
	facts.Price = Listed(price)
	return facts
}

// Listed is a price of the built-in list, in the form in which a run stores one.
func Listed(price model.Price) contract.Price {
	return contract.Price{Input: price.Input, Output: price.Output, CacheRead: &price.CacheRead, CacheWrite: &price.CacheWrite}
}
