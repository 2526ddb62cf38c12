package runs

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"hydranet/internal/code/workspace"
	"hydranet/internal/disk"
	"hydranet/internal/runs/engine"
	"hydranet/internal/runs/store"
	"hydranet/internal/secret"
)

// EngineDamage returns what is known to be wrong with the embedded engine's database, if this home uses it.
func (s *Base) EngineDamage() error {
	if engine.Cluster(s.Getenv) != "" {
		return nil
	}
	return engine.FilesIn(s.Home.Dir).KnownDamage()
}

// RepairEngine sets a damaged database of the embedded engine aside, and readies the open runs to go on without it.
// It leaves a sound one alone. It says what it did, and what is left to do.
func (s Upkeep) RepairEngine(ctx context.Context, say func(string)) error {
	var notes []string
	files := engine.FilesIn(s.Home.Dir)
	if err := files.Check(ctx); !errors.Is(err, disk.ErrDamaged) {
		return err
	}
	aside, err := files.SetAside(ctx, func() error {
		all, _, err := s.Home.Runs()
		for _, run := range all {
			if manifest, err := run.Manifest(); err != nil || manifest.Cluster != "" || Closed(run) {
				continue
			}
			if _, err := rewind(run); err != nil {
				notes = append(notes, fmt.Sprintf("run %s cannot go on yet: %v", run.ID, err))
			} else {
				notes = append(notes, fmt.Sprintf("run %s is open: `hydra resume %[1]s` goes on from its stored steps", run.ID))
			}
		}
		return err
	})
	if err != nil {
		return err
	}
	for _, name := range s.schedules.Names() {
		notes = append(notes, fmt.Sprintf("the schedule %s went with the database: `hydra schedule delete %[1]s`, and create it again", name))
	}
	say(strings.Join(slices.Insert(notes, 0, "the damaged database is now in "+aside), "\n"))
	return nil
}

// RestoreBase copies a run's starting files again if its copy is damaged and the checkout still has them. It reports whether it did.
func (s Control) RestoreBase(ctx context.Context, run store.Run, manifest store.Manifest) bool {
	manifest.Origin.HoldsSecret = secret.Detector(s.Getenv, manifest.Input.Settings.Secrets...)
	return workspace.RestoreBase(ctx, manifest.Origin, run.RepoDir())
}
