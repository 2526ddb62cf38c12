package store

import (
	"context"
	"errors"
	"io/fs"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"hydranet/internal/fault"
	"hydranet/internal/runs/store/bucket"
)

// Backend is where a home's folders are safe. Every process works in the folders on this machine's disk, and saves one
// before it tells Temporal of anything in it.
type Backend interface {
	// Save returns once the folder is safe as it is.
	Save(context.Context, bucket.Folder) error
	// Owns fails if the folder has become another machine's.
	Owns(context.Context, bucket.Folder) error
	// Drop forgets a folder.
	Drop(ctx context.Context, log string) error
}

// ownDisk is the default. Each file is synced as it is written, so nothing is left to do.
type ownDisk struct{}

func (ownDisk) Save(context.Context, bucket.Folder) error { return nil }
func (ownDisk) Owns(context.Context, bucket.Folder) error { return nil }
func (ownDisk) Drop(context.Context, string) error        { return nil }

// IsOutage reports whether an error is the back end's, and says nothing against what was to be saved.
func IsOutage(err error) bool {
	return errors.Is(err, bucket.ErrUnavailable) || errors.Is(err, bucket.ErrTakenOver)
}

// backendFile names the home's bucket, if it has one.
type backendFile struct {
	Version int `json:"version"`
	*bucket.Bucket
}

func (h *Home) backendPath() string { return filepath.Join(h.Dir, "store.json") }

func (h *Home) openBackend() error {
	var file backendFile
	if err := ReadVersioned(h.backendPath(), &file); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	h.bucket = file.Bucket
	return nil
}

func (h *Home) backend() Backend {
	if h == nil || h.bucket == nil {
		return ownDisk{}
	}
	return h.bucket
}

// Bucket is the address of the home's bucket, and empty if it has none.
func (h *Home) Bucket() string {
	if h.bucket == nil {
		return ""
	}
	return h.bucket.URL
}

// own is what a home holds beside its runs and batches, and could not make again.
func (h *Home) own() bucket.Folder {
	return bucket.Folder{Dir: h.Dir, Log: "home", Keeps: func(name string) bool {
		top, _, _ := strings.Cut(name, "/")
		return slices.Contains([]string{"home.json", "hydra.config.json", "settings.json", "link-salt", "access", "cluster", string(ScheduleNames)}, top) &&
			name != "cluster/seen" && !isLog(name)
	}}
}

// part is the folder of a run or a batch.
func (h *Home) part(kind Named, id string) bucket.Folder {
	return bucket.Folder{Dir: filepath.Join(h.Dir, string(kind), id), Log: path.Join(string(kind), id), Keeps: func(name string) bool {
		return name != "work" && path.Dir(name) != "repo.git/tmp" && !isLog(name)
	}}
}

func isLog(name string) bool {
	return strings.HasPrefix(name, "worker.log") || strings.HasPrefix(name, "cluster/security.log")
}

// Save makes the home's identity, settings, cluster and schedules safe.
func (h *Home) Save(ctx context.Context) error { return h.backend().Save(ctx, h.own()) }

// CheckOwner fails if another machine has taken the home over, or this one has yet to finish doing so.
func (h *Home) CheckOwner(ctx context.Context) error {
	if err := h.CheckWhole(); err != nil {
		return err
	}
	return h.backend().Owns(ctx, h.own())
}

// CheckWhole fails while a take-over is unfinished.
func (h *Home) CheckWhole() error {
	if h.bucket != nil && h.takingOver() {
		return fault.New("%s holds only a part of %s", h.Dir, h.bucket.URL).Remedy("run `hydra store take-over` again")
	}
	return nil
}

// SaveBatch makes a batch's folder safe.
func (h *Home) SaveBatch(id string) error { return h.savePart(h.part(BatchNames, id)) }

// savePart asks whose the home is before it begins a log, since a new one has no object that could stop it.
func (h *Home) savePart(f bucket.Folder) error {
	if h.bucket != nil && !f.WasSaved() {
		if err := h.CheckOwner(context.Background()); err != nil {
			return err
		}
	}
	return h.backend().Save(context.Background(), f)
}

// Save makes the run's folder safe. An app's sandbox is tied to its machine, and is not saved.
func (r Run) Save() error {
	if r.home == nil || r.IsApp() {
		return nil
	}
	return r.home.savePart(r.home.part(RunNames, r.ID))
}

// drop forgets a run or a batch, unless it has become another machine's.
func (h *Home) drop(kind Named, id string) error {
	if !h.part(kind, id).WasSaved() {
		return nil // the bucket may be the very reason that it never became a run
	} else if err := h.CheckOwner(context.Background()); err != nil {
		return err
	}
	return h.backend().Drop(context.Background(), h.part(kind, id).Log)
}
