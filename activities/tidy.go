package activities

import (
	"context"

	"hydranet/internal/code/workspace"
	"hydranet/internal/contract"
	"hydranet/internal/proof"
	"hydranet/internal/proof/verdict"
)

// decideOnLeanest judges a patch without its scratch, and as it is only if that is not verified. A change that was
// given to `hydra verify`, or that a person has approved, is always judged as it is.
func (s *proofSteps) decideOnLeanest(ctx context.Context, in contract.VerifyInput, b proof.Baseline) (verdict.Decision, *contract.Tidied, error) {
	var trees []string
	var err error
	if s.manifest.Input.Task.Verifies == nil && len(in.Approved) == 0 {
		if trees, err = s.prover.Leaner(in.Tree); err != nil {
			return verdict.Decision{}, nil, err
		}
	}
	for _, tree := range trees {
		decision, err := s.decide(ctx, contract.VerifyInput{Tree: tree}, b)
		if err != nil {
			return decision, nil, err
		}
		if decision.Verdict != contract.Verified {
			continue
		}
		changes, err := s.repo.Changes(in.Tree, tree)
		if err == nil {
			err = s.publish(tree, in.Tree)
		}
		return decision, &contract.Tidied{Tree: tree, Files: contract.ListFiles(workspace.Paths(changes))}, err
	}
	decision, err := s.decide(ctx, in, b)
	return decision, nil, err
}
