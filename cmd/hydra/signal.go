package main

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"hydranet/internal/contract"
	"hydranet/internal/runs"
	"hydranet/internal/runs/store"
	"hydranet/internal/ui/view"
	"hydranet/workers"
)

func (a *app) signalCommands() []*cobra.Command {
	return []*cobra.Command{
		a.signalCommand(contract.SignalPause, "RUN", "Start no further model call or command until `hydra resume`", "", ""),
		a.signalCommand(contract.SignalAbort, "RUN [REASON]", "End a run now, and clean up", "", "reason"),
		a.signalCommand(contract.SignalApprove, "RUN", "Accept the commit that a run is waiting with", "", ""),
		a.signalCommand(contract.SignalReject, "RUN [FEEDBACK]", "Refuse that commit, and tell the model why", ` "keep the function's signature"`, "feedback"),
		a.signalCommand(contract.SignalOverride, "RUN INSTRUCTION", "Put an instruction into the next prompt of every attempt", ` "the fault is in the parser"`, "instruction"),
	}
}

// signalCommand makes one steering command. Its text, if it takes one, is an argument or the flag textFlag.
func (a *app) signalCommand(name, operands, short, example, textFlag string) *cobra.Command {
	var signal contract.Signal
	cmd := &cobra.Command{
		Use: name + " " + operands, Short: short, Example: "  hydra " + name + " last" + example,
		Long: short + ".\nIt exits with 0 if the signal took effect, and with 1 if the run ignored it.",
		Args: arguments(1, len(strings.Fields(operands))),
		RunE: func(cmd *cobra.Command, args []string) error {
			if len(args) == 2 {
				signal.Text = args[1]
			}
			if name == contract.SignalOverride && strings.TrimSpace(signal.Text) == "" {
				return usage(cmd, "the instruction is missing")
			}
			_, run, err := a.find(args)
			if err != nil {
				return err
			}
			report, input, err := a.send(cmd.Context(), run, name, signal)
			if errors.Is(err, runs.ErrClosed) {
				input = contract.InputEvent{Signal: name, Ignored: err.Error()}
			} else if err != nil {
				return err
			}
			return a.acknowledge(report, input)
		},
	}
	if name == contract.SignalApprove {
		cmd.Long += "\nIt exits with 75 if the approved fix cannot be handed over."
	}
	cmd.Flags().StringVar(&signal.ID, "id", "", "an `ID` of your own; the run ignores a second signal with the same one")
	if textFlag != "" {
		cmd.Flags().StringVar(&signal.Text, textFlag, "", "the "+textFlag+", in place of the argument")
	}
	if name == contract.SignalApprove || name == contract.SignalReject {
		cmd.Flags().StringVar(&signal.Commit, "commit", "", "the `COMMIT` that you read (default: the one that is waiting)")
	}
	return cmd
}

// send signals a run and waits to hear what came of it. If the run has no worker, this process is one meanwhile.
func (a *app) send(ctx context.Context, run store.Run, name string, signal contract.Signal) (*runs.Report, contract.InputEvent, error) {
	return a.opened.Steer(ctx, run, name, signal, workers.SignalOnly)
}

func (a *app) acknowledge(report *runs.Report, input contract.InputEvent) error {
	if a.json {
		if err := a.emit(struct {
			contract.Status
			contract.InputEvent
		}{report.Status, input}); err != nil {
			return err
		}
	} else if input.Applied {
		fmt.Fprintf(a.stdout, "%s took effect; run %s is %s\n", input.Signal, report.Run, view.Standing(report.Status))
		if report.State == contract.Complete || report.Undelivered {
			view.Result(a.stdout, report, "")
		}
	}
	if !input.Applied {
		a.say("hydra: %s had no effect: %s\n  `hydra show %s` says how the run stands", input.Signal, input.Ignored, report.Run)
		return exit(exitFailed)
	}
	if report.Undelivered && input.Signal == contract.SignalApprove {
		return exit(exitSuspended)
	}
	if report.State == contract.Interrupted {
		a.say("it has no worker: `hydra resume %s` goes on", report.Run)
	}
	return nil
}
