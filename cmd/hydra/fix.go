package main

import (
	"context"
	"encoding/json"
	"fmt"

	"github.com/spf13/cobra"

	"hydranet/internal/code/workspace"
	"hydranet/internal/config"
	"hydranet/internal/contract"
	"hydranet/internal/forge/github"
	"hydranet/internal/runs"
)

const (
	repoUsage  = "the `DIR` of a git repository, or of a package inside one"
	issueUsage = "the bug report: its `TEXT`, a file that holds it, the link to a GitHub issue, or - for standard input"
)

func (a *app) fixCommand() *cobra.Command {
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
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		origin, settings, err := a.inspect(cmd.Context(), repo, flags)
		if err != nil {
			return err
		}
		var text string
		if cmd.Flags().Changed("issue") {
			text, err = a.readIssue(cmd.Context(), issue)
		} else if settings.Test == "" {
			return usage(cmd, "--issue is missing: describe the bug, name a file that does, or name a failing test with --test")
		}
		if err == nil && pullRequest {
			var target *github.Target
			if target, err = a.pullRequestTarget(cmd.Context(), origin, issue); err == nil {
				origin.PullRequest, err = json.Marshal(target)
			}
		}
		if err != nil {
			return err
		}
		return a.fix(cmd.Context(), runs.Request{Origin: origin, Issue: text, Settings: settings, Local: local}, detach)
	}
	return cmd
}

// inspect finds the repository that holds dir, and its settings.
func (a *app) inspect(ctx context.Context, dir string, flags *config.Flags) (workspace.Origin, contract.Settings, error) {
	origin, err := workspace.Inspect(ctx, dir)
	if err != nil {
		return origin, contract.Settings{}, err
	}
	settings, err := a.settings(origin, flags)
	return origin, settings, err
}

func (a *app) pullRequestTarget(ctx context.Context, origin workspace.Origin, issue string) (*github.Target, error) {
	upstream, err := origin.Upstream(ctx)
	if err != nil {
		return nil, err
	}
	var linked *github.Issue
	if parsed, err := github.ParseIssue(issue); err == nil {
		linked = &parsed
	}
	checkout := github.Checkout{Remotes: origin.RemoteURLs(ctx), Remote: upstream.Remote, Head: origin.Head, Branch: upstream.Branch, TryPush: origin.TryPush, Progress: a.progress}
	target, err := github.NewTarget(ctx, checkout, linked, a.getenv)
	if err == nil && target.Fork != nil {
		a.progress(fmt.Sprintf("pull request: to %s, through your fork %s", target.Repo, target.Fork))
	}
	return target, err
}

func (a *app) fix(ctx context.Context, request runs.Request, detach bool) error {
	service, err := a.service()
	if err != nil {
		return err
	}
	request.Progress = a.progress
	run, unlock, err := service.Prepare(ctx, request)
	if err != nil {
		return err
	}
	if n := len(request.Origin.Uncommitted); n > 0 {
		a.say("note: the copy includes uncommitted work (%d files); on the branch it is a separate commit below the fix, without the untracked files that the fix does not need", n)
	}
	return a.attend(ctx, run, unlock, attendance{detach: detach})
}
