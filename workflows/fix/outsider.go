package fix

import (
	"cmp"
	"fmt"

	"go.temporal.io/sdk/workflow"

	"hydranet/internal/contract"
	"hydranet/internal/contract/event"
	"hydranet/internal/contract/step"
	"hydranet/internal/fault"
	"hydranet/internal/search/policy"
	"hydranet/workflows/durable"
)

// outsider is the proposer that lets another maker's agent work. A turn is two steps: the agent runs until it asks its
// model something, and that call is passed on. What the agent must be told reaches it through a new process.
type outsider struct {
	run    *durable.Run
	search *search
}

// stint is where an attempt's agent stands.
type stint struct {
	Session contract.AgentSession `json:"session,omitzero"`
	// Answered says that the call which it waits for has its reply.
	Answered bool `json:"answered,omitempty"`
	// From is the tree that its process began with. Replied says that the model has answered that process.
	From    string `json:"from,omitempty"`
	Replied bool   `json:"replied,omitempty"`
	// Quit is what the last reply says of stopping, and Failure why the last call failed.
	Quit    *contract.Quit `json:"quit,omitempty"`
	Failure string         `json:"failure,omitempty"`
	// Idle counts the processes in a row that have ended without a change.
	Idle int `json:"idle,omitempty"`
}

// maxIdleStints lets an agent hear the verdict once before it is taken at its word that nothing more will come.
const maxIdleStints = 2

func (o outsider) open(_ workflow.Context, h *head, _ policy.Brief) ([]contract.Hypothesis, policy.Event, error) {
	return []contract.Hypothesis{{Text: contract.LeftToAgent + cmp.Or(map[string]string{contract.CustomAgent: "the agent's command"}[h.Agent.Name], h.Agent.Name), Weight: 1}}, policy.Working{}, nil
}

func (o outsider) advance(ctx workflow.Context, h *head) error {
	switch st := h.Stint; {
	case st.Session.Request != "" && st.Answered:
		return o.runAgent(ctx, h, nil)
	case st.Session.Request != "" && len(h.Chat.Notes) == 0 && !o.search.unheard(h):
		return o.relay(ctx, h)
	}
	if err := o.run.Budget.SpendStep(); err != nil {
		return err
	}
	if h.Chat.Crash != (contract.Text{}) {
		h.Chat.tell(h.Chat.Crash)
	}
	baseline, brief := o.search.Baseline, policy.Aim(o.search.Dead, nil, h.Located.Suspects)
	summary := "start " + h.Agent.String()
	if h.Stint.Session.Launch != "" {
		summary += " again, to tell it what has happened"
	}
	o.run.Log.Emit(ctx, event.Called(h.Attempt, contract.RunAgent, summary, contract.Text{}))
	return o.runAgent(ctx, h, &contract.AgentStart{Notes: h.Chat.Notes, Heard: h.Chat.Heard, Opening: contract.Opening{
		Failure: baseline.Failure, Suite: baseline.Suite, Dead: brief.Dead, SamePlace: brief.SamePlace, Suspects: h.Located.Suspects, Blame: h.Located.Blame,
	}})
}

func (o outsider) runAgent(ctx workflow.Context, h *head, start *contract.AgentStart) error {
	in := contract.RunAgentInput{Attempt: h.Attempt, Agent: h.Agent, Model: h.Model, Tree: h.Tree, Session: h.Stint.Session, Start: start}
	options := durable.Options{Summary: fmt.Sprintf("%s, attempt %d", h.Agent.Name, h.Attempt), Head: &h.Head}
	result, err := durable.Do(ctx, o.run, step.RunAgent, in, options, func(in *contract.RunAgentInput) {
		if in.Overtaken = in.Start == nil && o.search.unheard(h); in.Start != nil {
			in.Start.Instructions = o.search.Instructions
		}
	})
	if err != nil {
		return err
	}
	for _, happened := range event.AgentWorked(h.Attempt, result) {
		o.run.Log.Emit(ctx, happened)
	}
	o.search.observe(h, h.agentWorked(start != nil, result))
	return nil
}

// agentWorked records what an agent has done up to its next call, or its exit.
func (h *head) agentWorked(started bool, result contract.RunAgentResult) policy.Event {
	st, changed := &h.Stint, result.Tree != h.Tree
	if started {
		st.From, st.Replied, st.Quit, st.Failure = h.Tree, false, nil, ""
		h.Chat.Notes, h.Chat.Crash, h.Chat.Heard = nil, contract.Text{}, result.Heard
	}
	steps := result.Steps
	if changed && len(steps) == 0 {
		edit := contract.Action{Kind: contract.ActionEdit, Summary: "changes by " + h.Agent.Name, Argument: contract.Text{Inline: result.Tree}}
		steps = []contract.TurnStep{{Action: &edit, Before: h.Tree, After: result.Tree}}
	}
	for _, done := range steps {
		if done.Before != done.After || done.Action.Kind == contract.ActionRun && h.Unsaved == nil {
			h.Unsaved = &contract.Saved{Action: done.Action.Summary, ExitCode: map[bool]int{true: 1}[done.Failed]}
		}
	}
	st.Session, st.Answered = result.Session, false
	h.TurnStart, h.Tree, h.Unscored = h.Tree, result.Tree, append(h.Unscored, steps...)
	switch {
	case result.Exit != nil:
		return h.agentExited(*result.Exit, changed)
	case len(steps) == 0:
		return policy.Working{}
	default:
		return policy.Worked{Changed: changed}
	}
}

func (h *head) agentExited(exit contract.AgentExit, changed bool) policy.Event {
	st := &h.Stint
	h.Chat.Claim = cmp.Or(exit.Account, h.Chat.Claim)
	if st.Idle++; h.Tree != st.From {
		st.Idle = 0
	}
	switch quit := cmp.Or(exit.Quit, st.Quit); {
	case quit != nil && (quit.Sure || st.Idle >= maxIdleStints):
		return policy.GaveUp{Quit: *quit}
	case st.Idle > 0 && (st.Failure != "" || exit.Code != 0 && !st.Replied):
		return policy.Stuck{Again: true, Problem: fault.Fault{
			Cause:  fmt.Sprintf("%s, and has changed nothing: %s", exit.Summary, cmp.Or(st.Failure, exit.LastWords, "it printed nothing")),
			Remedy: "`hydra log` has all that it printed; check {agent} or {agent_command}, and that the model suits it",
		}}
	case st.Idle >= maxIdleStints:
		return policy.GaveUp{Quit: contract.Quit{Ending: contract.EndedGaveUp, Reason: exit.Summary + ", and proposes no further change"}}
	case changed:
		return policy.Worked{Changed: true, Claims: true}
	default:
		return policy.Claimed{}
	}
}
