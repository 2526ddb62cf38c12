package main

import (
	"context"
	"errors"
	"os"
	"time"

	"github.com/spf13/cobra"

	"hydranet/internal/config"
	"hydranet/internal/contract"
	"hydranet/internal/runs"
	"hydranet/internal/runs/store"
	"hydranet/internal/ui/action"
)

func actionCommand(t *terminal) *cobra.Command {
	var job action.Job
	var allowUnverified bool
	cmd := &cobra.Command{
		Use:   "action verify|fix",
		Short: "Do a job of the GitHub Action",
		Long: "Answer the event of a workflow: verify a pull request, or fix a red build, a labelled issue or what a review asks for.\n" +
			"The action in hydra's repository installs hydra and calls this. It exits as `hydra fix` does, and with 0 if there is nothing to do.",
		Example:   "  hydra action verify\n  hydra action fix --junit '**/TEST-*.xml'",
		Args:      arguments(1, 1),
		ValidArgs: []cobra.Completion{"verify", "fix"},
	}
	cmd.Flags().StringVar(&job.Directory, "directory", "", "a package's `FOLDER`, from the repository's root")
	cmd.Flags().StringVar(&job.Label, "label", "hydra", "the `LABEL` that asks for the fix of an issue")
	cmd.Flags().StringVar(&job.JUnit, "junit", "", "a `PATTERN` for the failed build's JUnit reports, one on each line")
	cmd.Flags().StringVar(&job.Log, "log", "", "a `PATTERN` for files with its tests' output (default: the logs of the failed workflow)")
	cmd.Flags().BoolVar(&allowUnverified, "allow-unverified", false, "exit with 0 for a change that breaks nothing, but is not proved")
	job.Flags = config.Bind(cmd.Flags(), "model", "test")
	return inHome(cmd, func(ctx context.Context, service *runs.Service, args []string) error {
		do, known := map[string]func(action.Job, context.Context) (*runs.Report, error){"verify": action.Job.Verify, "fix": action.Job.Fix}[args[0]]
		if !known {
			return usage(cmd, "the job must be verify or fix")
		}
		// The runner keeps no order between two streams, and all that is shown must come while it obeys nothing.
		log := &terminal{stdin: t.stdin, stdout: t.stdout, stderr: t.stdout}
		job.Service, job.Runner, job.Attend = service, &action.Runner{Getenv: os.Getenv, Log: t.stdout}, attendToTheEnd(ctx, log, service)
		job.Runner.Begin()
		defer job.Runner.End()
		report, problem := do(job, ctx)
		err := job.Runner.Conclude(report, problem)
		if _, ignored := errors.AsType[action.Ignored](problem); problem != nil {
			return exitIf(!ignored, exitUsage, err)
		}
		code := exitCode(report)
		return exitIf(code != 0 && (code != exitUnverified || !allowUnverified), code, err)
	})
}

// attendToTheEnd resumes a suspended run a few times, since nobody can once the runner is gone.
func attendToTheEnd(ctx context.Context, t *terminal, service *runs.Service) func(store.Run, func(), error) (*runs.Report, error) {
	return func(run store.Run, unlock func(), err error) (*runs.Report, error) {
		if err != nil {
			return nil, err
		}
		worker := foreground(t, service, false)
		standing, err := worker.Attend(ctx, run, unlock, false)
		for _, pause := range []time.Duration{time.Second, 30 * time.Second, 2 * time.Minute} {
			if err != nil || standing.State != contract.Suspended {
				break
			}
			t.say("trying again in %s: %s", pause, standing.Reason)
			select {
			case <-ctx.Done():
				return standing.Report, ctx.Err()
			case <-time.After(pause):
			}
			standing, err = worker.Resume(ctx, run, "", true)
		}
		return standing.Report, err
	}
}
