package main

import (
	"context"
	"fmt"
	"os"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"hydranet/internal/config"
	"hydranet/internal/fault"
	"hydranet/internal/runs"
	"hydranet/internal/runs/store"
	"hydranet/internal/text/shell"
	"hydranet/workers"
)

// inHome makes act a command's work, with the home open.
func inHome(cmd *cobra.Command, act func(ctx context.Context, service *runs.Service, args []string) error) *cobra.Command {
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		service, err := runs.Open(os.Getenv, workers.Loop())
		if err != nil {
			return err
		}
		defer service.Close()
		if err := act(cmd.Context(), service, args); err != nil {
			return err
		}
		// The command may have changed the cluster or a schedule, and a person may have edited the settings.
		return service.Home.Save(context.WithoutCancel(cmd.Context()))
	}
	return cmd
}

// onRun is inHome for a command whose first argument names a run.
func onRun(cmd *cobra.Command, act func(context.Context, *runs.Service, store.Run) error) *cobra.Command {
	return inHome(cmd, func(ctx context.Context, service *runs.Service, args []string) error {
		run, err := service.Home.Find(args[0])
		if err != nil {
			return err
		}
		return act(ctx, service, run)
	})
}

// parent makes a command that only holds others.
func parent(name, short, example string, commands ...*cobra.Command) *cobra.Command {
	cmd := &cobra.Command{Use: name, Short: short, Example: example, Args: arguments(0, 0), RunE: func(cmd *cobra.Command, _ []string) error { return cmd.Help() }}
	cmd.AddCommand(commands...)
	return cmd
}

func usage(cmd *cobra.Command, problem string) error {
	return fault.New("%s", problem).Remedy("see `%s --help`", cmd.CommandPath())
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

// durationFlag adds a flag that reads a time as the settings do, days included.
func durationFlag(cmd *cobra.Command, to *time.Duration, name string, value time.Duration, help string) {
	*to = value
	cmd.Flags().Var((*duration)(to), name, help)
}

type duration time.Duration

func (d *duration) Type() string { return "DURATION" }

func (d *duration) String() string {
	if *d == 0 {
		return ""
	}
	return config.FormatDuration(time.Duration(*d))
}

func (d *duration) Set(text string) error {
	parsed, err := config.ParseDuration(text)
	*d = duration(parsed)
	return err
}

// script makes shell text of a command line, as people would type it. A single argument is shell text already.
func script(args []string) string {
	if len(args) == 1 {
		return args[0]
	}
	words := make([]string, len(args))
	for i, arg := range args {
		words[i] = shell.Word(arg)
	}
	return strings.Join(words, " ")
}

// setUpSettings say how a project is installed, for every command that starts a sandbox for one.
var setUpSettings = []string{"setup", "build", "env", "services", "system_packages", "secret", "offline", "allow_host", "registry_credentials"}
