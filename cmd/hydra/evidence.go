package main

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"hydranet/internal/code/workspace"
	"hydranet/internal/config"
	"hydranet/internal/contract"
	"hydranet/internal/proof/evidence"
	"hydranet/internal/runs"
	"hydranet/internal/ui/view"
)

func (a *app) evidenceCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use: "evidence", Short: "Record what commands did on a commit, and check such a record in a merge gate",
		Example: "  hydra evidence make --out evidence.json -- pytest -q\n  hydra evidence verify evidence.json --head $(git rev-parse HEAD)",
		Args:    arguments(0, 0), RunE: func(cmd *cobra.Command, _ []string) error { return cmd.Help() },
	}
	cmd.AddCommand(a.evidenceMakeCommand(), a.evidenceVerifyCommand(), &cobra.Command{
		Use: "schema", Short: "Print the JSON Schema of " + evidence.Format, Example: "  hydra evidence schema >schema.json", Args: arguments(0, 0),
		RunE: func(*cobra.Command, []string) error { _, err := fmt.Fprint(a.stdout, evidence.Schema); return err },
	})
	return cmd
}

func (a *app) evidenceMakeCommand() *cobra.Command {
	var repo, out string
	smoke := runs.Smoke{Progress: a.progress}
	cmd := &cobra.Command{
		Use: "make [flags] -- CMD...", Short: "Run commands on a commit in a fresh sandbox, and record the facts",
		Long: "Run commands in a fresh sandbox on exactly the files of a commit, and print the evidence. Uncommitted work takes\n" +
			"no part. With --out it is written to a file, with the logs and artifacts in a folder beside it.\n" +
			"It exits with 1 if the evidence says failed, and with 2 if none could be made.",
		Example: "  hydra evidence make -- pytest -q\n  hydra evidence make --head main --out evidence.json --run 'npm run lint' --artifact coverage.xml -- npm test",
	}
	cmd.Flags().StringVar(&repo, "repo", ".", "the repository's `DIR`")
	cmd.Flags().StringVar(&smoke.Revision, "head", "HEAD", "the commit, as any `REVISION` that git knows")
	cmd.Flags().StringVar(&out, "out", "", "write the evidence to this `FILE`")
	cmd.Flags().StringArrayVar(&smoke.Commands, "run", nil, "a `CMD` to run first; repeatable")
	cmd.Flags().StringArrayVar(&smoke.Artifacts, "artifact", nil, "a file, folder or `PATTERN` in the workspace to keep; needs --out; repeatable")
	flags := config.Bind(cmd.Flags(), "sandbox", "image", "memory", "disk", "suite_timeout", "test_timeout",
		"setup", "build", "env", "services", "system_packages", "secret", "offline", "allow_host", "registry_credentials")
	cmd.RunE = func(cmd *cobra.Command, args []string) (err error) {
		if len(args) > 0 {
			smoke.Commands = append(smoke.Commands, script(args))
		}
		if problem := smokeProblem(smoke, out); problem != "" {
			return usage(cmd, problem)
		}
		if err := discardEvidence(out); err != nil {
			return err
		}
		if smoke.Origin, err = workspace.Inspect(cmd.Context(), repo); err != nil {
			return err
		}
		if n := len(smoke.Origin.Uncommitted); n > 0 && smoke.Revision == "HEAD" {
			a.say("the evidence is about HEAD, without your uncommitted changes (paths: %d)", n)
		}
		var settings contract.Settings
		smoke.Settings = func(files workspace.Origin) (_ contract.Settings, err error) {
			settings, err = a.settings(files, flags)
			return settings, err
		}
		service, err := a.service()
		if err != nil {
			return err
		}
		draft, err := service.Evidence(cmd.Context(), smoke)
		if err != nil {
			return err
		}
		return a.showEvidence(draft, out, evidence.SecretsOf(settings.Env, settings.Secrets))
	}
	return cmd
}

func smokeProblem(smoke runs.Smoke, out string) string {
	switch {
	case len(smoke.Commands) == 0 || slices.ContainsFunc(smoke.Commands, func(c string) bool { return strings.TrimSpace(c) == "" }):
		return "a command is missing: put it after --, as in `hydra evidence make -- pytest -q`"
	case len(smoke.Commands) > evidence.MaxCommands:
		return fmt.Sprintf("evidence holds at most %d commands", evidence.MaxCommands)
	case len(smoke.Artifacts) > 0 && out == "":
		return "--artifact needs --out, since artifacts are kept beside the evidence's file"
	}
	for _, pattern := range smoke.Artifacts {
		if _, err := path.Match(pattern, ""); err != nil || !fs.ValidPath(path.Clean(pattern)) {
			return fmt.Sprintf("--artifact %q is not a path or a pattern inside the repository", pattern)
		}
	}
	return ""
}

// discardEvidence removes earlier evidence, which a gate would take for the result of a `make` that broke off.
func discardEvidence(file string) error {
	content, err := evidence.ReadFile(os.OpenFile, file, evidence.MaxSize)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return nil
	case err != nil || len(content) > 0 && !strings.Contains(string(content), "hydra.sandbox_smoke."):
		return fmt.Errorf("%s exists and is not evidence\n  give --out the name of a new file", file)
	default:
		return os.Remove(file)
	}
}

func (a *app) showEvidence(draft evidence.Draft, out string, secrets evidence.Secrets) (err error) {
	var made evidence.Evidence
	if out == "" {
		made = draft.Finish(secrets)
	} else if made, err = draft.Write(out, secrets); err != nil {
		return fmt.Errorf("cannot write the evidence: %w\n  give --out a file that you can write", err)
	}
	switch {
	case a.json:
		err = a.emit(made)
	case out == "":
		_, err = a.stdout.Write(made.JSON())
	default:
		_, err = fmt.Fprintf(a.stdout, "%s for %s: %s\n", made.Verdict, made.HeadCommit, out)
	}
	if err == nil && made.Verdict != evidence.Passed {
		a.say("hydra: %s", view.Safe(made.FailureReason))
		return exit(exitFailed)
	}
	return err
}
