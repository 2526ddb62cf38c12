package main

import (
	"context"
	"errors"
	"time"

	"github.com/spf13/cobra"

	"hydranet/internal/config"
	"hydranet/internal/disk"
	"hydranet/internal/propose/demo"
	"hydranet/internal/runs"
	"hydranet/internal/runs/store"
)

const (
	repoUsage  = "the `DIR` of a git repository, or of a package inside one"
	issueUsage = "the bug report: its `TEXT`, a file that holds it, the link to a GitHub issue, or - for standard input"
)

func fixCommand(t *terminal) *cobra.Command {
	var repo, issue string
	var detach, pullRequest, local bool
	cmd := &cobra.Command{
		Use:   "fix --repo DIR [--issue TEXT|FILE|URL|-] [--test CMD]",
		Short: "Fix a bug, and hand back a branch and a patch",
		Long: "Fix a bug on a private copy of a repository, and hand back a patch and the branch hydra/fix-<run>.\n" +
			"Each setting is also a variable (--max-steps is HYDRA_MAX_STEPS) and a key in hydra.config.json (max_steps).\n\n" +
			"Exit codes: 0 verified and handed over; 1 failed, out of budget or aborted; 2 wrong usage or something missing;\n" +
			"3 a patch without proof; 75 suspended, or not handed over; 130 suspended by Ctrl-C.",
		Example: "  hydra fix --repo . --issue bug.md --test 'pytest tests/test_cart.py'\n" +
			"  hydra fix --issue 'parse() drops the last line' --model ollama/qwen3.5:9b --apply",
		Args: arguments(0, 0),
	}
	cmd.Flags().SortFlags = false
	cmd.Flags().StringVar(&repo, "repo", ".", repoUsage)
	cmd.Flags().StringVar(&issue, "issue", "", issueUsage+"; optional with --test")
	cmd.Flags().BoolVar(&detach, "detach", false, "go on in the background, and print the run's id")
	cmd.Flags().BoolVar(&local, "local", false, "work on this machine, although its cluster is up")
	cmd.Flags().BoolVar(&pullRequest, "pr", false, "push the branch, and open a draft pull request with the proof; needs GITHUB_TOKEN")
	flags := config.Bind(cmd.Flags())
	return inHome(cmd, func(ctx context.Context, service *runs.Service, _ []string) (err error) {
		r := runs.Request{Local: local, Progress: t.progress}
		if r.Origin, r.Settings, err = service.Inspect(ctx, repo, flags, t.progress); err != nil {
			return err
		}
		if cmd.Flags().Changed("issue") {
			r.Issue, err = service.Intake.ReadIssue(ctx, issue, t.stdin)
		} else if r.Settings.Test == "" {
			return usage(cmd, "--issue is missing: describe the bug, name a file that does, or name a failing test with --test")
		}
		if err == nil && pullRequest {
			err = service.Intake.TargetPullRequest(ctx, &r.Origin, issue, t.progress)
		}
		if err != nil {
			return err
		}
		return attend(ctx, t, service, detach)(service.Intake.Prepare(ctx, r))
	})
}

func forkCommand(t *terminal) *cobra.Command {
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
	return onRun(cmd, func(ctx context.Context, service *runs.Service, run store.Run) error {
		if at == "" {
			return usage(cmd, "--at is missing: name the checkpoint to start from")
		}
		return attend(ctx, t, service, detach)(service.Intake.Fork(ctx, run, at, instruction, flags, t.progress))
	})
}

func resumeCommand(t *terminal) *cobra.Command {
	var repo string
	var detach, signal bool
	cmd := &cobra.Command{
		Use:   "resume RUN",
		Short: "Go on with a run that was killed, suspended or paused, or hand its fix over",
		Long: "Go on with a run from its last finished step, or hand over a fix that it could not. It exits as `hydra fix` does.\n" +
			"If the run's own process is still there and paused, that one goes on, and this command returns.",
		Example: "  hydra resume last\n  hydra resume last --repo ~/moved/shop",
		Args:    arguments(1, 1),
	}
	cmd.Flags().StringVar(&repo, "repo", "", "hand the fix over in this `DIR`: where the repository is now, or a clone of it")
	cmd.Flags().BoolVar(&detach, "detach", false, "go on in the background")
	// The worker of a new, detached run has nothing to resume, and must not undo a pause.
	cmd.Flags().BoolVar(&signal, "signal", true, "send the resume signal")
	cmd.Flags().Lookup("signal").Hidden = true
	return onRun(cmd, func(ctx context.Context, service *runs.Service, run store.Run) error {
		standing, err := foreground(t, service, detach).Resume(ctx, run, repo, signal)
		if errors.Is(err, disk.ErrDamaged) {
			t.say("hydra: %v", err)
			return exit(exitSuspended)
		} else if err != nil {
			return err
		}
		return conclude(t, run, standing)
	})
}

func demoCommand(t *terminal) *cobra.Command {
	var example string
	var dashboard bool
	cmd := &cobra.Command{
		Use: "demo", Short: "Fix a bundled example, with the real engine, sandbox and tests",
		Long: "Fix a bundled example, with the real engine, sandbox and tests. It uses your model if one is reachable.\n" +
			"Otherwise a scripted one plays a model that falls for the symptom, so that you can watch the Reaper fire.",
		Example: "  hydra demo\n  hydra demo --dashboard\n  hydra demo --model " + demo.Model + "\n  hydra demo --example median --model ollama/qwen3.5:9b",
		Args:    arguments(0, 0),
	}
	cmd.Flags().StringVar(&example, "example", demo.Example, "receipt (unittest), median (pytest) or duration (jest)")
	cmd.Flags().BoolVar(&dashboard, "dashboard", false, "watch and steer it in the browser")
	flags := config.Bind(cmd.Flags(), "model", "protocol", "sandbox", "image", "max_attempts", "max_steps", "timeout", "heads", "approve", "reaper.enabled")
	return inHome(cmd, func(ctx context.Context, service *runs.Service, _ []string) error {
		request, err := service.Intake.Demo(ctx, example, flags, t.progress)
		if err != nil {
			return err
		} else if !dashboard {
			return attend(ctx, t, service, false)(service.Intake.Prepare(ctx, request))
		}
		return withServer(ctx, t, service, "", func(url string) (stay bool, err error) {
			run, unlock, err := service.Intake.Prepare(ctx, request)
			if err != nil {
				return false, err
			}
			defer unlock()
			link, err := signIn(t, service.Home, url+"/runs/"+run.ID, true)
			if err != nil {
				return false, err
			}
			t.say("the War Room: %s", link)
			return true, attend(demo.Paced(ctx, demoPace), t, service, false)(run, unlock, nil)
		})
	})
}

// demoPace is how long the scripted model takes over a reply while someone watches.
const demoPace = 2 * time.Second
