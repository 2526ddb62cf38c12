package main

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"hydranet/internal/config"
	"hydranet/internal/fault"
	"hydranet/internal/lang"
	"hydranet/internal/runs"
	"hydranet/internal/sandbox"
	"hydranet/internal/sandbox/environment"
	"hydranet/internal/ui/view"
)

// maxSandboxOutput bounds each stream of `hydra sandbox run`.
const maxSandboxOutput = 4 << 20

func sandboxCommand(t *terminal) *cobra.Command {
	return parent("sandbox", "Run a command as a run would, and manage sandboxes and their images", "  hydra sandbox run -- pytest -q\n  hydra sandbox ls",
		sandboxRunCommand(t), sandboxCheckCommand(t), sandboxBuildCommand(t), sandboxListCommand(t), sandboxInspectCommand(t),
		sandboxControl(t, "stop", "Freeze sandboxes until `hydra sandbox start`; a command's time limit keeps running", "stopped",
			func(info sandbox.Info, ctx context.Context) error { return info.Pause(ctx, true) }),
		sandboxControl(t, "start", "Let stopped sandboxes go on", "started",
			func(info sandbox.Info, ctx context.Context) error { return info.Pause(ctx, false) }),
		sandboxControl(t, "rm", "Remove sandboxes for good, with their scratch files; a run starts a new one", sandbox.OutcomeRemoved,
			sandbox.Info.Remove),
	)
}

func sandboxRunCommand(t *terminal) *cobra.Command {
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
	flags := config.Bind(cmd.Flags(), append([]string{"sandbox", "image", "memory", "disk", "path", "command_timeout"}, setUpSettings...)...)
	return inHome(cmd, func(ctx context.Context, service *runs.Service, args []string) error {
		origin, settings, err := service.Inspect(ctx, repo, flags, t.progress)
		if err != nil {
			return err
		}
		command := sandbox.Command{Script: script(args), Timeout: settings.CommandTimeout, MaxOutput: maxSandboxOutput}
		live := node != "" && !t.json
		if live {
			command.Stdout, command.Stderr = func(p []byte) { _, _ = t.stdout.Write(p) }, func(p []byte) { _, _ = t.stderr.Write(p) }
		}
		result, err := service.Sandboxes.Run(ctx, node, origin, settings, command, t.progress)
		if err != nil {
			return err
		}
		return exitIf(result.ExitCode != 0, result.ExitCode, t.draw(result, func(out io.Writer) {
			if !live {
				fmt.Fprint(out, result.Stdout)
				fmt.Fprint(t.stderr, result.Stderr)
			}
			fmt.Fprint(t.stderr, view.CutShort(result))
		}))
	})
}

func sandboxBuildCommand(t *terminal) *cobra.Command {
	cmd := &cobra.Command{
		Use: "build [python|node|go|rust|cpp|java|desktop]...", Short: "Build hydra's Docker images",
		Long: "Build hydra's Docker images, those of all languages unless some are named. A run builds what it needs by itself.\n" +
			"The desktop, for apps, is a layer over the images of Node and Python.",
		Example: "  hydra sandbox build python",
	}
	return inHome(cmd, func(ctx context.Context, service *runs.Service, args []string) error {
		var languages []environment.Language
		for _, arg := range args {
			if arg == "desktop" {
				continue
			}
			at := slices.IndexFunc(environment.Languages, func(l environment.Language) bool { return strings.EqualFold(lang.Slug(string(l)), arg) })
			if at < 0 {
				return fault.New("there is no image called %q", arg).Remedy("name python, node, go, rust, cpp, java or desktop")
			}
			languages = append(languages, environment.Languages[at])
		}
		if len(args) == 0 {
			languages = environment.Languages
		}
		images, err := service.Sandboxes.BuildImages(ctx, languages, slices.Contains(args, "desktop"), t.progress)
		if err != nil {
			return err
		}
		return t.show(map[string]any{"images": images}, view.Images(images))
	})
}

func sandboxListCommand(t *terminal) *cobra.Command {
	cmd := &cobra.Command{Use: "ls", Short: "List this HYDRA_HOME's sandboxes", Example: "  hydra sandbox ls --json", Args: arguments(0, 0)}
	return inHome(cmd, func(ctx context.Context, service *runs.Service, _ []string) error {
		all := service.Sandboxes.List(ctx, t.progress)
		return t.show(all, cmp.Or(view.Sandboxes(all), "no sandbox is running\n"))
	})
}

// sandboxControl makes a command that acts on whole, explicit ids, and reports the outcome for each.
func sandboxControl(t *terminal, name, short, done string, act func(sandbox.Info, context.Context) error) *cobra.Command {
	cmd := &cobra.Command{
		Use: name + " ID...", Short: short, Args: arguments(1, 1<<20),
		Example: "  hydra sandbox ls\n  hydra sandbox " + name + " 3f2a9c81d07e",
	}
	return inHome(cmd, func(ctx context.Context, service *runs.Service, args []string) error {
		return showRemovals(t, service.Sandboxes.Each(ctx, args, done, act, t.progress))
	})
}
