package fix

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"go.temporal.io/sdk/workflow"

	"hydranet/internal/contract"
	"hydranet/internal/contract/event"
	"hydranet/internal/contract/step"
	"hydranet/internal/search/policy"
	"hydranet/workflows/durable"
)

// sampler is the proposer that asks for corrected functions, each in a short call with no history.
type sampler struct {
	run    *durable.Run
	search *search
}

func (s sampler) open(_ workflow.Context, h *head, _ policy.Brief) ([]contract.Hypothesis, policy.Event, error) {
	return h.suspicions(), policy.Working{}, nil
}

func (h *head) suspicions() (hypotheses []contract.Hypothesis) {
	for _, suspect := range h.Located.Suspects {
		hypotheses = append(hypotheses, contract.Hypothesis{Text: fmt.Sprintf("the fault is in %s, in %s", suspect.Name, suspect.Path), Weight: suspect.Share})
	}
	return hypotheses
}

// advance draws the move's samples at once, for the time of the slowest. Their results are recorded in their own order, not in that of their
// arrival, so that a run which has lost its history issues the same steps again.
func (s sampler) advance(ctx workflow.Context, h *head) error {
	line, base, first := h.Move.Line, h.Policy.Sampling.Base.Tree, h.Policy.Sampling.Drawn+1
	results, failures, calls := make([]contract.SampleResult, h.Move.Count), make([]error, h.Move.Count), workflow.NewWaitGroup(ctx)
	took := make([]time.Duration, len(results))
	for i := range results {
		if failures[i] = s.run.Budget.SpendStep(); failures[i] != nil {
			continue
		}
		share, release := s.run.Budget.Reserve(len(results) + len(s.search.others(h)))
		defer release()
		in := contract.SampleInput{Number: first + i, Model: h.Model, Brief: h.Located.Brief, Line: line, Allowance: share}
		calls.Go(ctx, func(ctx workflow.Context) {
			var wasted contract.Call
			options := durable.Options{Summary: fmt.Sprintf("sample %d: %s %s", in.Number, line.Style, line.Place), Head: &h.Head, Wasted: &wasted, Took: &took[i]}
			if results[i], failures[i] = durable.Do(ctx, s.run, step.Sample, in, options); failures[i] != nil {
				results[i].Call = wasted
			}
		})
	}
	calls.Wait(ctx)
	s.run.Budget.SpendTime(slices.Max(took))
	starved := false
	for i, result := range results {
		var spliced contract.SpliceResult
		if failures[i] == nil && result.OverBudget == "" && h.Policy.Sampling != nil {
			in := contract.SpliceInput{Number: h.Policy.Sampling.Drawn + 1, Tree: base, Brief: h.Located.Brief, Line: line, Reply: result.Reply}
			spliced, failures[i] = durable.Do(ctx, s.run, step.Splice, in, durable.Options{Summary: fmt.Sprintf("sample %d", in.Number), Bookkeeping: true})
		}
		if s.run.Budget.Charge(result.Call); result.OverBudget != "" {
			s.run.Budget.RefundStep()
			starved = true
		}
		if spliced.Fate != "" {
			drawn := contract.SampleEvent{Number: h.Policy.Sampling.Drawn + 1, Line: line, Fate: h.Policy.Sampling.FateOf(spliced)}
			s.run.Log.Emit(ctx, event.Sampled(h.Attempt, drawn, spliced.Why, result))
			s.search.observe(h, policy.Drawn{SpliceResult: spliced, Line: line, More: slices.ContainsFunc(results[i+1:], came)})
		} else if result.Call.Tokens > 0 {
			s.run.Log.Emit(ctx, event.Thought(h.Attempt, "no sample came", contract.Text{}, result.Call))
		}
	}
	if err := cmp.Or(failures...); err != nil {
		return err
	} else if starved && h.Policy.Sampling != nil {
		s.search.observe(h, policy.Starved{Alone: len(results) == 1})
	}
	return nil
}

func came(result contract.SampleResult) bool { return result.Reply != (contract.Text{}) }

// try runs the target on a sample, in the attempt's own sandbox. Only the best sample becomes a checkpoint.
func (r *run) try(ctx workflow.Context, h *head) error {
	sample := contract.SampleEvent{Number: h.Move.Candidate.Number, Line: h.Move.Line}
	in := contract.TestInput{Attempt: h.Attempt, Tree: h.Move.Candidate.Tree, Baseline: r.Baseline.Reports, Hurried: true}
	result, err := durable.Do(ctx, r.Run, step.Test, in, durable.Options{Summary: fmt.Sprintf("sample %d", sample.Number), Head: &h.Head})
	if err == nil {
		r.Log.Emit(ctx, event.SampleTested(h.Attempt, sample, result))
		r.observe(h, policy.Tried{Tree: in.Tree, Failing: result.Failing, Outcome: result.Outcome})
	}
	return err
}

// follow changes a head's files as the policy's move asks: to a sample, or back to what the samples started from.
func (s *search) follow(h *head) {
	switch move := h.Move; {
	case move.Kind == policy.Test && move.Candidate != nil:
		h.TurnStart, h.Tree, h.Failing = move.At.Tree, move.Candidate.Tree, new(move.Candidate.Failing)
		h.Unsaved = &contract.Saved{
			Action: fmt.Sprintf("sample %d", move.Candidate.Number), Sample: move.Candidate.Number, Tests: s.settings.Test, ExitCode: min(*h.Failing, 1),
		}
	case move.Kind == policy.Open && move.At.Tree != "":
		if h.Chat, h.Unscored = (chat{}), nil; h.Tree != move.At.Tree {
			h.Tree, h.Unsaved = move.At.Tree, &contract.Saved{Action: "set the samples aside"}
		}
	}
}
