package main

import (
	"bufio"
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"hydranet/internal/config"
	"hydranet/internal/environment"
	"hydranet/internal/guard"
	"hydranet/internal/sandbox"
	"hydranet/internal/view"
	"hydranet/internal/workspace"
)

// maxSandboxOutput bounds each stream of `hydra sandbox run`.
const maxSandboxOutput = 4 << 20

func (a *app) sandboxCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use: "sandbox", Short: "Run a command as a run would, and manage sandboxes and their images",
		Example: "  hydra sandbox run -- pytest -q\n  hydra sandbox ls", Args: arguments(0, 0),
		RunE: func(cmd *cobra.Command, _ []string) error { return cmd.Help() },
	}
	cmd.AddCommand(a.sandboxRunCommand(), a.sandboxCheckCommand(), a.sandboxBuildCommand(), a.sandboxListCommand())
	cmd.AddCommand(append(a.sandboxControlCommands(), a.sandboxInspectCommands()...)...)
	return cmd
}

// script makes shell text of a command line. A single argument is shell text already; several are its words.
func script(args []string) string {
	if len(args) == 1 {
		return args[0]
	}
	words := make([]string, len(args))
	for i, arg := range args {
		words[i] = sandbox.Quote(arg)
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
	cmd.Flags().StringVar(&repo, "repo", ".", "the repository's `DIR`")
	cmd.Flags().StringVar(&node, "node", "", "run it on this `NODE` of the cluster")
	flags := config.Bind(cmd.Flags(), "sandbox", "image", "memory", "path", "command_timeout",
		"setup", "build", "env", "services", "system_packages", "secret", "offline", "registry_credentials")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		origin, err := workspace.Inspect(cmd.Context(), repo)
		if err != nil {
			return err
		}
		settings, err := a.settings(origin.Root, flags)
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
	case result.Lost:
		a.say("hydra: the sandbox ended during the command\n  unless it was removed, look for a command that exhausts processes or memory")
	}
	return nil
}

func (a *app) sandboxCheckCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use: "check CMD|-", Short: "Ask the guard whether a model may run a command; nothing is run",
		Long: "Ask the guard whether a model may run a command. It exits with 1 if not.\n" +
			"With -, it reads a JSON string a line, answers each, and exits with 0.\n" +
			"The guard is a courtesy that explains mistakes. The sandbox is the boundary.",
		Example: "  hydra sandbox check 'chmod 777 run.sh'", Args: arguments(1, 1<<20),
	}
	cmd.RunE = func(_ *cobra.Command, args []string) error {
		if len(args) == 1 && args[0] == "-" {
			return a.checkLines()
		}
		decision := guard.Check(script(args))
		if err := a.showDecision(decision); err != nil || decision.Allowed {
			return err
		}
		return exit(exitFailed)
	}
	return cmd
}

func (a *app) checkLines() error {
	lines := bufio.NewScanner(a.stdin)
	lines.Buffer(nil, 64<<20)
	for number := 1; lines.Scan(); number++ {
		line := strings.TrimSpace(strings.TrimPrefix(lines.Text(), "\uFEFF"))
		if line == "" {
			continue
		}
		var command string
		if line[0] != '"' || json.Unmarshal([]byte(line), &command) != nil {
			return fmt.Errorf("line %d is not a JSON string\n  write each command in double quotes, as in \"ls -l\"", number)
		}
		if err := a.showDecision(guard.Check(command)); err != nil {
			return err
		}
	}
	return lines.Err()
}

func (a *app) showDecision(decision guard.Decision) error {
	if a.json {
		return a.emit(decision)
	}
	answer := "allowed"
	if !decision.Allowed {
		answer = "blocked: " + strings.ReplaceAll(view.Safe(decision.Reason), "\n", " ")
	}
	_, err := fmt.Fprintln(a.stdout, answer)
	return err
}

func (a *app) sandboxBuildCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use: "build [python|node|go|desktop]...", Short: "Build hydra's Docker images",
		Long: "Build hydra's Docker images, those of the three languages unless some are named. A run builds what it needs by itself.\n" +
			"The desktop, for apps, is a layer over the images of Node and Python.",
		Example: "  hydra sandbox build python",
	}
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		var languages []environment.Language
		for _, arg := range args {
			if arg == "desktop" {
				continue
			}
			at := slices.IndexFunc(environment.Languages, func(l environment.Language) bool { return strings.EqualFold(string(l), arg) })
			if at < 0 {
				return fmt.Errorf("there is no image called %q\n  name python, node, go or desktop", arg)
			}
			languages = append(languages, environment.Languages[at])
		}
		if len(args) == 0 {
			languages = environment.Languages
		}
		service, err := a.service()
		if err != nil {
			return err
		}
		var images []environment.Image
		for _, language := range languages {
			image, err := service.BuildImage(cmd.Context(), language, a.progress)
			if err != nil {
				return err
			}
			images = append(images, image)
		}
		if slices.Contains(args, "desktop") {
			desktops, err := service.BuildDesktops(cmd.Context(), a.progress)
			if images = append(images, desktops...); err != nil {
				return err
			}
		}
		if a.json {
			return a.emit(map[string]any{"images": images})
		}
		for _, image := range images {
			fmt.Fprintf(a.stdout, "%s  %s  %s\n", image.Name, image.ID, view.Safe(image.Tools))
		}
		return nil
	}
	return cmd
}
