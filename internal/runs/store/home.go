// Package store owns HYDRA_HOME: the folder of each run, its blobs and the results of its steps.
package store

import (
	"crypto/ed25519"
	"crypto/rand"
	"encoding/hex"
	"encoding/json"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"

	"hydranet/internal/cache"
	"hydranet/internal/disk"
	"hydranet/internal/fault"
	"hydranet/internal/runs/store/bucket"
	"hydranet/internal/sandbox/executor"
)

// version is the layout of a home and of everything in it that carries no version of its own.
const version = 1

// Home is an open HYDRA_HOME.
type Home struct {
	Dir string
	// ID tells this home's runs and sandboxes from another's.
	ID string
	// Key signs the signals that are sent from this home.
	Key ed25519.PrivateKey

	// bucket is nil for a home that is kept on its disk alone.
	bucket *bucket.Bucket
}

type identity struct {
	Version int    `json:"version"`
	ID      string `json:"id"`
	Seed    []byte `json:"signing_seed"`
}

// Locate returns HYDRA_HOME, or its default in the user's data folder.
func Locate(getenv func(string) string) (string, error) {
	switch home := getenv("HOME"); {
	case getenv("HYDRA_HOME") != "":
		return filepath.Abs(getenv("HYDRA_HOME"))
	case filepath.IsAbs(getenv("XDG_DATA_HOME")):
		return filepath.Join(getenv("XDG_DATA_HOME"), "hydra"), nil
	case home == "":
		return "", fault.New("there is nowhere to keep runs: neither HYDRA_HOME nor HOME is set").Remedy("set HYDRA_HOME to a folder of your own")
	case runtime.GOOS == "darwin":
		return filepath.Join(home, "Library", "Application Support", "hydra"), nil
	default:
		return filepath.Join(home, ".local", "share", "hydra"), nil
	}
}

// OpenHome opens the home at dir, and creates it on first use.
func OpenHome(dir string) (*Home, error) {
	path := filepath.Join(dir, "home.json")
	if _, err := os.Stat(path); err != nil {
		if err := createHome(dir, path); disk.IsFull(err) {
			return nil, disk.Explain(err)
		} else if err != nil {
			return nil, fault.New("cannot create HYDRA_HOME: %w", err).Remedy("set HYDRA_HOME to a folder that you can write")
		}
	}
	var id identity
	if err := ReadVersioned(path, &id); err != nil {
		return nil, err
	}
	if len(id.Seed) != ed25519.SeedSize {
		return nil, fault.New("%s is damaged", path).Remedy("restore it from a backup, or set HYDRA_HOME to a new folder")
	}
	home := &Home{Dir: dir, ID: id.ID, Key: ed25519.NewKeyFromSeed(id.Seed)}
	return home, home.openBackend()
}

func createHome(dir, path string) error {
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return err
	}
	// A shared folder such as /tmp keeps its mode; everything inside a home is private anyway.
	if info, err := os.Stat(dir); err == nil && info.Mode()&fs.ModeSticky == 0 {
		_ = os.Chmod(dir, 0o700)
	}
	data, err := json.Marshal(identity{Version: version, ID: hex.EncodeToString(random(8)), Seed: random(ed25519.SeedSize)})
	if err != nil {
		return err
	}
	_, err = disk.Create(path, data)
	return err
}

// CacheDir holds what can be computed again.
func (h *Home) CacheDir() string { return filepath.Join(h.Dir, "cache") }

// Cache is the folder of one kind of that.
func (h *Home) Cache(kind cache.Kind) string { return cache.Cache{Dir: h.CacheDir()}.Path(kind) }

func random(n int) []byte {
	b := make([]byte, n)
	_, _ = rand.Read(b)
	return b
}

// laterRelease is the error for a file that a later release wrote.
type laterRelease struct{ error }

// ReadVersioned reads a JSON file with a "version" field, and refuses one from a later release.
func ReadVersioned(path string, into any) error {
	data, err := os.ReadFile(path)
	if err != nil {
		return err
	}
	return parseVersioned(path, data, into)
}

func parseVersioned(path string, data []byte, into any) error {
	var header struct{ Version int }
	if json.Unmarshal(data, &header) == nil && header.Version > version {
		return fault.With(laterRelease{fmt.Errorf("%s has format %d, and this hydra reads up to %d", path, header.Version, version)}, "upgrade hydra")
	}
	if err := json.Unmarshal(data, into); err != nil {
		return &disk.Damage{Path: path, Cause: err, Remedy: "restore it from a backup, or remove it"}
	}
	return nil
}

// PublicKey checks what Key has signed.
func (h *Home) PublicKey() []byte { return h.Key.Public().(ed25519.PublicKey) }

// Demos holds the repositories that `hydra demo` makes.
func (h *Home) Demos() string { return filepath.Join(h.Dir, "demos") }

// Site is this machine as the place where the home's commands run.
func (h *Home) Site(getenv func(string) string) executor.Site {
	return executor.Site{HomeID: h.ID, CacheDir: h.Cache(cache.Environments), Getenv: getenv}
}
