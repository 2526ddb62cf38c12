package durable

import (
	"cmp"
	"encoding/json"
	"slices"

	"hydranet/internal/contract"
	"hydranet/internal/fault"
)

// Unfinished is what was under way when a run was migrated. A segment that continues as new leaves nothing under way.
type Unfinished struct {
	// Steps keep their keys, so that a result which was stored and never reported is found, and not paid for again.
	Steps []contract.PastStep `json:"steps,omitempty"`
	// Announced are the TOOL_CALLED events of those steps, which are not written a second time.
	Announced  []Announcement        `json:"announced,omitempty"`
	Signals    []contract.SentSignal `json:"signals,omitempty"`
	Suspension Suspension            `json:"suspension,omitzero"`
	// Awaiting is the commit that a person has been asked about.
	Awaiting string `json:"awaiting,omitempty"`
}

// Announcement identifies a TOOL_CALLED event.
type Announcement struct {
	Attempt int    `json:"attempt"`
	Tool    string `json:"tool"`
}

// take returns the unfinished step that does the same work as a new one.
func (u *Unfinished) take(activity string, input []byte) (begun contract.PastStep, found bool) {
	i := slices.IndexFunc(u.Steps, func(s contract.PastStep) bool {
		return s.Activity == activity && subjectOf(s.Input) == subjectOf(input)
	})
	if i < 0 {
		return begun, false
	}
	begun = u.Steps[i]
	u.Steps = slices.Delete(u.Steps, i, i+1)
	return begun, true
}

// subjectOf returns the part of any step's input that says what it works on. Times and allowances are no part of it.
func subjectOf(input []byte) string {
	var subject struct {
		Attempt, Number            int
		Tree, Parent, Conversation string
		Action                     struct{ Argument contract.Text }
		Session                    contract.AgentSession
		Approved                   []string `json:"approved_test_changes"`
	}
	_ = json.Unmarshal(input, &subject) // an input that is no object has no subject
	text, _ := json.Marshal(subject)
	return string(text)
}

// Recall brings p up to one event of a run's past. It returns the answer that the event gives to a question, if any.
func (p *Progress) Recall(event contract.Event) (answer *Answer) {
	p.Seq, p.Spent = event.Seq, event.Spent
	u := &p.Unfinished
	if event.State != contract.Suspended {
		u.Suspension = Suspension{}
	} else if event.Type == contract.ToolResult && event.Attempt == 0 {
		u.Suspension = Suspension{event.Tool, cmp.Or(event.Fault, fault.Fault{Cause: event.Summary})}
	}
	switch event.Type {
	case contract.ToolCalled:
		if event.Tool != contract.Claim && event.Tool != contract.RunAgent {
			u.Announced = append(u.Announced, Announcement{event.Attempt, event.Tool})
		}
	case contract.AwaitingApproval:
		u.Awaiting = event.Commit
	case contract.HumanInput:
		if event.Input.Replayed {
			p.Replayed++
		}
		if p.remember(event.Input.ID); event.Input.Applied {
			return p.recallSignal(*event.Input)
		}
	default:
		if event.Attempt > 0 || event.State != contract.Suspended {
			u.Announced = slices.DeleteFunc(u.Announced, func(a Announcement) bool { return a == Announcement{event.Attempt, event.Tool} })
		}
	}
	return nil
}

func (p *Progress) recallSignal(input contract.InputEvent) *Answer {
	switch input.Signal {
	case contract.SignalPause, contract.SignalResume:
		p.Paused = input.Signal == contract.SignalPause
	case contract.SignalOverride:
		p.instruct(input.Text)
	case contract.SignalAbort:
		p.Paused, p.Unfinished.Awaiting = false, ""
	default:
		p.Unfinished.Awaiting = ""
		answer := p.answer(input.Signal, input.Text)
		return &answer
	}
	return nil
}

// Inherit ends a migration, once every event has been recalled. Unfinished are the steps that are to keep their keys.
func (p *Progress) Inherit(past contract.Past, unfinished []contract.PastStep) {
	handled := 0
	for _, event := range past.Events {
		if event.Type == contract.HumanInput && !event.Input.Replayed {
			handled++
		}
	}
	p.Counter, p.Unfinished.Steps, p.Unfinished.Signals = len(past.Steps)-len(unfinished), unfinished, past.Signals[min(handled, len(past.Signals)):]
}
