package main

import (
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"hydranet/internal/config"
	"hydranet/internal/sandbox"
	"hydranet/internal/text/shell"
)

// maxSandboxOutput bounds each stream of `hydra sandbox run`.
const maxSandboxOutput = 4 << 20

func (a *app) sandboxCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use: "sandbox", Short: "Run a command as a run would, and manage sandboxes and their images",
		Example: "  hydra sandbox run -- pytest -q\n  hydra sandbox ls", Args: arguments(0, 0),
		RunE: func(cmd *cobra.Command, _ []string) error { return cmd.Help() },
	}
	cmd.AddCommand(a.sandboxRunCommand(), a.sandboxCheckCommand(), a.sandboxBuildCommand(), a.sandboxListCommand(), a.sandboxInspectCommand())
	cmd.AddCommand(a.sandboxControlCommands()...)
	return cmd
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

func (a *app) sandboxRunCommand() *cobra.Command {
	var repo, node string
	cmd := &cobra.Command{
		Use: "run [flags] -- CMD...", Short: "Run a command in a sandbox, on a private copy of the repository",
		Long: "Run a command in the sandbox that `hydra fix` would use, after its services and --build.\n" +
			"The copy is thrown away afterwards, and the guard is not asked. One argument is read as shell text.\n" +
			"Output is printed when the command ends, or from a --node as it comes.\n" +
			"hydra exits with the command's exit code, or 124 after a timeout.",
		Example: "  hydra sandbox run -- pytest -q\n  hydra sandbox run --json -- 'npm test | tail'", Args: arguments(1, 1<<20),
	}
	cmd.Flags().StringVar(&repo, "repo", ".", repoUsage)
	cmd.Flags().StringVar(&node, "node", "", "run it on this `NODE` of the cluster")
	flags := config.Bind(cmd.Flags(), "sandbox", "image", "memory", "disk", "path", "command_timeout",
		"setup", "build", "env", "services", "system_packages", "secret", "offline", "allow_host", "registry_credentials")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		origin, settings, err := a.inspect(cmd.Context(), repo, flags)
		if err != nil {
			return err
		}
		service, err := a.service()
		if err != nil {
			return err
		}
		command := sandbox.Command{Script: script(args), Timeout: settings.CommandTimeout, MaxOutput: maxSandboxOutput}
		live := node != "" && !a.json
		if live {
			command.Stdout, command.Stderr = func(p []byte) { _, _ = a.stdout.Write(p) }, func(p []byte) { _, _ = a.stderr.Write(p) }
		}
		result, err := service.InSandbox(cmd.Context(), node, origin, settings, command, a.progress)
		if err != nil {
			return err
		}
		if live {
			result.Stdout, result.Stderr = "", ""
		}
		if err := a.showResult(result); err != nil || result.ExitCode == 0 {
			return err
		}
		return exit(result.ExitCode)
	}
	return cmd
}

func (a *app) showResult(result sandbox.Result) error {
	if a.json {
		return a.emit(result)
	}
	fmt.Fprint(a.stdout, result.Stdout)
	fmt.Fprint(a.stderr, result.Stderr)
	switch {
	case result.TimedOut:
		a.say("hydra: the command was killed at its time limit\n  raise it with --command-timeout")
	case result.OutOfMemory:
		a.say("hydra: the command ran out of memory\n  raise the limit with --memory")
	case result.OutOfDisk:
		a.say("hydra: the command filled its disk space\n  raise the limit with --disk, or free some space")
	case result.Lost:
		a.say("hydra: the sandbox ended during the command\n  unless it was removed, look for a command that exhausts processes or memory")
	}
	return nil
}
