package workspace

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"strings"
	"syscall"

	"github.com/go-git/go-git/v5/plumbing"
	"github.com/go-git/go-git/v5/plumbing/filemode"
)

// Apply writes a fix to the user's working tree. It writes nothing if any of the fix's files has
// changed since the copy. Files that already hold the fix are left alone, so it may be repeated.
func (r *Repository) Apply(origin Origin, tree string) error {
	changes, err := r.Changes(origin.Base.Tree, tree)
	if err != nil {
		return err
	}
	root, err := os.OpenRoot(origin.Root)
	if err != nil {
		return err
	}
	defer root.Close()
	var removals, writes []Change
	var moved []string
	for _, change := range changes {
		switch now, err := onDisk(root, change.Path); {
		case err != nil:
			return err
		case now == change.After:
		case now != change.Before:
			moved = append(moved, change.Path)
		case change.After.Exists():
			writes = append(writes, change)
		default:
			removals = append(removals, change)
		}
	}
	if len(moved) > 0 {
		return fmt.Errorf("%s changed after the run began", strings.Join(moved, ", "))
	}
	for _, change := range removals {
		if err := root.Remove(change.Path); err != nil {
			return err
		}
		for dir := path.Dir(change.Path); dir != "." && root.Remove(dir) == nil; {
			dir = path.Dir(dir)
		}
	}
	for _, change := range writes {
		if err := r.replace(root, change); err != nil {
			return err
		}
	}
	return nil
}

func onDisk(root *os.Root, name string) (Entry, error) {
	info, err := root.Lstat(name)
	if errors.Is(err, fs.ErrNotExist) || errors.Is(err, syscall.ENOTDIR) || err == nil && info.IsDir() {
		return Entry{}, nil
	} else if err != nil {
		return Entry{}, err
	}
	makeReadable(root, name, info)
	content, err := readEntry(root, name, info)
	return Entry{modeOf(info), plumbing.ComputeHash(plumbing.BlobObject, content)}, err
}

// replace swaps a file in by rename, with the permissions and the owner of the one it replaces.
func (r *Repository) replace(root *os.Root, change Change) error {
	content, err := r.Content(change.After)
	if err != nil {
		return err
	}
	if err := root.MkdirAll(path.Dir(change.Path), 0o755); err != nil {
		return err
	}
	old, missing := root.Lstat(change.Path)
	perm := fs.FileMode(0o644)
	if missing == nil && old.Mode().IsRegular() {
		perm = old.Mode().Perm() &^ 0o111
	}
	if change.After.Mode == filemode.Executable {
		perm |= perm & 0o444 >> 2
	}
	temp := path.Join(path.Dir(change.Path), ".hydra-"+change.After.Hash.String()[:12])
	_ = root.Remove(temp)
	if change.After.IsLink() {
		err = root.Symlink(string(content), temp)
	} else {
		var f *os.File
		if f, err = root.OpenFile(temp, os.O_WRONLY|os.O_CREATE|os.O_EXCL, perm); err == nil {
			_, err = f.Write(content)
			err = errors.Join(err, f.Chmod(perm), f.Sync(), f.Close())
		}
	}
	if err != nil {
		_ = root.Remove(temp)
		return err
	}
	if missing == nil {
		owner := old.Sys().(*syscall.Stat_t)
		_ = root.Lchown(temp, int(owner.Uid), int(owner.Gid))
	}
	return root.Rename(temp, change.Path)
}
