package fix

import (
	"slices"

	"go.temporal.io/sdk/workflow"

	"hydranet/internal/contract"
	"hydranet/internal/contract/event"
	"hydranet/internal/contract/step"
	"hydranet/internal/search/policy"
	"hydranet/workflows/durable"
)

// test ends a turn that changed the files: it runs the target, makes the checkpoint, and asks a person if it must.
func (r *run) test(ctx workflow.Context, h *head) error {
	if h.Move.RunTarget && h.Failing == nil {
		in := contract.TestInput{Attempt: h.Attempt, Tree: h.Tree, Baseline: r.Baseline.Reports}
		result, err := durable.Do(ctx, r.Run, step.Test, in, durable.Options{Summary: r.settings.Test, Head: &h.Head})
		if err != nil {
			return err
		}
		r.Log.Emit(ctx, event.Tested(h.Attempt, contract.Test, result.Failing, result.Summary, result.Output))
		r.ranTarget(h, result)
	}
	if err := r.save(ctx, h); err != nil {
		return err
	}
	if r.settings.Approve != contract.ApproveEach {
		r.tested(h)
		return nil
	}
	answer, err := r.Control.Ask(ctx, event.AskedOfChange(h.Attempt, h.At.Commit, slices.Contains(r.Rejected, h.At.Tree)), r.seated())
	if err == nil {
		r.answered(h, answer)
	}
	return err
}

// sawTests gives a test result to the model and the Reaper.
func (h *head) sawTests(failing int, output contract.Text) {
	if failing > 0 {
		h.Failure = output
	}
	if output != (contract.Text{}) {
		h.Chat.tell(output)
	}
	h.Unscored = append(h.Unscored, contract.TurnStep{Before: h.Tree, After: h.Tree, Output: output, Failed: failing > 0, Failing: failing})
}

func (s *search) ranTarget(h *head, result contract.TestResult) {
	if h.sawTests(result.Failing, result.Output); h.Unsaved == nil {
		h.Unsaved = &contract.Saved{Action: "test"}
	}
	h.Failing, h.Unsaved.Tests, h.Unsaved.ExitCode = &result.Failing, s.settings.Test, result.ExitCode
}

// tested ends a Test whose change stands.
func (s *search) tested(h *head) {
	tested := policy.Tested{Failing: s.Baseline.Failing, Ran: h.Failing != nil, ChangesTests: h.Patch.ChangesTests}
	if tested.Ran {
		tested.Failing, h.Failing = *h.Failing, nil
	}
	s.consider(candidate{Attempt: h.Attempt, At: h.At, Failing: tested.Failing})
	s.observe(h, tested)
}

// save makes the checkpoint that the last command or edit is owed, if any, and brings a watched app up to it.
func (r *run) save(ctx workflow.Context, h *head) error {
	if h.Unsaved != nil {
		in := contract.CheckpointInput{Attempt: h.Attempt, Parent: h.At.Commit, Tree: h.Tree, Time: workflow.Now(ctx).UTC(), Saved: *h.Unsaved}
		result, err := durable.Do(ctx, r.Run, step.Checkpoint, in, h.books(contract.AttemptBranch(h.Attempt)))
		if err != nil {
			return err
		}
		r.saved(h, result)
		r.Log.Emit(ctx, event.Saved(h.Attempt, result.Saved))
	}
	if r.settings.App.Mode != contract.AppWatch || h.Hypothesis == "" || h.Watched == h.At.Tree || h.Policy.Halted {
		return nil
	}
	// Each head keeps its app's sandbox from attempt to attempt.
	sync := contract.AppCheckInput{Tree: h.At.Tree, Stage: slices.Index(r.Heads, h) + 1}
	app, err := durable.Do(ctx, r.Run, step.AppCheck, sync, durable.Options{Summary: "sync the running app", Head: &h.Head})
	if err == nil {
		h.Watched, h.Chat.Crash = h.At.Tree, app.Feedback
		r.Log.Emit(ctx, event.AppChecked(h.Attempt, app))
	}
	return err
}

// books are the options of a checkpoint or a score. As a local activity, it would hold up a model call that is to run beside it.
func (h *head) books(summary string) durable.Options {
	return durable.Options{Summary: summary, Bookkeeping: true, Local: h.recordReply == nil}
}

func (s *search) saved(h *head, result contract.CheckpointResult) {
	h.At, h.Unsaved = contract.Position{Commit: result.Saved.Commit, Tree: h.Tree}, nil
	h.Patch = contract.CheckpointResult{OnlyNewTests: result.OnlyNewTests, ChangesTests: result.ChangesTests}
	// A change that a person has yet to approve must not become the target of a rollback.
	if result.OnlyNewTests && s.settings.Approve != contract.ApproveEach {
		h.Reproduces = h.At
	}
}
