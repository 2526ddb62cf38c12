package runs

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"

	"hydranet/internal/code/workspace"
	"hydranet/internal/contract"
	"hydranet/internal/disk"
	"hydranet/internal/runs/engine"
	"hydranet/internal/runs/store"
)

// An open run outlives the loss of its history. Its workflow starts afresh and issues the same steps under the same
// keys, so each finds its stored result, and no model call or command is repeated. Overrides, rejections and a pause
// come from outside, so the run's folder has a note of each.

// isUnknown reports whether Temporal has no history at all of a run.
func isUnknown(ctx context.Context, conn *engine.Connection, run store.Run) bool {
	_, err := conn.DescribeWorkflowExecution(ctx, contract.WorkflowID(run.ID), "")
	return isNotFound(err)
}

func overridesDir(run store.Run) string { return filepath.Join(run.Dir, "overrides") }

func (s Control) warnUnlessNoted(run store.Run, err error) {
	if err != nil {
		s.Logger.Warn("only the history has this signal", "run", run.ID, "error", err)
	}
}

// hasPast reports whether a run's folder shows that it has had a history.
func hasPast(run store.Run) bool {
	return run.HasSteps() || slices.ContainsFunc([]string{overridesDir(run), filepath.Join(run.Dir, pausedFile)}, func(note string) bool {
		_, err := os.Stat(note)
		return err == nil
	})
}

// noteOverride keeps an override or a rejection that has taken effect. It may be repeated.
func noteOverride(run store.Run, signal contract.InputEvent) error {
	rejects := signal.Signal == contract.SignalReject
	if !signal.Applied || !rejects && signal.Signal != contract.SignalOverride {
		return nil
	}
	data, err := json.Marshal(contract.Override{Step: signal.Step, Text: signal.Text, Sender: signal.Sender, Rejects: rejects})
	if err == nil {
		_, err = disk.Create(filepath.Join(overridesDir(run), string(store.RefOf([]byte(signal.ID)))), data)
	}
	return errors.Join(err, run.Save())
}

// The run's folder has the first of these files while it is paused, and the second while its new history has yet to hear of that.
const pausedFile, pauseDueFile = "paused", "pause-due"

func notePause(run store.Run, paused bool) error {
	err := errors.Join(os.RemoveAll(filepath.Join(run.Dir, pausedFile)), os.RemoveAll(filepath.Join(run.Dir, pauseDueFile)))
	if paused {
		err = errors.Join(err, disk.Write(filepath.Join(run.Dir, pausedFile), []byte("\n")))
	}
	return errors.Join(err, run.Save())
}

func (s Control) pauseAgain(ctx context.Context, run store.Run) error {
	if _, none := os.Stat(filepath.Join(run.Dir, pauseDueFile)); none != nil {
		return nil
	}
	_, err := s.Signal(ctx, run, contract.SignalPause, contract.Signal{Text: "it was paused when its history was lost"})
	return err
}

func notedOverrides(run store.Run) (overrides []contract.Override, err error) {
	entries, _ := os.ReadDir(overridesDir(run))
	var files []os.FileInfo
	for _, entry := range entries {
		if info, err := entry.Info(); err == nil && entry.Name()[0] != '.' {
			files = append(files, info)
		}
	}
	slices.SortFunc(files, func(a, b os.FileInfo) int { return a.ModTime().Compare(b.ModTime()) })
	for _, file := range files {
		var override contract.Override
		path := filepath.Join(overridesDir(run), file.Name())
		data, err := os.ReadFile(path)
		if err = cmp.Or(err, json.Unmarshal(data, &override)); err != nil {
			return nil, &disk.Damage{Path: path, Cause: err, Remedy: "restore it from a backup, or remove it and send that override again"}
		}
		overrides = append(overrides, override)
	}
	slices.SortStableFunc(overrides, func(a, b contract.Override) int { return a.Step - b.Step })
	return overrides, nil
}

// rewind readies a run for that fresh start. Its checkpoints are made again, with new times, so the old ones step aside.
func rewind(run store.Run) (store.Manifest, error) {
	manifest, err := run.Manifest()
	if err == nil {
		manifest.Input.Rewound = true
		manifest.Input.Overrides, err = notedOverrides(run)
	}
	if err != nil {
		return manifest, err
	}
	repo, err := workspace.Open(run.RepoDir())
	if err != nil {
		return manifest, err
	}
	defer repo.Close()
	if manifest.Input.Candidate == nil {
		err = repo.Prune(0)
	}
	if running := os.Rename(filepath.Join(run.Dir, pausedFile), filepath.Join(run.Dir, pauseDueFile)); !errors.Is(running, fs.ErrNotExist) {
		err = errors.Join(err, running)
	}
	if _, missing := os.Stat(run.HistoryDir()); missing == nil {
		err = errors.Join(err, os.Rename(run.HistoryDir(), run.HistoryDir()+".lost-"+store.NewRunID()))
	}
	return manifest, errors.Join(err, run.Publish(manifest))
}
