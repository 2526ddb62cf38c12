package workflows

import (
	"slices"

	"go.temporal.io/sdk/workflow"

	"hydranet/internal/contract"
)

// syncApp brings a head's watched app to its last checkpoint. Each head keeps its sandbox from attempt to attempt.
func (r *run) syncApp(ctx workflow.Context, h *head) error {
	if r.in.Settings.App.Mode != contract.AppWatch || h.Watched == h.At.Tree || h.Phase == phaseSalvage {
		return nil
	}
	result, err := step[contract.AppResult](ctx, r, request{activity: contract.AppCheck, summary: "sync the running app", head: h},
		contract.AppCheckInput{Tree: h.At.Tree, Stage: slices.Index(r.Heads, h) + 1})
	if err != nil {
		return err
	}
	h.Watched, h.Crash = h.At.Tree, result.Feedback
	r.reportApp(ctx, h.Attempt, result)
	return nil
}

// validateApp lowers a verdict to failed unless the app is healthy at that very tree, in a fresh sandbox.
func (r *run) validateApp(ctx workflow.Context, h *head, at contract.Position, verified *contract.VerifyResult) error {
	if r.in.Settings.App.Mode == "" || verified.Proof.Verdict == contract.Failed {
		return nil
	}
	result, err := step[contract.AppResult](ctx, r, request{activity: contract.AppCheck, summary: "validate the app", head: h},
		contract.AppCheckInput{Tree: at.Tree, Validate: true})
	if err != nil {
		return err
	}
	r.reportApp(ctx, h.Attempt, result)
	if verified.Proof.App = &result; !result.Healthy {
		verified.Proof.Verdict = contract.Failed
		verified.Proof.Doubt(contract.DoubtAppUnhealthy, result.Failure())
		verified.Curable, verified.Summary, verified.Output = false, "failed: "+result.Failure(), result.Feedback
	}
	return nil
}
