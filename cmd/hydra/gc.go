package main

import (
	"fmt"
	"slices"
	"time"

	"github.com/spf13/cobra"

	"hydranet/internal/runs"
)

func (a *app) gcCommand() *cobra.Command {
	var age time.Duration
	cmd := &cobra.Command{
		Use: "gc", Short: "Remove what crashed runs left behind, and old closed runs",
		Long: "Remove the sandboxes and working folders of processes that are gone.\n" +
			"With --older-than, also remove closed runs and their histories. Open runs, forks and your branches stay.",
		Example: "  hydra gc --older-than 30d", Args: arguments(0, 0),
		RunE: func(cmd *cobra.Command, _ []string) error {
			var cutoff time.Time
			if cmd.Flags().Changed("older-than") {
				cutoff = time.Now().Add(-age)
			}
			service, err := a.service()
			if err != nil {
				return err
			}
			removals, err := service.Collect(cmd.Context(), cutoff)
			switch {
			case err != nil:
				return err
			case a.json:
				err = a.emit(map[string]any{"targets": removals})
			case len(removals) == 0:
				fmt.Fprintln(a.stdout, "nothing to remove")
			default:
				for _, r := range removals {
					fmt.Fprintf(a.stdout, "%s %s: %s\n", r.Kind, r.ID, r.Outcome)
				}
			}
			if slices.ContainsFunc(removals, func(r runs.Removal) bool { return r.Failed }) {
				return exit(exitFailed)
			}
			return err
		},
	}
	durationFlag(cmd, &age, "older-than", 0, "also remove the runs that closed more than this `AGE` ago, such as 30d or 12h")
	return cmd
}
