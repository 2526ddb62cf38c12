package workspace

import (
	"maps"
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

// file is the entry, or no file if it is a folder.
func (e Entry) file() Entry {
	if e.IsDir() {
		return Entry{}
	}
	return e
}

// folder is the hash of the folder at the path, and zero if there is none.
func (e Entry) folder() plumbing.Hash {
	if !e.IsDir() {
		return plumbing.ZeroHash
	}
	return e.Hash
}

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

// listing is the entries of one tree object, by name.
type listing map[string]Entry

// entries lists a tree. The listing is shared and must not be changed. The zero hash is empty, and needs no repository.
func (r *Repository) entries(tree plumbing.Hash) (listing, error) {
	if tree.IsZero() {
		return nil, nil
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	if entries, cached := r.trees[tree]; cached {
		return entries, nil
	}
	var decoded object.Tree
	if err := r.decode(tree, &decoded); err != nil {
		return nil, err
	}
	if len(r.trees) >= maxCachedTrees {
		clear(r.trees)
	}
	entries := make(listing, len(decoded.Entries))
	for _, e := range decoded.Entries {
		entries[e.Name] = Entry{e.Mode, e.Hash}
	}
	r.trees[tree] = entries
	return entries, nil
}

// Lookup returns what a tree holds at a path.
func (r *Repository) Lookup(tree, name string) (Entry, error) {
	at := Entry{filemode.Dir, plumbing.NewHash(tree)}
	for part := range strings.SplitSeq(name, "/") {
		entries, err := r.entries(at.folder())
		if at = entries[part]; err != nil {
			return Entry{}, err
		}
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
	return filesAfter(changes), err
}

func filesAfter(changes []Change) []File {
	files := make([]File, len(changes))
	for i, change := range changes {
		files[i] = File{change.Path, change.After}
	}
	return files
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
		for name, entry := range entries {
			pair := pairs[name]
			pair[side] = entry
			pairs[name] = pair
		}
	}
	for name, pair := range pairs {
		if pair[0] == pair[1] {
			continue
		}
		if before, after := pair[0].file(), pair[1].file(); before != after {
			*changes = append(*changes, Change{path.Join(dir, name), before, after})
		}
		if err := r.compare(path.Join(dir, name), pair[0].folder(), pair[1].folder(), changes); err != nil {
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
	return r.edit(tree, func(sink) ([]File, error) { return filesAfter(changes), nil })
}

// WithContents returns the tree with these files written, all or none. A file keeps its mode.
func (r *Repository) WithContents(tree string, contents map[string][]byte) (string, error) {
	return r.edit(tree, func(to sink) (files []File, _ error) {
		for name, content := range contents {
			entry, err := r.Lookup(tree, name)
			if err != nil {
				return nil, err
			}
			if entry.Mode != filemode.Executable {
				entry.Mode = filemode.Regular
			}
			if entry.Hash, err = to.put(plumbing.BlobObject, content); err != nil {
				return nil, err
			}
			files = append(files, File{name, entry})
		}
		return files, nil
	})
}

// edit returns tree with the files that store names set or removed. store puts their contents.
func (r *Repository) edit(tree string, store func(sink) ([]File, error)) (string, error) {
	hash, err := r.write(func(to sink) (plumbing.Hash, error) {
		files, err := store(to)
		if err != nil {
			return plumbing.ZeroHash, err
		}
		return graft(to, r, plumbing.NewHash(tree), files)
	})
	return hash.String(), err
}

// graft writes the trees that result from setting or removing files below tree.
func graft(to sink, from *Repository, tree plumbing.Hash, files []File) (plumbing.Hash, error) {
	existing, err := from.entries(tree)
	if err != nil {
		return tree, err
	}
	here := listing{}
	maps.Copy(here, existing)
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
		switch grafted, err := graft(to, from, here[name].folder(), inside); {
		case err != nil:
			return tree, err
		case grafted != emptyTree:
			here[name] = Entry{filemode.Dir, grafted}
		case here[name].IsDir():
			delete(here, name)
		}
	}
	return putTree(to, here)
}
