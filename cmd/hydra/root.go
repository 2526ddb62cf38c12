package main

import (
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"hydranet/internal/release"
)

func (a *app) root() *cobra.Command {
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
	root.SetOut(a.stdout)
	root.SetErr(a.stderr)
	root.PersistentFlags().BoolVar(&a.json, "json", false, "print only JSON on standard output")
	root.SetFlagErrorFunc(func(cmd *cobra.Command, err error) error {
		if strings.Contains(cmd.Use, "CMD") && strings.HasPrefix(err.Error(), "unknown") {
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
	group("Fix", a.fixCommand(), a.verifyCommand(), a.demoCommand(), a.resumeCommand(), a.forkCommand())
	group("Many at once", a.batchCommand(), a.scheduleCommand())
	group("Read", a.runsCommand(), a.showCommand(), a.logCommand(), a.diffCommand())
	group("Steer", a.signalCommands()...)
	group("Explore", a.codeCommands()...)
	group("Check", a.appCommand(), a.evidenceCommand())
	group("Serve", a.dashboardCommand(), a.dashboardTokenCommand(), a.serveCommand(), a.joinCommand(), a.clusterCommand())
	group("Maintain", a.doctorCommand(), a.sandboxCommand(), a.gcCommand(), a.versionCommand())
	root.AddCommand(a.engineCommand(), a.passwordProxyCommand())
	a.completeNames(root)
	return root
}

func usage(cmd *cobra.Command, problem string) error {
	return fmt.Errorf("%s\n  see `%s --help`", problem, cmd.CommandPath())
}

// arguments checks how many a command was given.
func arguments(least, most int) cobra.PositionalArgs {
	return func(cmd *cobra.Command, args []string) error {
		if len(args) > 0 && cmd.HasSubCommands() {
			return usage(cmd, fmt.Sprintf("there is no command `%s %s`", cmd.CommandPath(), args[0]))
		}
		if len(args) > 0 && most == 0 {
			return usage(cmd, fmt.Sprintf("unexpected argument %q; this command takes only flags, and text with spaces needs quotes", args[0]))
		}
		if len(args) > most {
			return usage(cmd, fmt.Sprintf("unexpected argument %q; put text with spaces in quotes", args[most]))
		}
		if len(args) < least {
			return usage(cmd, "an argument is missing: "+cmd.UseLine())
		}
		return nil
	}
}
