package fix

import (
	"cmp"

	"go.temporal.io/sdk/workflow"

	"hydranet/internal/contract"
	"hydranet/internal/contract/event"
	"hydranet/internal/contract/step"
	"hydranet/internal/fault"
	"hydranet/internal/search/policy"
	"hydranet/workflows/durable"
)

// startHeads runs the tests on the untouched code, and starts the heads if they can judge a patch.
func (r *run) startHeads(ctx workflow.Context) {
	first := newHead(r.start, 0)
	if err := r.measure(ctx, first); err != nil {
		r.noteStop(err)
		r.Seats.VacateAll(ctx, &first.Head)
		return
	}
	r.addHeads(first)
}

// addHeads makes the run's heads. It reuses the pointer first, since the watchers of that head's seats already have it.
func (s *search) addHeads(first *head) {
	s.Heads = []*head{first}
	for range min(s.settings.Heads, s.settings.Budget.Attempts) - 1 {
		s.Heads = append(s.Heads, newHead(s.start, s.Baseline.Failing))
	}
	for i, h := range s.Heads {
		if agents := s.settings.Agents; len(agents) > 0 {
			h.Agent = agents[i%len(agents)]
		}
	}
	first.Policy, first.Move = policy.StartFirst(s.start, *s.Baseline, s.Samples != "" && !first.Agent.Outside(), s.bisects)
}

// measure takes the baseline. It also settles what a run on a cluster cannot know before it has its nodes: its model
// and its sandbox.
func (r *run) measure(ctx workflow.Context, h *head) (err error) {
	var choice contract.ModelChoice
	if r.Input.Mesh {
		if choice, err = r.Seats.Claim(ctx, &h.Head, contract.RoleInference); err != nil {
			return err
		}
		r.Model, r.Samples, r.settings.Model, r.settings.Budget.Cost = choice.Model, choice.Samples, choice.Model, choice.Cost
	}
	r.Log.Emit(ctx, event.Called(0, contract.Baseline, "run the tests before any change", contract.Text{}))
	result, err := durable.Do(ctx, r.Run, step.Baseline, contract.Nothing{}, durable.Options{Summary: "the tests before any change", Head: &h.Head})
	if err != nil {
		return err
	} else if result.Unusable != "" {
		return durable.Ending{Kind: contract.EndedUnusable, Reason: fault.Fault{Cause: result.Unusable, Remedy: result.Remedy}}
	}
	measured := event.Measured(result, nil, nil)
	if r.Input.Mesh {
		r.Input.Task.Sandbox, measured = result.Sandbox, event.Measured(result, &r.Input.Task, r.settings)
		settled := contract.SettleInput{Choice: choice, Sandbox: result.Sandbox, Layer: result.Layer}
		if _, err := durable.Do(ctx, r.Run, step.Settle, settled, durable.Options{Summary: "record the model and the sandbox", Bookkeeping: true}); err != nil {
			return err
		}
	}
	r.Baseline = &result
	r.Log.Emit(ctx, measured)
	return nil
}

// open has a proposer choose a hypothesis. That begins an attempt, unless a conversation takes over from its samples.
func (r *run) open(ctx workflow.Context, h *head) error {
	if err := workflow.Await(ctx, func() bool { return r.opener == nil || r.opener == h }); err != nil {
		return err
	}
	r.opener = h
	defer func() { r.opener = nil }()
	begins := h.Hypothesis == ""
	if begins && r.Attempts >= r.settings.Budget.Attempts {
		return durable.OutOfBudget("attempts")
	}
	var rivals []string
	for _, other := range r.others(h) {
		if other.Hypothesis != "" && !other.Agent.Outside() {
			rivals = append(rivals, other.Hypothesis)
		}
	}
	if h.Attempt == 0 {
		h.Attempt, h.Model = r.Attempts+1, cmp.Or(h.Agent.Model, r.Model)
	}
	hypotheses, ended, err := r.proposer(h).open(ctx, h, policy.Aim(r.Dead, rivals, h.Located.Suspects))
	if err != nil || !r.opened(h, hypotheses, ended) {
		return err
	}
	if begins {
		branch := contract.Branch{Name: contract.AttemptBranch(h.Attempt), From: h.At.Commit, Hypothesis: h.Hypothesis, Weighed: hypotheses}
		if h.Agent.Outside() {
			branch.Agent = h.Agent.String()
		}
		r.Log.Emit(ctx, event.Branched(h.Attempt, h.Hypothesis, branch))
	}
	return r.save(ctx, h)
}

// opened records an attempt with the first of its hypotheses, unless the policy gives up at once.
func (s *search) opened(h *head, hypotheses []contract.Hypothesis, ended policy.Event) bool {
	if s.observe(h, ended); h.Move.Kind == policy.Halt {
		return false
	}
	s.Attempts, h.Hypothesis, h.Reflected = max(s.Attempts, h.Attempt), hypotheses[0].Text, h.Chat.Heard
	h.Unsaved = &contract.Saved{Action: contract.HypothesisLabel + h.Hypothesis}
	return true
}
