package main

import (
	"context"
	"fmt"
	"io"
	"os"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"hydranet/internal/code/workspace"
	"hydranet/internal/config"
	"hydranet/internal/fault"
	"hydranet/internal/proof/evidence"
	"hydranet/internal/runs"
	"hydranet/internal/ui/view"
)

func evidenceCommand(t *terminal) *cobra.Command {
	return parent("evidence", "Record what commands did on a commit, and check such a record in a merge gate",
		"  hydra evidence make --out evidence.json -- pytest -q\n  hydra evidence verify evidence.json --head $(git rev-parse HEAD)",
		evidenceMakeCommand(t), evidenceVerifyCommand(t), &cobra.Command{
			Use: "schema", Short: "Print the JSON Schema of " + evidence.Format, Example: "  hydra evidence schema >schema.json", Args: arguments(0, 0),
			RunE: func(*cobra.Command, []string) error { _, err := fmt.Fprint(t.stdout, evidence.Schema); return err },
		})
}

func evidenceMakeCommand(t *terminal) *cobra.Command {
	var repo, out string
	smoke := runs.EvidenceRequest{Progress: t.progress}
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
	smoke.Flags = config.Bind(cmd.Flags(), append([]string{"sandbox", "image", "memory", "disk", "suite_timeout", "test_timeout"}, setUpSettings...)...)
	return inHome(cmd, func(ctx context.Context, service *runs.Service, args []string) (err error) {
		if len(args) > 0 {
			smoke.Commands = append(smoke.Commands, script(args))
		}
		if err := smoke.Check(); err != nil {
			return usage(cmd, err.Error())
		} else if len(smoke.Artifacts) > 0 && out == "" {
			return usage(cmd, "--artifact needs --out, since artifacts are kept beside the evidence's file")
		}
		if err = evidence.Discard(out); err == nil {
			smoke.Origin, err = workspace.Inspect(ctx, repo)
		}
		if err != nil {
			return err
		}
		if n := len(smoke.Origin.Uncommitted); n > 0 && smoke.Revision == "HEAD" {
			t.say("the evidence is about HEAD, without your uncommitted changes (paths: %d)", n)
		}
		draft, secrets, err := service.Sandboxes.Evidence(ctx, smoke)
		if err != nil {
			return err
		}
		return showEvidence(t, draft, out, secrets)
	})
}

func showEvidence(t *terminal, draft evidence.Draft, out string, secrets evidence.Secrets) (err error) {
	var made evidence.Evidence
	if out == "" {
		made = draft.Finish(secrets)
		err = t.draw(made, func(w io.Writer) { _, _ = w.Write(made.JSON()) })
	} else if made, err = draft.Write(out, secrets); err != nil {
		return fault.New("cannot write the evidence: %w", err).Remedy("give --out a file that you can write")
	} else {
		err = t.show(made, fmt.Sprintf("%s for %s: %s\n", made.Verdict, made.HeadCommit, out))
	}
	if made.Verdict != evidence.Passed {
		t.say("hydra: %s", made.FailureReason)
	}
	return exitIf(made.Verdict != evidence.Passed, exitFailed, err)
}

var fullCommit = regexp.MustCompile(`^(?i)([0-9a-f]{40}|[0-9a-f]{64})$`)

func evidenceVerifyCommand(t *terminal) *cobra.Command {
	var policy evidence.Policy
	var named []string
	cmd := &cobra.Command{
		Use: "verify FILE --head SHA", Short: "Work the verdict out again from evidence; anything doubtful blocks",
		Long: "Check evidence against the commit that is to be merged. It reads the file and its artifacts, and nothing else:\n" +
			"no sandbox, no engine, no network. It exits with 0 if the evidence passes, and with 1 if it blocks.\n" +
			"It never merges or approves.",
		Example: "  hydra evidence verify evidence.json --head $(git rev-parse HEAD) --require 'pytest -q'", Args: arguments(1, 1),
	}
	cmd.Flags().StringVar(&policy.Head, "head", "", "the full `SHA` of the commit that is to be merged")
	cmd.Flags().StringArrayVar(&policy.Require, "require", nil, "a `CMD` that must have run, spelled as in the evidence; repeatable")
	durationFlag(cmd, &policy.MaxAge, "max-age", evidence.DefaultMaxAge, "the `DURATION` after which evidence is stale")
	cmd.Flags().StringArrayVar(&named, "secret", nil, "the `NAME` of a further variable whose value must not appear; repeatable")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		if policy.Head = strings.TrimSpace(policy.Head); !fullCommit.MatchString(policy.Head) {
			return usage(cmd, "--head needs the commit's full id, as `git rev-parse HEAD` prints it")
		}
		if slices.ContainsFunc(named, func(name string) bool { return os.Getenv(name) == "" }) {
			return usage(cmd, "--secret takes the name of a variable that is set")
		}
		policy.Now, policy.Secrets = time.Now(), evidence.NewSecrets(os.Environ(), named...)
		decision := evidence.Verify(args[0], policy)
		return exitIf(!decision.Passed, exitFailed, t.show(decision, view.Gate(decision)))
	}
	return cmd
}
