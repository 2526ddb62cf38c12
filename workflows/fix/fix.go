// Package fix holds the workflows of a run: Fix, which looks for a fix, and VerifyChange, which judges a given one.
// They carry out the moves that package policy chooses. They are deterministic code only: every effect is an activity.
package fix

import (
	"slices"

	"go.temporal.io/sdk/workflow"

	"hydranet/internal/contract"
	"hydranet/internal/contract/event"
	"hydranet/internal/search/policy"
	"hydranet/workflows/durable"
)

// Fix is one run: one issue, pursued until a fix is proved or a budget ends.
func Fix(ctx workflow.Context, in contract.FixInput) (contract.Outcome, error) {
	r, work, err := begin(ctx, in)
	if err != nil {
		return contract.Outcome{}, err
	}
	for _, h := range r.Heads {
		r.Seats.Watch(ctx, &h.Head)
	}
	if r.Baseline == nil && r.Outcome == nil {
		r.startHeads(work)
	}
	heads := workflow.NewWaitGroup(ctx)
	r.driving = len(r.Heads)
	for _, h := range r.Heads {
		heads.Go(work, func(ctx workflow.Context) { r.drive(ctx, h); r.park(ctx, h) })
	}
	heads.Wait(ctx)

	r.Control.Drain(ctx)
	if r.Outcome == nil && ctx.Err() == nil && slices.ContainsFunc(r.Heads, (*head).alive) {
		return contract.Outcome{}, r.ContinueAsNew(ctx, r.search)
	}
	return r.finish(ctx)
}

// drive carries out a head's moves until it stops, the run is decided, or the history is long enough to continue as new.
func (r *run) drive(ctx workflow.Context, h *head) {
	for h.alive() && r.Outcome == nil && ctx.Err() == nil {
		if err := r.carryOut(ctx, h); err != nil {
			r.noteStop(err)
			r.observe(h, policy.Halted{Opened: h.Attempt > 0})
		}
		if r.SegmentFull(ctx) && h.recordReply == nil {
			return
		}
	}
	if h.recordReply != nil {
		_ = h.recordReply() // the head has stopped, and only the call's cost matters
	}
}

// carryOut does a head's move, and has the policy choose the next. The head's whole position is in h, so a run can
// stop between any two moves.
func (r *run) carryOut(ctx workflow.Context, h *head) error {
	if r.relayAhead(ctx, h); h.recordReply != nil && !h.keepsBooks() {
		return h.recordReply()
	}
	if h.Move.Kind == policy.Test {
		return r.test(ctx, h) // its checkpoint holds the test's result
	}
	if err := r.save(ctx, h); err != nil {
		return err
	}
	switch h.Move.Kind {
	case policy.Open:
		return r.open(ctx, h)
	case policy.Locate:
		return r.locate(ctx, h)
	case policy.Propose, policy.Draw:
		return r.proposer(h).advance(ctx, h)
	case policy.Try:
		return r.try(ctx, h)
	case policy.Reap:
		r.Log.Emit(ctx, event.LineQuit(h.Attempt, h.Move.Line, h.Move.Why))
		r.observe(h, policy.Reaped{})
		return nil
	case policy.Score:
		return r.score(ctx, h)
	case policy.Prove:
		return r.prove(ctx, h)
	case policy.Conclude:
		return r.conclude(ctx, h)
	case policy.Rollback:
		return r.rollback(ctx, h)
	case policy.Save:
		r.observe(h, policy.Saved{})
		return nil
	default:
		return durable.Ending{Kind: h.Move.Ending, Reason: h.Move.Problem}
	}
}

// park is where a head waits for the others once it has stopped. It must not sit on a seat that one of them needs.
func (r *run) park(ctx workflow.Context, h *head) {
	if r.driving--; !h.alive() {
		r.Seats.VacateAll(ctx, &h.Head)
	} else if r.Input.Mesh && workflow.Await(ctx, func() bool { return r.driving == 0 || r.Seats.Starved() }) == nil && r.driving > 0 {
		r.Seats.Vacate(ctx, &h.Sandbox)
	}
}

// run is the search, which is carried from one segment of the history to the next, with this segment's helpers.
type run struct {
	*search
	*durable.Run
	// cancelWork stops every head.
	cancelWork workflow.CancelFunc
	// opener is the head that is opening an attempt. They do so one at a time, so that each knows what the others have taken.
	opener *head
	// driving counts the heads that have not stopped.
	driving int
}

// begin returns the run, and the context of the work that its decision cancels.
func begin(ctx workflow.Context, in contract.FixInput) (r *run, work workflow.Context, err error) {
	r = &run{search: newSearch(in)}
	if r.Run, err = durable.Begin(ctx, in, r.search, &r.Progress); err != nil {
		return nil, nil, err
	}
	r.settings = &r.Input.Settings
	r.Log.Describe = func() contract.Status {
		return contract.Status{Model: r.Model, Attempts: r.Attempts, Firings: len(r.Dead)}
	}
	for _, h := range r.Heads {
		if h.Move.Kind == policy.Open && h.Attempt > 0 {
			r.opener = h
		}
	}
	work, r.cancelWork = workflow.WithCancel(ctx)
	r.Log.Dispatch(ctx)
	r.Control.Listen(ctx, r.Outcome != nil, func(reason string) { r.decide(r.aborted(reason)) })
	return r, work, nil
}
