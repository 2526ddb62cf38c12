package main

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"math"
	"path/filepath"
	"time"

	"github.com/spf13/cobra"

	"hydranet/internal/batch"
	"hydranet/internal/config"
	"hydranet/internal/contract"
	"hydranet/internal/runs"
	"hydranet/internal/runs/store"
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
		for _, path := range []*string{&r.File, &r.Only, &r.Repos, &r.Out, &r.Grade} {
			if *path != "" && (path != &r.Grade || r.Grade != batch.Reference) {
				if *path, err = filepath.Abs(*path); err != nil {
					return m, err
				}
			}
		}
		return batch.Read(r)
	}
}

func (a *app) batchCommand() *cobra.Command {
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
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		manifest, err := read(args[0])
		if err != nil {
			return err
		}
		service, err := a.service()
		if err != nil {
			return err
		}
		if !fresh {
			if earlier, err := batch.Unfinished(service.Home, manifest); err != nil {
				return err
			} else if earlier != nil {
				return a.attendBatch(cmd.Context(), earlier, false)
			}
		}
		if err := manifest.Request.Check(cmd.Context(), service, false); err != nil {
			return err
		}
		manifest.ID = batch.IDOf(rand.Text())
		manifest.Workflow = contract.BatchWorkflowID(manifest.ID)
		b, err := batch.Create(service.Home, manifest)
		if err != nil {
			return err
		}
		return a.attendBatch(cmd.Context(), b, false)
	}
	cmd.AddCommand(a.batchControlCommands()...)
	return cmd
}

// attendBatch is a batch's worker and its progress bar, until it ends or is suspended.
func (a *app) attendBatch(ctx context.Context, b *batch.Batch, abort bool) error {
	service := a.opened
	unlock, err := b.Lock()
	if errors.Is(err, store.ErrBusy) {
		return fmt.Errorf("another process is working on the batch %s\n  `hydra batch show %[1]s` says how it stands, and --fresh starts a second", b.ID)
	} else if err != nil {
		return err
	}
	defer unlock()
	defer a.diagnostics.keepIn(b.Path("worker.log"))()
	if !abort {
		a.say("batch: %s, %d of %d tasks to go (Ctrl-C suspends it, `hydra batch resume %[1]s` goes on)", b.ID, len(b.Tasks)-b.Finished(), len(b.Tasks))
	}
	worker, err := workers.StartBatch(ctx, service, b.ID)
	if err != nil {
		return err
	}
	var suspended string
	if err = service.SteerBatch(ctx, b.Workflow, abort); err == nil {
		suspended, err = a.watchBatch(ctx, b)
	}
	worker.Stop()
	if ctx.Err() == nil && err != nil {
		return fmt.Errorf("%w\n  the batch is kept: `hydra batch resume %s` goes on", err, b.ID)
	}
	switch err := a.showBatch(b, false); {
	case err != nil || b.Closed():
		return err
	case ctx.Err() != nil:
		return exit(exitInterrupted)
	default:
		a.progress(fmt.Sprintf("hydra: the batch is suspended, and no task has failed for it: %s\n  then `hydra batch resume %s` goes on", suspended, b.ID))
		return exit(exitSuspended)
	}
}

func (a *app) watchBatch(ctx context.Context, b *batch.Batch) (suspended string, err error) {
	bar, end := a.bar("batch", "tasks")
	defer end()
	for ; ctx.Err() == nil; time.Sleep(250 * time.Millisecond) {
		status, err := a.opened.BatchStatus(ctx, b.Workflow)
		switch {
		case errors.Is(err, runs.ErrClosed):
			return "", b.Close("its workflow was ended in Temporal")
		case err != nil:
			a.opened.Logger.Warn("the batch does not answer", "error", err)
		case status.Suspended != "":
			return status.Suspended, nil
		}
		bar(b.Finished(), len(b.Tasks))
	}
	return "", ctx.Err()
}
