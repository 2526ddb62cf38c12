// Package engine connects to Temporal: the server inside this binary, or an existing cluster.
// The embedded server is a child process that any command starts when it needs one.
package engine

import (
	"encoding/json"
	"os"
	"path/filepath"
	"time"

	"github.com/gofrs/flock"

	"hydranet/internal/disk"
)

// Namespace holds the embedded engine's workflows.
const Namespace = "hydra"

// Files names what the embedded engine keeps in a HYDRA_HOME.
type Files struct{ Dir string }

// FilesIn returns the engine's files in a home.
func FilesIn(home string) Files { return Files{filepath.Join(home, "engine")} }

// Path returns one of them.
func (f Files) Path(name string) string { return filepath.Join(f.Dir, name) }

// EngineLock is held by the one running engine.
func (f Files) EngineLock() *flock.Flock { return flock.New(f.Path("engine.lock")) }

// ClientsLock is shared by every client. The kernel releases it for one that is killed.
func (f Files) ClientsLock() *flock.Flock { return flock.New(f.Path("clients.lock")) }

// Endpoint is where a running engine listens.
type Endpoint struct {
	PID     int    `json:"pid"`
	Address string `json:"address"`
}

// Announce tells clients that the engine is ready.
func (f Files) Announce(e Endpoint) error { return disk.WriteJSON(f.Path("endpoint.json"), e) }

// Withdraw undoes Announce.
func (f Files) Withdraw() { _ = os.Remove(f.Path("endpoint.json")) }

// Running returns the endpoint of an engine that is up and ready.
func (f Files) Running() (Endpoint, bool) {
	var e Endpoint
	data, err := os.ReadFile(f.Path("endpoint.json"))
	ready := err == nil && json.Unmarshal(data, &e) == nil && f.locked()
	return e, ready
}

func (f Files) locked() bool { return disk.Locked(f.EngineLock().Path()) }

// KeepUntil keeps the engine up for clients that hold no lock, such as Temporal's own CLI.
func (f Files) KeepUntil(until time.Time) error {
	return disk.Write(f.Path("keep-until"), []byte(until.Format(time.RFC3339)))
}

// Kept reports whether that time is still ahead.
func (f Files) Kept() bool {
	data, _ := os.ReadFile(f.Path("keep-until"))
	until, err := time.Parse(time.RFC3339, string(data))
	return err == nil && time.Now().Before(until)
}
