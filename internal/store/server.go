package store

import (
	"encoding/json"
	"errors"
	"os"
	"path/filepath"

	"hydranet/internal/disk"
)

// Server is how other commands find the `hydra serve` of a home.
type Server struct {
	URL string `json:"url"`
	PID int    `json:"pid"`
}

func (h *Home) serverPath(name string) string { return filepath.Join(h.Dir, "server", name) }

// LockServer makes this process the home's only server, until it unlocks or dies. ErrBusy means that there is one.
func (h *Home) LockServer() (unlock func(), err error) {
	if err := os.MkdirAll(h.serverPath("runs"), 0o700); err != nil {
		return nil, err
	}
	if unlock, err = Lock(h.serverPath("lock")); err == nil {
		_ = os.Remove(h.serverPath("endpoint.json"))
	}
	return unlock, err
}

// AnnounceServer says that the holder of the lock is ready.
func (h *Home) AnnounceServer(url string) error {
	data, err := json.Marshal(Server{URL: url, PID: os.Getpid()})
	return errors.Join(err, disk.Write(h.serverPath("endpoint.json"), data))
}

// Server returns the home's server, if one is up and ready.
func (h *Home) Server() (Server, bool) {
	var s Server
	data, err := os.ReadFile(h.serverPath("endpoint.json"))
	ready := err == nil && json.Unmarshal(data, &s) == nil && locked(h.serverPath("lock"))
	return s, ready
}

// Entrust leaves a run with the home's server, which works on it whenever no other process does, also after a restart.
func (h *Home) Entrust(run Run) error { return disk.Write(h.serverPath("runs/"+run.ID), nil) }

// Entrusted lists those runs.
func (h *Home) Entrusted() []Run {
	entries, _ := os.ReadDir(h.serverPath("runs"))
	var runs []Run
	for _, entry := range entries {
		if entry.Name()[0] != '.' {
			runs = append(runs, h.Run(entry.Name()))
		}
	}
	return runs
}

// Discharge undoes Entrust, for a run that has ended.
func (h *Home) Discharge(run Run) { _ = os.Remove(h.serverPath("runs/" + run.ID)) }
