package conversation

import (
	"cmp"
	"fmt"

	"hydranet/internal/contract"
	"hydranet/internal/propose/demo"
	"hydranet/internal/propose/model"
)

// Connect returns the client of a model, the demo's scripted one included.
func Connect(name string, getenv func(string) string) (model.Client, error) {
	if name == demo.Model {
		return demo.Scripted{}, nil
	}
	return model.Open(name, getenv)
}

// DescribePrice says what the built-in list makes of a model. It is empty for one that is free, or that the user priced.
func DescribePrice(facts contract.ModelFacts) string {
	price := fmt.Sprintf("$%g to read a million tokens and $%g to write them", facts.Price.Input, facts.Price.Output)
	switch {
	case facts.PriceUnknown:
		return "unknown, so its tokens are capped at the highest known price, " + price + "; the setting `prices` gives it its own"
	case facts.Price.Input > 0:
		return price
	}
	return ""
}

// Cost is the price of some usage, in dollars.
func Cost(price contract.Price, usage model.Usage) float64 {
	return (float64(usage.Input)*price.Input + float64(usage.Output)*price.Output +
		float64(usage.CacheRead)**cmp.Or(price.CacheRead, &price.Input) +
		float64(usage.CacheWrite)**cmp.Or(price.CacheWrite, &price.Input)) / 1e6
}
