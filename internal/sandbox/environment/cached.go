package environment

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"hydranet/internal/cache"
	"hydranet/internal/sandbox"
)

// layers returns those in cacheDir that the environment is made of.
func (e Environment) layers(cacheDir string) (layers []string) {
	paths := []string{e.GeneratedDir, e.BuiltFrom}
	for _, mount := range slices.Concat(e.Mounts, e.Packages) {
		paths = append(paths, mount.Source)
	}
	for _, path := range paths {
		if inside, is := strings.CutPrefix(path, cacheDir+"/"); is && cacheDir != "" {
			name, _, _ := strings.Cut(inside, "/")
			layers = append(layers, filepath.Join(cacheDir, name))
		}
	}
	slices.Sort(layers)
	return slices.Compact(layers)
}

// Cached returns the entries of the cache that the environment's sandboxes need.
func (e Environment) Cached(cacheDir string) []string {
	entries := e.layers(cacheDir)
	if len(e.Packages) > 0 && e.CopiesDir != "" {
		entries = append(entries, e.CopiesDir)
	}
	if e.Backend == sandbox.BackendDocker {
		entries = append(entries, imagesBeside(cacheDir))
	}
	return entries
}

func imagesBeside(cacheDir string) string {
	return cache.Cache{Dir: filepath.Dir(cacheDir)}.Path(cache.Images)
}

// Intact reports whether the environment's layers and image are still there, and were by a certain time. A layer that
// was dropped and made again has its old name, and may hold other releases.
func (e Environment) Intact(ctx context.Context, cacheDir string, by time.Time) bool {
	for _, dir := range e.layers(cacheDir) {
		if info, err := os.Stat(layer(dir).index()); err != nil || info.ModTime().After(by) {
			return false
		}
	}
	// The run may come from another machine, or from a home at another path.
	for _, mount := range slices.Concat(e.Mounts, e.Packages) {
		if _, err := os.Stat(mount.Source); errors.Is(err, fs.ErrNotExist) {
			return false
		}
	}
	if e.Backend != sandbox.BackendDocker {
		return true
	}
	docker, err := sandbox.NewDocker(ctx)
	if err == nil {
		defer docker.Close()
		_, err = docker.Image(ctx, e.Image)
	}
	return !errors.Is(err, sandbox.ErrNoImage)
}
