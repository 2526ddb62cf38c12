package activities

import (
	"context"
	"crypto/sha256"
	"fmt"
	"strings"

	"hydranet/internal/code/workspace"
	"hydranet/internal/contract"
	"hydranet/internal/propose/conversation"
	"hydranet/internal/search/reaper"
)

// maxCompared bounds the files that the Reaper reads of one step.
const maxCompared = 20

// reflect scores a turn.
func (s *changeSteps) reflect(ctx context.Context, _ string, in contract.ReflectInput) (result contract.ReflectResult, err error) {
	var tracker reaper.Tracker
	if len(in.Instructions) == 0 {
		if err := s.run.GetJSON(in.Memory, &tracker); err != nil {
			return result, err
		}
	}
	var steps []reaper.Step
	for _, seen := range in.Seen {
		step, err := s.describe(ctx, seen)
		if err != nil {
			return result, err
		}
		steps = append(steps, step)
	}
	judgement := tracker.Observe(s.settings.Reaper, in.Dead, steps...)
	result.Score, result.Fire = judgement.Score, judgement.Fire
	if judgement.Warn {
		result.Warning = conversation.Warning(judgement.Score.Why)
	}
	result.Memory, err = s.run.PutJSON(tracker)
	return result, err
}

func (s *changeSteps) describe(ctx context.Context, seen contract.TurnStep) (step reaper.Step, err error) {
	step = reaper.Step{Kind: reaper.Test, Failed: seen.Failed || seen.Refused, Failing: seen.Failing}
	if step.Output, err = s.run.Text(seen.Output); err != nil {
		return step, err
	}
	if seen.Action != nil {
		step.Kind = map[contract.ActionKind]reaper.Kind{
			contract.ActionRun: reaper.Command, contract.ActionRead: reaper.Look, contract.ActionSearch: reaper.Look,
			contract.ActionEdit: reaper.Edit, contract.ActionInvalid: reaper.Edit,
		}[seen.Action.Kind]
		if step.Action, err = s.run.Text(seen.Action.Argument); err != nil {
			return step, err
		}
		if seen.Refused && seen.Action.Kind == contract.ActionEdit {
			blocks, err := s.blocks(*seen.Action)
			for _, block := range blocks {
				step.Hunks = append(step.Hunks, reaper.Hunk{File: block.Path, Text: block.Search + "\n" + block.Replace})
			}
			return step, err
		}
	}
	err = s.eachChange(seen.Before, seen.After, func(change workspace.Change, before, after []byte) {
		step.Hunks = append(step.Hunks, reaper.Hunks(ctx, change.Path, before, after)...)
	})
	if err == nil {
		step.Patch, err = s.digest(seen.After)
	}
	return step, err
}

// digest identifies all that a tree changes, apart from spacing within lines and blank lines.
func (s *changeSteps) digest(tree string) (string, error) {
	changes, err := s.repo.Changes(s.base(), tree)
	if err != nil || len(changes) == 0 || len(changes) > maxCompared {
		return tree, err
	}
	sum := sha256.New()
	err = s.eachChange(s.base(), tree, func(change workspace.Change, _, after []byte) {
		fmt.Fprintln(sum, change.Path, change.After.Mode)
		for line := range strings.Lines(string(after)) {
			if words := strings.Join(strings.Fields(line), ""); words != "" {
				fmt.Fprintln(sum, len(line)-len(strings.TrimLeft(line, " \t")), words)
			}
		}
	})
	return fmt.Sprintf("%x", sum.Sum(nil)[:10]), err
}

func (s *files) eachChange(from, to string, visit func(change workspace.Change, before, after []byte)) error {
	changes, err := s.repo.Changes(from, to)
	for _, change := range changes[:min(len(changes), maxCompared)] {
		before, after, err := s.repo.Contents(change)
		if err != nil {
			return err
		}
		visit(change, before, after)
	}
	return err
}
