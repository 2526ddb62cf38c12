package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"syscall"
	"time"

	"hydranet/internal/cluster/mesh"
	"hydranet/internal/contract"
	"hydranet/internal/disk"
	"hydranet/internal/runs"
	"hydranet/internal/runs/store"
	"hydranet/internal/ui/view"
	"hydranet/workers"
)

// minFreeToGoOn is where a run stops by itself: on a full disk the engine could not even record that it is full.
const minFreeToGoOn = 8 << 20

type attendance struct {
	detach bool
	// resume sends the resume signal first. The events before it are history, and are not shown again.
	resume bool
}

// attend is a run's worker and its live view, until the run ends or is suspended. It takes over the run's lock.
func (a *app) attend(ctx context.Context, run store.Run, unlock func(), how attendance) error {
	defer unlock()
	service := a.opened
	report, err := runs.NewReport(run)
	if err != nil {
		return err
	}
	defer a.diagnostics.keepIn(run.LogPath())()
	if how.detach {
		unlock()
		return a.detach(ctx, run, report, how.resume)
	}
	a.say("run: %s (Ctrl-C suspends it, `hydra resume %[1]s` goes on)", run.ID)
	worker, err := workers.Start(ctx, service, run, workers.Full)
	if err == nil {
		err = a.watch(ctx, run, report, how.resume)
		worker.Stop()
	}
	var full fullDisk
	switch {
	case report.State == contract.Complete:
	case ctx.Err() != nil:
		report.State, report.Reason = contract.Interrupted, "stopped by Ctrl-C; nothing is lost"
	case errors.As(err, &full) || disk.IsFull(err) || errors.Is(err, disk.ErrDamaged):
		report.State, report.Reason = contract.Suspended, err.Error()
	case err != nil && service.EngineDamage() != nil:
		report.State, report.Reason = contract.Suspended, service.EngineDamage().Error()
	case err != nil:
		return fmt.Errorf("%w\n  the run is kept: `hydra resume %s` goes on", err, run.ID)
	}
	return a.conclude(run, report)
}

type fullDisk struct{ error }

func (a *app) watch(ctx context.Context, run store.Run, report *runs.Report, resume bool) error {
	ctx, stop := context.WithCancelCause(ctx)
	defer stop(nil)
	go func() {
		for ctx.Err() == nil {
			if err := disk.Require(run.Dir, minFreeToGoOn); err != nil {
				stop(fullDisk{err})
			} else if err := a.opened.EngineDamage(); err != nil {
				stop(err)
			}
			time.Sleep(500 * time.Millisecond)
		}
	}()
	var mark contract.Signal
	if resume {
		var err error
		if mark, err = a.opened.Signal(ctx, run, contract.SignalResume, mark); err != nil && !errors.Is(err, runs.ErrClosed) {
			return err
		}
	}
	live := view.NewLive(a.stderr, report)
	defer live.Close()
	var waiting contract.Event
	err := a.opened.Events(ctx, run, true, func(e contract.Event) error {
		report.Add(e)
		if resume {
			if e.Type == contract.AwaitingApproval {
				waiting = e
			}
			if resume = e.Input == nil || e.Input.ID != mark.ID; !resume && e.State == contract.Awaiting {
				live.Show(waiting)
			}
			return nil
		}
		if live.Show(e); e.State == contract.Suspended {
			return runs.ErrStop
		}
		return nil
	})
	if ctx.Err() != nil {
		return context.Cause(ctx)
	}
	return err
}

// detach hands the run to the coordinator, or else to a `hydra resume` in a session of its own, and waits until that has taken it.
func (a *app) detach(ctx context.Context, run store.Run, report *runs.Report, resume bool) error {
	if err := a.opened.Start(ctx, run); err != nil {
		return err
	}
	manifest, err := run.Manifest()
	if err != nil {
		return err
	}
	exited := make(chan error, 1)
	served := manifest.Input.Mesh && mesh.Serving(a.opened.Home)
	if served {
		err = a.entrust(ctx, run, resume)
	} else {
		err = spawnWorker(run, a.diagnostics.file.Load(), resume, exited)
	}
	if err != nil {
		return err
	}
	for len(exited) == 0 && !run.HasWorker() && !a.opened.Closed(run) && (!served || mesh.Serving(a.opened.Home)) && ctx.Err() == nil {
		time.Sleep(10 * time.Millisecond)
	}
	if a.json {
		return a.emit(report)
	}
	a.say("the run goes on in the background: hydra log --follow %s", run.ID)
	_, err = fmt.Fprintln(a.stdout, run.ID)
	return err
}

func (a *app) entrust(ctx context.Context, run store.Run, resume bool) error {
	if resume {
		if _, err := a.opened.Signal(ctx, run, contract.SignalResume, contract.Signal{}); err != nil && !errors.Is(err, runs.ErrClosed) {
			return err
		}
	}
	return a.opened.Home.Entrust(run)
}

func spawnWorker(run store.Run, log *os.File, resume bool, exited chan<- error) error {
	self, err := os.Executable()
	if err != nil {
		return err
	}
	child := exec.Command(self, "resume", run.ID, fmt.Sprint("--signal=", resume))
	child.Stdout, child.Stderr, child.SysProcAttr = log, log, &syscall.SysProcAttr{Setsid: true}
	if err := child.Start(); err != nil {
		return err
	}
	go func() { exited <- child.Wait() }()
	return nil
}

// conclude prints how a run stands, and turns that into the exit code.
func (a *app) conclude(run store.Run, report *runs.Report) error {
	code := exitCode(report)
	if code == exitUsage || a.json && report.Reason != "" {
		a.say("hydra: %s", view.Safe(report.Reason))
	} else if a.json && report.Undelivered {
		a.say("hydra: the fix was not handed over: %s", view.Safe(report.Problem))
	}
	switch {
	case a.json:
		if err := a.emit(report); err != nil {
			return err
		}
	case code != exitUsage:
		var diff runs.Diff
		// Whoever asks for a verdict has the change already.
		if report.Result != "" && report.Verifies == nil {
			var err error
			if diff, err = runs.DiffAt(run, report.Result); errors.Is(err, disk.ErrDamaged) {
				a.say("hydra: the diff cannot be shown: %s", view.Safe(err.Error()))
			} else if err != nil {
				return err
			}
		}
		view.Result(a.stdout, report, diff.Text)
	}
	if code == 0 {
		return nil
	}
	return exit(code)
}

func exitCode(r *runs.Report) int {
	switch {
	case r.State == contract.Interrupted:
		return exitInterrupted
	case r.State != contract.Complete, r.Undelivered:
		return exitSuspended
	case r.Verdict == contract.Verified:
		return 0
	case r.Verdict == contract.Unverified:
		return exitUnverified
	case r.Ending == contract.EndedUnusable:
		return exitUsage
	default:
		return exitFailed
	}
}
