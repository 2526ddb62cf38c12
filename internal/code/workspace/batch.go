package workspace

import (
	"bytes"
	"errors"
	"io"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"sort"

	"github.com/go-git/go-git/v5/plumbing"
	"github.com/go-git/go-git/v5/plumbing/format/objfile"
	"github.com/go-git/go-git/v5/plumbing/object"
	"golang.org/x/sync/errgroup"

	"hydranet/internal/disk"
)

// sink takes new objects: a batch of loose ones, or the base's pack.
type sink interface {
	put(kind plumbing.ObjectType, content []byte) (plumbing.Hash, error)
}

// batch writes loose objects under temporary names, and publishes them together.
type batch struct {
	repo   *Repository
	order  []plumbing.Hash
	staged map[plumbing.Hash]string
}

// write runs fill, and returns once every object that it put is on disk.
func (r *Repository) write(fill func(sink) (plumbing.Hash, error)) (plumbing.Hash, error) {
	b := &batch{repo: r, staged: map[plumbing.Hash]string{}}
	hash, err := fill(b)
	if err == nil {
		err = b.publish()
	}
	if err != nil {
		for _, temp := range b.staged {
			_ = os.Remove(temp)
		}
	}
	return hash, err
}

func (b *batch) put(kind plumbing.ObjectType, content []byte) (plumbing.Hash, error) {
	hash := plumbing.ComputeHash(kind, content)
	if _, staged := b.staged[hash]; staged || b.repo.has(hash) {
		return hash, nil
	}
	var compressed bytes.Buffer
	w := objfile.NewWriter(&compressed)
	err := w.WriteHeader(kind, int64(len(content)))
	if err == nil {
		_, err = w.Write(content)
	}
	if err = errors.Join(err, w.Close()); err != nil {
		return hash, err
	}
	f, err := os.CreateTemp(filepath.Join(b.repo.dir, "tmp"), "object-*")
	if err != nil {
		return hash, err
	}
	b.order, b.staged[hash] = append(b.order, hash), f.Name()
	_, err = f.Write(compressed.Bytes())
	return hash, errors.Join(err, f.Close())
}

// publish renames objects in the order they were put, so a tree never appears before its files.
func (b *batch) publish() error {
	if err := syncAll(slices.Collect(maps.Values(b.staged))); err != nil {
		return err
	}
	objects := filepath.Join(b.repo.dir, "objects")
	var folders []string
	for _, hash := range b.order {
		folder := filepath.Dir(b.repo.loosePath(hash))
		if os.Mkdir(folder, 0o700) == nil {
			folders = append(folders, objects)
		}
		if err := b.repo.rename(b.staged[hash], b.repo.loosePath(hash)); err != nil {
			return err
		}
		folders = append(folders, folder)
	}
	slices.Sort(folders)
	return syncAll(slices.Compact(folders))
}

// syncAll syncs side by side, which lets the file system's journal commit them as one.
func syncAll(paths []string) error {
	var group errgroup.Group
	group.SetLimit(16)
	for _, path := range paths {
		group.Go(func() error { return disk.Sync(path) })
	}
	return group.Wait()
}

func putEncoded(to sink, value object.Object) (plumbing.Hash, error) {
	encoded := &plumbing.MemoryObject{}
	if err := value.Encode(encoded); err != nil {
		return plumbing.ZeroHash, err
	}
	reader, _ := encoded.Reader()
	content, _ := io.ReadAll(reader)
	return to.put(encoded.Type(), content)
}

func putTree(to sink, entries listing) (plumbing.Hash, error) {
	var tree object.Tree
	for name, e := range entries {
		tree.Entries = append(tree.Entries, object.TreeEntry{Name: name, Mode: e.Mode, Hash: e.Hash})
	}
	sort.Sort(object.TreeEntrySorter(tree.Entries))
	return putEncoded(to, &tree)
}
