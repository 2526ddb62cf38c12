package main

import (
	"context"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"hydranet/internal/cache"
	"hydranet/internal/fault"
	"hydranet/internal/runs"
	"hydranet/internal/ui/view"
)

func gcCommand(t *terminal) *cobra.Command {
	var age time.Duration
	var free []string
	var collection runs.Collection
	cmd := &cobra.Command{
		Use: "gc", Short: "Show what the home takes on the disk, and free it",
		Long: "Remove what dead processes left behind, and the least recently used of the cache beyond its limit. Then show what is left.\n" +
			"With --older-than, also remove closed runs and their histories. Open runs with all that they need, forks and your branches stay.",
		Example: "  hydra gc --dry-run\n  hydra gc --older-than 30d --free environments,images", Args: arguments(0, 0),
	}
	kinds := []string{"all", "engine"}
	for _, kind := range cache.Kinds {
		kinds = append(kinds, string(kind))
	}
	durationFlag(cmd, &age, "older-than", 0, "also remove the runs that closed more than this `AGE` ago, such as 30d or 12h")
	cmd.Flags().BoolVar(&collection.Batches, "batches", false, "with --older-than, also remove the batches of that age, with their reports")
	cmd.Flags().StringSliceVar(&free, "free", nil, "remove all that is not in use of these `KINDS`: "+strings.Join(kinds, ", "))
	cmd.Flags().BoolVar(&collection.DryRun, "dry-run", false, "remove nothing, and show what would be removed")
	_ = cmd.RegisterFlagCompletionFunc("free", cobra.FixedCompletions(kinds, cobra.ShellCompDirectiveNoFileComp))
	return inHome(cmd, func(ctx context.Context, service *runs.Service, _ []string) error {
		if cmd.Flags().Changed("older-than") {
			collection.Cutoff = time.Now().Add(-age)
		} else if collection.Batches {
			return usage(cmd, "--batches needs --older-than")
		}
		for _, name := range free {
			switch {
			case !slices.Contains(kinds, name):
				return fault.New("there is no kind %q to free", name).Remedy("give --free some of %s", strings.Join(kinds, ", "))
			case name == "all":
				collection.Free, collection.Histories = slices.Clone(cache.Kinds), true
			case name == "engine":
				collection.Histories = true
			default:
				collection.Free = append(collection.Free, cache.Kind(name))
			}
		}
		collected, err := service.Upkeep.Collect(ctx, collection)
		if err != nil {
			return err
		}
		return exitIf(anyFailed(collected.Targets), exitFailed, t.show(collected, view.Collected(collected)))
	})
}
