package activities

import (
	"context"

	"hydranet/internal/contract"
)

// unlessOverridden leaves an action undone if an override has come since the model chose it. That is a step's result
// like any other, so a run that goes through its stored steps again takes the same course.
func unlessOverridden(act handler[contract.ActInput, contract.ActResult]) handler[contract.ActInput, contract.ActResult] {
	return func(ctx context.Context, key string, in contract.ActInput) (contract.ActResult, error) {
		if !in.Overridden {
			return act(ctx, key, in)
		}
		told := "Not done, because a new instruction came first. Ask for it again only if that instruction allows it."
		return contract.ActResult{Tree: in.Tree, Summary: "not done: an override came first", Output: contract.Text{Inline: told}}, nil
	}
}
