// Package workspace keeps a run's files: the private copy of the user's repository, its checkpoints,
// the working folders that sandboxes see, and the branch that the user is handed at the end.
package workspace

import (
	"bytes"
	"cmp"
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"sync"

	"github.com/go-git/go-billy/v5/osfs"
	"github.com/go-git/go-git/v5/plumbing"
	"github.com/go-git/go-git/v5/plumbing/cache"
	"github.com/go-git/go-git/v5/storage/filesystem"

	"hydranet/internal/disk"
)

// Repository is a run's own bare repository. It is safe for concurrent use.
// go-git encodes and reads its objects; the writing is done here, because go-git never syncs.
type Repository struct {
	dir string
	// rename publishes each object and ref, so it is where a write can be cut short.
	rename func(from, to string) error

	mu      sync.Mutex // go-git's storage is not safe for concurrent use
	storage *filesystem.Storage
	trees   map[plumbing.Hash]listing
	// damage is the latest read that failed.
	damage *disk.Damage

	refs sync.Mutex // with one worker per run, this makes a ref's compare-and-swap atomic
	// checkpointing makes a checkpoint's repeat wait for its first execution.
	checkpointing sync.Mutex
}

// Open opens the repository that Copy or Share made.
func Open(dir string) (*Repository, error) {
	if _, err := os.Stat(filepath.Join(dir, "HEAD")); err != nil {
		return nil, &disk.Damage{Path: dir, Cause: errors.New("it has no HEAD"), Remedy: objectRemedy}
	}
	return &Repository{dir: dir, rename: os.Rename, storage: openStorage(dir), trees: map[plumbing.Hash]listing{}}, nil
}

func openStorage(dir string) *filesystem.Storage {
	return filesystem.NewStorageWithOptions(osfs.New(dir), cache.NewObjectLRU(16*cache.MiByte),
		filesystem.Options{KeepDescriptors: true, LargeObjectThreshold: 4 << 20})
}

// Close releases the open files.
func (r *Repository) Close() error {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.storage.Close()
}

const (
	bareConfig = "[core]\n\trepositoryformatversion = 0\n\tbare = true\n[gc]\n\tauto = 0\n"
	bareHead   = "ref: " + baseRef + "\n"
)

func initialise(dir string) error {
	for _, sub := range []string{"objects/pack", "refs/heads", "refs/tags", "tmp"} {
		if err := os.MkdirAll(filepath.Join(dir, sub), 0o700); err != nil {
			return err
		}
	}
	return errors.Join(
		disk.Write(filepath.Join(dir, "config"), []byte(bareConfig)),
		disk.Write(filepath.Join(dir, "HEAD"), []byte(bareHead)))
}

// Share makes a repository at dir with the objects and the base of r, and none of its attempts.
// Objects never change, so they are hard links.
func (r *Repository) Share(dir string) error {
	if err := initialise(dir); err != nil {
		return err
	}
	for _, part := range []string{"objects", "info", "refs/tags", baseRef} {
		err := filepath.WalkDir(filepath.Join(r.dir, part), func(from string, entry fs.DirEntry, err error) error {
			if err != nil {
				return err
			}
			to := filepath.Join(dir, strings.TrimPrefix(from, r.dir))
			if entry.IsDir() {
				return os.MkdirAll(to, 0o700)
			}
			return os.Link(from, to)
		})
		if err != nil {
			return err
		}
	}
	return filepath.WalkDir(dir, func(path string, entry fs.DirEntry, err error) error {
		if err != nil || !entry.IsDir() {
			return err
		}
		return disk.Sync(path)
	})
}

// Blob returns a file's content.
func (r *Repository) Blob(hash string) ([]byte, error) {
	var content bytes.Buffer
	err := r.copyBlob(plumbing.NewHash(hash), &content)
	return content.Bytes(), err
}

// Size returns the length of a file's content without reading it.
func (r *Repository) Size(hash string) (size int64, err error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	id := plumbing.NewHash(hash)
	err = guarded(func() (err error) { size, err = r.storage.EncodedObjectSize(id); return err })
	return size, r.damaged(id, err)
}

func (r *Repository) copyBlob(hash plumbing.Hash, to io.Writer) error {
	return r.open(hash, func(_ int64, content io.Reader) error {
		_, err := io.Copy(to, content)
		return err
	})
}

// open lends an object of any kind to use, which must not call the repository.
func (r *Repository) open(hash plumbing.Hash, use func(size int64, content io.Reader) error) error {
	r.mu.Lock()
	defer r.mu.Unlock()
	failure, damage := r.read(hash, use)
	return cmp.Or(r.damaged(hash, damage), failure)
}

func (r *Repository) has(hash plumbing.Hash) bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	if _, err := os.Lstat(r.loosePath(hash)); err != nil {
		return guarded(func() error { return r.storage.HasEncodedObject(hash) }) == nil
	}
	// A damaged loose object counts as absent, so that whoever has its content writes it again.
	_, damage := r.read(hash, func(int64, io.Reader) error { return nil })
	return damage == nil
}
