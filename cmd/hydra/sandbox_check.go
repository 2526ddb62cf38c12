package main

import (
	"bufio"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"path/filepath"
	"strings"

	"github.com/spf13/cobra"

	"hydranet/internal/code/workspace"
	"hydranet/internal/config"
	"hydranet/internal/fault"
	"hydranet/internal/runs"
	"hydranet/internal/sandbox/guard"
	"hydranet/internal/sandbox/inspection"
	"hydranet/internal/ui/view"
)

func sandboxCheckCommand(t *terminal) *cobra.Command {
	cmd := &cobra.Command{
		Use: "check CMD|-", Short: "Ask the guard whether a model may run a command; nothing is run",
		Long: "Ask the guard whether a model may run a command. It exits with 1 if not.\n" +
			"With -, it reads a JSON string a line, answers each, and exits with 0.\n" +
			"The guard is a courtesy that explains mistakes. The sandbox is the boundary.",
		Example: "  hydra sandbox check 'chmod 777 run.sh'", Args: arguments(1, 1<<20),
	}
	cmd.RunE = func(_ *cobra.Command, args []string) error {
		if len(args) == 1 && args[0] == "-" {
			return checkLines(t)
		}
		decision := guard.Check(script(args))
		return exitIf(!decision.Allowed, exitFailed, t.show(decision, view.Guard(decision)))
	}
	return cmd
}

func checkLines(t *terminal) error {
	lines := bufio.NewScanner(t.stdin)
	lines.Buffer(nil, 64<<20)
	for number := 1; lines.Scan(); number++ {
		line := strings.TrimSpace(strings.TrimPrefix(lines.Text(), "\uFEFF"))
		if line == "" {
			continue
		}
		var command string
		if line[0] != '"' || json.Unmarshal([]byte(line), &command) != nil {
			return fault.New("line %d is not a JSON string", number).Remedy(`write each command in double quotes, as in "ls -l"`)
		}
		decision := guard.Check(command)
		if err := t.show(decision, view.Guard(decision)); err != nil {
			return err
		}
	}
	return lines.Err()
}

func sandboxInspectCommand(t *terminal) *cobra.Command {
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
	return inHome(cmd, func(ctx context.Context, service *runs.Service, _ []string) error {
		settings, err := service.Settings(workspace.Origin{}, flags, t.progress)
		if err != nil {
			return err
		}
		if node != "" && cmd.Flags().Changed("timeout") {
			return usage(cmd, "a node keeps its own time limit; leave --timeout out")
		}
		if o.Backend, o.Image = settings.Sandbox, settings.Image; o.Budget <= 0 {
			return usage(cmd, "--timeout must be above zero")
		}
		report, err := service.Sandboxes.Examine(ctx, node, o, t.progress)
		if err = errors.Join(err, ctx.Err()); err != nil {
			return err
		}
		name := filepath.Join(cmp.Or(out, filepath.Join(service.Home.Dir, "inspections", report.Time.Format("20060102-150405"))), "inspection")
		if err := cmp.Or(t.show(report, report.Markdown()), report.Write(name)); err != nil {
			return err
		}
		if t.say("written to %s.md and .json", name); !report.Passed {
			t.say("hydra: %s", report.Problem())
		}
		return exitIf(!report.Passed, exitFailed, nil)
	})
}
