package main

import (
	"github.com/spf13/cobra"

	"hydranet/internal/config"
	"hydranet/internal/runs"
)

func (a *app) forkCommand() *cobra.Command {
	var at, instruction string
	var detach bool
	cmd := &cobra.Command{
		Use:   "fork RUN --at CHECKPOINT",
		Short: "Start a new run from a checkpoint of another",
		Long: "Start a new run from any checkpoint of any run, with the same issue, tests and sandbox, and a fresh budget.\n" +
			"It keeps the other's settings, --approve included, but not --apply or --pr. It exits as `hydra fix` does.",
		Example: `  hydra fork last --at 3f9c2a1 --instruction "keep the test, but fix the parser instead"`,
		Args:    arguments(1, 1),
	}
	cmd.Flags().StringVar(&at, "at", "", "the `CHECKPOINT`: a commit that hydra show lists, an attempt's number, or base")
	cmd.Flags().StringVar(&instruction, "instruction", "", "`TEXT` for every prompt of the new run")
	cmd.Flags().BoolVar(&detach, "detach", false, "go on in the background")
	flags := config.Bind(cmd.Flags(), runs.ForkSettings...)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		if at == "" {
			return usage(cmd, "--at is missing: name the checkpoint to start from")
		}
		service, parent, err := a.find(args)
		if err != nil {
			return err
		}
		run, unlock, err := service.Fork(cmd.Context(), parent, at, instruction, flags, a.progress)
		if err != nil {
			return err
		}
		return a.attend(cmd.Context(), run, unlock, attendance{detach: detach})
	}
	return cmd
}
