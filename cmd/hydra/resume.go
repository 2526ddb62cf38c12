package main

import (
	"context"
	"errors"
	"fmt"

	"github.com/spf13/cobra"

	"hydranet/internal/contract"
	"hydranet/internal/disk"
	"hydranet/internal/propose/conversation"
	"hydranet/internal/runs"
	"hydranet/internal/runs/store"
	"hydranet/internal/ui/view"
	"hydranet/workers"
)

func (a *app) resumeCommand() *cobra.Command {
	var repo string
	var how attendance
	cmd := &cobra.Command{
		Use:   "resume RUN",
		Short: "Go on with a run that was killed, suspended or paused, or hand its fix over",
		Long: "Go on with a run from its last finished step, or hand over a fix that it could not. It exits as `hydra fix` does.\n" +
			"If the run's own process is still there and paused, that one goes on, and this command returns.",
		Example: "  hydra resume last\n  hydra resume last --repo ~/moved/shop",
		Args:    arguments(1, 1),
		RunE: func(cmd *cobra.Command, args []string) error {
			service, run, err := a.find(args)
			if err == nil && repo != "" {
				err = service.Relocate(cmd.Context(), run, repo)
			}
			if err == nil {
				err = a.resume(cmd.Context(), run, how, repo != "")
			}
			if errors.Is(err, disk.ErrDamaged) {
				a.say("hydra: %s", view.Safe(err.Error()))
				return exit(exitSuspended)
			}
			return err
		},
	}
	cmd.Flags().StringVar(&repo, "repo", "", "hand the fix over in this `DIR`: where the repository is now, or a clone of it")
	cmd.Flags().BoolVar(&how.detach, "detach", false, "go on in the background")
	// The worker of a new, detached run has nothing to resume, and must not undo a pause.
	cmd.Flags().BoolVar(&how.resume, "signal", true, "send the resume signal")
	cmd.Flags().Lookup("signal").Hidden = true
	return cmd
}

// resume goes on with a run. With deliverAgain, a closed one hands its fix over even if it has done so before.
func (a *app) resume(ctx context.Context, run store.Run, how attendance, deliverAgain bool) error {
	// Reading the history also archives it again, if the archive is damaged.
	report, err := a.opened.Report(ctx, run)
	if err != nil {
		return err
	}
	closed := report.State == contract.Complete && a.opened.Closed(run)
	if closed && !report.Undelivered && !deliverAgain {
		return a.conclude(run, report)
	}
	manifest, err := run.Manifest()
	if err != nil {
		return err
	}
	if a.opened.Mend(ctx, run, manifest) {
		a.say("the run's copy of the starting files was damaged, and has been made again")
	}
	unlock, err := run.Lock()
	if errors.Is(err, store.ErrBusy) {
		return a.unpause(ctx, run, report.Undelivered && !how.detach)
	} else if err != nil {
		return err
	}
	defer unlock()
	if closed {
		if err := workers.Redeliver(ctx, a.opened, run); err != nil {
			return err
		}
		if report, err = a.opened.Report(ctx, run); err != nil {
			return err
		}
		return a.conclude(run, report)
	}
	if err := a.canGoOn(run, manifest, report); err != nil {
		return err
	}
	return a.attend(ctx, run, unlock, how)
}

// canGoOn catches a shell that lacks the run's API key, before the run does.
func (a *app) canGoOn(run store.Run, manifest store.Manifest, report *runs.Report) error {
	for name := range manifest.Models {
		if _, err := conversation.Connect(name, a.getenv); err != nil && !manifest.Input.Mesh && !report.Undelivered {
			return err
		}
	}
	return disk.Require(run.Dir, 2*minFreeToGoOn)
}

// unpause resumes a run whose own worker is still there. If only its delivery is left, it waits to see how that goes.
func (a *app) unpause(ctx context.Context, run store.Run, delivering bool) error {
	report, input, err := a.send(ctx, run, contract.SignalResume, contract.Signal{})
	if errors.Is(err, runs.ErrClosed) {
		return a.conclude(run, report)
	} else if err != nil {
		return err
	}
	if !input.Applied {
		return fmt.Errorf("another process is working on run %s, and it is not paused\n  watch it with `hydra log --follow %[1]s`", run.ID)
	}
	if !delivering {
		return a.acknowledge(report, input)
	}
	if report, err = runs.NewReport(run); err != nil {
		return err
	}
	heard := false
	err = a.opened.Events(ctx, run, true, func(e contract.Event) error {
		if report.Add(e); heard && e.State == contract.Suspended {
			return runs.ErrStop
		}
		heard = heard || e.Input != nil && e.Input.ID == input.ID
		return nil
	})
	if err != nil {
		return err
	}
	return a.conclude(run, report)
}
