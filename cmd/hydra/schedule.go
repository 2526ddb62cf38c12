package main

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"strings"
	"text/tabwriter"
	"time"

	"github.com/spf13/cobra"

	"hydranet/internal/runs"
	"hydranet/internal/ui/view"
)

func (a *app) scheduleCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use: "schedule", Short: "Run a batch every night, or at other times",
		Example: "  hydra schedule create nightly tasks.jsonl --cron '0 2 * * *'\n  hydra schedule list", Args: arguments(0, 0),
		RunE: func(cmd *cobra.Command, _ []string) error { return cmd.Help() },
	}
	var undo bool
	pause := a.onSchedule("pause", "Start no further batch of a schedule; one that runs goes on", func(ctx context.Context, name string) (string, error) {
		return map[bool]string{false: "paused", true: "active"}[undo], a.opened.PauseSchedule(ctx, name, !undo)
	})
	pause.Flags().BoolVar(&undo, "undo", false, "start batches again")
	cmd.AddCommand(a.scheduleCreateCommand(), a.scheduleListCommand(), pause,
		a.onSchedule("trigger", "Start a schedule's batch now", func(ctx context.Context, name string) (string, error) {
			err := a.opened.TriggerSchedule(ctx, name)
			if _, up := a.opened.Home.Server(); !up && err == nil {
				a.say("warning: no server is running, so the batch waits; start `hydra serve`")
			}
			return "triggered", err
		}),
		a.onSchedule("delete", "Delete a schedule; its batches and their reports stay", func(ctx context.Context, name string) (string, error) {
			return "deleted", a.opened.DeleteSchedule(ctx, name)
		}))
	return cmd
}

func (a *app) onSchedule(name, short string, act func(ctx context.Context, name string) (state string, err error)) *cobra.Command {
	return &cobra.Command{
		Use: name + " SCHEDULE", Short: short, Example: "  hydra schedule " + name + " nightly", Args: arguments(1, 1),
		RunE: func(cmd *cobra.Command, args []string) error {
			if _, err := a.service(); err != nil {
				return err
			}
			state, err := act(cmd.Context(), args[0])
			if err != nil {
				return err
			}
			if a.json {
				return a.emit(map[string]string{"name": args[0], "state": state})
			}
			_, err = fmt.Fprintf(a.stdout, "%s is %s\n", args[0], state)
			return err
		},
	}
}

// localZone names this machine's time zone, or UTC if it has no name.
func (a *app) localZone() string {
	link, _ := os.Readlink("/etc/localtime")
	_, name, _ := strings.Cut(link, "zoneinfo/")
	name = cmp.Or(strings.TrimPrefix(a.getenv("TZ"), ":"), name)
	if _, err := time.LoadLocation(name); err != nil || name == "" {
		return "UTC"
	}
	return name
}

func (a *app) scheduleCreateCommand() *cobra.Command {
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
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		if strings.TrimSpace(timing.Cron) == "" {
			return usage(cmd, "--cron is missing: '0 2 * * *' is every night at two")
		}
		if timing.Zone = cmp.Or(timing.Zone, a.localZone()); timing.Late < 10*time.Second {
			return usage(cmd, "--late must be at least 10s")
		}
		manifest, err := read(args[1])
		if err != nil {
			return err
		}
		service, err := a.service()
		if err != nil {
			return err
		}
		request := manifest.Request
		request.Schedule = args[0]
		encoded, err := json.Marshal(request)
		if err != nil {
			return err
		}
		if err := service.CreateSchedule(cmd.Context(), args[0], request.File, timing, encoded); err != nil {
			return err
		}
		if err := a.serverCanRun(cmd.Context(), encoded); err != nil {
			a.progress("warning: " + err.Error())
		}
		schedule, err := service.Schedule(cmd.Context(), args[0])
		if err != nil {
			return err
		}
		if schedule.Next.IsZero() {
			a.progress("warning: no date fits this --cron, so only `hydra schedule trigger` starts a batch")
		}
		if a.json {
			return a.emit(schedule)
		}
		return a.printSchedules([]runs.Schedule{schedule})
	}
	return cmd
}

// serverCanRun asks the server itself, whose variables and keys may differ from this shell's.
func (a *app) serverCanRun(ctx context.Context, request json.RawMessage) error {
	if _, up := a.opened.Home.Server(); !up {
		return errors.New("no server is running, and without one every time is missed\n  keep `hydra serve` running where it can reach the model")
	}
	if err := a.opened.CheckServer(ctx, request); err != nil {
		return fmt.Errorf("the server could not run this batch now: %w", err)
	}
	return nil
}

func (a *app) scheduleListCommand() *cobra.Command {
	return &cobra.Command{
		Use: "list", Short: "List the schedules, with their next time and those that were missed", Example: "  hydra schedule list", Args: arguments(0, 0),
		RunE: func(cmd *cobra.Command, _ []string) error {
			service, err := a.service()
			if err != nil {
				return err
			}
			listed := []runs.Schedule{}
			for _, name := range service.ScheduleNames() {
				if schedule, err := service.Schedule(cmd.Context(), name); err != nil {
					a.progress(fmt.Sprintf("%s is left out: %v", name, err))
				} else {
					listed = append(listed, schedule)
				}
			}
			if _, up := service.Home.Server(); !up && len(listed) > 0 {
				a.say("warning: no server is running, so no batch runs; start `hydra serve`")
			}
			if a.json {
				return a.emit(listed)
			}
			if len(listed) == 0 {
				a.say("no schedules; `hydra schedule create` makes one")
				return nil
			}
			return a.printSchedules(listed)
		},
	}
}

func (a *app) printSchedules(listed []runs.Schedule) error {
	table := tabwriter.NewWriter(a.stdout, 0, 0, 2, ' ', 0)
	fmt.Fprintln(table, "NAME\tCRON\tNEXT\tSTARTED\tMISSED\tSKIPPED\tFILE")
	for _, s := range listed {
		next := map[bool]string{true: "paused", false: "never"}[s.Paused]
		if zone, err := time.LoadLocation(s.Zone); err == nil && !s.Next.IsZero() {
			next = s.Next.In(zone).Format(time.DateTime) + " " + s.Zone
		}
		fmt.Fprintf(table, "%s\t%s\t%s\t%d\t%d\t%d\t%s\n", s.Name, view.Safe(s.Cron), next, s.Started, s.Missed, s.Skipped, view.Safe(s.File))
	}
	return table.Flush()
}
