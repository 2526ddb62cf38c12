package main

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/spf13/cobra"

	"hydranet/internal/config"
	"hydranet/internal/propose/demo"
	"hydranet/internal/propose/model"
	"hydranet/internal/runs"
	"hydranet/internal/sandbox"
	"hydranet/internal/sandbox/environment"
)

func (a *app) demoCommand() *cobra.Command {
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
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		ctx := cmd.Context()
		service, err := a.service()
		if err != nil {
			return err
		}
		if err := os.MkdirAll(service.Home.Demos(), 0o700); err != nil {
			return err
		}
		dir, err := os.MkdirTemp(service.Home.Demos(), example+"-")
		if err != nil {
			return err
		}
		if err := demo.Create(ctx, example, dir); err != nil {
			return err
		}
		origin, settings, err := a.inspect(ctx, dir, flags)
		if err != nil {
			return err
		}
		issue, err := a.readIssue(ctx, filepath.Join(dir, "ISSUE.md"))
		if err != nil {
			return err
		}
		if !cmd.Flags().Changed("model") {
			settings.Model = a.demoModel(ctx, settings.Model)
		}
		if settings.Model == demo.Model {
			if example != demo.Example {
				return fmt.Errorf("the scripted model knows only the %s example\n  leave out --example, or pass --model", demo.Example)
			}
			a.say("This demo uses a SCRIPTED model. The engine, the sandbox, the tests and the Reaper are real.")
		}
		// Bubblewrap needs no image, which spares a first demo the build.
		if settings.Sandbox == "" && settings.Image == "" && !slices.ContainsFunc(environment.Diagnose(ctx, sandbox.BackendBubblewrap), func(f environment.Finding) bool { return !f.OK }) {
			settings.Sandbox = sandbox.BackendBubblewrap
		}
		a.say("example: %s\n\n%s\n", dir, issue)
		request := runs.Request{Origin: origin, Issue: issue, Settings: settings, Local: true, Progress: a.progress}
		if dashboard {
			return a.demoInBrowser(ctx, request)
		}
		return a.fix(ctx, request, false)
	}
	return cmd
}

// demoPace is how long the scripted model takes over a reply while someone watches.
const demoPace = 2 * time.Second

// demoInBrowser is the run's worker as `hydra fix` would be. If it had to serve the page, it goes on serving afterwards.
func (a *app) demoInBrowser(ctx context.Context, request runs.Request) error {
	site, err := a.site(ctx, "")
	if err != nil {
		return err
	}
	defer site.stop()
	run, unlock, err := a.opened.Prepare(ctx, request)
	if err != nil {
		return err
	}
	defer unlock()
	link, err := a.signIn(ctx, site.url+"/runs/"+run.ID, true)
	if err != nil {
		return err
	}
	a.say("the War Room: %s", link)
	ended := a.attend(demo.Paced(ctx, demoPace), run, unlock, attendance{})
	return cmp.Or(site.wait(a), ended)
}

// demoModel is the user's model if it answers, and otherwise the scripted one.
func (a *app) demoModel(ctx context.Context, name string) string {
	var err error
	if name == "" {
		if name, err = model.Default(ctx, a.getenv); err != nil {
			a.say("No model is reachable; `hydra doctor` says how to get one.")
			return demo.Model
		}
	}
	if _, err = a.opened.CheckModel(ctx, name); err != nil {
		a.progress(err.Error())
		return demo.Model
	}
	return name
}
