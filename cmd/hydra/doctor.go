package main

import (
	"context"
	"fmt"
	"os/exec"
	"slices"
	"strings"

	"github.com/docker/go-units"
	"github.com/spf13/cobra"

	"hydranet/internal/cluster/mesh"
	"hydranet/internal/code/workspace"
	"hydranet/internal/config"
	"hydranet/internal/contract"
	"hydranet/internal/disk"
	"hydranet/internal/runs"
	"hydranet/internal/sandbox/environment"
	"hydranet/internal/ui/view"
)

func (a *app) doctorCommand() *cobra.Command {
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
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		if repair {
			if err := a.repairEngine(cmd.Context()); err != nil {
				return err
			}
		}
		checks := a.diagnose(cmd.Context(), repo, flags)
		healthy := !slices.ContainsFunc(checks, func(f environment.Finding) bool { return !f.OK })
		if a.json {
			if err := a.emit(map[string]any{"ok": healthy, "checks": checks}); err != nil {
				return err
			}
		} else {
			for _, check := range checks {
				text := fmt.Sprintf("%-4s %-11s %s\n%s", map[bool]string{true: "ok", false: "FAIL"}[check.OK], check.Name, check.Detail, check.Remedy)
				fmt.Fprintln(a.stdout, strings.ReplaceAll(view.Safe(strings.TrimSpace(text)), "\n", "\n                 "))
			}
		}
		if !healthy {
			return exit(exitUsage)
		}
		return nil
	}
	return cmd
}

func (a *app) diagnose(ctx context.Context, repo string, flags *config.Flags) []environment.Finding {
	var checks []environment.Finding
	check := func(name, detail string, err error) bool {
		finding := environment.Finding{Name: name, OK: err == nil, Detail: detail}
		if err != nil {
			finding.Detail, finding.Remedy, _ = strings.Cut(strings.ReplaceAll(err.Error(), "\n  ", "\n"), "\n")
		}
		checks = append(checks, finding)
		return finding.OK
	}
	version, err := exec.CommandContext(ctx, "git", "--version").Output()
	if err != nil {
		err = fmt.Errorf("git does not run: %w\n  install it (apt install git)", err)
	}
	check("git", strings.TrimSpace(string(version)), err)
	var origin workspace.Origin
	if repo != "" {
		if origin, err = workspace.Inspect(ctx, repo); err == nil {
			err = origin.CanDeliver(ctx)
		}
		check("repository", origin.Root, err)
	}
	settings, err := a.settings(origin, flags)
	check("settings", "valid", err)
	service, err := a.service()
	if err != nil {
		checks = append(checks, environment.Diagnose(ctx, settings.Sandbox)...)
		check("disk", "", err)
		return checks
	}
	if mesh.Serving(service.Home) {
		// A run needs neither a sandbox nor a model of this machine.
		for _, role := range []contract.Role{contract.RoleSandbox, contract.RoleInference} {
			why, err := mesh.Shortage(service.Home, role)
			if why != "" {
				err = fmt.Errorf("a run would wait for a node: %s\n  `hydra cluster status` says more, and `hydra fix --local` does without", why)
			}
			check(string(role), "a node of the cluster has room", err)
		}
	} else {
		if mesh.Exists(service.Home) {
			check("cluster", "not in use until `hydra serve` runs, so a run stays on this machine", nil)
		}
		checks = append(checks, environment.Diagnose(ctx, settings.Sandbox)...)
	}
	if named := flags.Has("model"); named || !mesh.Serving(service.Home) {
		a.diagnoseModel(ctx, settings, named, check)
	}
	free, _ := disk.Free(service.Home.Dir)
	check("disk", fmt.Sprintf("%s free in %s", units.BytesSize(float64(free)), service.Home.Dir), disk.Require(service.Home.Dir, runs.MinFreeToStart))

	detail, err := a.diagnoseEngine(ctx, service)
	check("engine", detail, err)
	return checks
}
