package workspace

import (
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"

	"github.com/go-git/go-git/v5/plumbing"
	"github.com/go-git/go-git/v5/plumbing/object"

	"hydranet/internal/disk"
)

const (
	objectRemedy = "`hydra resume` copies the starting files again if your repository still has them; otherwise restore the folder from a backup"
	looseRemedy  = "restore it from a backup; without one, `hydra fork RUN --at CHECKPOINT` goes on from an earlier checkpoint, or from base"
)

var errWrongHash = errors.New("its content does not match its hash")

// guarded turns a panic into an error: go-git trusts the offsets in a pack's index.
func guarded(read func() error) (err error) {
	defer func() {
		if cause := recover(); cause != nil {
			err = fmt.Errorf("%v", cause)
		}
	}()
	return read()
}

// read lends an object to use, and checks it against its hash, which go-git does not. The caller holds r.mu.
func (r *Repository) read(hash plumbing.Hash, use func(size int64, content io.Reader) error) (failure, damage error) {
	damage = guarded(func() error {
		found, err := r.storage.EncodedObject(plumbing.AnyObject, hash)
		if err != nil {
			return err
		}
		content, err := found.Reader()
		if err != nil {
			return err
		}
		defer content.Close()
		sum := plumbing.NewHasher(found.Type(), found.Size())
		failure = use(found.Size(), io.TeeReader(content, sum))
		if _, err := io.Copy(sum, content); err != nil {
			return err
		} else if sum.Sum() != hash {
			return errWrongHash
		}
		return nil
	})
	return failure, damage
}

// decode reads a tree or a commit. The caller holds r.mu.
func (r *Repository) decode(hash plumbing.Hash, into object.Object) error {
	encoded := &plumbing.MemoryObject{}
	encoded.SetType(into.Type())
	if _, damage := r.read(hash, func(_ int64, content io.Reader) error { _, err := io.Copy(encoded, content); return err }); damage != nil {
		return r.damaged(hash, damage)
	} else if encoded.Hash() != hash {
		return fmt.Errorf("%s is no %s", hash, into.Type())
	}
	return into.Decode(encoded)
}

func (r *Repository) loosePath(hash plumbing.Hash) string {
	name := hash.String()
	return filepath.Join(r.dir, "objects", name[:2], name[2:])
}

// damaged records why an object could not be read, if it could not. The caller holds r.mu.
func (r *Repository) damaged(hash plumbing.Hash, cause error) error {
	if cause == nil {
		return nil
	}
	// The cause is not wrapped: a missing object must not pass for a file that a tree does not have.
	r.damage = &disk.Damage{Path: r.dir, Cause: fmt.Errorf("object %s: %s", hash, cause.Error()), Remedy: objectRemedy}
	if _, err := os.Lstat(r.loosePath(hash)); err == nil {
		r.damage.Path, r.damage.Remedy = r.loosePath(hash), looseRemedy
	}
	// The next read must see the files as they are once the user has restored them.
	_ = r.storage.Close()
	r.storage = openStorage(r.dir)
	return r.damage
}

// WatchDamage returns a function that reports whether any read has met damage since. Much code takes a file that it
// cannot read for an empty one, and what it concludes then must not count.
func (r *Repository) WatchDamage() func() error {
	latest := func() *disk.Damage {
		r.mu.Lock()
		defer r.mu.Unlock()
		return r.damage
	}
	before := latest()
	return func() error {
		if now := latest(); now != before {
			return now
		}
		return nil
	}
}
