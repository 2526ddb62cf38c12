// Package workflows holds the durable loop. It is deterministic code only: every side effect is an activity.
package workflows

import (
	"encoding/json"
	"slices"

	"go.temporal.io/sdk/temporal"
	"go.temporal.io/sdk/workflow"

	"hydranet/internal/contract"
)

// Fix is one run: one issue, pursued until a fix is proved or a budget ends.
func Fix(ctx workflow.Context, in contract.FixInput) (contract.Outcome, error) {
	r, err := newRun(ctx, in)
	if err != nil {
		return contract.Outcome{}, err
	}
	work, stop := workflow.WithCancel(ctx)
	r.stop = stop
	if r.Seq == 0 {
		r.dispatch(ctx)
	}
	r.listen(ctx)
	r.holdSeats(ctx)
	if r.Baseline == nil {
		r.baseline(work)
	}
	heads := workflow.NewWaitGroup(ctx)
	r.driving = len(r.Heads)
	for _, h := range r.Heads {
		heads.Go(work, func(ctx workflow.Context) { r.drive(ctx, h); r.park(ctx, h) })
	}
	heads.Wait(ctx)

	// Signals that have arrived belong to this segment; the next one would never see them.
	r.drain(ctx)
	if r.Outcome == nil && ctx.Err() == nil && slices.ContainsFunc(r.Heads, (*head).alive) {
		if r.in.Carried, err = json.Marshal(r.state); err != nil {
			return contract.Outcome{}, err
		}
		return contract.Outcome{}, workflow.NewContinueAsNewError(ctx, contract.FixWorkflow, r.in)
	}
	outcome := r.finish(ctx)
	if ctx.Err() != nil {
		return outcome, temporal.NewCanceledError(outcome)
	}
	return outcome, nil
}

// drive advances a head until it is done, the run is decided, or the history is long enough to continue as new.
func (r *run) drive(ctx workflow.Context, h *head) {
	for h.alive() && r.Outcome == nil && ctx.Err() == nil {
		next, err := r.advance(ctx, h)
		if err != nil {
			next = r.halt(h, err)
		}
		if h.Phase = next; r.segmentFull(ctx) {
			return
		}
	}
}

// advance takes one step. The head's whole position is in h, so a run can stop between any two steps.
func (r *run) advance(ctx workflow.Context, h *head) (phase, error) {
	switch h.Phase {
	case phasePlan:
		return r.plan(ctx, h) // retrieve, then choose a hypothesis
	case phaseImplement:
		return r.implement(ctx, h) // one model turn
	case phaseAct:
		return r.act(ctx, h) // one of its edits or commands, and a checkpoint
	case phaseTest:
		return r.test(ctx, h) // the target tests, after a change
	case phaseVerify:
		return r.verify(ctx, h) // the proof, when the model is done
	case phaseReflect:
		return r.reflect(ctx, h) // Implement again, or Reap
	case phaseReap:
		return r.reap(ctx, h) // roll back, remember, Plan
	case phaseSalvage:
		return r.salvage(ctx, h) // out of budget: prove what there is
	default:
		return phaseDone, nil
	}
}
