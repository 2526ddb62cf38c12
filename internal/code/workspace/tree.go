package workspace

import (
	"path"
	"slices"
	"strings"

	"github.com/go-git/go-git/v5/plumbing"
	"github.com/go-git/go-git/v5/plumbing/filemode"
	"github.com/go-git/go-git/v5/plumbing/object"
)

// maxCachedTrees bounds the memory of a long run; the cache simply starts again.
const maxCachedTrees = 200_000

var emptyTree = plumbing.ComputeHash(plumbing.TreeObject, nil)

// Entry is a file in a tree. The zero Entry is no file.
type Entry struct {
	Mode filemode.FileMode
	Hash plumbing.Hash
}

// Exists reports whether there is a file.
func (e Entry) Exists() bool { return e.Mode != filemode.Empty }

// IsLink reports whether the file is a symbolic link, whose content is its target.
func (e Entry) IsLink() bool { return e.Mode == filemode.Symlink }

// IsDir reports whether the path holds a folder instead of a file.
func (e Entry) IsDir() bool { return e.Mode == filemode.Dir }

// File is an entry with its path.
type File struct {
	Path string
	Entry
}

// Change is one path that differs between two trees.
type Change struct {
	Path          string
	Before, After Entry
}

// Paths returns the paths of changes.
func Paths(changes []Change) []string {
	paths := make([]string, len(changes))
	for i, change := range changes {
		paths[i] = change.Path
	}
	return paths
}

// entries lists a tree. The slice is shared and must not be changed.
func (r *Repository) entries(tree plumbing.Hash) ([]object.TreeEntry, error) {
	if tree.IsZero() {
		return nil, nil
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	if entries, cached := r.trees[tree]; cached {
		return entries, nil
	}
	var decoded object.Tree
	if err := r.decode(tree, plumbing.TreeObject, &decoded); err != nil {
		return nil, err
	}
	if len(r.trees) >= maxCachedTrees {
		clear(r.trees)
	}
	r.trees[tree] = decoded.Entries
	return decoded.Entries, nil
}

// Lookup returns what a tree holds at a path.
func (r *Repository) Lookup(tree, name string) (Entry, error) {
	at := Entry{filemode.Dir, plumbing.NewHash(tree)}
	for part := range strings.SplitSeq(name, "/") {
		if !at.IsDir() {
			return Entry{}, nil
		}
		entries, err := r.entries(at.Hash)
		i := slices.IndexFunc(entries, func(e object.TreeEntry) bool { return e.Name == part })
		if i < 0 {
			return Entry{}, err
		}
		at = Entry{entries[i].Mode, entries[i].Hash}
	}
	return at, nil
}

// Content returns an entry's bytes, and nil for no file.
func (r *Repository) Content(e Entry) ([]byte, error) {
	if !e.Exists() {
		return nil, nil
	}
	return r.Blob(e.Hash.String())
}

// Files lists every file of a tree.
func (r *Repository) Files(tree string) ([]File, error) {
	changes, err := r.Changes("", tree)
	files := make([]File, len(changes))
	for i, change := range changes {
		files[i] = File{change.Path, change.After}
	}
	return files, err
}

// TreeSize is the bytes of all files of a tree.
func (r *Repository) TreeSize(tree string) (total int64, err error) {
	files, err := r.Files(tree)
	for _, file := range files {
		size, err := r.Size(file.Hash.String())
		if total += size; err != nil {
			return total, err
		}
	}
	return total, err
}

// Changes lists the files that differ between two trees, by path. It opens only the folders that differ.
func (r *Repository) Changes(from, to string) ([]Change, error) {
	var changes []Change
	err := r.compare("", plumbing.NewHash(from), plumbing.NewHash(to), &changes)
	slices.SortFunc(changes, func(a, b Change) int { return strings.Compare(a.Path, b.Path) })
	return changes, err
}

func (r *Repository) compare(dir string, from, to plumbing.Hash, changes *[]Change) error {
	if from == to {
		return nil
	}
	pairs := map[string][2]Entry{}
	for side, tree := range []plumbing.Hash{from, to} {
		entries, err := r.entries(tree)
		if err != nil {
			return err
		}
		for _, e := range entries {
			pair := pairs[e.Name]
			pair[side] = Entry{e.Mode, e.Hash}
			pairs[e.Name] = pair
		}
	}
	for name, pair := range pairs {
		if pair[0] == pair[1] {
			continue
		}
		var folders [2]plumbing.Hash
		for side := range pair {
			if pair[side].IsDir() {
				folders[side], pair[side] = pair[side].Hash, Entry{}
			}
		}
		if pair[0] != pair[1] {
			*changes = append(*changes, Change{path.Join(dir, name), pair[0], pair[1]})
		}
		if err := r.compare(path.Join(dir, name), folders[0], folders[1], changes); err != nil {
			return err
		}
	}
	return nil
}

// With returns the tree in which each change's path holds its After.
func (r *Repository) With(tree string, changes []Change) (string, error) {
	if len(changes) == 0 {
		return tree, nil
	}
	files := make([]File, len(changes))
	for i, change := range changes {
		files[i] = File{change.Path, change.After}
	}
	hash, err := r.write(func(to sink) (plumbing.Hash, error) {
		return graft(to, r.entries, plumbing.NewHash(tree), files)
	})
	return hash.String(), err
}

// WithContents returns the tree with these files written, all or none. A file keeps its mode.
func (r *Repository) WithContents(tree string, contents map[string][]byte) (string, error) {
	hash, err := r.write(func(to sink) (plumbing.Hash, error) {
		var files []File
		for name, content := range contents {
			entry, err := r.Lookup(tree, name)
			if err != nil {
				return plumbing.ZeroHash, err
			}
			if entry.Mode != filemode.Executable {
				entry.Mode = filemode.Regular
			}
			if entry.Hash, err = to.put(plumbing.BlobObject, content); err != nil {
				return plumbing.ZeroHash, err
			}
			files = append(files, File{name, entry})
		}
		return graft(to, r.entries, plumbing.NewHash(tree), files)
	})
	return hash.String(), err
}

// graft writes the trees that result from setting or removing files below tree.
func graft(to sink, list func(plumbing.Hash) ([]object.TreeEntry, error), tree plumbing.Hash, files []File) (plumbing.Hash, error) {
	existing, err := list(tree)
	if err != nil {
		return tree, err
	}
	here := map[string]Entry{}
	for _, e := range existing {
		here[e.Name] = Entry{e.Mode, e.Hash}
	}
	below := map[string][]File{}
	for _, file := range files {
		switch first, rest, nested := strings.Cut(file.Path, "/"); {
		case nested:
			below[first] = append(below[first], File{rest, file.Entry})
		case file.Exists():
			here[first] = file.Entry
		case !here[first].IsDir():
			delete(here, first)
		}
	}
	for name, inside := range below {
		var folder plumbing.Hash
		if here[name].IsDir() {
			folder = here[name].Hash
		}
		switch grafted, err := graft(to, list, folder, inside); {
		case err != nil:
			return tree, err
		case grafted != emptyTree:
			here[name] = Entry{filemode.Dir, grafted}
		case here[name].IsDir():
			delete(here, name)
		}
	}
	entries := make([]object.TreeEntry, 0, len(here))
	for name, e := range here {
		entries = append(entries, object.TreeEntry{Name: name, Mode: e.Mode, Hash: e.Hash})
	}
	return putTree(to, entries)
}
