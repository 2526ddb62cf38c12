package activities

import (
	"context"
	"fmt"
	"strings"

	"hydranet/internal/code/workspace"
	"hydranet/internal/config"
	"hydranet/internal/contract"
	"hydranet/internal/propose/conversation"
	"hydranet/internal/sandbox"
	"hydranet/internal/sandbox/executor"
	"hydranet/internal/sandbox/guard"
)

// changeSteps make, save, score and undo an attempt's changes.
type changeSteps struct {
	*files
	agents *agentSteps
}

// maxOutput bounds each stream of a model's command. The model sees less still, by the size of its window.
const maxOutput = 32 << 10

func (s *changeSteps) sandboxExec(ctx context.Context, key string, in contract.ActInput) (contract.ActResult, error) {
	script, err := s.run.Text(in.Action.Argument)
	if err == nil {
		err = s.fetch(in.Tree)
	}
	if err != nil {
		return contract.ActResult{}, err
	}
	if decision := guard.Check(script); !decision.Allowed {
		output, err := s.keep(fmt.Sprintf("$ %s\n[blocked, so none of it ran: %s]\n", conversation.OneLine(script), decision.Reason))
		return contract.ActResult{
			Tree: in.Tree, Blocked: true, ExitCode: 126, Summary: conversation.OneLine(s.redact(decision.Reason)), Output: output,
		}, err
	}
	prepared, runsTests := conversation.MarkTestRuns(script, executor.BeginTests, executor.EndTests, s.settings.Test, s.settings.Suite)
	// Tests need the services and the build, whose output belongs in no patch either.
	if before := s.executor.Environment.BeforeTests(`echo "[a service or the build failed]" >&2`); runsTests && before != "" {
		prepared = executor.BeginTests + "; " + before + executor.EndTests + "; " + prepared
	}
	effect, err := s.executor.Exec(ctx, executor.Step{Attempt: in.Attempt, Key: key, Tree: in.Tree},
		sandbox.Command{Script: prepared, Timeout: s.settings.CommandTimeout, MaxOutput: maxOutput})
	if err == nil {
		err = s.publish(effect.Tree, in.Tree)
	}
	if err != nil {
		return contract.ActResult{}, err
	}
	ending := fmt.Sprintf("exit code %d", effect.ExitCode)
	if effect.TimedOut {
		ending = "killed at the time limit of " + config.FormatDuration(s.settings.CommandTimeout)
	} else if effect.OutOfMemory {
		ending = "killed for using too much memory"
	} else if effect.OutOfDisk {
		ending = "stopped at the disk limit; all its changes are undone, and /tmp is empty again"
	}
	var told strings.Builder
	say := func(when bool, format string, args ...any) {
		if when {
			fmt.Fprintf(&told, format+"\n", args...)
		}
	}
	say(true, "$ %s\n[%s]", conversation.OneLine(script), ending)
	say(effect.Stdout != "", "%s", strings.TrimRight(effect.Stdout, "\n"))
	say(effect.Stderr != "", "[standard error]\n%s", strings.TrimRight(effect.Stderr, "\n"))
	say(len(effect.TooLarge) > 0, "[Not saved, for being over %d MB: %s]", workspace.MaxFileSize>>20, conversation.OneLine(strings.Join(effect.TooLarge, ", ")))
	say(len(effect.ByTests) > 0, "[Undone, since what tests write is no part of a fix: %s]", conversation.OneLine(strings.Join(effect.ByTests, ", ")))
	say(len(effect.InSubmodule) > 0, "[Undone, since a submodule cannot be changed: %s]", conversation.OneLine(strings.Join(effect.InSubmodule, ", ")))
	say(len(effect.OutsideSlice) > 0, "[Undone, since this run is limited to %s; scratch files belong in /tmp: %s]",
		strings.Join(s.settings.Paths, ", "), conversation.OneLine(strings.Join(effect.OutsideSlice, ", ")))
	say(len(effect.WithSecret) > 0, "[Undone, since a file may not hold a secret's value; read its variable instead: %s]", conversation.OneLine(strings.Join(effect.WithSecret, ", ")))
	output, err := s.keep(told.String())
	return contract.ActResult{Tree: effect.Tree, Summary: ending, Output: output, ExitCode: effect.ExitCode, Folder: effect.Folder}, err
}
