package workflows

import (
	"go.temporal.io/sdk/workflow"

	"hydranet/internal/contract"
)

// approval is a question to a person about one commit. While it is open, every head is held.
type approval struct {
	commit    string
	announced bool
	answer    *answer
}

type answer struct {
	approved bool
	// feedback is empty if it has become an instruction.
	feedback string
}

// approve waits, for days if need be and with no sandbox, until a person answers for exactly this commit.
// The commit is a result if it has a proof, and otherwise a change on the way to one.
func (r *run) approve(ctx workflow.Context, h *head, commit string, proof *contract.Proof) (bool, error) {
	if err := workflow.Await(ctx, func() bool { return r.waiting == nil }); err != nil {
		return false, err
	}
	question := &approval{commit: commit}
	r.waiting = question
	defer func() {
		if r.waiting == question {
			r.waiting = nil
		}
	}()
	if err := workflow.Await(ctx, func() bool { return r.inFlight == 0 }); err != nil {
		return false, err
	}
	r.vacateAll(ctx, r.Heads...)
	if _, err := step[contract.Nothing](ctx, r, request{activity: contract.Release, summary: "hold no sandbox while waiting", chore: true}, contract.Nothing{}); err != nil {
		return false, err
	}
	question.announced = true
	event := contract.Event{Type: contract.AwaitingApproval, Attempt: h.Attempt, Tool: contract.Checkpoint, Summary: "a change", Commit: commit, Proof: proof}
	if proof != nil {
		event.Tool, event.Summary = contract.Verify, "the "+string(proof.Verdict)+" fix"
	}
	r.emit(ctx, event)
	if err := workflow.Await(ctx, func() bool { return question.answer != nil }); err != nil {
		return false, err
	}
	if !question.answer.approved {
		h.tell(contract.Text{Inline: "The person who runs this job has read your change and rejects it.\n" + question.answer.feedback})
	}
	return question.answer.approved, nil
}
