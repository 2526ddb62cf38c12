package main

import (
	"context"
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"hydranet/internal/runs"
)

func storeCommand(t *terminal) *cobra.Command {
	return parent("store", "Keep this home in an S3-compatible bucket, from which another machine can take it over",
		"  hydra store attach s3://builds/hydra\n  hydra store take-over s3://builds/hydra", storeAttachCommand(t), storeTakeOverCommand(t), storeDetachCommand(t))
}

func endpointFlag(cmd *cobra.Command) *string {
	return cmd.Flags().String("endpoint", "", "the `URL` of the bucket's server, unless that is Amazon's")
}

func storeAttachCommand(t *terminal) *cobra.Command {
	cmd := &cobra.Command{
		Use: "attach s3://BUCKET/PREFIX", Short: "Save this home to a bucket, now and with every step from now on",
		Long: "Save this home's runs, batches, schedules, settings and cluster to a bucket. From then on, a step counts only once\n" +
			"the bucket has it. The keys are found as AWS's tools find theirs, in AWS_ACCESS_KEY_ID or ~/.aws for example.",
		Example: "  hydra store attach s3://builds/hydra --endpoint https://s3.example.org", Args: arguments(1, 1),
	}
	endpoint := endpointFlag(cmd)
	return inHome(cmd, func(ctx context.Context, service *runs.Service, args []string) error {
		if err := service.Home.Attach(ctx, args[0], *endpoint); err != nil {
			return err
		}
		return t.show(map[string]string{"store": args[0]}, "this home is kept in "+args[0]+"; the bucket holds its keys and your code, so keep it private\n")
	})
}

func storeTakeOverCommand(t *terminal) *cobra.Command {
	cmd := &cobra.Command{
		Use: "take-over s3://BUCKET/PREFIX", Short: "Make an empty home the one that a bucket holds",
		Long:    "Fetch a home from its bucket into this empty one. Its last machine, if it still runs, can then save nothing more.",
		Example: "  hydra store take-over s3://builds/hydra && hydra serve", Args: arguments(1, 1),
	}
	endpoint := endpointFlag(cmd)
	return inHome(cmd, func(ctx context.Context, service *runs.Service, args []string) error {
		got, err := service.Upkeep.TakeOver(ctx, args[0], *endpoint)
		if err != nil {
			return err
		}
		text := fmt.Sprintf("took %s over, with %d runs; `hydra serve` goes on with the cluster's\n", args[0], got.Runs)
		if len(got.Waiting) > 0 {
			text += "these wait for `hydra resume`, or for their batch: " + strings.Join(got.Waiting, ", ") + "\n"
		}
		for _, why := range got.LeftOut {
			text += "left out: " + why + "\n"
		}
		return exitIf(len(got.LeftOut) > 0, exitFailed, t.show(got, text))
	})
}

func storeDetachCommand(t *terminal) *cobra.Command {
	cmd := &cobra.Command{Use: "detach", Short: "Keep this home on its disk alone, and leave the bucket as it is", Example: "  hydra store detach", Args: arguments(0, 0)}
	return inHome(cmd, func(_ context.Context, service *runs.Service, _ []string) error {
		was := service.Home.Bucket()
		if err := service.Home.Detach(); err != nil {
			return err
		}
		return t.show(map[string]string{"store": ""}, "this home is no longer kept in "+was+"\n")
	})
}
