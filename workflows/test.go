package workflows

import (
	"go.temporal.io/sdk/workflow"

	"hydranet/internal/contract"
)

// test ends a turn: it runs the target if the files changed and it is quick, and makes the checkpoint.
func (r *run) test(ctx workflow.Context, h *head) (phase, error) {
	if h.Tree == h.TurnStart {
		h.Idle++
		_, err := r.save(ctx, h)
		return phaseReflect, err
	}
	failing, tested := r.Baseline.Failing, r.Baseline.Failing > 0 && r.Baseline.Quick
	if tested {
		result, err := step[contract.TestResult](ctx, r, request{activity: contract.Test, summary: r.in.Settings.Test, head: h},
			contract.TestInput{Attempt: h.Attempt, Tree: h.Tree, Baseline: r.Baseline.Reports})
		if err != nil {
			return "", err
		}
		failing = result.Failing
		r.report(ctx, h, contract.Test, failing, result.Summary, result.Output)
		if h.Unsaved == nil {
			h.Unsaved = &contract.Saved{Action: "test"}
		}
		h.Unsaved.Tests, h.Unsaved.ExitCode = r.in.Settings.Test, result.ExitCode
	}
	saved, err := r.save(ctx, h)
	if err != nil {
		return "", err
	}
	if r.in.Settings.Approve == contract.ApproveEach {
		if approved, err := r.approve(ctx, h, h.At.Commit, nil); err != nil {
			return "", err
		} else if !approved {
			h.Tree, h.Seen, h.Unsaved = h.TurnStart, nil, &contract.Saved{Action: "undo the rejected change"}
			h.tell(contract.Text{Inline: "The change was undone."})
			_, err := r.save(ctx, h)
			return phaseImplement, err
		} else if saved.OnlyNewTests {
			h.Keep.At = h.At
		}
	}
	h.Tested = h.Tree
	now := candidate{Attempt: h.Attempt, At: h.At, Failing: failing}
	if failing == 0 || !tested {
		h.Promising, h.Idle = h.At, 0
	} else if failing < h.Keep.Failing && !saved.ChangesTests {
		h.Keep = now // a partial fix outlives its attempt too
	}
	r.consider(now)
	return phaseReflect, nil
}

// report gives a test result to the history, the model and the Reaper.
func (r *run) report(ctx workflow.Context, h *head, activity string, failing int, summary string, output contract.Text) {
	event := contract.Event{Type: contract.TestPassed, Attempt: h.Attempt, Tool: activity, Summary: summary, Detail: output}
	if failing > 0 {
		event.Type, h.Failure = contract.TestFailed, output
	}
	r.emit(ctx, event)
	if output != (contract.Text{}) {
		h.tell(output)
	}
	h.Seen = append(h.Seen, contract.Sighting{Before: h.Tree, After: h.Tree, Output: output, Failed: failing > 0, Failing: failing})
}

// consider keeps the better of two partial results. An unverified fix beats any failed one, and the later wins a tie.
func (r *run) consider(c candidate) {
	better := r.Best.At.Commit == "" || c.Failing <= r.Best.Failing || c.At == r.Best.At
	if c.verdict() != contract.Failed || better && r.Best.verdict() == contract.Failed {
		r.Best = c
	}
}
