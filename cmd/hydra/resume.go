package main

import (
	"context"
	"errors"
	"fmt"

	"github.com/spf13/cobra"

	"hydranet/internal/agent"
	"hydranet/internal/contract"
	"hydranet/internal/disk"
	"hydranet/internal/runs"
	"hydranet/internal/store"
)

func (a *app) resumeCommand() *cobra.Command {
	var detach, signal bool
	cmd := &cobra.Command{
		Use:   "resume RUN",
		Short: "Go on with a run that was killed, suspended or paused",
		Long: "Go on with a run from its last finished step. It exits as `hydra fix` does.\n" +
			"If the run's own process is still there and paused, that one goes on, and this command returns.",
		Example: "  hydra resume last",
		Args:    arguments(1, 1),
		RunE: func(cmd *cobra.Command, args []string) error {
			service, run, err := a.find(args)
			if err != nil {
				return err
			}
			if service.Closed(run) {
				report, err := service.Report(cmd.Context(), run)
				if err != nil {
					return err
				}
				return a.conclude(run, report)
			}
			unlock, err := run.Lock()
			if errors.Is(err, store.ErrBusy) {
				return a.unpause(cmd.Context(), run)
			} else if err != nil {
				return err
			}
			defer unlock()
			if err := a.canGoOn(run); err != nil {
				return err
			}
			return a.attend(cmd.Context(), run, unlock, attendance{detach: detach, resume: signal})
		},
	}
	cmd.Flags().BoolVar(&detach, "detach", false, "go on in the background")
	// The worker of a new, detached run has nothing to resume, and must not undo a pause.
	cmd.Flags().BoolVar(&signal, "signal", true, "send the resume signal")
	cmd.Flags().Lookup("signal").Hidden = true
	return cmd
}

// canGoOn catches a shell that lacks the run's API key, before the run does.
func (a *app) canGoOn(run store.Run) error {
	manifest, err := run.Manifest()
	if err != nil {
		return err
	}
	for name := range manifest.Models {
		if _, err := agent.Connect(name, a.getenv); err != nil && !manifest.Input.Mesh {
			return err
		}
	}
	return disk.Require(run.Dir, 2*minFreeToGoOn)
}

// unpause resumes a run whose own worker is still there.
func (a *app) unpause(ctx context.Context, run store.Run) error {
	report, input, err := a.send(ctx, run, contract.SignalResume, contract.Signal{})
	if errors.Is(err, runs.ErrClosed) {
		return a.conclude(run, report)
	} else if err != nil {
		return err
	}
	if !input.Applied {
		return fmt.Errorf("another process is working on run %s, and it is not paused\n  watch it with `hydra log --follow %[1]s`", run.ID)
	}
	return a.acknowledge(report, input)
}
