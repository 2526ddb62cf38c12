package main

import (
	"context"
	"errors"
	"io"
	"strings"

	"github.com/spf13/cobra"

	"hydranet/internal/contract"
	"hydranet/internal/runs"
	"hydranet/internal/runs/store"
	"hydranet/internal/ui/view"
	"hydranet/workers"
)

func signalCommands(t *terminal) []*cobra.Command {
	return []*cobra.Command{
		signalCommand(t, contract.SignalPause, "RUN", "Start no further model call or command until `hydra resume`", "", ""),
		signalCommand(t, contract.SignalAbort, "RUN [REASON]", "End a run now, and clean up", "", "reason"),
		signalCommand(t, contract.SignalApprove, "RUN", "Accept the commit that a run is waiting with", "", ""),
		signalCommand(t, contract.SignalReject, "RUN [FEEDBACK]", "Refuse that commit, and tell the model why", ` "keep the function's signature"`, "feedback"),
		signalCommand(t, contract.SignalOverride, "RUN INSTRUCTION", "Put an instruction into the next prompt of every attempt", ` "the fault is in the parser"`, "instruction"),
	}
}

// signalCommand makes one steering command. Its text, if it takes one, is an argument or the flag textFlag.
func signalCommand(t *terminal, name, operands, short, example, textFlag string) *cobra.Command {
	var signal contract.Signal
	cmd := &cobra.Command{
		Use: name + " " + operands, Short: short, Example: "  hydra " + name + " last" + example,
		Long: short + ".\nIt exits with 0 if the signal took effect, and with 1 if the run ignored it.",
		Args: arguments(1, len(strings.Fields(operands))),
		PreRunE: func(cmd *cobra.Command, args []string) error {
			if len(args) == 2 {
				signal.Text = args[1]
			}
			if name == contract.SignalOverride && strings.TrimSpace(signal.Text) == "" {
				return usage(cmd, "the instruction is missing")
			}
			return nil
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
	return onRun(cmd, func(ctx context.Context, service *runs.Service, run store.Run) error {
		report, input, err := service.Control.Steer(ctx, run, name, signal, workers.SignalOnly(service))
		if errors.Is(err, runs.ErrClosed) {
			input = contract.InputEvent{Signal: name, Ignored: err.Error()}
		} else if err != nil {
			return err
		}
		return acknowledge(t, report, input)
	})
}

func acknowledge(t *terminal, report *runs.Report, input contract.InputEvent) error {
	shown := t.draw(struct {
		contract.Status
		contract.InputEvent
	}{report.Status, input}, func(out io.Writer) { view.Signal(out, report, input) })
	if !input.Applied {
		t.say("hydra: %s had no effect: %s\n  `hydra show %s` says how the run stands", input.Signal, input.Ignored, report.Run)
		return exit(exitFailed)
	} else if report.State == contract.Interrupted {
		t.say("it has no worker: `hydra resume %s` goes on", report.Run)
	}
	return exitIf(report.Undelivered && input.Signal == contract.SignalApprove, exitSuspended, shown)
}
