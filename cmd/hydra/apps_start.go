package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"strings"
	"time"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"hydranet/internal/code/workspace"
	"hydranet/internal/config"
	"hydranet/internal/contract"
	"hydranet/internal/disk"
	"hydranet/internal/runs"
	"hydranet/internal/runs/store"
	"hydranet/internal/sandbox"
	"hydranet/internal/sandbox/apps"
	"hydranet/internal/ui/view"
	"hydranet/workers"
)

// teardownPatience bounds the wait for an orderly end after Ctrl-C. The sandbox dies with this process anyway.
const teardownPatience = time.Minute

func (a *app) appStartCommand(mode string) *cobra.Command {
	var repo, screenshot string
	var own contract.App
	cmd := &cobra.Command{Args: arguments(0, 0)}
	cmd.Flags().SortFlags = false
	cmd.Flags().StringVar(&repo, "repo", ".", "the repository's `DIR`")
	keys := []string{"app_start", "app_port", "app_health", "app_ignore_log", "app_start_timeout", "app_listen", "app_public",
		"sandbox", "image", "memory", "disk", "path", "setup", "build", "env", "services", "system_packages", "secret", "offline", "allow_host", "registry_credentials"}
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
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		if mode == contract.AppWatch && own.Interval < time.Second {
			return usage(cmd, "the time is too short: --interval needs a second or more")
		}
		origin, err := workspace.Inspect(cmd.Context(), repo)
		if err != nil {
			return err
		}
		if origin.Package != "" {
			a.progress("note: the repository's root is " + origin.Root + ", and every command runs there")
		}
		origin.Package = ""
		settings, err := a.settings(origin, flags)
		if err != nil {
			return err
		}
		settings.App.Mode, settings.App.Keep, settings.App.Interval, settings.App.Restart = mode, own.Keep, own.Interval, own.Restart
		if err := apps.CheckFree(settings.App); err != nil {
			return err
		}
		service, err := a.service()
		if err != nil {
			return err
		}
		started, unlock, err := service.PrepareApp(cmd.Context(), origin, settings, a.progress)
		if err != nil {
			return err
		}
		defer unlock()
		show := &appView{app: a, run: started, lasts: mode == contract.AppWatch || own.Keep > 0, screenshot: cmp.Or(screenshot, started.ScreenshotPath())}
		if err := a.attendApp(cmd.Context(), started, show.event); err != nil {
			return err
		}
		switch {
		case mode == contract.AppWatch:
			return nil
		case show.last.Type == "":
			return exit(exitInterrupted)
		case !show.last.Healthy:
			return exit(exitFailed)
		default:
			return nil
		}
	}
	return cmd
}

// attendApp is an app's worker until its workflow ends. Ctrl-C cancels the workflow, which then tears down.
func (a *app) attendApp(ctx context.Context, run store.Run, visit func(contract.Event) error) error {
	defer a.diagnostics.keepIn(run.LogPath())()
	worker, err := workers.Start(ctx, a.opened, run, workers.Full)
	if err != nil {
		return err
	}
	life, end := context.WithCancel(context.WithoutCancel(ctx))
	defer end()
	defer context.AfterFunc(ctx, func() {
		time.AfterFunc(teardownPatience, end)
		_ = a.opened.Cancel(life, run)
	})()
	if err = a.opened.Events(life, run, true, visit); err != nil {
		_ = a.opened.Cancel(life, run)
	}
	worker.Stop()
	return errors.Join(err, disk.RemoveAll(run.RepoDir()))
}

// appCheck is one check, as --json prints it.
type appCheck struct {
	Type contract.EventType `json:"type"`
	runs.AppStatus
	// Action is what came before it: started, restarted or reloaded.
	Action     string `json:"action,omitempty"`
	Screenshot string `json:"screenshot,omitempty"`
}

type appView struct {
	*app
	run        store.Run
	screenshot string
	// lasts is whether the sandbox is still there after a check.
	lasts   bool
	task    contract.Task
	created time.Time
	last    appCheck
}

func (v *appView) event(e contract.Event) error {
	switch {
	case e.State == contract.Suspended:
		return errors.New(e.Summary)
	case e.Task != nil:
		v.task, v.created = *e.Task, e.Time
	case e.App != nil:
		return v.check(e)
	default:
		v.progress(e.Summary)
	}
	return nil
}

func (v *appView) check(e contract.Event) error {
	now := appCheck{Type: e.Type, Action: e.App.Action, AppStatus: runs.AppStatus{ID: v.run.ID, Repo: v.task.Repo, Created: v.created, Summary: e.Summary}}
	if err := v.opened.DescribeApp(v.run, e, &now.AppStatus); err != nil {
		return err
	}
	if e.App.Screenshot != "" {
		picture, err := v.run.Get(e.App.Screenshot)
		if err = errors.Join(err, os.WriteFile(v.screenshot, picture, 0o644)); err != nil {
			return fmt.Errorf("cannot write the screenshot: %w\n  give --screenshot a file that you can write", err)
		}
		now.Screenshot = v.screenshot
	}
	before := v.last
	if v.last = now; v.json {
		return v.emit(now)
	}
	if now.Action == "" && now.Type == before.Type && now.Error == before.Error {
		return nil
	}
	text := fmt.Sprintf("%s  %s\n", now.Type, now.Summary)
	if logs := strings.TrimSpace(now.Logs); !now.Healthy && logs != "" {
		text += "    " + strings.ReplaceAll(sandbox.Clip(logs, 4<<10), "\n", "\n    ") + "\n"
	}
	if now.DesktopURL != before.DesktopURL && (v.lasts || now.Healthy) {
		text += links(now.AppStatus)
	}
	if now.Screenshot != "" {
		text += "  picture  " + now.Screenshot + "\n"
	}
	_, err := fmt.Fprint(v.stdout, view.Safe(text))
	return err
}
