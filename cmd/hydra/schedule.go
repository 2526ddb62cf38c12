package main

import (
	"context"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"hydranet/internal/runs"
	"hydranet/internal/ui/view"
)

func scheduleCommand(t *terminal) *cobra.Command {
	var undo bool
	pause := onSchedule(t, "pause", "Start no further batch of a schedule; one that runs goes on", func(ctx context.Context, s runs.Schedules, name string) (string, error) {
		return map[bool]string{false: "paused", true: "active"}[undo], s.Pause(ctx, name, !undo)
	})
	pause.Flags().BoolVar(&undo, "undo", false, "start batches again")
	trigger := onSchedule(t, "trigger", "Start a schedule's batch now", func(ctx context.Context, s runs.Schedules, name string) (string, error) {
		err := s.Trigger(ctx, name)
		if _, up := s.Home.Server(); !up && err == nil {
			t.say("warning: no server is running, so the batch waits; start `hydra serve`")
		}
		return "triggered", err
	})
	remove := onSchedule(t, "delete", "Delete a schedule; its batches and their reports stay", func(ctx context.Context, s runs.Schedules, name string) (string, error) {
		return "deleted", s.Delete(ctx, name)
	})
	return parent("schedule", "Run a batch every night, or at other times", "  hydra schedule create nightly tasks.jsonl --cron '0 2 * * *'\n  hydra schedule list",
		scheduleCreateCommand(t), scheduleListCommand(t), pause, trigger, remove)
}

func onSchedule(t *terminal, name, short string, act func(ctx context.Context, s runs.Schedules, name string) (state string, err error)) *cobra.Command {
	cmd := &cobra.Command{Use: name + " SCHEDULE", Short: short, Example: "  hydra schedule " + name + " nightly", Args: arguments(1, 1)}
	return inHome(cmd, func(ctx context.Context, service *runs.Service, args []string) error {
		state, err := act(ctx, service.Schedules, args[0])
		if err != nil {
			return err
		}
		return t.show(map[string]string{"name": args[0], "state": state}, args[0]+" is "+state+"\n")
	})
}

func scheduleCreateCommand(t *terminal) *cobra.Command {
	var timing runs.Timing
	cmd := &cobra.Command{
		Use: "create NAME FILE --cron EXPRESSION", Short: "Have `hydra serve` run a file of tasks at set times",
		Long: "Have `hydra serve` run a file of tasks at set times, with the flags of `hydra batch`. The file is read anew each time,\n" +
			"and the keys and variables are the server's. A time is skipped while the batch before has not ended.",
		Example: "  hydra schedule create nightly tasks.jsonl --cron '0 2 * * *' --time-zone Europe/Berlin --total-cost 20", Args: arguments(2, 2),
	}
	cmd.Flags().StringVar(&timing.Cron, "cron", "", "when: minute, hour, day, month and weekday, or an `EXPRESSION` such as @daily or '@every 6h'")
	cmd.Flags().StringVar(&timing.Zone, "time-zone", "", "the `ZONE` of those times, such as Europe/Berlin (default: this machine's)")
	durationFlag(cmd, &timing.Late, "late", time.Hour, "how late a batch may still start; after that its time counts as missed")
	read := batchFlags(cmd)
	return inHome(cmd, func(ctx context.Context, service *runs.Service, args []string) error {
		if strings.TrimSpace(timing.Cron) == "" {
			return usage(cmd, "--cron is missing: '0 2 * * *' is every night at two")
		} else if timing.Late < 10*time.Second {
			return usage(cmd, "--late must be at least 10s")
		}
		manifest, err := read(args[1])
		if err != nil {
			return err
		}
		schedule, err := manifest.Request.Repeat(ctx, service, args[0], timing, func(line string) { t.say("warning: %s", line) })
		if err != nil {
			return err
		}
		return t.show(schedule, view.Schedules([]runs.Schedule{schedule}))
	})
}

func scheduleListCommand(t *terminal) *cobra.Command {
	cmd := &cobra.Command{Use: "list", Short: "List the schedules, with their next time and those that were missed", Example: "  hydra schedule list", Args: arguments(0, 0)}
	return inHome(cmd, func(ctx context.Context, service *runs.Service, _ []string) error {
		none := "no schedules; `hydra schedule create` makes one"
		listed := service.Schedules.List(ctx, func(name string, err error) { none = "no other schedules"; t.say("%s is left out: %v", name, err) })
		if _, up := service.Home.Server(); !up && len(listed) > 0 {
			t.say("warning: no server is running, so no batch runs; start `hydra serve`")
		}
		return t.list(listed, view.Schedules(listed), none)
	})
}
