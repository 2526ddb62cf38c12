package main

import (
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"

	"github.com/spf13/cobra"

	"hydranet/internal/code/workspace"
	"hydranet/internal/config"
	"hydranet/internal/sandbox/inspection"
	"hydranet/internal/ui/view"
)

func (a *app) sandboxInspectCommand() *cobra.Command {
	var o inspection.Options
	var out, node string
	cmd := &cobra.Command{
		Use: "inspect", Short: "Check on disposable sandboxes that isolation, limits and clean-up hold",
		Long: "Run a checklist against disposable sandboxes: preflight, identity, network, isolation, limits, lifecycle,\n" +
			"spend and clean-up. The report is printed, and written as Markdown and JSON. It exits with 1 unless it passed.",
		Example: "  hydra sandbox inspect\n  hydra sandbox inspect --sandbox bubblewrap --out reports\n  hydra sandbox inspect --node build-1", Args: arguments(0, 0),
	}
	cmd.Flags().StringVar(&node, "node", "", "inspect the cluster's sandbox node of this `NAME`")
	cmd.Flags().StringVar(&out, "out", "", "write inspection.md and inspection.json to this `DIR` (default: inspections in HYDRA_HOME)")
	durationFlag(cmd, &o.Budget, "timeout", inspection.DefaultBudget, "stop the inspection after this `DURATION`")
	flags := config.Bind(cmd.Flags(), "sandbox", "image")
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		settings, err := a.settings(workspace.Origin{}, flags)
		if err != nil {
			return err
		}
		if node != "" && cmd.Flags().Changed("timeout") {
			return usage(cmd, "a node keeps its own time limit; leave --timeout out")
		}
		if o.Backend, o.Image = settings.Sandbox, settings.Image; o.Budget <= 0 {
			return usage(cmd, "--timeout must be above zero")
		}
		service, err := a.service()
		if err != nil {
			return err
		}
		report, err := service.Inspect(cmd.Context(), node, o, a.progress)
		if err = errors.Join(err, cmd.Context().Err()); err != nil {
			return err
		}
		if out == "" {
			out = filepath.Join(service.Home.Dir, "inspections", report.Time.Format("20060102-150405"))
		}
		return a.showInspection(report, out)
	}
	return cmd
}

func (a *app) showInspection(report inspection.Report, dir string) error {
	encoded, err := json.MarshalIndent(report, "", "  ")
	if err != nil {
		return err
	}
	if a.json {
		err = a.emit(report)
	} else {
		_, err = fmt.Fprint(a.stdout, view.Safe(report.Markdown()))
	}
	if err != nil {
		return err
	}
	name := filepath.Join(dir, "inspection")
	if err = os.MkdirAll(dir, 0o755); err == nil {
		err = errors.Join(os.WriteFile(name+".md", []byte(report.Markdown()), 0o644), os.WriteFile(name+".json", append(encoded, '\n'), 0o644))
	}
	if err != nil {
		return fmt.Errorf("cannot write the report: %w\n  name a folder that you can write with --out", err)
	}
	if a.say("written to %s.md and .json", name); !report.Passed {
		a.say("hydra: %s", view.Safe(report.Problem()))
		return exit(exitFailed)
	}
	return nil
}
