package fix

import (
	"fmt"
	"strings"

	"go.temporal.io/sdk/workflow"

	"hydranet/internal/contract"
	"hydranet/internal/contract/event"
	"hydranet/internal/contract/step"
	"hydranet/internal/fault"
	"hydranet/internal/search/policy"
	"hydranet/workflows/durable"
)

// conversation is the proposer that talks with a model. A turn is one reply, and then each of its actions.
type conversation struct {
	run    *durable.Run
	search *search
}

// chat is where one attempt's conversation stands.
type chat struct {
	// Context is the code that was retrieved for it. It is nil until then.
	Context    *contract.Text `json:"context,omitempty"`
	Transcript contract.Ref   `json:"transcript,omitempty"`
	// Notes are what the model has yet to be told, and Heard counts the instructions that it has been given.
	Notes []contract.Note `json:"notes,omitempty"`
	Heard int             `json:"heard,omitempty"`
	// Crash is how the watched app fails. A turn's edits may pass through broken states, so only the last is told.
	Crash contract.Text `json:"crash,omitzero"`
	// Claim is the prose of the last reply, and Actions are those of it that remain.
	Claim   contract.Text     `json:"claim,omitzero"`
	Actions []contract.Action `json:"actions,omitempty"`
	// Flaws counts the replies in a row, over all attempts of the head, that were cut off or empty.
	Flaws int `json:"flaws,omitempty"`
	// Wordy counts the replies in a row that had no action, and Quitting says that the last of them sounded like giving up.
	Wordy    int  `json:"wordy,omitempty"`
	Quitting bool `json:"quitting,omitempty"`
	// Parting is the reason to stop that the last reply gave beside its actions.
	Parting *contract.Quit `json:"parting,omitempty"`
	// AskedAgain says that the model has been asked once for hypotheses that are not dead.
	AskedAgain bool `json:"asked_again,omitempty"`
	// Folder names the working folder of the last command.
	Folder string `json:"folder,omitempty"`
}

// maxFlaws is how many flawed replies in a row make a conversation stuck.
const maxFlaws = 4

// maxWordy is how many replies in a row may do nothing about a bug that no test shows, before the run ends.
const maxWordy = 3

// scratchLost is a note of its own, so that a crash does not make a repeated command look new to the Reaper.
const scratchLost = "The sandbox was replaced before your last command. The repository's files are as you left them; /tmp, ignored files and background processes are gone."

// tell queues a note for the model's next turn. With calls, it is the answer to those tool calls.
func (c *chat) tell(text contract.Text, calls ...string) {
	c.Notes = append(c.Notes, contract.Note{Calls: calls, Text: text})
}

func (c conversation) open(ctx workflow.Context, h *head, brief policy.Brief) ([]contract.Hypothesis, policy.Event, error) {
	baseline := c.search.Baseline
	if h.Chat.Context == nil {
		in := contract.RetrieveInput{Tree: h.Tree, Model: h.Model, Failure: baseline.Failure, Tried: brief.Tried, Depth: brief.Depth}
		found, err := durable.Do(ctx, c.run, step.Retrieve, in, durable.Options{Summary: fmt.Sprintf("code for attempt %d, at depth %d", h.Attempt, brief.Depth)})
		if err != nil {
			return nil, nil, err
		}
		h.Chat.Context = &found.Context
		c.run.Log.Emit(ctx, event.Returned(h.Attempt, contract.Retrieve, strings.Join(found.Files, ", "), found.Context))
	}
	for {
		in := contract.CallModelInput{Planning: true, Avoid: brief.Avoid}
		if h.Chat.Transcript == "" {
			in.Opening = &contract.Opening{
				Context: *h.Chat.Context, Failure: baseline.Failure, Suite: baseline.Suite, Dead: brief.Dead, Rivals: brief.Rivals,
				Suspects: h.Located.Suspects, Blame: h.Located.Blame, Sampled: h.Hypothesis != "", SamePlace: brief.SamePlace,
			}
		}
		reply, err := c.callModel(ctx, h, in)
		if err != nil {
			return nil, nil, err
		}
		if hypotheses, next := c.search.planned(h, reply); hypotheses != nil {
			return hypotheses, next, nil
		}
	}
}

// planned records a reply to the request for hypotheses. It returns none if the model must be asked again.
func (s *search) planned(h *head, reply contract.CallModelResult) ([]contract.Hypothesis, policy.Event) {
	switch ended := s.replied(h, reply); ended.(type) {
	case policy.Stuck, policy.GaveUp:
		return []contract.Hypothesis{{Text: contract.NoHypothesis, Weight: 1}}, ended
	}
	if reply.Flaw == "" && (!reply.Stale || h.Chat.AskedAgain) {
		return reply.Hypotheses, policy.Working{}
	}
	h.Chat.AskedAgain = h.Chat.AskedAgain || reply.Stale
	return nil, nil
}

func (c conversation) advance(ctx workflow.Context, h *head) error {
	if len(h.Chat.Actions) > 0 {
		return c.act(ctx, h)
	}
	reply, err := c.callModel(ctx, h, contract.CallModelInput{})
	if err == nil {
		c.search.observe(h, c.search.replied(h, reply))
	}
	return err
}

// callModel gives the model its notes and any new instructions.
func (c conversation) callModel(ctx workflow.Context, h *head, in contract.CallModelInput) (reply contract.CallModelResult, err error) {
	budget := c.run.Budget
	if err := budget.SpendStep(); err != nil {
		return reply, err
	}
	if h.Chat.Crash != (contract.Text{}) {
		h.Chat.tell(h.Chat.Crash)
		h.Chat.Crash = contract.Text{}
	}
	share, release := budget.Reserve(1 + len(c.search.others(h)))
	defer release()
	in.Model, in.Tree, in.Conversation, in.Notes = h.Model, h.Tree, h.Chat.Transcript, h.Chat.Notes
	in.Heard, in.Allowance = h.Chat.Heard, share
	var failed contract.Call
	options := durable.Options{Summary: fmt.Sprintf("%s, attempt %d", h.Model, h.Attempt), Head: &h.Head, Wasted: &failed}
	// An override that arrives during a pause or an outage must be in this very prompt.
	reply, err = durable.Do(ctx, c.run, step.CallModel, in, options, func(in *contract.CallModelInput) { in.Instructions = c.search.Instructions })
	if err != nil {
		return reply, unanswered(ctx, c.run, h, failed, err)
	} else if reply.OverBudget != "" {
		return reply, unanswered(ctx, c.run, h, reply.Call, overBudget(reply.OverBudget, reply.Call, h.Model))
	}
	budget.Charge(reply.Call)
	c.run.Log.Emit(ctx, event.Thought(h.Attempt, reply.Summary, reply.Thought, reply.Call))
	return reply, nil
}

// replied starts a turn with the model's reply.
func (s *search) replied(h *head, reply contract.CallModelResult) policy.Event {
	c := &h.Chat
	c.Transcript, c.Notes, c.Heard, c.Crash = reply.Call.Conversation, reply.Notes, c.Heard+len(reply.Call.Instructions), contract.Text{}
	h.TurnStart, c.Claim, c.Actions = h.Tree, reply.Thought, reply.Actions
	if c.Flaws++; reply.Flaw == "" {
		c.Flaws = 0
	}
	if c.Wordy++; reply.Flaw != "" || len(c.Actions) > 0 {
		c.Wordy = 0
	}
	confirmed, parting := c.Quitting, c.Parting
	c.Parting = reply.Parting
	switch c.Quitting = reply.Quit != nil; {
	case c.Quitting && (confirmed || reply.Quit.Sure) && !s.unheard(h):
		return policy.GaveUp{Quit: *reply.Quit}
	case parting != nil && c.Wordy > 0 && h.Tree == s.start.Tree && !s.unheard(h):
		return policy.GaveUp{Quit: *parting}
	case c.Wordy >= maxWordy && h.Tree == s.start.Tree && s.Baseline.Failing == 0 && !s.unheard(h):
		return policy.GaveUp{Quit: contract.Quit{Ending: contract.EndedGaveUp, Reason: "the model proposes no change: " + reply.Summary}}
	case c.Flaws > 0 && c.Flaws%maxFlaws == 0:
		return policy.Stuck{Why: fmt.Sprintf("%d replies in a row were cut off or held no answer", maxFlaws), Problem: fault.Fault{Cause: reply.Flaw, Remedy: reply.Remedy}, Again: c.Flaws > maxFlaws}
	case c.Flaws > 0 || len(c.Actions) > 0 || c.Quitting:
		return policy.Working{}
	default:
		return policy.Claimed{}
	}
}

// act does the next action of the turn.
func (c conversation) act(ctx workflow.Context, h *head) (err error) {
	if err := c.run.Budget.SpendStep(); err != nil {
		return err
	}
	action := h.Chat.Actions[0]
	activity, options := step.Edit, durable.Options{Summary: action.Summary}
	switch action.Kind {
	case contract.ActionRun:
		activity, options.Head = step.SandboxExec, &h.Head
	case contract.ActionRead, contract.ActionSearch:
		activity = step.Look
	}
	c.run.Log.Emit(ctx, event.Called(h.Attempt, string(activity), action.Summary, action.Argument))
	result := h.unreadable(action)
	if action.Kind != contract.ActionInvalid {
		in := contract.ActInput{Attempt: h.Attempt, Tree: h.Tree, Model: h.Model, Action: action}
		// An override may forbid this very action, also while it waits out a pause or an outage.
		if result, err = durable.Do(ctx, c.run, activity, in, options, func(in *contract.ActInput) { in.Overridden = c.search.unheard(h) }); err != nil {
			return err
		}
	}
	c.run.Log.Emit(ctx, event.Acted(h.Attempt, string(activity), result))
	c.search.observe(h, h.acted(result))
	return nil
}

// unreadable is the result of an invalid action, whose argument says what is wrong with it.
func (h *head) unreadable(action contract.Action) contract.ActResult {
	return contract.ActResult{Tree: h.Tree, Summary: "refused", Output: action.Argument, ExitCode: 1, Refused: true}
}

// acted records the result of the turn's next action.
func (h *head) acted(result contract.ActResult) policy.Event {
	c := &h.Chat
	action := c.Actions[0]
	if c.Folder != "" && result.Folder != "" && result.Folder != c.Folder {
		c.tell(contract.Text{Inline: scratchLost})
	}
	c.tell(result.Output, action.Calls...)
	h.Unscored = append(h.Unscored, contract.TurnStep{Action: &action, Before: h.Tree, After: result.Tree, Output: result.Output, Failed: result.ExitCode != 0, Refused: result.Refused})
	if result.Folder != "" || result.Tree != h.Tree {
		h.Unsaved = &contract.Saved{Action: action.Summary, ExitCode: result.ExitCode}
	}
	if h.Tree, c.Actions = result.Tree, c.Actions[1:]; result.Folder != "" {
		c.Folder = result.Folder
	}
	if result.Refused && action.Kind == contract.ActionEdit {
		for _, skipped := range c.Actions {
			c.tell(contract.Text{Inline: "Not run, because the edit was refused: " + skipped.Summary}, skipped.Calls...)
		}
		c.Actions = nil
	}
	if len(c.Actions) > 0 {
		return policy.Working{}
	}
	return policy.Worked{Changed: h.Tree != h.TurnStart}
}
