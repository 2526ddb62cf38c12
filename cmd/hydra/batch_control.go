package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"text/tabwriter"
	"time"

	"github.com/spf13/cobra"

	"hydranet/internal/batch"
	"hydranet/internal/runs/store"
	"hydranet/internal/ui/view"
)

func (a *app) batchControlCommands() []*cobra.Command {
	var full bool
	show := a.onBatch("show", "Print a batch's report", func(_ context.Context, b *batch.Batch) error { return a.showBatch(b, full) })
	show.Flags().BoolVar(&full, "full", false, "also print the whole of each reason, with its remedy")
	return []*cobra.Command{
		a.batchListCommand(), show,
		a.onBatch("resume", "Go on with a batch that was killed or suspended", func(ctx context.Context, b *batch.Batch) error { return a.steerBatch(ctx, b, false) }),
		a.onBatch("abort", "End a batch and its runs now, and write its report", func(ctx context.Context, b *batch.Batch) error { return a.steerBatch(ctx, b, true) }),
	}
}

// onBatch makes a command whose argument is a prefix of a batch's id, or last.
func (a *app) onBatch(name, short string, act func(context.Context, *batch.Batch) error) *cobra.Command {
	return &cobra.Command{
		Use: name + " BATCH", Short: short, Example: "  hydra batch " + name + " last", Args: arguments(1, 1),
		RunE: func(cmd *cobra.Command, args []string) error {
			service, err := a.service()
			if err != nil {
				return err
			}
			b, err := batch.Find(service.Home, args[0])
			if err != nil {
				return err
			}
			return act(cmd.Context(), b)
		},
	}
}

// steerBatch becomes the batch's worker if it has none. A scheduled batch is always the server's.
func (a *app) steerBatch(ctx context.Context, b *batch.Batch, abort bool) error {
	if b.Closed() {
		return a.showBatch(b, false)
	}
	if b.Request.Schedule == "" {
		unlock, err := b.Lock()
		if err == nil {
			unlock()
		}
		if !abort || !errors.Is(err, store.ErrBusy) {
			return a.attendBatch(ctx, b, abort)
		}
	}
	if err := a.opened.SteerBatch(ctx, b.Workflow, abort); err != nil {
		return err
	}
	if _, up := a.opened.Home.Server(); b.Request.Schedule != "" && !up {
		a.say("that takes effect once `hydra serve` runs")
	} else if abort {
		for !b.Closed() && ctx.Err() == nil {
			time.Sleep(100 * time.Millisecond)
		}
	}
	return a.showBatch(b, false)
}

func (a *app) showBatch(b *batch.Batch, full bool) error {
	report, err := b.Report()
	if err != nil {
		return err
	}
	if a.json {
		return a.emit(report)
	}
	for _, t := range report.Tasks {
		if full && t.Reason != "" {
			fmt.Fprintf(a.stdout, "%s\n\n", view.Safe(t.ID+": "+t.Reason))
		}
	}
	return view.Batch(a.stdout, report)
}

func (a *app) batchListCommand() *cobra.Command {
	return &cobra.Command{
		Use: "list", Short: "List the batches, newest first, each against the one before", Example: "  hydra batch list", Args: arguments(0, 0),
		RunE: func(*cobra.Command, []string) error {
			service, err := a.service()
			if err != nil {
				return err
			}
			listed, err := batch.Summaries(service.Home)
			switch {
			case err != nil:
				return err
			case a.json:
				return a.emit(listed)
			case len(listed) == 0:
				a.say("no batches; `hydra batch FILE` starts one")
				return nil
			}
			table := tabwriter.NewWriter(a.stdout, 0, 0, 2, ' ', 0)
			fmt.Fprintln(table, "BATCH\tSTARTED\tOF\tFIXED\tREGRESSED\tCOST\tTASKS")
			for _, s := range listed {
				change := "-\t-"
				if c := s.Comparison; c != nil {
					change = fmt.Sprintf("%d\t%d", len(c.Fixed), len(c.Regressed))
				}
				fmt.Fprintf(table, "%s\t%s\t%s\t%s\t%s\t%s\n", s.Batch, s.Created.Local().Format(time.DateTime),
					view.Safe(cmp.Or(s.Schedule, filepath.Base(s.File))), change, view.Cost(s.Spent), view.Counts(s))
			}
			return table.Flush()
		},
	}
}
