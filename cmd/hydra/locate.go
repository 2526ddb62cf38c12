package main

import (
	"context"

	"github.com/spf13/cobra"

	"hydranet/internal/config"
	"hydranet/internal/runs"
	"hydranet/internal/search/locate"
	"hydranet/internal/ui/view"
)

func locateCommand(t *terminal) *cobra.Command {
	var repo, issue string
	var limit int
	cmd := &cobra.Command{
		Use: "locate [TESTFILE]...", Short: "Rank the functions that may make a test fail, and say why",
		Long: "Rank the functions that may make a test fail, by what it runs, by its stack trace and by their words.\n" +
			"It runs --test, or else the project's suite, limited to any files that you name. It needs no language model.",
		Example: "  hydra locate tests/test_cart.py\n  hydra locate --test 'npm test' --issue bug.md --limit 20",
	}
	cmd.Flags().StringVar(&repo, "repo", ".", repoUsage)
	cmd.Flags().StringVar(&issue, "issue", "", issueUsage+"; optional")
	cmd.Flags().IntVar(&limit, "limit", 10, "list at most `N` functions")
	flags := config.Bind(cmd.Flags(), append([]string{"test", "suite", "sandbox", "image", "memory", "disk", "path", "suite_timeout", "test_timeout"}, setUpSettings...)...)
	return inHome(cmd, func(ctx context.Context, service *runs.Service, files []string) error {
		origin, settings, err := service.Inspect(ctx, repo, flags, t.progress)
		if err == nil && cmd.Flags().Changed("test") && len(files) > 0 {
			err = usage(cmd, "name files or --test, not both")
		} else if err == nil && limit < 1 {
			err = usage(cmd, "--limit must be at least 1")
		}
		if err == nil && issue != "" {
			issue, err = service.Intake.ReadIssue(ctx, issue, t.stdin)
		}
		if err != nil {
			return err
		}
		found, err := service.Sandboxes.Locate(ctx, origin, settings, files, issue, t.progress)
		if err != nil {
			return err
		}
		found.Suspects = append([]locate.Ranked{}, found.Suspects[:min(len(found.Suspects), limit)]...)
		return t.show(found, view.Suspects(found))
	})
}
