package workflows

import (
	"fmt"
	"slices"
	"strings"

	"go.temporal.io/sdk/workflow"

	"hydranet/internal/contract"
)

func (r *run) dispatch(ctx workflow.Context) {
	r.emit(ctx, contract.Event{Type: contract.TaskDispatched, Summary: r.in.Task.Title, Commit: r.in.Start.Commit, Task: &r.in.Task, Settings: &r.in.Settings})
}

// baseline runs the tests on the untouched code, and starts the heads if they can judge a patch.
func (r *run) baseline(ctx workflow.Context) {
	first := newHead(candidate{At: r.in.Start})
	result, err := r.measure(ctx, first)
	if err != nil {
		r.halt(nil, err)
		r.vacateAll(ctx, first)
		return
	}
	r.Baseline = &result
	event := contract.Event{Type: contract.ToolResult, Tool: contract.Baseline, Summary: result.Summary, Detail: result.Failure}
	if r.in.Mesh {
		event.Task, event.Settings = &r.in.Task, &r.in.Settings
	}
	r.emit(ctx, event)
	first.Keep.Failing, r.Heads = result.Failing, []*head{first}
	for range min(r.in.Settings.Heads, r.in.Settings.Budget.Attempts) - 1 {
		r.Heads = append(r.Heads, newHead(first.Keep))
	}
}

// measure also settles what a run on a cluster cannot know before it has its nodes: its model and its sandbox.
func (r *run) measure(ctx workflow.Context, h *head) (result contract.BaselineResult, err error) {
	var choice contract.ModelChoice
	if r.in.Mesh {
		if choice, err = r.claim(ctx, h, contract.RoleInference); err != nil {
			return result, err
		}
		r.Model, r.in.Settings.Model, r.in.Settings.Budget.Cost = choice.Model, choice.Model, choice.Cost
	}
	r.emit(ctx, contract.Event{Type: contract.ToolCalled, Tool: contract.Baseline, Summary: "run the tests before any change"})
	result, err = step[contract.BaselineResult](ctx, r, request{activity: contract.Baseline, summary: "the tests before any change", head: h}, contract.Nothing{})
	if err == nil && result.Unusable != "" {
		err = unusable(result.Unusable)
	}
	if err == nil && r.in.Mesh {
		r.in.Task.Sandbox = result.Sandbox
		_, err = step[contract.Nothing](ctx, r, request{activity: contract.Settle, summary: "record the model and the sandbox", chore: true},
			contract.SettleInput{Choice: choice, Sandbox: result.Sandbox, Layer: result.Layer})
	}
	return result, err
}

// plan opens an attempt. Heads plan one at a time, so that each knows what the others have taken.
func (r *run) plan(ctx workflow.Context, h *head) (phase, error) {
	if err := workflow.Await(ctx, func() bool { return !r.planning }); err != nil {
		return "", err
	}
	if r.Attempts >= r.in.Settings.Budget.Attempts {
		return "", outOfBudget("attempts")
	}
	r.planning, h.Model = true, r.Model
	defer func() { r.planning = false }()

	opening := contract.Opening{Failure: r.Baseline.Failure, Suite: r.Baseline.Suite, Dead: r.Dead[max(0, len(r.Dead)-maxRemembered):]}
	var tried, avoid []string
	for _, dead := range opening.Dead {
		tried, avoid = append(tried, dead.Files...), append(avoid, dead.Hypothesis)
	}
	for _, other := range r.Heads {
		if other.Hypothesis != "" && other.alive() {
			opening.Rivals = append(opening.Rivals, other.Hypothesis)
		}
	}
	slices.Sort(tried)
	depth := len(r.Dead) + len(opening.Rivals)
	found, err := step[contract.RetrieveResult](ctx, r, request{activity: contract.Retrieve, summary: fmt.Sprintf("code for attempt %d, at depth %d", r.Attempts+1, depth)},
		contract.RetrieveInput{Tree: h.Tree, Model: h.Model, Failure: r.Baseline.Failure, Tried: slices.Compact(tried), Depth: depth})
	if err != nil {
		return "", err
	}
	h.Attempt, opening.Context = r.Attempts+1, found.Context
	r.emit(ctx, contract.Event{Type: contract.ToolResult, Attempt: h.Attempt, Tool: contract.Retrieve, Summary: strings.Join(found.Files, ", "), Detail: found.Context})

	in := contract.CallModelInput{Opening: &opening, Planning: true, Avoid: append(avoid, opening.Rivals...)}
	var reply contract.CallModelResult
	for askedAgain := false; ; in.Opening = nil {
		if reply, err = r.callModel(ctx, h, in); err != nil {
			return "", err
		}
		if h.rambled() {
			reply.Hypotheses = []contract.Hypothesis{{Text: contract.NoHypothesis, Weight: 1}}
			break
		}
		if reply.Flaw == "" && (!reply.Stale || askedAgain) {
			break
		}
		askedAgain = askedAgain || reply.Stale
	}
	r.Attempts, h.Hypothesis, h.Reflected = h.Attempt, reply.Hypotheses[0].Text, h.Heard
	branch := contract.Branch{Name: contract.AttemptBranch(h.Attempt), From: h.At.Commit, Hypothesis: h.Hypothesis, Weighed: reply.Hypotheses}
	r.emit(ctx, contract.Event{Type: contract.BranchCreated, Attempt: h.Attempt, Summary: h.Hypothesis, Branch: &branch})
	h.Unsaved = &contract.Saved{Action: "Hypothesis: " + h.Hypothesis}
	switch _, err := r.save(ctx, h); {
	case err == nil && h.rambled():
		return phaseReap, nil
	case err != nil || len(h.Actions) == 0:
		return phaseImplement, err
	default:
		return phaseAct, nil
	}
}
