package workflows

import (
	"fmt"

	"go.temporal.io/sdk/workflow"

	"hydranet/internal/contract"
)

const (
	// maxIdle is how many turns a model may go on after the target has passed, before the fix is verified regardless.
	maxIdle = 3
	// maxRemembered bounds the dead ends that a prompt and a step's input hold.
	maxRemembered = 8
)

func (r *run) reflect(ctx workflow.Context, h *head) (phase, error) {
	in := contract.ReflectInput{Memory: h.Memory, Seen: h.Seen, Instructions: r.Instructions[h.Reflected:]}
	for _, dead := range r.Dead[max(0, len(r.Dead)-maxRemembered):] {
		in.Dead = append(in.Dead, dead.Digests...)
	}
	result, err := step[contract.ReflectResult](ctx, r, request{activity: contract.Reflect, summary: fmt.Sprintf("score attempt %d", h.Attempt), chore: true}, in)
	if err != nil {
		return "", err
	}
	refused := h.Seen[0].Refused
	changed := result.Score != h.Score
	h.Memory, h.Score, h.Seen, h.Reflected = result.Memory, result.Score, nil, h.Reflected+len(in.Instructions)
	summary := fmt.Sprintf("convergence %.2f", h.Score.Total)
	if result.Warning != "" {
		summary += "; the model is warned: " + h.Score.Why
		h.tell(contract.Text{Inline: result.Warning})
	}
	if changed {
		r.emit(ctx, contract.Event{Type: contract.ToolResult, Attempt: h.Attempt, Tool: contract.Reflect, Summary: summary, Score: &result.Score})
	}
	switch passes := r.Baseline.Failing > 0 && r.Baseline.Quick && h.Promising.Tree == h.Tree; {
	case result.Fire:
		return r.provePromising(ctx, h, phaseReap)
	case passes && (refused || h.Idle >= maxIdle) && h.Heard == len(r.Instructions):
		// Small models often repeat an edit that has worked, instead of saying that they are done.
		return r.provePromising(ctx, h, phaseImplement)
	default:
		return phaseImplement, nil
	}
}

// reap ends an attempt that circles. The next one starts from its best checkpoint, with a new conversation.
func (r *run) reap(ctx workflow.Context, h *head) (phase, error) {
	undone, err := step[contract.RollbackResult](ctx, r, request{activity: contract.Rollback, summary: fmt.Sprintf("attempt %d, to %.10s", h.Attempt, h.Keep.At.Commit), head: h},
		contract.RollbackInput{Attempt: h.Attempt, From: h.At, To: h.Keep.At, Memory: h.Memory})
	if err != nil {
		return "", err
	}
	r.Dead = append(r.Dead, contract.DeadEnd{
		Attempt: h.Attempt, Hypothesis: h.Hypothesis, Why: h.Score.Why,
		Files: undone.Files, Patch: undone.Patch, Failure: h.Failure, Digests: undone.Digests,
	})
	if forgotten := len(r.Dead) - maxRemembered - 1; forgotten >= 0 {
		r.Dead[forgotten] = contract.DeadEnd{Attempt: r.Dead[forgotten].Attempt}
	}
	if r.in.Settings.Escalate != "" {
		r.Model = r.in.Settings.Escalate
	}
	score := h.Score
	r.emit(ctx, contract.Event{Type: contract.ReaperFired, Attempt: h.Attempt, Summary: score.Why, Score: &score, Commit: h.Keep.At.Commit})
	if r.Model != h.Model {
		r.vacate(ctx, &h.Seats.Inference) // its node has only said that it can call the other model
	}
	next := newHead(h.Keep)
	next.Seats, next.Flaws = h.Seats, h.Flaws
	*h = *next
	return phasePlan, nil
}
