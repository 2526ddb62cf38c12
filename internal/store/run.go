package store

import (
	"cmp"
	"encoding/hex"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"time"

	"hydranet/internal/contract"
	"hydranet/internal/disk"
	"hydranet/internal/environment"
	"hydranet/internal/workspace"
)

// Manifest is all that a run needs before its workflow starts. A run exists once this is written.
type Manifest struct {
	Version int               `json:"version"`
	Created time.Time         `json:"created"`
	Input   contract.FixInput `json:"input"`
	Issue   string            `json:"issue"`
	// Cluster is the Temporal address and namespace that hold the history; empty for the embedded engine.
	Cluster     string                         `json:"cluster,omitempty"`
	Origin      workspace.Origin               `json:"origin"`
	Environment environment.Environment        `json:"environment"`
	Models      map[string]contract.ModelFacts `json:"models"`
	// Layer is what set-up added to the workspace, in a run whose nodes each make their own Environment.
	Layer []string `json:"layer,omitempty"`
}

// Adopt records a choice of models.
func (m *Manifest) Adopt(choice contract.ModelChoice) {
	m.Input.Settings.Model, m.Input.Settings.Budget.Cost, m.Models = choice.Model, choice.Cost, choice.Facts
}

// Run is one run's folder. Runs share no file by reference, so removing one never harms another.
type Run struct {
	ID  string
	Dir string
	// Upstream is set in a node's copy of a run, whose folder is only a cache.
	Upstream Upstream
}

// Upstream is the store that decides. Whatever it lacks is fs.ErrNotExist, and what it is given is safe when it returns.
type Upstream interface {
	Blob(ref contract.Ref) ([]byte, error)
	PublishBlob(ref contract.Ref, data []byte) error
	Step(key string) ([]byte, error)
	PublishStep(key string, result []byte) (winner []byte, err error)
}

// Run returns the folder of the run with this exact id.
func (h *Home) Run(id string) Run {
	run := Run{ID: id, Dir: filepath.Join(h.Dir, "runs", id)}
	if run.IsApp() {
		run.Dir = filepath.Join(h.Dir, "apps", id)
	}
	return run
}

// NewRun makes the folder of a new run.
func (h *Home) NewRun() (Run, error) { return h.NewRunAs("") }

// NewRunAs gives it a certain id, in place of whatever an earlier try has left under that.
func (h *Home) NewRunAs(id string) (Run, error) {
	run := h.Run(cmp.Or(id, hex.EncodeToString(random(5))))
	if _, err := os.Stat(run.manifestPath()); err == nil {
		return run, fmt.Errorf("there is a run %s already", run.ID)
	}
	return run, errors.Join(disk.RemoveAll(run.Dir), os.MkdirAll(run.Dir, 0o700))
}

// Runs lists the runs, oldest first, and apart from them the folders that have no manifest.
func (h *Home) Runs() (runs, unfinished []Run, err error) { return h.list("runs") }

func (h *Home) list(folder string) (runs, unfinished []Run, err error) {
	entries, err := os.ReadDir(filepath.Join(h.Dir, folder))
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, nil, err
	}
	created := map[string]time.Time{}
	for _, entry := range entries {
		if !entry.IsDir() {
			continue
		}
		run := h.Run(entry.Name())
		var header struct{ Created time.Time }
		if err := ReadVersioned(run.manifestPath(), &header); errors.Is(err, fs.ErrNotExist) {
			unfinished = append(unfinished, run)
			continue
		}
		runs, created[run.ID] = append(runs, run), header.Created
	}
	slices.SortStableFunc(runs, func(a, b Run) int { return created[a.ID].Compare(created[b.ID]) })
	return runs, unfinished, nil
}

// Find returns the run that a unique prefix, or "last", names.
func (h *Home) Find(name string) (Run, error) {
	return h.find("runs", Kind{"run", "runs", "hydra runs"}, name)
}

func (h *Home) find(folder string, kind Kind, name string) (Run, error) {
	all, _, err := h.list(folder)
	if err != nil {
		return Run{}, err
	}
	return Pick(h, kind, all, func(r Run) string { return r.ID }, name)
}

// RepoDir is the run's own bare repository.
func (r Run) RepoDir() string { return filepath.Join(r.Dir, "repo.git") }

// WorkDir holds the working folders, none of which outlives its worker.
func (r Run) WorkDir() string { return filepath.Join(r.Dir, "work") }

// HistoryDir holds the closed segments of the workflow's history.
func (r Run) HistoryDir() string { return filepath.Join(r.Dir, "history") }

// PatchPath is the fix, or the best partial patch.
func (r Run) PatchPath() string { return filepath.Join(r.Dir, "fix.patch") }

// EvidencePath is the run's hydra.sandbox_smoke.v1, once it has ended.
func (r Run) EvidencePath() string { return filepath.Join(r.Dir, "evidence.json") }

// LogPath receives the worker's diagnostics.
func (r Run) LogPath() string { return filepath.Join(r.Dir, "worker.log") }

func (r Run) manifestPath() string { return filepath.Join(r.Dir, "run.json") }

// Manifest reads the run's manifest.
func (r Run) Manifest() (Manifest, error) {
	var m Manifest
	err := ReadVersioned(r.manifestPath(), &m)
	return m, err
}

// Publish writes the manifest.
func (r Run) Publish(m Manifest) error {
	m.Version = version
	if err := disk.WriteJSON(r.manifestPath(), m); err != nil {
		return err
	}
	return disk.Sync(filepath.Dir(r.Dir))
}

// Remove deletes the run. The manifest goes first, so an interrupted removal leaves no half run.
func (r Run) Remove() error {
	if err := os.Remove(r.manifestPath()); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	return disk.RemoveAll(r.Dir)
}

// Lock makes this process the run's only worker, until it unlocks or dies. ErrBusy means that another is.
func (r Run) Lock() (unlock func(), err error) { return Lock(filepath.Join(r.Dir, "worker.lock")) }

// HasWorker reports whether some process holds the run's lock.
func (r Run) HasWorker() bool { return disk.Locked(filepath.Join(r.Dir, "worker.lock")) }
