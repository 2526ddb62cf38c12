package main

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"text/tabwriter"

	"github.com/spf13/cobra"

	"hydranet/internal/runs"
	"hydranet/internal/sandbox"
)

func (a *app) sandboxes(ctx context.Context) ([]sandbox.Info, error) {
	service, err := a.service()
	if err != nil {
		return nil, err
	}
	if docker, err := sandbox.NewDocker(ctx); err == nil {
		_ = docker.Close()
	} else {
		cause, _, _ := strings.Cut(err.Error(), "\n")
		a.say("only bubblewrap's sandboxes can be seen, since %s", cause)
	}
	return append([]sandbox.Info{}, sandbox.List(ctx, service.Home.ID)...), nil
}

func (a *app) sandboxListCommand() *cobra.Command {
	return &cobra.Command{
		Use: "ls", Short: "List this HYDRA_HOME's sandboxes", Example: "  hydra sandbox ls --json", Args: arguments(0, 0),
		RunE: func(cmd *cobra.Command, _ []string) error {
			all, err := a.sandboxes(cmd.Context())
			switch {
			case err != nil:
				return err
			case a.json:
				return a.emit(all)
			case len(all) == 0:
				_, err = fmt.Fprintln(a.stdout, "no sandbox is running")
				return err
			}
			table := tabwriter.NewWriter(a.stdout, 0, 0, 2, ' ', 0)
			fmt.Fprintln(table, "ID\tBACK END\tSTATE\tRUN\tOWNER")
			for _, info := range all {
				owner := fmt.Sprint("process ", info.Owner.PID)
				if info.Owner.Gone() {
					owner += ", gone"
				}
				fmt.Fprintf(table, "%s\t%s\t%s\t%s\t%s\n", info.ID, info.Backend, info.State, info.Owner.Run, owner)
			}
			return table.Flush()
		},
	}
}

func (a *app) sandboxControlCommands() []*cobra.Command {
	return []*cobra.Command{
		a.sandboxControl("stop", "Freeze sandboxes until `hydra sandbox start`; a command's time limit keeps running", "stopped",
			func(info sandbox.Info, ctx context.Context) error { return info.Pause(ctx, true) }),
		a.sandboxControl("start", "Let stopped sandboxes go on", "started",
			func(info sandbox.Info, ctx context.Context) error { return info.Pause(ctx, false) }),
		a.sandboxControl("rm", "Remove sandboxes for good, with their scratch files; a run starts a new one", sandbox.OutcomeRemoved,
			sandbox.Info.Remove),
	}
}

// sandboxControl makes a command that acts on whole, explicit ids, and reports the outcome for each.
func (a *app) sandboxControl(name, short, done string, act func(sandbox.Info, context.Context) error) *cobra.Command {
	cmd := &cobra.Command{
		Use: name + " ID...", Short: short, Args: arguments(1, 1<<20),
		Example: "  hydra sandbox ls\n  hydra sandbox " + name + " 3f2a9c81d07e",
	}
	cmd.RunE = func(cmd *cobra.Command, ids []string) error {
		all, err := a.sandboxes(cmd.Context())
		if err != nil {
			return err
		}
		var targets []runs.Removal
		for _, id := range ids {
			target := runs.Removal{Kind: "sandbox", ID: id, Outcome: done}
			if at := slices.IndexFunc(all, func(info sandbox.Info) bool { return info.ID == id }); at < 0 {
				target.Outcome, target.Failed = "not a sandbox of this HYDRA_HOME; `hydra sandbox ls` lists them", true
			} else if err := act(all[at], cmd.Context()); err != nil {
				target.Outcome, target.Failed = strings.ReplaceAll(err.Error(), "\n  ", "; "), true
			}
			if targets = append(targets, target); !a.json {
				fmt.Fprintf(a.stdout, "sandbox %s: %s\n", id, target.Outcome)
			}
		}
		if a.json {
			err = a.emit(map[string]any{"targets": targets})
		}
		if err == nil && slices.ContainsFunc(targets, func(r runs.Removal) bool { return r.Failed }) {
			return exit(exitFailed)
		}
		return err
	}
	return cmd
}
