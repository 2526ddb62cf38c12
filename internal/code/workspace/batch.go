package workspace

import (
	"bytes"
	"errors"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/go-git/go-git/v5/plumbing"
	"github.com/go-git/go-git/v5/plumbing/filemode"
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
	var temps []string
	for _, hash := range b.order {
		temps = append(temps, b.staged[hash])
	}
	if err := syncAll(temps); err != nil {
		return err
	}
	objects := filepath.Join(b.repo.dir, "objects")
	var folders []string
	for _, hash := range b.order {
		name := hash.String()
		folder := filepath.Join(objects, name[:2])
		if os.Mkdir(folder, 0o700) == nil {
			folders = append(folders, objects)
		}
		if err := b.repo.rename(b.staged[hash], filepath.Join(folder, name[2:])); err != nil {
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

func putEncoded(to sink, value interface {
	Encode(plumbing.EncodedObject) error
},
) (plumbing.Hash, error) {
	encoded := &plumbing.MemoryObject{}
	if err := value.Encode(encoded); err != nil {
		return plumbing.ZeroHash, err
	}
	reader, _ := encoded.Reader()
	content, _ := io.ReadAll(reader)
	return to.put(encoded.Type(), content)
}

// putTree sorts entries as git does, with a folder's name ending in a slash.
func putTree(to sink, entries []object.TreeEntry) (plumbing.Hash, error) {
	key := func(e object.TreeEntry) string {
		if e.Mode == filemode.Dir {
			return e.Name + "/"
		}
		return e.Name
	}
	slices.SortFunc(entries, func(a, b object.TreeEntry) int { return strings.Compare(key(a), key(b)) })
	var content []byte
	for _, e := range entries {
		content = append(content, strings.TrimLeft(e.Mode.String(), "0")+" "+e.Name+"\x00"...)
		content = append(content, e.Hash[:]...)
	}
	return to.put(plumbing.TreeObject, content)
}
