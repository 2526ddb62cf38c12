package runs

import (
	"cmp"
	"context"
	"strings"

	"hydranet/internal/code/workspace"
	"hydranet/internal/config"
	"hydranet/internal/contract"
	"hydranet/internal/fault"
	"hydranet/internal/runs/store"
)

// ForkSettings are those that a fork may change. The others made its parent's baseline and sandbox.
var ForkSettings = []string{
	"model", "agent", "agent_command", "escalate", "protocol", "search", "context_window", "max_reply_tokens", "prices", "allow_test_change", "trust_exit_code",
	"max_attempts", "max_steps", "max_tokens", "max_cost", "timeout", "heads", "approve", "apply", "reaper.enabled",
}

// Fork records a new run that starts at a checkpoint of another, with the same issue, base and
// sandbox, and a fresh budget. It holds its own links to the objects, so it outlives its parent.
func (s Intake) Fork(ctx context.Context, parent store.Run, at, instruction string, flags *config.Flags, progress func(string)) (store.Run, func(), error) {
	report, err := s.history.Report(ctx, parent)
	if err != nil {
		return store.Run{}, nil, err
	}
	commit, err := report.Resolve(at)
	if err != nil {
		return store.Run{}, nil, err
	}
	manifest, err := parent.Manifest()
	if err != nil {
		return store.Run{}, nil, err
	}
	if len(instruction) > contract.MaxSignalText {
		return store.Run{}, nil, fault.New("the instruction has %d bytes", len(instruction)).Remedy("shorten it to %d", contract.MaxSignalText)
	}
	in := &manifest.Input
	if instruction, err = s.redactFor(parent, in.Settings, instruction); err != nil {
		return store.Run{}, nil, err
	}
	in.Task.ForkOf, in.Instruction, in.Settings.Apply = parent.ID+"@"+commit, instruction, false
	if in.Task.Verifies != nil {
		in.Task.Title = cmp.Or(title(manifest.Issue), strings.TrimPrefix(in.Task.Title, verifyTitle))
	}
	in.Run, in.Overrides, in.InBatch, manifest.Origin.PullRequest, in.Task.Verifies, in.Candidate = "", nil, false, nil, nil, nil
	in.Revisions = 0 // they lead to the base, and not to the checkpoint
	if err := flags.Apply(&in.Settings); err != nil {
		return store.Run{}, nil, err
	}
	prints, err := parent.Fingerprints()
	if err != nil {
		return store.Run{}, nil, err
	}
	run, unlock, err := s.create(ctx, &manifest, progress, func(run store.Run) error {
		repo, err := workspace.Open(parent.RepoDir())
		if err != nil {
			return err
		}
		defer repo.Close()
		if in.Start, _, err = repo.ReadCheckpoint(commit); err != nil {
			return err
		}
		return repo.Share(run.RepoDir())
	})
	if err == nil {
		if err = run.AddFingerprints(prints); err != nil {
			unlock()
		}
	}
	return run, unlock, err
}
