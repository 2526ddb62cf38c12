package main

import (
	"context"
	"io"
	"os"

	"github.com/spf13/cobra"
	"golang.org/x/term"

	"hydranet/internal/contract"
	"hydranet/internal/runs"
	"hydranet/internal/runs/store"
	"hydranet/internal/ui/view"
)

func runsCommand(t *terminal) *cobra.Command {
	var verdict, state string
	cmd := &cobra.Command{
		Use: "runs", Short: "List the runs, newest first", Example: "  hydra runs --verdict failed", Args: arguments(0, 0),
	}
	cmd.Flags().StringVar(&verdict, "verdict", "", "only runs that ended verified, unverified or failed")
	cmd.Flags().StringVar(&state, "state", "", "only runs that are running, paused, suspended, awaiting_approval, interrupted or complete")
	return inHome(cmd, func(ctx context.Context, service *runs.Service, _ []string) error {
		filter := runs.Filter{State: contract.State(state), Verdict: contract.Verdict(verdict)}
		if err := filter.Check(); err != nil {
			return usage(cmd, err.Error())
		}
		if err := service.Home.CheckWhole(); err != nil {
			return err
		}
		listed, err := service.History.List(ctx, filter, func(run store.Run, err error) { t.say("run %s is left out: %v", run.ID, err) })
		if err != nil {
			return err
		}
		if filter != (runs.Filter{}) {
			return t.list(listed, view.Runs(listed), "no run fits; `hydra runs` lists them all")
		}
		return t.list(listed, view.Runs(listed), "no runs; `hydra demo` or `hydra fix` starts one")
	})
}

func showCommand(t *terminal) *cobra.Command {
	var markdown bool
	cmd := &cobra.Command{
		Use: "show RUN", Short: "Print a run's post-mortem: attempts, scores, checkpoints, proof and cost",
		Example: "  hydra show last\n  hydra show last --markdown > report.md", Args: arguments(1, 1),
	}
	cmd.Flags().BoolVar(&markdown, "markdown", false, "print Markdown")
	return onRun(cmd, func(ctx context.Context, service *runs.Service, run store.Run) error {
		report, err := service.History.Report(ctx, run)
		if err != nil {
			return err
		} else if markdown {
			return t.draw(report, func(out io.Writer) { view.Markdown(out, report) })
		}
		return t.draw(report, func(out io.Writer) { view.PostMortem(out, report) })
	})
}

func logCommand(t *terminal) *cobra.Command {
	var follow, full bool
	var prompt int
	cmd := &cobra.Command{
		Use: "log RUN", Short: "Print a run's events, from its workflow history",
		Example: "  hydra log last --follow\n  hydra log last --prompt 5", Args: arguments(1, 1),
	}
	cmd.Flags().BoolVarP(&follow, "follow", "f", false, "wait for new events until the run ends")
	cmd.Flags().BoolVar(&full, "full", false, "include the whole of each command, output and reply")
	cmd.Flags().IntVar(&prompt, "prompt", 0, "print the exact prompt and reply of the model call with this event `NUMBER`")
	return onRun(cmd, func(ctx context.Context, service *runs.Service, run store.Run) error {
		if cmd.Flags().Changed("prompt") {
			messages, err := service.History.Prompt(ctx, run, prompt)
			if err != nil {
				return err
			}
			return t.show(messages, view.Conversation(messages))
		}
		return service.History.Events(ctx, run, follow, func(e contract.Event) (err error) {
			var detail string
			if full {
				if detail, err = run.Text(e.Detail); err != nil {
					return err
				}
				e.Detail.Inline = detail
			}
			return t.show(e, view.LogEntry(e, detail))
		})
	})
}

func diffCommand(t *terminal) *cobra.Command {
	var at string
	cmd := &cobra.Command{
		Use: "diff RUN", Short: "Print a run's patch: its fix, its best partial one, or its work so far",
		Example: "  hydra diff last | git apply\n  hydra diff last --at 1", Args: arguments(1, 1),
	}
	cmd.Flags().StringVar(&at, "at", "", "another `CHECKPOINT`: a commit that hydra show lists, or an attempt's number")
	return onRun(cmd, func(ctx context.Context, service *runs.Service, run store.Run) error {
		diff, err := service.History.Diff(ctx, run, "", at)
		if err != nil {
			return err
		} else if t.json || term.IsTerminal(int(os.Stdout.Fd())) {
			return t.draw(diff, func(out io.Writer) { view.Diff(out, diff.Text) })
		}
		_, err = io.WriteString(t.stdout, diff.Patch)
		return err
	})
}
