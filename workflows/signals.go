package workflows

import (
	"cmp"
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"go.temporal.io/sdk/workflow"

	"hydranet/internal/contract"
)

const (
	// maxHandled is how many signal ids are remembered against repeats.
	maxHandled = 1000
	// maxInstructions bounds all overrides together, since every prompt holds them.
	maxInstructions = 4 * contract.MaxSignalText
)

// listen handles signals whatever the heads are doing.
func (r *run) listen(ctx workflow.Context) {
	ctx, _ = workflow.NewDisconnectedContext(ctx)
	workflow.Go(ctx, func(ctx workflow.Context) {
		for workflow.Await(ctx, func() bool { return len(r.mailbox.letters) > 0 }) == nil {
			r.drain(ctx)
		}
	})
}

func (r *run) drain(ctx workflow.Context) {
	for len(r.mailbox.letters) > 0 {
		next := r.mailbox.letters[0]
		r.mailbox.letters = r.mailbox.letters[1:]
		r.handle(ctx, next.name, next.payload)
	}
}

func (r *run) handle(ctx workflow.Context, name string, payload []byte) {
	signal, problem := decode(payload)
	input := contract.InputEvent{
		Signal: name, ID: signal.ID, Sender: signal.Sender, Text: signal.Text,
		Authenticated: signal.SignedBy(r.in.SignerKey, r.in.Run, name),
	}
	switch {
	case problem != "":
		input.Ignored = problem
	case signal.ID != "" && slices.Contains(r.Handled, signal.ID):
		input.Ignored = "a signal with this id has been handled already"
	default:
		input.Ignored = r.apply(name, signal)
		if signal.ID != "" {
			r.Handled = append(r.Handled[max(0, len(r.Handled)-maxHandled+1):], signal.ID)
		}
	}
	summary := name + " from " + cmp.Or(signal.Sender, "an unnamed sender")
	if !input.Authenticated {
		summary += " (claimed)"
	}
	if input.Applied = input.Ignored == ""; !input.Applied {
		summary += ", ignored: " + input.Ignored
	}
	if !r.closing {
		r.emit(ctx, contract.Event{Type: contract.HumanInput, Summary: summary, Input: &input})
	}
}

// decode takes a Signal, a bare string as its text, or nothing.
func decode(payload []byte) (signal contract.Signal, problem string) {
	if len(payload) > 0 && json.Unmarshal(payload, &signal.Text) != nil && json.Unmarshal(payload, &signal) != nil {
		return contract.Signal{}, `its payload is not a JSON object such as {"id": "1", "sender": "me", "text": "..."}`
	}
	if len(signal.Text) > contract.MaxSignalText || len(signal.ID) > 200 || len(signal.Sender) > 200 {
		return contract.Signal{}, fmt.Sprintf("its text is over %d bytes, or its id or sender over 200", contract.MaxSignalText)
	}
	return signal, ""
}

// apply returns why a signal has no effect, or nothing if it has.
func (r *run) apply(name string, signal contract.Signal) string {
	if name == contract.SignalResume && (r.Paused || r.suspended != "") {
		r.Paused, r.suspended = false, ""
		return ""
	}
	if name == contract.SignalAbort && r.Outcome != nil && r.suspended != "" {
		r.suspended, r.givenUp = "", true // the result stands; only its delivery is given up
		return ""
	}
	if r.Outcome != nil {
		return "the run is ending"
	}
	switch name {
	case contract.SignalResume:
		return "the run is not paused"
	case contract.SignalPause:
		if r.Paused {
			return "the run is paused already"
		}
		r.Paused = true
	case contract.SignalAbort:
		r.abort(strings.TrimSuffix("aborted by "+cmp.Or(signal.Sender, "a signal")+": "+signal.Text, ": "))
	case contract.SignalOverride:
		if r.in.Candidate != nil {
			return "this run only verifies a change, and has no model to instruct"
		}
		if strings.TrimSpace(signal.Text) == "" {
			return "it has no text"
		}
		if !r.instruct(signal.Text) {
			return "the run has as many instructions as a prompt can hold; fork it to start afresh"
		}
	default:
		if r.waiting == nil || !r.waiting.announced {
			return "the run is not waiting for approval"
		}
		if len(signal.Commit) < 7 || !strings.HasPrefix(r.waiting.commit, signal.Commit) {
			return "it must name the commit that is waiting, " + r.waiting.commit
		}
		// Feedback must outlive the attempt, or the next one would offer the same change.
		if name == contract.SignalReject && strings.TrimSpace(signal.Text) != "" && r.instruct("A change was rejected with this feedback: "+signal.Text) {
			signal.Text = ""
		}
		r.waiting.answer, r.waiting = &answer{name == contract.SignalApprove, signal.Text}, nil
	}
	return ""
}

// instruct puts a text into the next prompt of every head and of all later attempts, if there is room.
func (r *run) instruct(text string) bool {
	fits := len(strings.Join(r.Instructions, ""))+len(text) <= maxInstructions
	if fits {
		r.Instructions = append(r.Instructions, text)
	}
	return fits
}

// recallOverrides gives a run that has lost its history each override at the step where it first came.
func (r *run) recallOverrides() {
	for _, override := range r.in.Overrides {
		if override.Step == r.Counter {
			r.instruct(override.Text)
		}
	}
}
