package main

import (
	"errors"
	"os"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"hydranet/internal/release"
	"hydranet/internal/runs/store"
)

func root(t *terminal) *cobra.Command {
	root := &cobra.Command{
		Use:   "hydra",
		Short: "Fix a bug in a git repository, unattended, and prove the fix",
		Long: "HydraNet fixes a bug in a git repository, unattended, and proves the fix with tests.\n" +
			"It works on a private copy, runs every command in a sandbox, and survives any crash.\n\n" +
			"A RUN is named by any unique prefix of its id, or by `last`.",
		Example:       "  hydra demo\n  hydra verify\n  hydra fix --repo . --issue bug.md --test 'pytest tests/test_cart.py'",
		Version:       release.Version(),
		SilenceUsage:  true,
		SilenceErrors: true,
	}
	root.SetOut(t.stdout)
	root.SetErr(t.stderr)
	root.PersistentFlags().BoolVar(&t.json, "json", false, "print only JSON on standard output")
	root.SetFlagErrorFunc(func(cmd *cobra.Command, err error) error {
		if _, unknown := errors.AsType[*pflag.NotExistError](err); unknown && strings.Contains(cmd.Use, "CMD") {
			return usage(cmd, err.Error()+"; put -- before a command that has flags of its own")
		}
		return usage(cmd, err.Error())
	})
	group := func(title string, commands ...*cobra.Command) {
		root.AddGroup(&cobra.Group{ID: title, Title: title + ":"})
		for _, command := range commands {
			command.GroupID = title
			root.AddCommand(command)
		}
	}
	group("Fix", fixCommand(t), verifyCommand(t), demoCommand(t), resumeCommand(t), forkCommand(t))
	group("Many at once", batchCommand(t), scheduleCommand(t))
	group("Read", runsCommand(t), showCommand(t), logCommand(t), diffCommand(t))
	group("Steer", signalCommands(t)...)
	group("Explore", searchCommand(t), locateCommand(t), astGraphCommand(t), indexCommand(t), indexStatusCommand(t))
	group("Check", appCommand(t), evidenceCommand(t), actionCommand(t))
	group("Serve", mcpCommand(), dashboardCommand(t), dashboardTokenCommand(t), serveCommand(t), joinCommand(t), clusterCommand(t), storeCommand(t))
	group("Maintain", doctorCommand(t), sandboxCommand(t), gcCommand(t), versionCommand(t))
	root.AddCommand(engineCommand(), passwordProxyCommand())
	completeNames(root)
	return root
}

// completeNames has the shell complete the first argument of every command that takes a RUN, a BATCH or a SCHEDULE.
func completeNames(cmd *cobra.Command) {
	for _, sub := range cmd.Commands() {
		completeNames(sub)
	}
	words := append(strings.Fields(cmd.Use), "")
	kind, named := map[string]store.Named{"RUN": store.RunNames, "BATCH": store.BatchNames, "SCHEDULE": store.ScheduleNames}[strings.Trim(words[1], "[]")]
	if !named {
		return
	}
	cmd.ValidArgsFunction = func(_ *cobra.Command, given []string, prefix string) ([]cobra.Completion, cobra.ShellCompDirective) {
		if len(given) > 0 {
			return nil, cobra.ShellCompDirectiveNoFileComp
		}
		return kind.Complete(os.Getenv, prefix), cobra.ShellCompDirectiveNoFileComp
	}
}
