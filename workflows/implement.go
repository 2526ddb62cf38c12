package workflows

import (
	"errors"
	"fmt"

	"go.temporal.io/sdk/workflow"

	"hydranet/internal/contract"
)

// maxFlaws is how many cut-off or empty replies in a row end an attempt.
const maxFlaws = 4

// scratchLost is a note of its own, so that a crash does not make a repeated command look new to the Reaper.
const scratchLost = "The sandbox was replaced before your last command. The repository's files are as you left them; /tmp, ignored files and background processes are gone."

func (r *run) implement(ctx workflow.Context, h *head) (phase, error) {
	switch reply, err := r.callModel(ctx, h, contract.CallModelInput{}); {
	case err == nil && h.rambled():
		return r.provePromising(ctx, h, phaseReap)
	case err != nil || reply.Flaw != "":
		return phaseImplement, err
	case len(h.Actions) > 0:
		return phaseAct, nil
	default:
		return phaseVerify, nil
	}
}

// callModel gives the model its notes and any new instructions, and starts a turn with its reply.
func (r *run) callModel(ctx workflow.Context, h *head, in contract.CallModelInput) (reply contract.CallModelResult, err error) {
	if err := r.spendStep(); err != nil {
		return reply, err
	}
	// A turn of several edits may pass through broken states, so only the last is worth telling.
	if h.Crash != (contract.Text{}) {
		h.tell(h.Crash)
		h.Crash = contract.Text{}
	}
	share, release := r.reserve()
	defer release()
	in.Model, in.Tree, in.Conversation, in.Notes = h.Model, h.Tree, h.Conversation, h.Notes
	in.Heard, in.TokensLeft = h.Heard, share.tokens
	if r.in.Settings.Budget.Cost > 0 {
		in.CostLeft = &share.cost
	}
	var failed contract.Call
	reply, err = step[contract.CallModelResult](ctx, r, request{
		activity: contract.CallModel, summary: fmt.Sprintf("%s, attempt %d", h.Model, h.Attempt), head: h, details: &failed,
		// An override that arrives during a pause or an outage must be in this very prompt.
		refresh: func() { in.Instructions = r.Instructions },
	}, &in)
	if err != nil {
		r.chargeUnanswered(ctx, h, failed)
		return reply, err
	}
	if reply.OverBudget != "" {
		return reply, r.overBudget(ctx, h, reply)
	}
	r.charge(reply.Call)
	h.Conversation, h.Notes, h.Heard = reply.Call.Conversation, reply.Notes, h.Heard+len(reply.Call.Instructions)
	h.TurnStart, h.Claim, h.Actions = h.Tree, reply.Thought, reply.Actions
	r.emit(ctx, contract.Event{Type: contract.AgentThought, Attempt: h.Attempt, Summary: reply.Summary, Detail: reply.Thought, Call: &reply.Call})
	return reply, r.countFlaw(ctx, h, reply.Flaw)
}

// rambled reports whether the last reply completed a first series of flaws.
func (h *head) rambled() bool { return h.Flaws == maxFlaws }

// countFlaw leaves an attempt that rambled to the Reaper: such a model often stops in a new conversation.
// If the flaws go on there, they come from its server, and the head ends with their remedy.
func (r *run) countFlaw(ctx workflow.Context, h *head, flaw string) error {
	if flaw == "" {
		h.Flaws = 0
		return nil
	}
	if h.Flaws++; h.Flaws%maxFlaws != 0 {
		return nil
	}
	settings := r.in.Settings
	if !h.rambled() || !settings.Reaper.Enabled || max(r.Attempts, h.Attempt) >= settings.Budget.Attempts ||
		workflow.GetVersion(ctx, "reap flaws", workflow.DefaultVersion, 1) == workflow.DefaultVersion {
		return errors.New(flaw)
	}
	h.Score.Total, h.Score.Stall, h.Score.Why = 1, 1, fmt.Sprintf("%d replies in a row were cut off or held no answer", maxFlaws)
	return nil
}

// act does the next action of the turn.
func (r *run) act(ctx workflow.Context, h *head) (phase, error) {
	if _, err := r.save(ctx, h); err != nil {
		return "", err
	}
	if err := r.spendStep(); err != nil {
		return "", err
	}
	action := h.Actions[0]
	activity := activityFor(action.Kind)
	r.emit(ctx, contract.Event{Type: contract.ToolCalled, Attempt: h.Attempt, Tool: activity, Summary: action.Summary, Detail: action.Argument})
	result := contract.ActResult{Tree: h.Tree, Summary: "refused", Output: action.Argument, ExitCode: 1, Refused: true}
	if action.Kind != contract.ActionInvalid {
		var err error
		in := contract.ActInput{Attempt: h.Attempt, Tree: h.Tree, Model: h.Model, Action: action}
		req := request{activity: activity, summary: action.Summary}
		if activity == contract.SandboxExec {
			req.head = h
		}
		if result, err = step[contract.ActResult](ctx, r, req, in); err != nil {
			return "", err
		}
	}
	event := contract.Event{Type: contract.ToolResult, Attempt: h.Attempt, Tool: activity, Summary: result.Summary, Detail: result.Output}
	if result.Blocked {
		event.Type = contract.CommandBlocked
	}
	r.emit(ctx, event)
	if h.Folder != "" && result.Folder != "" && result.Folder != h.Folder {
		h.tell(contract.Text{Inline: scratchLost})
	}
	h.tell(result.Output, action.Calls...)
	h.Seen = append(h.Seen, contract.Sighting{Action: &action, Before: h.Tree, After: result.Tree, Output: result.Output, Failed: result.ExitCode != 0, Refused: result.Refused})
	if result.Folder != "" || result.Tree != h.Tree {
		h.Unsaved = &contract.Saved{Action: action.Summary, ExitCode: result.ExitCode}
	}
	if h.Tree, h.Actions = result.Tree, h.Actions[1:]; result.Folder != "" {
		h.Folder = result.Folder
	}
	if result.Refused && action.Kind == contract.ActionEdit {
		for _, skipped := range h.Actions {
			h.tell(contract.Text{Inline: "Not run, because the edit was refused: " + skipped.Summary}, skipped.Calls...)
		}
		h.Actions = nil
	}
	if len(h.Actions) > 0 {
		return phaseAct, nil
	}
	return phaseTest, nil
}

func activityFor(kind contract.ActionKind) string {
	switch kind {
	case contract.ActionRun:
		return contract.SandboxExec
	case contract.ActionRead, contract.ActionSearch:
		return contract.Look
	default:
		return contract.Edit
	}
}

// save makes the checkpoint that the last command or edit is owed, if any.
func (r *run) save(ctx workflow.Context, h *head) (contract.CheckpointResult, error) {
	if h.Unsaved == nil {
		return contract.CheckpointResult{}, nil
	}
	result, err := step[contract.CheckpointResult](ctx, r, request{activity: contract.Checkpoint, summary: contract.AttemptBranch(h.Attempt), chore: true},
		contract.CheckpointInput{Attempt: h.Attempt, Parent: h.At.Commit, Tree: h.Tree, Time: workflow.Now(ctx).UTC(), Saved: *h.Unsaved})
	if err != nil {
		return result, err
	}
	h.At, h.Unsaved = contract.Position{Commit: result.Saved.Commit, Tree: h.Tree}, nil
	// A test that reproduces the bug outlives the attempt that wrote it, unless a person has yet to see it.
	if result.OnlyNewTests && r.in.Settings.Approve != contract.ApproveEach {
		h.Keep.At = h.At
	}
	r.emit(ctx, contract.Event{Type: contract.CheckpointCreated, Attempt: h.Attempt, Summary: result.Saved.Action, Checkpoint: &result.Saved})
	return result, r.syncApp(ctx, h)
}
