package workspace

import (
	"bytes"
	"context"
	"crypto/sha1"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"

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

// RestoreBase makes the base of the repository at dir whole again. A damaged pack is replaced by a new copy of the checkout,
// or of its starting commit, if either gives the same base. It reports whether it has replaced the pack.
func RestoreBase(ctx context.Context, origin Origin, dir string) bool {
	if !frameIsWhole(dir, origin.Base.Commit) && errors.Join(initialise(dir), disk.Write(filepath.Join(dir, baseRef), []byte(origin.Base.Commit+"\n"))) != nil {
		return false
	}
	if _, err := os.Stat(filepath.Join(dir, excludeFile)); err != nil {
		_ = disk.Write(filepath.Join(dir, excludeFile), privateExcludes(ctx, origin.Root))
	}
	if packIsWhole(dir) {
		return false
	}
	scratch, err := os.MkdirTemp(filepath.Join(dir, "tmp"), "mend-*")
	if err != nil {
		return false
	}
	defer disk.RemoveAll(scratch) //nolint:errcheck // it goes with the run at the latest
	fresh := copyAgain(ctx, origin, scratch)
	if fresh == "" || os.RemoveAll(filepath.Join(dir, "objects", "pack")) != nil {
		return false
	}
	return fs.WalkDir(os.DirFS(fresh), ".", func(name string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		to := filepath.Join(dir, name)
		return errors.Join(os.MkdirAll(filepath.Dir(to), 0o700), os.Rename(filepath.Join(fresh, name), to), disk.Sync(filepath.Dir(to)))
	}) == nil
}

// copyAgain returns a new repository in scratch that has origin's base, or nothing.
func copyAgain(ctx context.Context, origin Origin, scratch string) string {
	again, dir := origin, filepath.Join(scratch, "checkout.git")
	now, err := Inspect(ctx, origin.Root)
	again.Uncommitted, again.Submodules, again.PullRequest = now.Uncommitted, nil, nil
	if err == nil && Copy(ctx, &again, dir) == nil && again.Base == origin.Base {
		return dir
	}
	files, err := origin.At(ctx, origin.Head, filepath.Join(scratch, "files"))
	if files.Slice, dir = origin.Slice, filepath.Join(scratch, "commit.git"); err == nil {
		if again, err = files.Copy(ctx, dir); err == nil && again.Base == origin.Base {
			return dir
		}
	}
	return ""
}

// frameIsWhole looks at what initialise and the base's ref have written.
func frameIsWhole(dir, commit string) bool {
	for _, name := range []string{"tmp", "refs/tags"} {
		if _, err := os.Stat(filepath.Join(dir, name)); err != nil {
			return false
		}
	}
	for name, want := range map[string]string{"HEAD": bareHead, "config": bareConfig, baseRef: commit + "\n"} {
		if got, _ := os.ReadFile(filepath.Join(dir, name)); string(got) != want {
			return false
		}
	}
	return true
}

func packIsWhole(dir string) bool {
	files, _ := fs.Glob(os.DirFS(dir), "objects/pack/pack-*")
	return len(files) >= 2 && !slices.ContainsFunc(files, func(name string) bool { return !endsInItsChecksum(filepath.Join(dir, name)) })
}

// endsInItsChecksum is true of a sound pack, and of a sound index.
func endsInItsChecksum(path string) bool {
	f, err := os.Open(path)
	if err != nil {
		return false
	}
	defer f.Close()
	info, err := f.Stat()
	if err != nil || info.Size() < sha1.Size {
		return false
	}
	sum := sha1.New()
	_, err = io.CopyN(sum, f, info.Size()-sha1.Size)
	trailer, _ := io.ReadAll(f)
	return err == nil && bytes.Equal(trailer, sum.Sum(nil))
}
