package store

import (
	"encoding/json"
	"os"
	"path/filepath"
	"slices"
	"time"

	"hydranet/internal/disk"
)

// Server is how other commands find the `hydra serve` of a home.
type Server struct {
	URL string `json:"url"`
	PID int    `json:"pid"`
}

// ServerPath returns one of the server's files.
func (h *Home) ServerPath(name string) string { return filepath.Join(h.Dir, "server", name) }

// LockServer makes this process the home's only server, until it unlocks or dies. ErrBusy means that there is one.
func (h *Home) LockServer() (unlock func(), err error) {
	if err := os.MkdirAll(h.ServerPath("runs"), 0o700); err != nil {
		return nil, err
	}
	if unlock, err = Lock(h.ServerPath("lock")); err == nil {
		_ = os.Rename(h.ServerPath("endpoint.json"), h.ServerPath("last.json"))
	}
	return unlock, err
}

// AnnounceServer says that the holder of the lock is ready.
func (h *Home) AnnounceServer(url string) error {
	return disk.WriteJSON(h.ServerPath("endpoint.json"), Server{URL: url, PID: os.Getpid()})
}

// Server returns the home's server, if one is up and ready.
func (h *Home) Server() (Server, bool) {
	s := h.readServer("endpoint.json")
	return s, s.URL != "" && disk.Locked(h.ServerPath("lock"))
}

// LastServer tells the holder of the lock where the server before it was.
func (h *Home) LastServer() Server { return h.readServer("last.json") }

func (h *Home) readServer(name string) (s Server) {
	data, _ := os.ReadFile(h.ServerPath(name))
	_ = json.Unmarshal(data, &s)
	return s
}

// AssignToServer leaves a run with the home's server, which works on it whenever no other process does, also after a restart.
func (h *Home) AssignToServer(run Run) error { return disk.Write(h.ServerPath("runs/"+run.ID), nil) }

// AssignedRuns lists those runs.
func (h *Home) AssignedRuns() []Run {
	entries, _ := os.ReadDir(h.ServerPath("runs"))
	var runs []Run
	for _, entry := range entries {
		if entry.Name()[0] != '.' {
			runs = append(runs, h.Run(entry.Name()))
		}
	}
	return runs
}

// IsAssigned reports whether a run is one of those.
func (h *Home) IsAssigned(run Run) bool {
	_, err := os.Stat(h.ServerPath("runs/" + run.ID))
	return err == nil
}

// Arrivals tells the server of each assigned run once.
type Arrivals struct {
	home *Home
	told map[string]bool
	// listed is when the folder was last read.
	listed time.Time
}

// WatchAssigned starts with the runs that are assigned already.
func (h *Home) WatchAssigned() *Arrivals { return &Arrivals{home: h, told: map[string]bool{}} }

// New returns the runs that it has not told of, oldest first. It reads a long list only if that may have changed.
func (a *Arrivals) New() (runs []Run) {
	const coarsestStamp = 2 * time.Second
	if info, err := os.Stat(a.home.ServerPath("runs")); err == nil && info.ModTime().Add(coarsestStamp).Before(a.listed) {
		return nil
	}
	a.listed = time.Now()
	assigned := map[string]time.Time{}
	for _, run := range a.home.AssignedRuns() {
		if a.told[run.ID] {
			continue
		}
		if info, err := os.Stat(a.home.ServerPath("runs/" + run.ID)); err == nil {
			runs, assigned[run.ID], a.told[run.ID] = append(runs, run), info.ModTime(), true
		}
	}
	slices.SortFunc(runs, func(x, y Run) int { return assigned[x.ID].Compare(assigned[y.ID]) })
	return runs
}

// Forget lets a run be told of again.
func (a *Arrivals) Forget(id string) {
	delete(a.told, id)
	a.listed = time.Time{}
}

// Unassign undoes AssignToServer, for a run that has ended.
func (h *Home) Unassign(run Run) { _ = os.Remove(h.ServerPath("runs/" + run.ID)) }
