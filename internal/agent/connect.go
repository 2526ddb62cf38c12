package agent

import (
	"cmp"

	"hydranet/internal/contract"
	"hydranet/internal/demo"
	"hydranet/internal/model"
)

// Connect returns the client of a model, the demo's scripted one included.
func Connect(name string, getenv func(string) string) (model.Client, error) {
	if name == demo.Model {
		return demo.Scripted{}, nil
	}
	return model.Open(name, getenv)
}

// Cost is the price of some usage, in dollars.
func Cost(price contract.Price, usage model.Usage) float64 {
	return (float64(usage.Input)*price.Input + float64(usage.Output)*price.Output +
		float64(usage.CacheRead)**cmp.Or(price.CacheRead, &price.Input) +
		float64(usage.CacheWrite)**cmp.Or(price.CacheWrite, &price.Input)) / 1e6
}
