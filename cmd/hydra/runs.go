package main

import (
	"fmt"
	"text/tabwriter"
	"time"

	"github.com/spf13/cobra"

	"hydranet/internal/contract"
	"hydranet/internal/runs"
	"hydranet/internal/runs/store"
	"hydranet/internal/ui/view"
)

func (a *app) runsCommand() *cobra.Command {
	var verdict, state string
	cmd := &cobra.Command{
		Use: "runs", Short: "List the runs, newest first", Example: "  hydra runs --verdict failed", Args: arguments(0, 0),
		RunE: func(cmd *cobra.Command, _ []string) error {
			filter := runs.Filter{State: contract.State(state), Verdict: contract.Verdict(verdict)}
			if err := filter.Check(); err != nil {
				return usage(cmd, err.Error())
			}
			service, err := a.service()
			if err != nil {
				return err
			}
			listed, err := service.List(cmd.Context(), filter, func(run store.Run, err error) { a.progress(fmt.Sprintf("run %s is left out: %v", run.ID, err)) })
			if err != nil {
				return err
			}
			return a.printRuns(listed)
		},
	}
	cmd.Flags().StringVar(&verdict, "verdict", "", "only runs that ended verified, unverified or failed")
	cmd.Flags().StringVar(&state, "state", "", "only runs that are running, paused, suspended, awaiting_approval, interrupted or complete")
	return cmd
}

func (a *app) printRuns(listed []runs.Summary) error {
	if a.json {
		return a.emit(listed)
	}
	if len(listed) == 0 {
		a.say("no runs; `hydra demo` or `hydra fix` starts one")
		return nil
	}
	table := tabwriter.NewWriter(a.stdout, 0, 0, 2, ' ', 0)
	fmt.Fprintln(table, "RUN\tSTARTED\tSTATE\tATTEMPTS\tFIRINGS\tTOKENS\tISSUE")
	for _, s := range listed {
		fmt.Fprintf(table, "%s\t%s\t%s\t%d\t%d\t%d\t%s\n", s.Run, s.Created.Local().Format(time.DateTime), view.Standing(s.Status), s.Attempts, s.Firings, s.Spent.Tokens, s.Title)
	}
	return table.Flush()
}
