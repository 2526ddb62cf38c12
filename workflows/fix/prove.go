package fix

import (
	"cmp"
	"slices"

	"go.temporal.io/sdk/workflow"

	"hydranet/internal/contract"
	"hydranet/internal/contract/event"
	"hydranet/internal/contract/step"
	"hydranet/internal/search/policy"
	"hydranet/workflows/durable"
)

// prove asks for the verdict on the move's checkpoint. With an app, that must be healthy at the very same tree.
func (r *run) prove(ctx workflow.Context, h *head) error {
	at := h.Move.At
	r.Log.Emit(ctx, event.Proving(h.Attempt, at.Commit))
	in := contract.VerifyInput{Tree: at.Tree, Baseline: r.Baseline.Reports, Claim: h.Chat.Claim, Approved: h.Approved}
	if h.ProveAgain {
		in.Expected = h.Proof.IfAccepted
	}
	result, err := durable.Do(ctx, r.Run, step.Verify, in, durable.Options{Summary: at.Commit, Head: &h.Head})
	if err != nil {
		return err
	}
	if tidied := result.Tidied; tidied != nil {
		h.Tree, h.Unsaved = tidied.Tree, &contract.Saved{Action: "leave out scratch, and format", Files: tidied.Files}
		if err := r.save(ctx, h); err != nil {
			return err
		}
		at = h.At
	}
	if r.settings.App.Mode != "" && result.Proof.Verdict != contract.Failed {
		app, err := durable.Do(ctx, r.Run, step.AppCheck, contract.AppCheckInput{Tree: at.Tree, Validate: true}, durable.Options{Summary: "validate the app", Head: &h.Head})
		if err != nil {
			return err
		}
		r.Log.Emit(ctx, event.AppChecked(h.Attempt, app))
		result = withApp(result, app)
	}
	r.Log.Emit(ctx, event.Tested(h.Attempt, contract.Verify, failingIn(result), result.Summary, result.Output))
	r.proved(h, result)
	return nil
}

func withApp(result contract.VerifyResult, app contract.AppResult) contract.VerifyResult {
	if result.Proof.App = &app; !app.Healthy {
		result.Proof.Verdict = contract.Failed
		result.Proof.Doubt(contract.DoubtAppUnhealthy, app.Failure())
		result.Curable, result.Summary, result.Output = false, "failed: "+app.Failure(), app.Feedback
	}
	return result
}

// failingIn counts a doubt as one failing test.
func failingIn(result contract.VerifyResult) int {
	if result.Proof.Verdict == contract.Verified {
		return 0
	}
	return max(1, result.Failing)
}

func (s *search) proved(h *head, result contract.VerifyResult) {
	if result.Tidied != nil {
		h.Move.At = h.At
	}
	proof, move := result.Proof, h.Move
	if !move.Claimed {
		proof.Account = contract.Account{} // the last reply was no summary
	}
	if first := h.Linted; first != nil && (h.Policy.Unpolished == first.At || move.At == first.At) {
		proof.Account, proof.Scratch = first.Proof.Account, slices.Compact(slices.Sorted(slices.Values(append(proof.Scratch, first.Proof.Scratch...))))
	}
	now := candidate{Attempt: h.Attempt, At: move.At, Failing: failingIn(result), Proof: &proof}
	if h.Proof = proof; len(proof.Style.Failed) > 0 && !h.Policy.Linted {
		h.Linted = &now
	}
	h.sawTests(now.Failing, result.Output)
	// A patch that no test shows to fix anything counts as a fix only on the proposer's word.
	if (move.Claimed || proof.Kind != "" || proof.Verdict == contract.Failed) && move.At.Tree != s.start.Tree {
		s.consider(now)
	}
	switch again := h.ProveAgain; {
	case !again:
		s.observe(h, policy.Proved{Verdict: proof.Verdict, Curable: result.Curable, Claimed: move.Claimed, Objected: len(proof.Style.Failed) > 0, At: move.At})
	case proof.Verdict == contract.Failed:
		// The approval was for this commit alone. The model has been told what fails.
		s.Best, h.Consent, h.Approved, h.Unscored = now, "", nil, nil
		s.observe(h, policy.Declined{})
	case result.Unexpected:
		h.Consent = "" // the approved commit is not what has been proved, so the person is asked about one that is
	}
	h.ProveAgain = false
}

// conclude ends the run with the move's checkpoint, once a person has approved it if one must.
func (r *run) conclude(ctx workflow.Context, h *head) error {
	at, proof := h.Move.At, h.Proof
	switch {
	case h.ProveAgain:
		return r.prove(ctx, h)
	case r.settings.Approve != contract.ApproveNone && h.Consent != at.Commit:
		return r.askForConsent(ctx, h)
	case r.settings.Approve == contract.ApproveNone && proof.Verdict == contract.Unverified && len(r.others(h)) > 0:
		r.Best = candidate{Attempt: h.Attempt, At: at, Proof: &proof} // another head may still find a proof
	default:
		outcome := h.outcome()
		outcome.Approved = h.Offered
		r.decide(outcome)
	}
	r.observe(h, policy.Concluded{})
	return nil
}

// askForConsent makes the commit that the result's branch would get, and asks a person about that very commit.
func (r *run) askForConsent(ctx workflow.Context, h *head) error {
	at, proof := h.Move.At, h.Proof
	// A question that an earlier release has left open is about the checkpoint.
	question := func() string { return cmp.Or(h.Offered, at.Commit) }
	asked, err := r.Control.AwaitTurn(ctx, question())
	if err == nil && !asked {
		err = r.makeCommit(ctx, h)
	}
	if err == nil && !asked {
		_, err = r.Control.AwaitTurn(ctx, question())
	}
	if err != nil {
		return err
	}
	// Another head's fix may just have been rejected, and the feedback may apply to this one.
	if !asked && h.Move.Claimed && r.unheard(h) {
		r.observe(h, policy.Declined{})
		return nil
	}
	answer, err := r.Control.Ask(ctx, event.AskedOfResult(h.Attempt, question(), at.Commit, proof, slices.Contains(r.Rejected, at.Tree)), r.seated())
	if err == nil {
		r.answered(h, answer)
	}
	return err
}

func (r *run) makeCommit(ctx workflow.Context, h *head) (err error) {
	in := contract.DeliverInput{Outcome: h.outcome(), Time: workflow.Now(ctx).UTC()}
	options := durable.Options{Summary: "the commit to approve", Bookkeeping: true}
	h.Offered, err = durable.Do(ctx, r.Run, step.Commit, in, options, func(in *contract.DeliverInput) { in.Resumed = r.Control.Resumed(contract.Commit) })
	return err
}

// outcome is that of a run which ends with the checkpoint of the head's move.
func (h *head) outcome() contract.Outcome {
	proof := h.Proof
	return contract.Outcome{Verdict: proof.Verdict, Ending: contract.EndedFixed, Attempt: h.Attempt, Result: h.Move.At, Proof: &proof}
}

// answered records what a person has said of a result, or, during a Test, of one change.
func (s *search) answered(h *head, answer durable.Answer) {
	if !answer.Approved {
		h.Unscored = nil
		h.Chat.tell(contract.Text{Inline: "The person who runs this job has read your change and rejects it.\n" + answer.Feedback})
	}
	switch isChange := h.Move.Kind == policy.Test; {
	case isChange && answer.Approved:
		if h.Patch.OnlyNewTests {
			h.Reproduces = h.At
		}
		s.tested(h)
	case isChange:
		s.Rejected = append(s.Rejected, h.At.Tree)
		h.Tree, h.Failing, h.Unsaved = h.TurnStart, nil, &contract.Saved{Action: "undo the rejected change"}
		h.Chat.tell(contract.Text{Inline: "The change was undone."})
		s.observe(h, policy.Undone{})
	case answer.Approved:
		if h.Consent, h.ProveAgain = h.Move.At.Commit, len(h.Proof.TestChanges) > 0; h.ProveAgain {
			h.Approved = h.Proof.TestChanges
		}
	default:
		s.Best, h.Approved, s.Rejected = candidate{}, nil, append(s.Rejected, h.Move.At.Tree)
		s.observe(h, policy.Declined{})
	}
}
