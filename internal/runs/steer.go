package runs

import (
	"cmp"
	"context"
	"errors"

	"hydranet/internal/contract"
	"hydranet/internal/runs/store"
)

// SignalWorker is a run's worker while no other process is, until ctx ends or real work is due.
type SignalWorker func(ctx context.Context, run store.Run) error

// Steer signals a run, and waits to hear what came of it. Without a SignalWorker it waits for the run's own worker.
func (s Control) Steer(ctx context.Context, run store.Run, name string, signal contract.Signal, worker SignalWorker) (*Report, contract.InputEvent, error) {
	var input contract.InputEvent
	before, err := s.history.Report(ctx, run)
	if err != nil {
		return nil, input, err
	}
	if before.State == contract.Complete {
		return before, input, ErrClosed
	}
	if name == contract.SignalApprove || name == contract.SignalReject {
		signal.Commit = cmp.Or(signal.Commit, before.Awaiting)
	}
	if err := s.Start(ctx, run); err != nil {
		return nil, input, err
	}
	if signal, err = s.Signal(ctx, run, name, signal); err != nil {
		return before, input, err
	}
	watching, stop := context.WithCancel(ctx)
	done := make(chan error, 1)
	if worker == nil {
		done <- nil
	} else {
		go func() { done <- worker(watching, run); stop() }()
	}
	report, _ := NewReport(run)
	err = s.history.Events(watching, run, true, func(e contract.Event) error {
		if report.Add(e); e.Input != nil && e.Input.ID == signal.ID && len(report.Inputs) > len(before.Inputs) {
			input = *e.Input
			s.warnUnlessNoted(run, noteOverride(run, input))
		}
		// An abort, or the approval of a result, is not through until the run has cleaned up and delivered.
		ends := input.Applied && (name == contract.SignalAbort || name == contract.SignalApprove && before.Proof != nil)
		if input.Signal != "" && (!ends || e.State == contract.Suspended || e.Type == contract.AgentThought || e.Type == contract.AwaitingApproval) {
			return ErrStop
		}
		return nil
	})
	stop()
	if failed := <-done; failed != nil || err != nil && (ctx.Err() != nil || !errors.Is(err, context.Canceled)) {
		return nil, input, cmp.Or(failed, err)
	}
	if report, err = s.history.Report(ctx, run); err != nil {
		return nil, input, err
	}
	for _, heard := range report.Inputs[len(before.Inputs):] {
		if heard.ID == signal.ID {
			s.warnUnlessNoted(run, noteOverride(run, heard)) // the worker may have ended before its event was read
			return report, heard, nil
		}
	}
	return report, input, ErrClosed
}
