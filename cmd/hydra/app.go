package main

import (
	"cmp"
	"context"
	"strings"
	"time"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"hydranet/internal/config"
	"hydranet/internal/contract"
	"hydranet/internal/fault"
	"hydranet/internal/runs"
	"hydranet/internal/sandbox/apps"
	"hydranet/internal/ui/view"
	"hydranet/workers"
)

func appCommand(t *terminal) *cobra.Command {
	return parent("app", "Run the project's app in a sandbox with a desktop, and check its health", "  hydra app run\n  hydra app watch --start 'npm run dev' --port 3000",
		appStartCommand(t, contract.AppValidate), appStartCommand(t, contract.AppWatch), appListCommand(t), appOpenCommand(t), appRemoveCommand(t))
}

func appStartCommand(t *terminal, mode string) *cobra.Command {
	var repo, screenshot string
	var own contract.App
	cmd := &cobra.Command{Args: arguments(0, 0)}
	cmd.Flags().SortFlags = false
	cmd.Flags().StringVar(&repo, "repo", ".", "the repository's `DIR`, or the app's own folder in it")
	keys := []string{"app_start", "app_port", "app_health", "app_ignore_log", "app_start_timeout", "app_listen", "app_public", "sandbox", "image", "memory", "disk", "path"}
	keys = append(keys, setUpSettings...)
	if mode == contract.AppValidate {
		cmd.Use, cmd.Short = "run", "Validate the app: install, build, start, health, end-to-end tests, a screenshot, teardown"
		cmd.Long = cmd.Short + ".\nIt works on a copy of the checkout, in a fresh sandbox, and exits with 1 if a stage fails."
		cmd.Example = "  hydra app run --screenshot app.png\n  hydra app run --e2e 'npx playwright test' --keep 10m"
		cmd.Flags().StringVar(&screenshot, "screenshot", "", "write the screenshot to this `FILE` (default: in HYDRA_HOME)")
		durationFlag(cmd, &own.Keep, "keep", 0, "leave the app up for this `DURATION` before the teardown")
		keys = append(keys, "app_e2e", "suite_timeout")
	} else {
		cmd.Use, cmd.Short = "watch", "Keep the app running: sync every change, reload or restart, and check its health"
		cmd.Long = cmd.Short + ".\nIt goes on until Ctrl-C. With --json it prints a line for each check."
		cmd.Example = "  hydra app watch\n  hydra app watch --start 'python3 server.py' --port 8080"
		durationFlag(cmd, &own.Interval, "interval", apps.DefaultInterval, "the `DURATION` between two checks")
		cmd.Flags().BoolVar(&own.Restart, "restart", false, "restart the app before each check")
	}
	// Here every setting of the app goes without its prefix.
	cmd.Flags().SetNormalizeFunc(func(_ *pflag.FlagSet, name string) pflag.NormalizedName {
		return pflag.NormalizedName(strings.TrimPrefix(name, "app-"))
	})
	flags := config.Bind(cmd.Flags(), keys...)
	return inHome(cmd, func(ctx context.Context, service *runs.Service, _ []string) error {
		if mode == contract.AppWatch && own.Interval < time.Second {
			return usage(cmd, "the time is too short: --interval needs a second or more")
		}
		origin, settings, err := service.Inspect(ctx, repo, flags, t.progress)
		if err != nil {
			return err
		}
		settings.App.Mode, settings.App.Keep, settings.App.Interval, settings.App.Restart = mode, own.Keep, own.Interval, own.Restart
		app, unlock, err := service.Apps.Prepare(ctx, origin, settings, t.progress)
		if err != nil {
			return err
		}
		defer unlock()
		var last runs.AppCheck
		err = workers.AttendApp(ctx, service, app, service.Apps.Checks(app, screenshot, t.progress, func(now runs.AppCheck) error {
			defer func() { last = now }()
			return t.show(now, view.AppCheck(now, last, mode == contract.AppWatch || own.Keep > 0))
		}))
		if mode == contract.AppValidate && last.Type == "" {
			return exitIf(true, exitInterrupted, err)
		}
		return exitIf(mode == contract.AppValidate && !last.Healthy, exitFailed, err)
	})
}

func appListCommand(t *terminal) *cobra.Command {
	cmd := &cobra.Command{Use: "ls", Short: "List the app sandboxes", Example: "  hydra app ls --json", Args: arguments(0, 0)}
	return inHome(cmd, func(ctx context.Context, service *runs.Service, _ []string) error {
		all, err := service.Apps.List(ctx)
		if err != nil {
			return err
		}
		return t.show(all, cmp.Or(view.Apps(all), "there is no app sandbox\n"))
	})
}

func appOpenCommand(t *terminal) *cobra.Command {
	cmd := &cobra.Command{
		Use: "open APP|RUN", Short: "Print the links to a running app and its desktop, also for `hydra fix --app watch`",
		Example: "  hydra app open last", Args: arguments(1, 1),
	}
	return inHome(cmd, func(ctx context.Context, service *runs.Service, args []string) error {
		found, err := service.Apps.FindShown(args[0])
		if err != nil {
			return err
		}
		status, err := service.Apps.Status(ctx, found)
		if err != nil {
			return err
		} else if status.DesktopURL == "" {
			return fault.New("%s shows no app now", found.ID).Remedy("wait for its first check, or start one with `hydra app watch`")
		}
		return t.show(status, view.AppLinks(status))
	})
}

func appRemoveCommand(t *terminal) *cobra.Command {
	cmd := &cobra.Command{Use: "rm APP", Short: "End an app sandbox, and delete its record", Example: "  hydra app rm last", Args: arguments(1, 1)}
	return inHome(cmd, func(ctx context.Context, service *runs.Service, args []string) error {
		found, err := service.Home.FindApp(args[0])
		if err == nil {
			err = service.Apps.Remove(ctx, found)
		}
		if err != nil {
			return err
		}
		return t.show(map[string]string{"removed": found.ID}, "removed "+found.ID+"\n")
	})
}
