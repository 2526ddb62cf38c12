package main

import (
	"fmt"
	"os"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"hydranet/internal/proof/evidence"
	"hydranet/internal/ui/view"
)

var fullCommit = regexp.MustCompile(`^(?i)([0-9a-f]{40}|[0-9a-f]{64})$`)

func (a *app) evidenceVerifyCommand() *cobra.Command {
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
		if slices.ContainsFunc(named, func(name string) bool { return a.getenv(name) == "" }) {
			return usage(cmd, "--secret takes the name of a variable that is set")
		}
		policy.Now, policy.Secrets = time.Now(), evidence.NewSecrets(os.Environ(), named...)
		decision := evidence.Verify(args[0], policy)
		if err := a.showGate(decision); err != nil || decision.Passed {
			return err
		}
		return exit(exitFailed)
	}
	return cmd
}

func (a *app) showGate(decision evidence.Decision) error {
	if a.json {
		return a.emit(decision)
	}
	// A CI runner obeys some lines of a log, so nothing from the file may start one.
	line := func(text string) string { return strings.ReplaceAll(view.Safe(text), "\n", " ") }
	var text strings.Builder
	if decision.Passed {
		fmt.Fprintf(&text, "passed for %s: %s\n", decision.Head, line(strings.Join(decision.Commands, "; ")))
	}
	for _, block := range decision.Blocks {
		fmt.Fprintf(&text, "blocked (%s): %s\n  %s\n", block.Code, line(block.Reason), block.Remedy)
	}
	_, err := fmt.Fprint(a.stdout, text.String())
	return err
}
