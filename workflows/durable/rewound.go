package durable

import (
	"cmp"

	"go.temporal.io/sdk/workflow"

	"hydranet/internal/contract"
	"hydranet/internal/contract/event"
)

// A run that has lost its history hears each override and rejection again at the step where it first came. So it takes
// the same course, and every step finds its stored result.

// unreplayed are those that it has yet to hear.
func (c *Control) unreplayed() []contract.Override {
	return c.run.Input.Overrides[min(c.run.progress.Replayed, len(c.run.Input.Overrides)):]
}

// replay hears those that are due. A rejection waits for its question, unless the run has gone past that.
func (c *Control) replay(ctx workflow.Context) {
	p := c.run.progress
	for _, noted := range c.unreplayed() {
		q := c.waiting
		asked := q != nil && q.announced
		if noted.Step > p.Counter || noted.Rejects && noted.Step == p.Counter && !asked {
			return
		}
		input := contract.InputEvent{Signal: contract.SignalOverride, Sender: noted.Sender, Text: noted.Text, Applied: true, Step: noted.Step, Replayed: true}
		if p.Replayed++; !noted.Rejects {
			p.instruct(noted.Text)
		} else if answer := p.answer(contract.SignalReject, noted.Text); asked {
			q.answer, c.waiting = &answer, nil
		}
		if noted.Rejects {
			input.Signal = contract.SignalReject
		}
		c.run.Log.Emit(ctx, event.Signalled(input.Signal+" from "+cmp.Or(noted.Sender, "a person")+", sent before the history was lost", input))
	}
	for _, text := range p.Deferred {
		p.instruct(text)
	}
	p.Deferred = nil
}

// override keeps a new instruction behind the old ones that are still to come, since heads count those that they have heard.
func (c *Control) override(text string) (fits bool) {
	if p := c.run.progress; len(c.unreplayed()) > 0 {
		p.Deferred = append(p.Deferred, text)
		return true
	}
	return c.run.progress.instruct(text)
}

// position is the step at which a signal that comes now takes effect.
func (c *Control) position() int {
	step := c.run.progress.Counter
	for _, noted := range c.unreplayed() {
		step = max(step, noted.Step)
	}
	return step
}
