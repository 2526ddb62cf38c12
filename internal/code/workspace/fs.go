package workspace

import (
	"bytes"
	"io"
	"io/fs"
	"maps"
	"path"
	"slices"
	"time"

	"github.com/go-git/go-git/v5/plumbing"
	"github.com/go-git/go-git/v5/plumbing/filemode"
)

// FS reads a tree as a file system. A link to a file inside the tree is followed.
func (r *Repository) FS(tree string) fs.FS { return treeFS{r, tree} }

type treeFS struct {
	repo *Repository
	tree string
}

// Resolve follows links at the end of a path, as long as they stay inside the tree.
func (r *Repository) Resolve(tree, name string) (File, error) {
	for range 8 {
		entry, err := r.Lookup(tree, name)
		if err != nil || !entry.IsLink() {
			return File{name, entry}, err
		}
		target, err := r.Content(entry)
		if err != nil || path.IsAbs(string(target)) {
			return File{Path: name}, err
		}
		name = path.Join(path.Dir(name), string(target))
	}
	return File{Path: name}, nil
}

func (t treeFS) Open(name string) (fs.File, error) {
	file, err := File{".", Entry{filemode.Dir, plumbing.NewHash(t.tree)}}, error(nil)
	if name != "." {
		file, err = t.repo.Resolve(t.tree, name)
	}
	if err == nil && (!file.Exists() || !fs.ValidPath(name)) {
		err = fs.ErrNotExist
	}
	if err != nil {
		return nil, &fs.PathError{Op: "open", Path: name, Err: err}
	}
	opened := &treeFile{info: info{t.repo, path.Base(name), file.Entry}}
	if !file.IsDir() {
		content, err := t.repo.Content(file.Entry)
		opened.Reset(content)
		return opened, err
	}
	entries, err := t.repo.entries(file.Hash)
	for _, name := range slices.Sorted(maps.Keys(entries)) {
		opened.listing = append(opened.listing, fs.FileInfoToDirEntry(info{t.repo, name, entries[name]}))
	}
	return opened, err
}

type treeFile struct {
	bytes.Reader
	info    info
	listing []fs.DirEntry
}

func (f *treeFile) Stat() (fs.FileInfo, error) { return f.info, nil }
func (f *treeFile) Close() error               { return nil }

func (f *treeFile) ReadDir(n int) ([]fs.DirEntry, error) {
	if n > 0 && len(f.listing) == 0 {
		return nil, io.EOF
	}
	if n <= 0 || n > len(f.listing) {
		n = len(f.listing)
	}
	next := f.listing[:n]
	f.listing = f.listing[n:]
	return next, nil
}

type info struct {
	repo  *Repository
	name  string
	entry Entry
}

func (i info) Name() string       { return i.name }
func (i info) ModTime() time.Time { return time.Time{} }
func (i info) IsDir() bool        { return i.entry.IsDir() }
func (i info) Sys() any           { return nil }

func (i info) Mode() fs.FileMode {
	mode, _ := i.entry.Mode.ToOSFileMode()
	return mode
}

func (i info) Size() int64 {
	size, _ := i.repo.Size(i.entry.Hash.String())
	return size
}
