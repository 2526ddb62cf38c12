package fix

import (
	"go.temporal.io/sdk/workflow"

	"hydranet/internal/contract"
	"hydranet/internal/contract/event"
	"hydranet/internal/search/policy"
	"hydranet/workflows/durable"
)

// VerifyChange is one `hydra verify`: the baseline and the proof of a run, for a change that exists already.
func VerifyChange(ctx workflow.Context, in contract.FixInput) (contract.Outcome, error) {
	r, work, err := begin(ctx, in)
	if err != nil {
		return contract.Outcome{}, err
	}
	if r.Outcome == nil {
		if err := r.judge(work, *in.Candidate); err != nil {
			r.noteStop(err)
		}
	}
	return r.finish(ctx)
}

// addChange makes a given change the one attempt, with one checkpoint, so that every view of a run can show it.
func (s *search) addChange(change contract.Candidate) {
	at := contract.Position{Commit: change.Saved.Commit, Tree: change.Tree}
	h := &head{Head: durable.Head{Attempt: 1, At: at}, Tree: at.Tree, Move: policy.Move{Kind: policy.Prove, At: at, Claimed: true}}
	s.Heads, s.Attempts, s.Best = []*head{h}, h.Attempt, candidate{Attempt: h.Attempt, At: at}
}

func (r *run) judge(ctx workflow.Context, change contract.Candidate) (err error) {
	if r.Attempts == 0 {
		r.addChange(change)
		branch := contract.Branch{Name: contract.AttemptBranch(1), From: r.start.Commit, Hypothesis: r.Input.Task.Title}
		r.Log.Emit(ctx, event.Branched(1, "", branch))
		r.Log.Emit(ctx, event.Saved(1, change.Saved))
	}
	h := r.Heads[0]
	if r.Baseline == nil {
		err = r.measure(ctx, h)
	}
	if err == nil && h.Proof.Verdict == "" {
		err = r.prove(ctx, h)
	}
	if err == nil {
		r.decide(contract.Outcome{Verdict: h.Proof.Verdict, Ending: contract.EndedFixed, Attempt: h.Attempt, Result: h.At, Proof: &h.Proof})
	}
	return err
}
