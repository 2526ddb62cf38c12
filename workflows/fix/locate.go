package fix

import (
	"go.temporal.io/sdk/workflow"

	"hydranet/internal/contract"
	"hydranet/internal/contract/event"
	"hydranet/internal/contract/step"
	"hydranet/internal/search/policy"
	"hydranet/workflows/durable"
)

// locate ranks the functions that may hold the bug in a head's files.
func (r *run) locate(ctx workflow.Context, h *head) (err error) {
	if r.Shortlist == "" {
		if r.Culprit, err = r.bisect(ctx, h); err != nil {
			return err
		}
		if r.Shortlist, err = durable.Do(ctx, r.Run, step.Shortlist, r.Baseline.Reports, durable.Options{Summary: "the code that the failure points at"}); err != nil {
			return err
		}
	}
	in := contract.LocateInput{Tree: h.Tree, Baseline: r.Baseline.Reports, Shortlist: r.Shortlist, Culprit: r.Culprit}
	result, err := durable.Do(ctx, r.Run, step.Locate, in, durable.Options{Summary: "the functions that the failing tests run", Head: &h.Head})
	if err == nil {
		r.Log.Emit(ctx, event.Located(h.Attempt, result.Suspects))
		r.located(h, in, result)
	}
	return err
}

func (s *search) located(h *head, in contract.LocateInput, result contract.LocateResult) {
	s.Shortlist, s.Culprit, h.Located = in.Shortlist, in.Culprit, result
	s.observe(h, policy.Located{Lines: result.Lines})
}

// bisect finds the commit after which the target fails, with today's tests on each earlier commit's source code.
// Revision 0 is the one that the user calls good, and the one after the last is the base itself.
func (r *run) bisect(ctx workflow.Context, h *head) (culprit contract.Culprit, err error) {
	if r.Input.Revisions == 0 {
		return culprit, nil
	}
	passes, fails := -1, r.Input.Revisions
	culprit.Title, culprit.Fails = "the uncommitted work", r.start.Tree
	for at := 0; fails-passes > 1; at = (passes + fails) / 2 {
		revision, err := durable.Do(ctx, r.Run, step.Revision, at, durable.Options{Summary: "an earlier commit's source code"})
		if err != nil {
			return culprit, err
		}
		in := contract.TestInput{Tree: revision.Tree, Baseline: r.Baseline.Reports}
		result, err := durable.Do(ctx, r.Run, step.Test, in, durable.Options{Summary: revision.Title, Head: &h.Head})
		if err != nil {
			return culprit, err
		}
		if result.Failing == 0 {
			passes, culprit.Passes = at, revision.Tree
		} else {
			fails, culprit.Fails, culprit.Title = at, revision.Tree, revision.Title
		}
	}
	if r.Log.Emit(ctx, event.Bisected(culprit)); passes < 0 {
		return contract.Culprit{}, nil
	}
	return culprit, nil
}
