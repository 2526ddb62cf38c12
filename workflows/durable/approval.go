package durable

import (
	"strings"

	"go.temporal.io/sdk/workflow"

	"hydranet/internal/contract"
	"hydranet/internal/contract/event"
	"hydranet/internal/contract/step"
)

// question asks a person about one commit. While it is open, every head waits.
type question struct {
	commit    string
	announced bool
	answer    *Answer
}

// Answer is what a person said of a commit.
type Answer struct {
	Approved bool
	// Feedback is empty if it has become an instruction.
	Feedback string
}

// answer makes an instruction of a rejection's text. It must outlive the attempt, or the next would offer the same change.
func (p *Progress) answer(signal, text string) Answer {
	if signal == contract.SignalReject && strings.TrimSpace(text) != "" && p.instruct("A change was rejected with this feedback: "+text) {
		text = ""
	}
	return Answer{signal == contract.SignalApprove, text}
}

// AwaitTurn returns once no question about another commit is open. Asked says that the one about this commit is.
func (c *Control) AwaitTurn(ctx workflow.Context, commit string) (asked bool, err error) {
	if c.inherited != nil && c.inherited.commit == commit {
		return true, nil
	}
	return false, workflow.Await(ctx, func() bool { return c.waiting == nil })
}

// Ask waits, for days if need be and with no sandbox, until a person answers for exactly the event's commit.
func (c *Control) Ask(ctx workflow.Context, asking event.Event, heads []*Head) (Answer, error) {
	q := &question{commit: asking.Stored().Commit}
	asked, err := c.AwaitTurn(ctx, q.commit)
	if err != nil {
		return Answer{}, err
	}
	if asked {
		q, c.inherited = c.inherited, nil
	} else {
		c.waiting = q
		err = c.announce(ctx, q, asking, heads)
	}
	if err == nil {
		err = workflow.Await(ctx, func() bool { return q.answer != nil })
	}
	if c.waiting == q {
		c.waiting = nil
	}
	if err != nil {
		return Answer{}, err
	}
	return *q.answer, nil
}

func (c *Control) announce(ctx workflow.Context, q *question, asking event.Event, heads []*Head) error {
	if err := workflow.Await(ctx, func() bool { return c.run.running == 0 }); err != nil {
		return err
	}
	c.run.Seats.VacateAll(ctx, heads...)
	if _, err := Do(ctx, c.run, step.Release, contract.Nothing{}, Options{Summary: "hold no sandbox while waiting", Bookkeeping: true}); err != nil {
		return err
	}
	q.announced = true
	c.run.Log.Emit(ctx, asking)
	c.replay(ctx)
	return nil
}
