package main

import (
	"context"
	"fmt"
	"os"
	"runtime"
	"slices"

	"github.com/spf13/cobra"

	"hydranet/internal/config"
	"hydranet/internal/release"
	"hydranet/internal/runs"
	"hydranet/internal/ui/view"
)

func doctorCommand(t *terminal) *cobra.Command {
	var repo string
	var repair bool
	cmd := &cobra.Command{
		Use: "doctor", Short: "Check git, the sandbox, the model and the disk, and name each remedy",
		Long:    "Check what a run needs. With --model it makes a two-turn tool call; otherwise it spends no token. It exits with 2 if something is missing.",
		Example: "  hydra doctor --model ollama/qwen3.5:9b", Args: arguments(0, 0),
	}
	cmd.Flags().StringVar(&repo, "repo", "", "also check the repository in this `DIR`, and its settings")
	cmd.Flags().BoolVar(&repair, "repair", false, "set a damaged database of the embedded engine aside, and keep every run")
	flags := config.Bind(cmd.Flags(), "model", "protocol", "sandbox")
	repairEngine := inHome(&cobra.Command{}, func(ctx context.Context, service *runs.Service, _ []string) error {
		return service.Upkeep.RepairEngine(ctx, t.progress)
	}).RunE
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		if repair {
			if err := repairEngine(cmd, nil); err != nil {
				return err
			}
		}
		checks := runs.Diagnose(cmd.Context(), os.Getenv, repo, flags, t.progress)
		return exitIf(!checks.OK(), exitUsage, t.show(map[string]any{"ok": checks.OK(), "checks": checks}, view.Findings(checks)))
	}
	return cmd
}

func showRemovals(t *terminal, removals []runs.Removal) error {
	return exitIf(anyFailed(removals), exitFailed, t.show(map[string]any{"targets": removals}, view.Removals(removals)))
}

func anyFailed(removals []runs.Removal) bool {
	return slices.ContainsFunc(removals, func(r runs.Removal) bool { return r.Failed })
}

func versionCommand(t *terminal) *cobra.Command {
	return &cobra.Command{
		Use: "version", Short: "Print the version of this hydra", Example: "  hydra version --json", Args: arguments(0, 0),
		RunE: func(*cobra.Command, []string) error {
			platform := runtime.GOOS + "/" + runtime.GOARCH
			return t.show(map[string]string{"version": release.Version(), "go": runtime.Version(), "platform": platform},
				fmt.Sprintf("hydra %s (%s, %s)\n", release.Version(), runtime.Version(), platform))
		},
	}
}
