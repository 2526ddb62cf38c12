package store

import (
	"cmp"
	"encoding/hex"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"time"

	"hydranet/internal/contract"
	"hydranet/internal/disk"
)

// Run is one run's folder. Runs share no file by reference, so removing one never harms another.
type Run struct {
	ID  string
	Dir string
	// Upstream is set in a node's copy of a run, whose folder is only a cache.
	Upstream Upstream
	// home is nil in a node's copy.
	home *Home
}

// Upstream is the store that decides. Whatever it lacks is fs.ErrNotExist, and all that it has been given is safe when PublishStep returns.
type Upstream interface {
	Blob(ref contract.Ref) ([]byte, error)
	PublishBlob(ref contract.Ref, data []byte) error
	Step(key string) ([]byte, error)
	PublishStep(key string, result []byte) (winner []byte, err error)
}

// Run returns the folder of the run with this exact id.
func (h *Home) Run(id string) Run {
	run := Run{ID: id, Dir: filepath.Join(h.Dir, "runs", id), home: h}
	if run.IsApp() {
		run.Dir = filepath.Join(h.Dir, "apps", id)
	}
	return run
}

// NewRunID returns a random id.
func NewRunID() string { return hex.EncodeToString(random(5)) }

// NewRun makes the folder of a new run.
func (h *Home) NewRun() (Run, error) { return h.NewRunAs("") }

// NewRunAs gives it a certain id, in place of whatever an earlier try has left under that.
func (h *Home) NewRunAs(id string) (Run, error) {
	run := h.Run(cmp.Or(id, NewRunID()))
	if run.exists() {
		return run, fmt.Errorf("there is a run %s already", run.ID)
	}
	if memo := orderPath(h.Dir, "runs"); readOrder(memo)[run.ID] != 0 {
		_ = os.Remove(memo) // it remembers a removed run of this id
	}
	return run, errors.Join(disk.RemoveAll(run.Dir), os.MkdirAll(run.Dir, 0o700))
}

// Runs lists the runs, oldest first, and apart from them the folders that never became a run.
func (h *Home) Runs() (runs, unfinished []Run, err error) { return h.list("runs") }

func (h *Home) list(folder string) (runs, unfinished []Run, err error) {
	entries, err := os.ReadDir(filepath.Join(h.Dir, folder))
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, nil, err
	}
	memo := orderPath(h.Dir, folder)
	known, created := readOrder(memo), order{}
	for _, entry := range entries {
		if !entry.IsDir() {
			continue
		}
		run := Run{ID: entry.Name(), Dir: filepath.Join(h.Dir, folder, entry.Name()), home: h}
		if at, isKnown := known[run.ID]; isKnown {
			runs, created[run.ID] = append(runs, run), at
		} else if strings.HasPrefix(run.ID, removedPrefix) || !run.exists() {
			unfinished = append(unfinished, run)
		} else {
			runs, created[run.ID] = append(runs, run), run.created().UnixNano()
		}
	}
	created.save(memo, known)
	slices.SortFunc(runs, func(a, b Run) int {
		return cmp.Or(cmp.Compare(created[a.ID], created[b.ID]), strings.Compare(a.ID, b.ID))
	})
	return runs, unfinished, nil
}

// Find returns the run that a unique prefix, or "last", names.
func (h *Home) Find(name string) (Run, error) {
	if name == "last" {
		if err := h.checkLast(); err != nil {
			return Run{}, err
		}
	}
	return h.find("runs", Kind{"run", "runs", "hydra runs"}, name)
}

var isWholeID = regexp.MustCompile(`^[0-9a-f]{10}$`)

func (h *Home) find(folder string, kind Kind, name string) (Run, error) {
	if whole := (Run{ID: name, Dir: filepath.Join(h.Dir, folder, name), home: h}); isWholeID.MatchString(name) && whole.exists() {
		return whole, nil
	}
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

// DeliveryPath holds what `hydra resume` handed over after the run had closed.
func (r Run) DeliveryPath() string { return filepath.Join(r.Dir, "delivery.json") }

// removedPrefix begins the name of a folder that is being deleted.
const removedPrefix = ".removed-"

// Remove deletes the run. It loses its name first, so an interrupted removal leaves nothing that looks like a damaged run.
func (r Run) Remove() error {
	if r.exists() && !strings.HasPrefix(r.ID, removedPrefix) {
		if r.home != nil && !r.IsApp() {
			if err := r.home.drop(RunNames, r.ID); err != nil {
				return err
			}
		}
		doomed := filepath.Join(filepath.Dir(r.Dir), removedPrefix+NewRunID())
		if err := os.Rename(r.Dir, doomed); err != nil {
			return err
		}
		r.Dir = doomed
	}
	return disk.RemoveAll(r.Dir)
}

// Lock makes this process the run's only worker, until it unlocks or dies. ErrBusy means that another is.
func (r Run) Lock() (unlock func(), err error) {
	if unlock, err = Lock(r.lockPath()); err == nil {
		_ = os.Chtimes(r.lockPath(), time.Time{}, time.Now())
	}
	return unlock, err
}

func (r Run) lockPath() string { return filepath.Join(r.Dir, "worker.lock") }

// WorkerSince is when the run's latest worker took its lock.
func (r Run) WorkerSince() time.Time {
	if info, err := os.Stat(r.lockPath()); err == nil {
		return info.ModTime()
	}
	return time.Time{}
}

// HasWorker reports whether some process holds the run's lock.
func (r Run) HasWorker() bool { return disk.Locked(r.lockPath()) }

// IsAbandoned reports whether the folder is no run, and nobody is making it one.
func (r Run) IsAbandoned() bool {
	// Its maker takes the lock just after making the folder, and publishes the run before it unlocks.
	info, err := os.Stat(r.Dir)
	return err == nil && time.Since(info.ModTime()) > 2*time.Second && !r.HasWorker() && (strings.HasPrefix(r.ID, removedPrefix) || !r.exists())
}

// Name implements executor.Run.
func (r Run) Name() string { return r.ID }
