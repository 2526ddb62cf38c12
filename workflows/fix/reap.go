package fix

import (
	"fmt"

	"go.temporal.io/sdk/workflow"

	"hydranet/internal/contract"
	"hydranet/internal/contract/event"
	"hydranet/internal/contract/step"
	"hydranet/internal/search/policy"
	"hydranet/workflows/durable"
)

// score shows the Reaper a turn.
func (r *run) score(ctx workflow.Context, h *head) error {
	in := contract.ReflectInput{Memory: h.Memory, Seen: h.Unscored, Instructions: r.Instructions[h.Reflected:]}
	for _, dead := range policy.Remembered(r.Dead) {
		in.Dead = append(in.Dead, dead.Digests...)
	}
	result, err := durable.Do(ctx, r.Run, step.Reflect, in, h.books(fmt.Sprintf("score attempt %d", h.Attempt)))
	if err != nil {
		return err
	}
	if result.Score != h.Score {
		r.Log.Emit(ctx, event.Scored(h.Attempt, result))
	}
	r.scored(h, in, result)
	return nil
}

func (s *search) scored(h *head, in contract.ReflectInput, result contract.ReflectResult) {
	h.Memory, h.Score, h.Unscored, h.Reflected = result.Memory, result.Score, nil, h.Reflected+len(in.Instructions)
	// To warn an agent that cannot resume would cost it its conversation.
	if result.Warning != "" && (h.Stint.Session.Request == "" || h.Stint.Session.Resumes) {
		h.Chat.tell(contract.Text{Inline: result.Warning})
	}
	s.observe(h, policy.Scored{Fire: result.Fire, Refused: in.Seen[0].Refused})
}

// rollback ends an attempt. The next one starts from the move's checkpoint, with a new conversation.
func (r *run) rollback(ctx workflow.Context, h *head) error {
	to, attempt, model, score := h.Move.At, h.Attempt, h.Model, h.Score
	in := contract.RollbackInput{Attempt: attempt, From: h.At, To: to, Memory: h.Memory}
	undone, err := durable.Do(ctx, r.Run, step.Rollback, in, durable.Options{Summary: fmt.Sprintf("attempt %d, to %.10s", attempt, to.Commit), Head: &h.Head})
	if err != nil {
		return err
	}
	if h.Move.Why != "" {
		score.Total, score.Stall, score.Why = 1, 1, h.Move.Why
	}
	heir := h.Move.Model
	if heir == r.Model {
		heir = ""
	}
	r.rolledBack(h, to, score.Why, undone)
	r.Log.Emit(ctx, event.Reaped(attempt, score, to.Commit, heir))
	if r.Model != model {
		r.Seats.Vacate(ctx, &h.Inference) // its node has only said that it can call the other model
	}
	return nil
}

func (s *search) rolledBack(h *head, to contract.Position, why string, undone contract.RollbackResult) {
	s.Dead = append(s.Dead, contract.DeadEnd{
		Attempt: h.Attempt, Hypothesis: h.Hypothesis, Why: why, Files: undone.Files, Failure: h.Failure, Digests: undone.Digests,
	})
	if forgotten := len(s.Dead) - policy.MaxRemembered - 1; forgotten >= 0 {
		s.Dead[forgotten] = contract.DeadEnd{Attempt: s.Dead[forgotten].Attempt}
	}
	if h.Move.Model != "" {
		s.Model = h.Move.Model
	}
	*h = head{Head: durable.Head{At: to, Sandbox: h.Sandbox, Inference: h.Inference}, Tree: to.Tree, Policy: h.Policy, Located: h.Located, Agent: h.Agent, Chat: chat{Flaws: h.Chat.Flaws}}
	s.observe(h, policy.RolledBack{})
}
