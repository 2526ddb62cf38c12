package workers

import (
	"cmp"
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
	"hydranet/internal/fault"
	"hydranet/internal/runs"
	"hydranet/internal/runs/store"
)

// minFreeToGoOn is where a run stops by itself: on a full disk the engine could not even record that it is full.
const minFreeToGoOn = 8 << 20

// Foreground is a command's own process as the worker of one run, with a person watching.
type Foreground struct {
	*runs.Service
	// Detach leaves the run to another process.
	Detach bool
	Say    func(string)
	// Watch opens the live view. Each event is added to the report before it is shown.
	Watch func(*runs.Report) (show func(contract.Event), end func())
}

// Result is how a Foreground has left a run.
type Result struct {
	*runs.Report
	// Detached says that another process has taken the run.
	Detached bool
	// Unpaused is set if the run's own worker was still there, and goes on.
	Unpaused *contract.InputEvent
}

// Attend works on a run until it ends or is suspended, and takes over its lock. With resume it sends that signal
// first; the events before the signal are history, and are not shown again.
func (a Foreground) Attend(ctx context.Context, run store.Run, unlock func(), resume bool) (Result, error) {
	defer unlock()
	report, err := runs.NewReport(run)
	if err != nil {
		return Result{}, err
	}
	log, stop := a.KeepLog(run.LogPath())
	defer stop()
	if a.Detach {
		unlock()
		return Result{Report: report, Detached: true}, a.detach(ctx, run, log, resume)
	}
	a.Say(fmt.Sprintf("run: %s (Ctrl-C suspends it, `hydra resume %[1]s` goes on)", run.ID))
	worker, err := Start(ctx, a.Service, run, Full)
	if err == nil {
		err = a.watch(ctx, run, report, resume)
		worker.Stop()
	}
	switch {
	case report.State == contract.Complete:
	case ctx.Err() != nil:
		report.State, report.Reason = contract.Interrupted, "stopped by Ctrl-C; nothing is lost"
	case disk.IsFull(err) || errors.Is(err, disk.ErrDamaged):
		report.State, report.Reason = contract.Suspended, err.Error()
	case err != nil && a.EngineDamage() != nil:
		report.State, report.Reason = contract.Suspended, a.EngineDamage().Error()
	case err != nil:
		return Result{}, fault.With(err, "the run is kept: `hydra resume %s` goes on", run.ID)
	}
	return Result{Report: report}, nil
}

func (a Foreground) watch(ctx context.Context, run store.Run, report *runs.Report, resume bool) (err error) {
	ctx, stop := context.WithCancelCause(ctx)
	defer stop(nil)
	go func() {
		for ; ctx.Err() == nil; pause(ctx, 500*time.Millisecond) {
			if err := cmp.Or(disk.Require(run.Dir, minFreeToGoOn), a.EngineDamage()); err != nil {
				stop(err)
			}
		}
	}()
	var mark contract.Signal
	if resume {
		if mark, err = signalResume(ctx, a.Service, run); err != nil {
			return err
		}
	}
	show, end := a.Watch(report)
	defer end()
	var waiting contract.Event
	err = a.History.Events(ctx, run, true, func(e contract.Event) error {
		if report.Add(e); resume {
			if e.Type == contract.AwaitingApproval {
				waiting = e
			}
			if resume = e.Input == nil || e.Input.ID != mark.ID; !resume && e.State == contract.Awaiting {
				show(waiting)
			}
		} else if show(e); e.State == contract.Suspended {
			return runs.ErrStop
		}
		return nil
	})
	return cmp.Or(context.Cause(ctx), err)
}

// signalResume lifts a run's pause or suspension. A run that has ended needs nothing.
func signalResume(ctx context.Context, service *runs.Service, run store.Run) (contract.Signal, error) {
	sent, err := service.Control.Signal(ctx, run, contract.SignalResume, contract.Signal{})
	if errors.Is(err, runs.ErrClosed) {
		err = nil
	}
	return sent, err
}

// detach leaves the run with the coordinator, or else waits until a `hydra resume` in a session of its own has taken it.
func (a Foreground) detach(ctx context.Context, run store.Run, log *os.File, resume bool) error {
	manifest, err := run.Manifest()
	if err = cmp.Or(err, a.Control.Start(ctx, run)); err != nil {
		return err
	}
	if manifest.Input.Mesh && mesh.Serving(a.Home) {
		if resume {
			_, err = signalResume(ctx, a.Service, run)
		}
		if err != nil {
			return err
		}
		return a.Home.AssignToServer(run)
	}
	exited := make(chan error, 1)
	err = spawnWorker(run, log, resume, exited)
	for err == nil && len(exited) == 0 && !run.HasWorker() && !runs.Closed(run) && ctx.Err() == nil {
		time.Sleep(10 * time.Millisecond)
	}
	return err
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
