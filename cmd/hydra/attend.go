package main

import (
	"context"
	"errors"
	"io"

	"hydranet/internal/contract"
	"hydranet/internal/disk"
	"hydranet/internal/runs"
	"hydranet/internal/runs/store"
	"hydranet/internal/ui/view"
	"hydranet/workers"
)

// attendant makes this process a run's worker, with the live view.
func foreground(t *terminal, service *runs.Service, detach bool) workers.Foreground {
	return workers.Foreground{Service: service, Detach: detach, Say: t.progress, Watch: func(report *runs.Report) (func(contract.Event), func()) {
		live := view.NewLive(t.stderr, report)
		return live.Show, live.Close
	}}
}

// attend returns what works on a run that has just been prepared, and prints how it ends.
func attend(ctx context.Context, t *terminal, service *runs.Service, detach bool) func(store.Run, func(), error) error {
	return func(run store.Run, unlock func(), err error) error {
		var standing workers.Result
		if err == nil {
			standing, err = foreground(t, service, detach).Attend(ctx, run, unlock, false)
		}
		if err != nil {
			return err
		}
		return conclude(t, run, standing)
	}
}

// conclude prints how a run stands, and turns that into the exit code.
func conclude(t *terminal, run store.Run, r workers.Result) (err error) {
	code := exitCode(r.Report)
	switch {
	case r.Unpaused != nil:
		return acknowledge(t, r.Report, *r.Unpaused)
	case r.Detached && !t.json:
		t.say("the run goes on in the background: hydra log --follow %s", run.ID)
		fallthrough
	case r.Detached:
		return t.show(r.Report, run.ID+"\n")
	case code == exitUsage || t.json && r.Reason != "":
		t.say("hydra: %s", r.Reason)
	case t.json && r.Undelivered:
		t.say("hydra: the fix was not handed over: %s", r.Problem)
	}
	var diff runs.Diff
	// Whoever asks for a verdict has the change already.
	if r.Result != "" && r.Verifies == nil && !t.json {
		if diff, err = runs.DiffAt(run, r.Result); errors.Is(err, disk.ErrDamaged) {
			t.say("hydra: the diff cannot be shown: %v", err)
		} else if err != nil {
			return err
		}
	}
	return exitIf(code != 0, code, t.draw(r.Report, func(out io.Writer) {
		if code != exitUsage {
			view.Result(out, r.Report, diff.Text)
		}
	}))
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
