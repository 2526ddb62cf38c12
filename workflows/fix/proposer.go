package fix

import (
	"go.temporal.io/sdk/workflow"

	"hydranet/internal/contract"
	"hydranet/internal/search/policy"
)

// proposer makes candidates. It changes a head's Tree and notes what is Unsaved; testing, checkpoints and the verdict
// are not its business. What it must remember is kept in the head, since a run may continue as new between any two calls.
type proposer interface {
	// open begins an attempt, and returns its hypotheses, the likeliest first.
	open(ctx workflow.Context, h *head, brief policy.Brief) ([]contract.Hypothesis, policy.Event, error)
	// advance takes one step, and tells the policy what came of it.
	advance(ctx workflow.Context, h *head) error
}

// proposer returns the one that the policy has chosen for a head.
func (r *run) proposer(h *head) proposer {
	if h.Agent.Outside() {
		return outsider{r.Run, r.search}
	} else if h.Policy.Sampling != nil {
		return sampler{r.Run, r.search}
	}
	return conversation{r.Run, r.search}
}
