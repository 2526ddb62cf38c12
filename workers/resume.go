package workers

import (
	"cmp"
	"context"
	"errors"

	"hydranet/activities"
	"hydranet/internal/contract"
	"hydranet/internal/disk"
	"hydranet/internal/fault"
	"hydranet/internal/runs"
	"hydranet/internal/runs/store"
)

// Resume goes on with a run, or hands over the fix of one that has closed without doing so. With repo, that is the
// repository to deliver to from now on, and a fix is handed over even if it has been before.
func (a Foreground) Resume(ctx context.Context, run store.Run, repo string, signal bool) (Result, error) {
	if repo != "" {
		if err := a.Control.Relocate(ctx, run, repo); err != nil {
			return Result{}, err
		}
	}
	// Reading the history also archives it again, if the archive is damaged.
	report, err := a.History.Report(ctx, run)
	closed := err == nil && report.State == contract.Complete && runs.Closed(run)
	if err != nil || closed && !report.Undelivered && repo == "" {
		return Result{Report: report}, err
	}
	manifest, err := run.Manifest()
	if err != nil {
		return Result{}, err
	}
	if a.Control.RestoreBase(ctx, run, manifest) {
		a.Say("the run's copy of the starting files was damaged, and has been made again")
	}
	unlock, err := run.Lock()
	if errors.Is(err, store.ErrBusy) {
		return a.unpause(ctx, run, report.Undelivered && !a.Detach)
	} else if err != nil {
		return Result{}, err
	}
	defer unlock()
	if closed {
		if err = a.redeliver(ctx, run); err == nil {
			report, err = a.History.Report(ctx, run)
		}
		return Result{Report: report}, err
	}
	if !manifest.Input.Mesh && !report.Undelivered {
		if err = a.Control.CanCallModels(manifest); err == nil {
			err = a.Control.RestoreEnvironment(ctx, run, a.Say) // Start would too, but with nobody watching
		}
	}
	if err = cmp.Or(err, disk.Require(run.Dir, 2*minFreeToGoOn)); err != nil {
		return Result{}, err
	}
	return a.Attend(ctx, run, unlock, signal)
}

// unpause resumes a run whose own worker is still there. If only its delivery is left, it waits to see how that goes.
func (a Foreground) unpause(ctx context.Context, run store.Run, delivering bool) (Result, error) {
	report, input, err := a.Control.Steer(ctx, run, contract.SignalResume, contract.Signal{}, SignalOnly(a.Service))
	switch {
	case errors.Is(err, runs.ErrClosed):
		return Result{Report: report}, nil
	case err == nil && !input.Applied:
		return Result{}, fault.New("another process is working on run %s, and it is not paused", run.ID).Remedy("watch it with `hydra log --follow %s`", run.ID)
	case err != nil || !delivering:
		return Result{Report: report, Unpaused: &input}, err
	}
	report, err = runs.NewReport(run)
	heard := false
	return Result{Report: report}, cmp.Or(err, a.History.Events(ctx, run, true, func(e contract.Event) error {
		if report.Add(e); heard && e.State == contract.Suspended {
			return runs.ErrStop
		}
		heard = heard || e.Input != nil && e.Input.ID == input.ID
		return nil
	}))
}

func (a Foreground) redeliver(ctx context.Context, run store.Run) error {
	session, err := activities.Open(a.Home, run, a.Getenv)
	if err != nil {
		return err
	}
	defer session.Close()
	return a.History.Events(ctx, run, false, func(e contract.Event) error {
		if e.Outcome == nil {
			return nil
		}
		delivery, err := session.Redeliver(ctx, *e.Outcome, e.Time)
		if err != nil {
			return err
		}
		return runs.RecordDelivery(run, delivery)
	})
}
