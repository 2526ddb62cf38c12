package runs

import (
	"context"
	"encoding/json"
	"errors"
	"io/fs"
	"os"

	"hydranet/internal/code/workspace"
	"hydranet/internal/contract"
	"hydranet/internal/disk"
	"hydranet/internal/fault"
	"hydranet/internal/runs/store"
)

// Relocate makes the repository that holds dir the one that a run delivers to.
func (s Control) Relocate(ctx context.Context, run store.Run, dir string) error {
	manifest, err := run.Manifest()
	if err != nil {
		return err
	}
	found, err := workspace.Inspect(ctx, dir)
	if err != nil {
		return err
	}
	manifest.Origin.Root, manifest.Origin.Temporary, manifest.Input.Task.Repo = found.Root, false, found.Root
	s.RestoreBase(ctx, run, manifest)
	repo, err := workspace.Open(run.RepoDir())
	if err != nil {
		return err
	}
	defer repo.Close()
	if err := repo.CanReceive(ctx, manifest.Origin); errors.Is(err, workspace.ErrElsewhere) {
		return fault.With(err, "give {repo} the repository that the run began in, or a clone of it")
	} else if err != nil {
		return err
	}
	return run.Publish(manifest)
}

// RecordDelivery stores what was handed over after a run had closed, since a closed history takes no further event.
func RecordDelivery(run store.Run, delivery contract.Delivery) error {
	if err := os.Remove(summaryPath(run)); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	return errors.Join(disk.WriteJSON(run.DeliveryPath(), delivery), run.Save())
}

// laterDelivery puts that into the run's outcome. Without a record that can be read, the next resume makes one.
func laterDelivery(run store.Run, outcome *contract.Outcome) {
	var delivery contract.Delivery
	if data, err := os.ReadFile(run.DeliveryPath()); err == nil && json.Unmarshal(data, &delivery) == nil {
		outcome.Delivery = delivery
	}
}
