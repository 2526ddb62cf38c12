package workspace

import (
	"cmp"
	"errors"
	"io/fs"
	"maps"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/go-git/go-git/v5/plumbing/filemode"

	"hydranet/internal/disk"
)

// Owner is the host user that a sandbox runs as.
type Owner struct{ UID, GID int }

// Folder is a tree on disk, for one sandbox. It is disposable, so nothing in it is synced.
// Whatever a command left there is hostile: it is opened only through os.Root.
type Folder struct {
	// Withhold, if set, picks out new content that must not reach the repository. A snapshot stores Withheld
	// instead, and leaves out a new path that it picks out.
	Withhold func(content []byte) bool
	// withheldPaths are those, since WithheldPaths was last called.
	withheldPaths []string

	repo  *Repository
	rules *Rules
	owner Owner
	home  string // holds the working folder and the clock file
	root  *os.Root

	tree string
	top  *node
	// clock is the file system's time just before the cache was last brought up to date.
	clock   int64
	watcher watcher
	// linked is set once a file has had a second name. From then on no folder is skipped.
	linked bool
	// hasAncestors is set once ShowAncestors has added them.
	hasAncestors bool
}

// Checkout writes a tree to a new folder below parent.
func (r *Repository) Checkout(parent, tree string, rules *Rules, owner Owner) (*Folder, error) {
	return r.newFolder(parent, tree, rules, owner, (*Folder).writeGitDir)
}

// newFolder writes a tree to a new folder below parent, and has complete add to it.
func (r *Repository) newFolder(parent, tree string, rules *Rules, owner Owner, complete func(*Folder) error) (*Folder, error) {
	if err := os.MkdirAll(parent, 0o700); err != nil {
		return nil, err
	}
	home, err := os.MkdirTemp(parent, "")
	if err != nil {
		return nil, err
	}
	f := &Folder{repo: r, rules: rules, owner: owner, home: home, top: newFolderNode()}
	if err := f.fill(tree, complete); err != nil {
		_ = f.Remove()
		return nil, err
	}
	return f, nil
}

func (f *Folder) fill(tree string, complete func(*Folder) error) (err error) {
	if err := os.Mkdir(f.Dir(), 0o755); err != nil {
		return err
	}
	if f.root, err = os.OpenRoot(f.Dir()); err != nil {
		return err
	}
	if err := errors.Join(f.give(f.root, "."), f.Sync(tree)); err != nil {
		return err
	}
	if err := complete(f); err != nil {
		return err
	}
	f.clock, err = f.now()
	return err
}

// Dir is the folder's path.
func (f *Folder) Dir() string { return filepath.Join(f.home, "files") }

// ID tells this folder from every other.
func (f *Folder) ID() string { return filepath.Base(f.home) }

// Tree is what the folder held at the last Sync or Snapshot.
func (f *Folder) Tree() string { return f.tree }

// WithheldPaths returns the paths that snapshots have left out for their names, since the last call.
func (f *Folder) WithheldPaths() []string {
	paths := slices.Compact(slices.Sorted(slices.Values(f.withheldPaths)))
	f.withheldPaths = nil
	return paths
}

// Remove deletes the folder.
func (f *Folder) Remove() error {
	f.watcher.close()
	if f.root != nil {
		_ = f.root.Close()
	}
	return disk.RemoveAll(f.home)
}

// Sync brings the folder from its tree to another, and leaves scratch alone. After an error the folder is unusable.
func (f *Folder) Sync(tree string) error {
	changes, err := f.repo.Changes(f.tree, tree)
	if err != nil {
		return err
	}
	byFolder := map[string][]File{}
	for _, change := range changes {
		if dir := path.Dir(change.Path); change.After.Exists() {
			byFolder[dir] = append(byFolder[dir], File{change.Path, change.After})
		} else {
			f.removeFile(change.Path)
		}
	}
	for _, name := range slices.Sorted(maps.Keys(byFolder)) {
		dir, err := f.openFolder(name)
		if err != nil {
			return err
		}
		for _, file := range byFolder[name] {
			if err = f.writeFile(dir, file); err != nil {
				break
			}
		}
		if err := cmp.Or(err, dir.Close()); err != nil {
			return err
		}
	}
	f.tree = tree
	return nil
}

func (f *Folder) removeFile(name string) {
	_ = f.root.Remove(name)
	delete(f.top.descend(path.Dir(name)).children, path.Base(name))
	for dir := path.Dir(name); dir != "." && f.root.Remove(dir) == nil; dir = path.Dir(dir) {
		delete(f.top.descend(path.Dir(dir)).children, path.Base(dir))
	}
}

// openFolder creates what is missing of a path, in place of any scratch that is in the way.
func (f *Folder) openFolder(name string) (*os.Root, error) {
	dir, err := f.root.OpenRoot(".")
	if name == "." || err != nil {
		return dir, err
	}
	for part := range strings.SplitSeq(name, "/") {
		if info, missing := dir.Lstat(part); missing != nil || !info.IsDir() {
			_ = dir.Remove(part)
			if err = dir.Mkdir(part, 0o755); err == nil {
				err = f.give(dir, part)
			}
		}
		parent := dir
		if err == nil {
			dir, err = parent.OpenRoot(part)
		}
		_ = parent.Close()
		if err != nil {
			return nil, err
		}
	}
	return dir, nil
}

func (f *Folder) writeFile(dir *os.Root, file File) error {
	name := path.Base(file.Path)
	err := f.create(dir, name, file.Entry)
	if errors.Is(err, fs.ErrExist) {
		if err = dir.RemoveAll(name); err == nil {
			err = f.create(dir, name, file.Entry)
		}
	}
	if err = errors.Join(err, f.give(dir, name)); err != nil {
		return err
	}
	info, err := dir.Lstat(name)
	if err != nil {
		return err
	}
	f.top.descend(path.Dir(file.Path)).children[name] = &node{Entry: file.Entry, stamp: stampOf(info)}
	return nil
}

func (f *Folder) create(dir *os.Root, name string, entry Entry) error {
	if entry.IsLink() {
		target, err := f.repo.Content(entry)
		if err != nil {
			return err
		}
		return dir.Symlink(string(target), name)
	}
	perm := fs.FileMode(0o644)
	if entry.Mode == filemode.Executable {
		perm = 0o755
	}
	out, err := dir.OpenFile(name, os.O_WRONLY|os.O_CREATE|os.O_EXCL, perm)
	if err != nil {
		return err
	}
	return errors.Join(f.repo.copyBlob(entry.Hash, out), out.Chmod(perm), out.Close())
}

// give hands a file to the sandbox's user, who is someone else only when hydra is root.
func (f *Folder) give(dir *os.Root, name string) error {
	if os.Geteuid() != 0 {
		return nil
	}
	return dir.Lchown(name, f.owner.UID, f.owner.GID)
}
