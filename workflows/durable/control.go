package durable

import (
	"cmp"
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"go.temporal.io/sdk/workflow"

	"hydranet/internal/contract"
	"hydranet/internal/contract/event"
	"hydranet/internal/fault"
)

const (
	// maxHandled is how many signal ids are remembered against repeats.
	maxHandled = 1000
	// maxInstructions bounds all overrides together, since every prompt holds them.
	maxInstructions = 4 * contract.MaxSignalText
)

// Control handles a run's signals, and says whether the run may work or must wait.
type Control struct {
	run   *Run
	inbox *Inbox
	abort func(reason string)

	// suspension is why a step cannot be done until someone resumes the run.
	suspension Suspension
	// resumedFrom is the suspension that a person last lifted.
	resumedFrom Suspension
	waiting     *question
	// inherited is the question that was open when the run was migrated, until its head asks it again.
	inherited *question
	// ending is set once the run's result is decided, and givenUp once a person has aborted its delivery.
	ending, givenUp bool
}

// Suspension is an outage that an activity has met.
type Suspension struct {
	Activity string      `json:"activity"`
	Why      fault.Fault `json:"why"`
}

func newControl(r *Run, inbox *Inbox) *Control {
	c := &Control{run: r, inbox: inbox, suspension: r.unfinished.Suspension}
	inbox.waiting = slices.Concat(r.unfinished.Signals, inbox.waiting)
	if commit := r.unfinished.Awaiting; commit != "" {
		c.inherited = &question{commit: commit, announced: true}
		c.waiting = c.inherited
	}
	return c
}

// Listen handles signals from now on, whatever the workflow is doing. Ending says that the result is decided already.
func (c *Control) Listen(ctx workflow.Context, ending bool, abort func(reason string)) {
	c.ending, c.abort = ending, abort
	c.inbox.Listen(ctx, c.handle)
}

// Drain handles the signals that have arrived, which the next segment would never see.
func (c *Control) Drain(ctx workflow.Context) { c.inbox.drain(ctx, c.handle) }

// End clears any pause, suspension or open question, so that the run can clean up and deliver.
func (c *Control) End() {
	c.ending, c.run.progress.Paused, c.suspension, c.waiting = true, false, Suspension{}, nil
}

// GivenUp reports whether a person has aborted the run while its delivery was suspended.
func (c *Control) GivenUp() bool { return c.givenUp }

// Resumed reports whether a person has been told of an activity's outage, and asks for it again.
func (c *Control) Resumed(activity string) bool {
	return c.resumedFrom.Activity == activity && !c.givenUp
}

func (c *Control) suspended() bool { return c.suspension != Suspension{} }

// mustWait reports whether the run may start no model call and no command.
func (c *Control) mustWait() bool { return c.run.progress.Paused || c.suspended() || c.waiting != nil }

func (c *Control) suspend(ctx workflow.Context, s Suspension) {
	c.suspension = s
	c.run.Log.Emit(ctx, event.Suspended(s.Activity, s.Why))
}

func (c *Control) state() contract.State {
	switch {
	case c.suspended():
		return contract.Suspended
	case c.waiting != nil && c.waiting.announced:
		return contract.Awaiting
	case c.run.progress.Paused:
		return contract.Paused
	default:
		return contract.Running
	}
}

func (c *Control) handle(ctx workflow.Context, sent contract.SentSignal) {
	signal, problem := decode(sent.Payload)
	input := contract.InputEvent{
		Signal: sent.Name, ID: signal.ID, Sender: signal.Sender, Text: signal.Text, Step: c.position(),
		Authenticated: signal.SignedBy(c.run.Input.SignerKey, c.run.Input.Run, sent.Name),
	}
	switch {
	case problem != "":
		input.Ignored = problem
	case !c.run.progress.remember(signal.ID):
		input.Ignored = "a signal with this id has been handled already"
	default:
		input.Ignored = c.apply(sent.Name, signal)
	}
	summary := sent.Name + " from " + cmp.Or(signal.Sender, "an unnamed sender")
	if !input.Authenticated {
		summary += " (claimed)"
	}
	if input.Applied = input.Ignored == ""; !input.Applied {
		summary += ", ignored: " + input.Ignored
	}
	if c.run.Log.outcome == nil {
		c.run.Log.Emit(ctx, event.Signalled(summary, input))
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
func (c *Control) apply(name string, signal contract.Signal) string {
	progress := c.run.progress
	if name == contract.SignalResume && (progress.Paused || c.suspended()) {
		progress.Paused, c.resumedFrom, c.suspension = false, cmp.Or(c.suspension, c.resumedFrom), Suspension{}
		return ""
	}
	if name == contract.SignalAbort && c.ending && c.suspended() {
		c.resumedFrom, c.suspension, c.givenUp = c.suspension, Suspension{}, true // the result stands; only its delivery is given up
		return ""
	}
	if c.ending {
		return "the run is ending"
	}
	switch name {
	case contract.SignalResume:
		return "the run is not paused"
	case contract.SignalPause:
		if progress.Paused {
			return "the run is paused already"
		}
		progress.Paused = true
	case contract.SignalAbort:
		c.abort(AbortReason(signal.Sender, signal.Text))
	case contract.SignalOverride:
		if c.run.Input.Candidate != nil {
			return "this run only verifies a change, and has no model to instruct"
		}
		if strings.TrimSpace(signal.Text) == "" {
			return "it has no text"
		}
		if !c.override(signal.Text) {
			return "the run has as many instructions as a prompt can hold; fork it to start afresh"
		}
	default:
		if c.waiting == nil || !c.waiting.announced {
			return "the run is not waiting for approval"
		}
		if len(signal.Commit) < 7 || !strings.HasPrefix(c.waiting.commit, signal.Commit) {
			return "it must name the commit that is waiting, " + c.waiting.commit
		}
		answer := progress.answer(name, signal.Text)
		c.waiting.answer, c.waiting = &answer, nil
	}
	return ""
}

// AbortReason is the reason of a run that a signal has aborted.
func AbortReason(sender, text string) string {
	return strings.TrimSuffix("aborted by "+cmp.Or(sender, "a signal")+": "+text, ": ")
}

// remember reports whether a signal's id is new. A signal without one always is.
func (p *Progress) remember(id string) bool {
	known := slices.Contains(p.Handled, id)
	if id != "" && !known {
		p.Handled = append(p.Handled[max(0, len(p.Handled)-maxHandled+1):], id)
	}
	return !known
}

// instruct puts a text into the next prompt of every head and of all later attempts, if there is room.
func (p *Progress) instruct(text string) bool {
	fits := len(strings.Join(p.Instructions, ""))+len(text) <= maxInstructions
	if fits {
		p.Instructions = append(p.Instructions, text)
	}
	return fits
}
