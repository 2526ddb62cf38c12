// Package cache keeps the size of what a home can make again. It knows each kind of entry, who is using one, and
// how to drop one so that no crash leaves a part of it.
package cache

import (
	"cmp"
	"context"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"
)

// Kind is a sort of entry. Its value is the name of its folder.
type Kind string

// The kinds.
const (
	Environments Kind = "environments"
	Index        Kind = "index"
	Baselines    Kind = "baselines"
	Objects      Kind = "objects"
	Slices       Kind = "slices"
	Checkouts    Kind = "checkouts"
	Mirrors      Kind = "mirrors"
	// Images are in a Docker engine, and have no folder. Whoever needs any of them holds the kind's path.
	Images Kind = "images"
)

// Kinds lists them all.
var Kinds = []Kind{Environments, Index, Baselines, Objects, Slices, Checkouts, Mirrors, Images}

// Copies is the folder of Environments whose entries are the sandboxes' copies of installed packages.
const Copies = "copies"

// One names a single entry of the kind.
func (k Kind) One() string { return strings.TrimSuffix(string(k), "s") }

// Cache is the folder that holds every kind.
type Cache struct {
	Dir string
	// EmptyIndex takes the place of removing the index's folder, which also holds what cannot be made again.
	EmptyIndex func(dir string) error
}

// Path is the folder of a kind.
func (c Cache) Path(kind Kind) string { return filepath.Join(c.Dir, string(kind)) }

// Entry is what is kept or dropped as a whole.
type Entry struct {
	Kind  Kind
	Path  string
	Bytes int64
	Used  time.Time
	// InUse is set if a process held the entry when it was listed.
	InUse bool
}

// folders returns those whose children are entries of a kind.
func (c Cache) folders(kind Kind) []string {
	switch kind {
	case Index, Images:
		return nil
	case Environments:
		return []string{c.Path(kind), filepath.Join(c.Path(kind), Copies)}
	default:
		return []string{c.Path(kind)}
	}
}

// The maker of an entry keeps these beside it, and holds the entry meanwhile.
const draftSuffix, lockSuffix = ".draft", ".lock"

func isEntry(name string) bool {
	return !strings.HasPrefix(name, ".") && name != Copies && !strings.HasSuffix(name, draftSuffix) && !strings.HasSuffix(name, lockSuffix)
}

// List returns the entries, least recently used first.
func (c Cache) List(ctx context.Context) ([]Entry, error) {
	sizes := openSizes(filepath.Join(c.Dir, ".sizes.json"))
	var entries []Entry
	add := func(kind Kind, path string) {
		// The time is read first, so that a use which begins after the look at the lock is seen to have changed it.
		if used, exists := lastUse(path); exists {
			entries = append(entries, Entry{Kind: kind, Path: path, Used: used, InUse: isHeld(path), Bytes: sizes.of(path, used)})
		}
	}
	add(Index, c.Path(Index))
	for _, kind := range Kinds {
		for _, dir := range c.folders(kind) {
			children, _ := os.ReadDir(dir)
			for _, child := range children {
				if err := ctx.Err(); err != nil {
					return nil, err
				} else if isEntry(child.Name()) {
					add(kind, filepath.Join(dir, child.Name()))
				}
			}
		}
	}
	sizes.close()
	slices.SortFunc(entries, func(a, b Entry) int { return cmp.Or(a.Used.Compare(b.Used), strings.Compare(a.Path, b.Path)) })
	return entries, nil
}

// Total adds up the sizes of entries.
func Total(entries []Entry) (bytes int64) {
	for _, entry := range entries {
		bytes += entry.Bytes
	}
	return bytes
}
