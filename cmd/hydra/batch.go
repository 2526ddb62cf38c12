package main

import (
	"context"
	"math"

	"github.com/spf13/cobra"

	"hydranet/internal/batch"
	"hydranet/internal/config"
	"hydranet/internal/runs"
	"hydranet/internal/ui/view"
	"hydranet/workers"
)

// batchFlags gives a command the flags of a batch. The function that it returns reads them, with the task file.
func batchFlags(cmd *cobra.Command) func(file string) (batch.Manifest, error) {
	var r batch.Request
	flags := cmd.Flags()
	flags.SortFlags = false
	flags.IntVar(&r.Concurrency, "concurrency", 2, "work on up to `N` tasks at once")
	flags.IntVar(&r.Total.Tokens, "total-tokens", 0, "the budget of all tasks together, in `N` tokens")
	flags.Float64Var(&r.Total.Cost, "total-cost", 0, "the same in `USD`")
	durationFlag(cmd, &r.Total.Time, "total-time", 0, "the same in working time, `D`")
	flags.StringVar(&r.Only, "only", "", "a `FILE` with the ids of the tasks to run, one on each line")
	flags.StringVar(&r.Repos, "repos", "", "a `DIR` with a clone of each of SWE-bench's projects (default: fetch them from GitHub)")
	flags.BoolVar(&r.Images, "images", false, "run each of SWE-bench's tasks in its published Docker image")
	flags.StringVar(&r.Grade, "grade", "", "call no model, and grade these `PREDICTIONS`: a file in SWE-bench's form, or reference")
	flags.StringVar(&r.Out, "out", "", "also write report.json and predictions.jsonl to this `DIR`")
	r.Settings = config.Bind(flags)
	for _, name := range []string{"approve", "apply"} {
		_ = flags.MarkHidden(name)
	}
	return func(file string) (m batch.Manifest, err error) {
		if flags.Changed("approve") || flags.Changed("apply") {
			return m, usage(cmd, "a batch waits for nobody and writes no working tree, so it has neither --approve nor --apply")
		}
		for name, amount := range map[string]float64{
			"concurrency": float64(r.Concurrency), "total-tokens": float64(r.Total.Tokens), "total-cost": r.Total.Cost, "total-time": float64(r.Total.Time),
		} {
			if flags.Changed(name) && (!(amount > 0) || math.IsInf(amount, 0)) {
				return m, usage(cmd, "--"+name+" must be above zero")
			}
		}
		r.File = file
		return batch.Read(r)
	}
}

func batchCommand(t *terminal) *cobra.Command {
	var fresh bool
	cmd := &cobra.Command{
		Use: "batch FILE", Short: "Run a file of tasks, and grade each by its own tests",
		Long: "Run a file of tasks, a JSON object on each line: SWE-bench's own, or\n" +
			`  {"id": "cart", "repo": "../shop", "issue": "The total is a cent short", "test": "pytest tests/test_total.py"}` + "\n\n" +
			"After a crash, Ctrl-C or an outage, the same command goes on with the same batch, and redoes no finished task.\n" +
			"It exits with 0 once every task has a result, whichever that is; with 75 after an outage, and with 130 after Ctrl-C.",
		Example: "  hydra batch tasks.jsonl --concurrency 4 --total-cost 20\n  hydra batch swebench-lite.jsonl --only benchmarks/suite-50.txt --images --out results",
		Args: func(cmd *cobra.Command, args []string) error {
			if len(args) != 1 {
				return usage(cmd, "name one file of tasks")
			}
			return nil
		},
	}
	read := batchFlags(cmd)
	cmd.Flags().BoolVar(&fresh, "fresh", false, "start anew, although a batch of these tasks has not ended")
	var full bool
	show := onBatch("show", "Print a batch's report", func(ctx context.Context, service *runs.Service, b *batch.Batch) error {
		return showBatch(ctx, t, service, b, full)
	})
	show.Flags().BoolVar(&full, "full", false, "also print the whole of each reason, with its remedy")
	steer := func(abort bool) func(context.Context, *runs.Service, *batch.Batch) error {
		return func(ctx context.Context, service *runs.Service, b *batch.Batch) error {
			return attendBatch(ctx, t, service, b, abort, workers.ForegroundBatch.Steer)
		}
	}
	cmd.AddCommand(batchListCommand(t), show, onBatch("resume", "Go on with a batch that was killed or suspended", steer(false)),
		onBatch("abort", "End a batch and its runs now, and write its report", steer(true)))
	return inHome(cmd, func(ctx context.Context, service *runs.Service, args []string) error {
		manifest, err := read(args[0])
		if err != nil {
			return err
		}
		b, err := batch.Begin(ctx, service, manifest, fresh)
		if err != nil {
			return err
		}
		return attendBatch(ctx, t, service, b, false, workers.ForegroundBatch.Attend)
	})
}

// onBatch makes a command whose argument is a prefix of a batch's id, or last.
func onBatch(name, short string, act func(context.Context, *runs.Service, *batch.Batch) error) *cobra.Command {
	cmd := &cobra.Command{Use: name + " BATCH", Short: short, Example: "  hydra batch " + name + " last", Args: arguments(1, 1)}
	return inHome(cmd, func(ctx context.Context, service *runs.Service, args []string) error {
		b, err := batch.Find(service.Home, args[0])
		if err != nil {
			return err
		}
		return act(ctx, service, b)
	})
}

// attendBatch shows a progress bar during work, and then the batch's report.
func attendBatch(ctx context.Context, t *terminal, service *runs.Service, b *batch.Batch, abort bool,
	work func(workers.ForegroundBatch, context.Context, *batch.Batch, bool) (string, error)) error {
	bar, end := t.bar("batch", "tasks")
	suspended, err := work(workers.ForegroundBatch{Service: service, Say: t.progress, Progress: bar}, ctx, b, abort)
	if end(); err == nil {
		err = showBatch(context.WithoutCancel(ctx), t, service, b, false)
	}
	if err != nil || b.Closed() || suspended == "" {
		return exitIf(ctx.Err() != nil && !b.Closed(), exitInterrupted, err)
	}
	t.say("hydra: the batch is suspended, and no task has failed for it: %s\n  then `hydra batch resume %s` goes on", suspended, b.ID)
	return exit(exitSuspended)
}

func showBatch(ctx context.Context, t *terminal, service *runs.Service, b *batch.Batch, full bool) error {
	report, err := b.Report(ctx, service.History)
	if err != nil {
		return err
	}
	return t.show(report, view.Batch(report, full))
}

func batchListCommand(t *terminal) *cobra.Command {
	cmd := &cobra.Command{Use: "list", Short: "List the batches, newest first, each against the one before", Example: "  hydra batch list", Args: arguments(0, 0)}
	return inHome(cmd, func(ctx context.Context, service *runs.Service, _ []string) error {
		listed := batch.Summaries(ctx, service.History)
		return t.list(listed, view.Batches(listed), "no batches; `hydra batch FILE` starts one")
	})
}
