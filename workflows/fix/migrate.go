package fix

import (
	"cmp"
	"embed"
	"encoding/json"
	"fmt"
	"slices"

	"hydranet/internal/contract"
	"hydranet/internal/contract/step"
	"hydranet/internal/search/policy"
	"hydranet/workflows/durable"
)

// Source is this package's code, which is part of what tells one release's loop from another's.
//
//go:embed *.go
var Source embed.FS

// Migrate returns the state in which this loop takes up a run that another began. It reads the events in order, and
// records the result of the step behind each as the loop itself would have. Which move the policy would have made
// meanwhile does not matter: only its last choice is carried out.
func Migrate(in contract.FixInput, past contract.Past) (json.RawMessage, error) {
	m := &migration{search: newSearch(in), in: in, steps: slices.Clone(past.Steps), apps: map[int]*contract.AppResult{}}
	if in.Instruction != "" {
		m.Instructions = []string{in.Instruction}
	}
	for _, event := range past.Events {
		m.recallQuietSteps()
		if err := m.recall(event); err != nil {
			return nil, fmt.Errorf("event %d, %s: %w", event.Seq, event.Type, err)
		}
	}
	m.recallQuietSteps()
	m.Spent.Steps = m.finished // an event also counts a step that is under way, and that will be counted again
	m.Inherit(past, m.unfinished())
	for _, s := range m.Unfinished.Steps {
		// An agent's tool calls are announced under this name too, and only its start is a step.
		if start := new(contract.RunAgentInput); s.Activity == contract.RunAgent && json.Unmarshal(s.Input, start) == nil && start.Start != nil {
			m.Unfinished.Announced = append(m.Unfinished.Announced, durable.Announcement{Attempt: start.Attempt, Tool: contract.RunAgent})
		}
	}
	return json.Marshal(m.search)
}

type migration struct {
	*search
	in contract.FixInput
	// steps are those whose result has not been recorded.
	steps []contract.PastStep
	// finished counts the model calls and their actions that have ended.
	finished int
	// apps holds each attempt's last check of the app, and asker is the head that a person was last asked about.
	apps  map[int]*contract.AppResult
	asker *head
}

// take removes the first finished step of an activity that fits.
func take[I, R any](m *migration, activity step.Of[I, R], fits func(I, R) bool) (in I, result R, err error) {
	for i, s := range m.steps {
		if s.Activity != string(activity) || s.Result == nil || s.After > m.Seq {
			continue
		}
		var in I
		var result R
		if err := cmp.Or(json.Unmarshal(s.Input, &in), json.Unmarshal(s.Result, &result)); err != nil || fits(in, result) {
			m.steps = slices.Delete(m.steps, i, i+1)
			return in, result, err
		}
	}
	return in, result, fmt.Errorf("no %s step goes with it", activity)
}

func (m *migration) head(fits func(*head) bool) *head {
	if i := slices.IndexFunc(m.Heads, fits); i >= 0 {
		return m.Heads[i]
	}
	return nil
}

// recallQuietSteps records the finished steps that may have no event: the Reaper's, and those of outside agents.
func (m *migration) recallQuietSteps() {
	for _, h := range m.Heads {
		for m.recallScore(h) || m.recallAgent(h) {
		}
	}
}

func (m *migration) recallScore(h *head) bool {
	in, result, err := take(m, step.Reflect, func(in contract.ReflectInput, _ contract.ReflectResult) bool {
		seen := func(a, b contract.TurnStep) bool { return a.After == b.After && a.Output == b.Output }
		return h.Unsaved == nil && in.Memory == h.Memory && slices.EqualFunc(in.Seen, h.Unscored, seen)
	})
	if err == nil {
		m.scored(h, in, result)
	}
	return err == nil
}

func (m *migration) recallAgent(h *head) bool {
	if !h.Agent.Outside() || h.Move.Kind != policy.Propose || h.Unsaved != nil {
		return false
	}
	stands := func(attempt int, session contract.AgentSession) bool {
		return attempt == h.Attempt && session == h.Stint.Session
	}
	if _, result, err := take(m, step.RelayCall, func(in contract.RelayCallInput, _ contract.RelayCallResult) bool {
		return stands(in.Attempt, in.Session)
	}); err == nil {
		if result.Replies != "" {
			m.finished++
			h.callRelayed(result)
		}
		return true
	}
	in, result, err := take(m, step.RunAgent, func(in contract.RunAgentInput, _ contract.RunAgentResult) bool { return stands(in.Attempt, in.Session) })
	if err == nil {
		if m.observe(h, h.agentWorked(in.Start != nil, result)); in.Start != nil {
			m.finished++
		}
	}
	return err == nil
}

func (m *migration) recall(e contract.Event) error {
	answer := m.Recall(e)
	h := m.head(func(h *head) bool { return e.Attempt > 0 && h.Attempt == e.Attempt })
	switch {
	case answer != nil && m.asker != nil:
		m.answered(m.asker, *answer)
	case e.Type == contract.HumanInput && e.Input.Applied && e.Input.Signal == contract.SignalAbort && m.Outcome == nil:
		m.Outcome = new(m.aborted(durable.AbortReason(e.Input.Sender, e.Input.Text)))
	case e.Type == contract.TaskDispatched && m.in.Candidate != nil:
		m.addChange(*m.in.Candidate)
	case e.Type == contract.ToolResult && e.Tool == contract.Baseline && m.Unfinished.Suspension.Activity != contract.Baseline:
		_, result, err := take(m, step.Baseline, func(contract.Nothing, contract.BaselineResult) bool { return true })
		if settled, _, missing := take(m, step.Settle, func(contract.SettleInput, contract.Nothing) bool { return true }); missing == nil {
			m.Samples = settled.Choice.Samples
		}
		if m.Baseline = &result; m.in.Candidate == nil {
			m.addHeads(newHead(m.start, 0))
		}
		return err
	case e.Type == contract.ToolResult && e.Tool == contract.Retrieve && e.Attempt > 0:
		in, _, err := take(m, step.Retrieve, func(_ contract.RetrieveInput, r contract.RetrieveResult) bool { return r.Context == e.Detail })
		if h = cmp.Or(h, m.head(func(h *head) bool {
			return h.Attempt == 0 && h.Tree == in.Tree && h.Policy.Sampling == nil && !h.Agent.Outside()
		})); h == nil {
			return cmp.Or(err, fmt.Errorf("no head is free for attempt %d", e.Attempt))
		}
		h.Attempt, h.Model, h.Chat.Context = e.Attempt, in.Model, &e.Detail
	case e.Tool == contract.Locate && e.State != contract.Suspended:
		in, result, err := take(m, step.Locate, func(contract.LocateInput, contract.LocateResult) bool { return true })
		if h = m.head(func(h *head) bool { return h.Move.Kind == policy.Locate && h.Tree == in.Tree }); h != nil {
			m.located(h, in, result)
		}
		return err
	case e.Type == contract.BranchCreated && h == nil:
		opens := func(h *head) bool { return h.Move.Samples }
		if e.Branch.Agent != "" {
			opens = func(h *head) bool {
				return h.Attempt == 0 && h.Move.Kind == policy.Open && h.Agent.String() == e.Branch.Agent
			}
		}
		if h = m.head(opens); h != nil {
			h.Attempt, h.Model = e.Attempt, cmp.Or(h.Agent.Model, m.Model)
			m.opened(h, e.Branch.Weighed, policy.Working{})
		}
	case h != nil && (e.Sample != nil || e.Tool == contract.Sample):
		return m.recallSample(h, e)
	case h != nil && m.Baseline != nil:
		return m.recallAttempt(h, e)
	}
	return nil
}

func (m *migration) recallAttempt(h *head, e contract.Event) error {
	switch isAction := slices.Contains([]string{contract.SandboxExec, contract.Edit, contract.Look}, e.Tool); {
	case e.Type == contract.AgentThought:
		m.recallReply(h, e)
	case isAction && e.Type != contract.ToolCalled:
		return m.recallAction(h, e)
	case e.Type == contract.CheckpointCreated:
		_, result, err := take(m, step.Checkpoint, func(_ contract.CheckpointInput, r contract.CheckpointResult) bool {
			return r.Saved.Commit == e.Checkpoint.Commit
		})
		if m.saved(h, result); h.Move.Kind == policy.Test && m.settings.Approve != contract.ApproveEach {
			m.tested(h)
		}
		return err
	case e.App != nil:
		m.apps[h.Attempt] = e.App
		if m.settings.App.Mode == contract.AppWatch && h.Move.Kind != policy.Prove && h.Move.Kind != policy.Conclude {
			h.Watched, h.Chat.Crash = h.At.Tree, e.App.Feedback
		}
	case e.Tool == contract.Test:
		_, result, err := take(m, step.Test, func(in contract.TestInput, _ contract.TestResult) bool { return in.Attempt == h.Attempt })
		m.ranTarget(h, result)
		return err
	case e.Type == contract.AwaitingApproval:
		if m.asker = h; e.MadeFrom != "" {
			h.Offered = e.Commit
		}
	case e.Type == contract.ToolCalled && e.Tool == contract.Verify:
		m.recallProofsStart(h, e.Commit)
	case e.Tool == contract.Verify:
		_, result, err := take(m, step.Verify, func(in contract.VerifyInput, _ contract.VerifyResult) bool { return in.Tree == h.Move.At.Tree })
		if app := m.apps[h.Attempt]; app != nil {
			result = withApp(result, *app)
		}
		m.proved(h, result)
		return err
	case e.Type == contract.ReaperFired:
		in, undone, err := take(m, step.Rollback, func(in contract.RollbackInput, _ contract.RollbackResult) bool { return in.Attempt == h.Attempt })
		m.rolledBack(h, in.To, e.Summary, undone)
		return err
	}
	return nil
}

func (m *migration) recallSample(h *head, e contract.Event) error {
	switch e.Type {
	case contract.AgentThought:
		_, _, err := take(m, step.Sample, func(_ contract.SampleInput, r contract.SampleResult) bool {
			return r.Call.Conversation == e.Call.Conversation
		})
		_, spliced, unspliced := take(m, step.Splice, func(in contract.SpliceInput, _ contract.SpliceResult) bool { return in.Number == e.Sample.Number })
		m.finished++
		m.observe(h, policy.Drawn{SpliceResult: spliced, Line: e.Sample.Line})
		return cmp.Or(err, unspliced)
	case contract.ToolResult:
		m.observe(h, policy.Reaped{})
		return nil
	default:
		in, result, err := take(m, step.Test, func(in contract.TestInput, _ contract.TestResult) bool { return in.Hurried })
		m.observe(h, policy.Tried{Tree: in.Tree, Failing: result.Failing, Outcome: result.Outcome})
		return err
	}
}

func (m *migration) recallReply(h *head, e contract.Event) {
	in, reply, err := take(m, step.CallModel, func(_ contract.CallModelInput, r contract.CallModelResult) bool {
		return r.OverBudget == "" && r.Call.Conversation == e.Call.Conversation
	})
	if err != nil {
		return // the event only charges requests that got no reply
	}
	// Only the call itself shows an override that a run was given again, after it had lost its history.
	if len(in.Instructions) > len(m.Instructions) {
		m.Instructions = in.Instructions
	}
	if m.finished++; !in.Planning {
		m.observe(h, m.replied(h, reply))
	} else if hypotheses, event := m.planned(h, reply); hypotheses != nil {
		m.opened(h, hypotheses, event)
	}
}

func (m *migration) recallAction(h *head, e contract.Event) (err error) {
	if len(h.Chat.Actions) == 0 {
		return fmt.Errorf("attempt %d has no action left", h.Attempt)
	}
	result := h.unreadable(h.Chat.Actions[0])
	if h.Chat.Actions[0].Kind != contract.ActionInvalid {
		activity := step.Of[contract.ActInput, contract.ActResult](e.Tool)
		_, result, err = take(m, activity, func(in contract.ActInput, _ contract.ActResult) bool { return in.Attempt == h.Attempt })
	}
	m.finished++
	m.observe(h, h.acted(result))
	return err
}

// recallProofsStart makes the head's move the proof that it really began. The end of a budget, which leads to a last
// proof, has no event.
func (m *migration) recallProofsStart(h *head, commit string) {
	delete(m.apps, h.Attempt)
	if h.Move.At.Commit == commit && (h.Move.Kind == policy.Prove || h.ProveAgain) {
		return
	}
	at := h.At
	if h.Policy.Promising.Commit == commit {
		at = h.Policy.Promising
	}
	h.Policy.Otherwise, h.Move = h.Move, policy.Move{Kind: policy.Prove, At: at}
}

// unfinished returns the steps that keep their keys. A run that has begun to deliver is decided.
func (m *migration) unfinished() (steps []contract.PastStep) {
	for _, s := range m.steps {
		switch s.Activity {
		case contract.Deliver, contract.Evidence:
			var in contract.DeliverInput
			if json.Unmarshal(s.Input, &in) == nil {
				in.Outcome.Delivery = contract.Delivery{}
				m.Outcome, m.Paused = &in.Outcome, false
			}
			steps = append(slices.DeleteFunc(steps, func(earlier contract.PastStep) bool { return earlier.Activity == s.Activity }), s)
		case contract.Baseline, contract.Retrieve, contract.CallModel, contract.SandboxExec, contract.Edit, contract.Look,
			contract.Sample, contract.Checkpoint, contract.Test, contract.Verify, contract.Rollback, contract.RunAgent, contract.RelayCall:
			steps = append(steps, s)
		}
	}
	return steps
}
