package workflows

import (
	"go.temporal.io/sdk/workflow"

	"hydranet/internal/contract"
)

// verify tests the model's claim to be done. A doubt that the model could remove goes back to it once.
func (r *run) verify(ctx workflow.Context, h *head) (phase, error) {
	if h.Heard < len(r.Instructions) {
		return phaseImplement, nil
	}
	result, err := r.prove(ctx, h, h.At)
	if err != nil {
		return "", err
	}
	switch verdict := result.Proof.Verdict; {
	case h.Heard < len(r.Instructions):
		return phaseImplement, nil
	case verdict == contract.Failed:
		return phaseReflect, nil
	case verdict == contract.Unverified && result.Curable && !h.Nudged:
		h.Nudged = true
		return phaseReflect, nil
	default:
		return r.conclude(ctx, h, h.At, result.Proof, phaseImplement)
	}
}

// salvage is a head's last act when it cannot go on.
func (r *run) salvage(ctx workflow.Context, h *head) (phase, error) {
	if _, err := r.save(ctx, h); err != nil {
		return "", err
	}
	if h.Attempt > 0 && h.Tree != h.Tested && h.Promising.Commit == "" && r.in.Settings.Approve != contract.ApproveEach {
		h.Promising = h.At
	}
	return r.provePromising(ctx, h, phaseDone)
}

// provePromising verifies a checkpoint that the model never called done, so that a fix is not thrown away.
func (r *run) provePromising(ctx workflow.Context, h *head, otherwise phase) (phase, error) {
	at := h.Promising
	if at.Commit == "" {
		return otherwise, nil
	}
	result, err := r.prove(ctx, h, at)
	// With no claim from the model, a patch that merely breaks nothing is not yet a fix.
	if err != nil || result.Proof.Verdict == contract.Failed || result.Curable {
		return otherwise, err
	}
	return r.conclude(ctx, h, at, result.Proof, otherwise)
}

func (r *run) prove(ctx workflow.Context, h *head, at contract.Position) (contract.VerifyResult, error) {
	r.emit(ctx, contract.Event{Type: contract.ToolCalled, Attempt: h.Attempt, Tool: contract.Verify, Summary: "test the fix in a fresh sandbox", Commit: at.Commit})
	result, err := step[contract.VerifyResult](ctx, r, request{activity: contract.Verify, summary: at.Commit, head: h},
		contract.VerifyInput{Tree: at.Tree, Baseline: r.Baseline.Reports, Claim: h.Claim, Approved: h.Approved})
	if err == nil {
		err = r.validateApp(ctx, h, at, &result)
	}
	if err != nil {
		return result, err
	}
	failing := 0
	if result.Proof.Verdict != contract.Verified {
		failing = max(1, result.Failing)
	}
	h.Promising = contract.Position{}
	r.report(ctx, h, contract.Verify, failing, result.Summary, result.Output)
	// A patch that no test shows to fix anything counts as a fix only on the model's word.
	if claimed := h.Phase == phaseVerify; claimed || result.Proof.Kind != "" || result.Proof.Verdict == contract.Failed {
		if at.Tree != r.in.Start.Tree {
			r.consider(candidate{Attempt: h.Attempt, At: at, Failing: failing, Proof: &result.Proof})
		}
	}
	return result, nil
}

// conclude ends the run with a fix, once a person has approved it if one must. The other heads are cancelled.
func (r *run) conclude(ctx workflow.Context, h *head, at contract.Position, proof contract.Proof, rejected phase) (phase, error) {
	if r.in.Settings.Approve != contract.ApproveNone {
		if err := workflow.Await(ctx, func() bool { return r.waiting == nil }); err != nil {
			return "", err
		}
		if h.Phase == phaseVerify && h.Heard < len(r.Instructions) {
			return phaseImplement, nil // another head's fix was just rejected, and the feedback may apply to this one
		}
		if approved, err := r.approve(ctx, h, at.Commit, &proof); err != nil {
			return "", err
		} else if !approved {
			r.Best, h.Seen = candidate{}, nil
			return rejected, nil
		}
		if len(proof.TestChanges) > 0 {
			h.Approved = proof.TestChanges
			again, err := r.prove(ctx, h, at)
			if err != nil {
				return "", err
			}
			if again.Proof.Verdict != contract.Failed {
				proof = again.Proof
			} else if workflow.GetVersion(ctx, "second proof", workflow.DefaultVersion, 1) != workflow.DefaultVersion {
				// The approval was for this commit alone. The model has been told what fails.
				r.Best = candidate{Attempt: h.Attempt, At: at, Failing: max(1, again.Failing), Proof: &again.Proof}
				h.Approved, h.Seen = nil, nil
				return rejected, nil
			}
		}
	} else if proof.Verdict == contract.Unverified && r.othersAlive(h) {
		r.Best = candidate{Attempt: h.Attempt, At: at, Proof: &proof}
		return phaseDone, nil // another head may still find a proof
	}
	r.decide(contract.Outcome{Verdict: proof.Verdict, Ending: contract.EndedFixed, Attempt: h.Attempt, Result: at, Proof: &proof})
	return phaseDone, nil
}

func (r *run) othersAlive(h *head) bool {
	for _, other := range r.Heads {
		if other != h && other.alive() {
			return true
		}
	}
	return false
}
