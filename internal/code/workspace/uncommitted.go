package workspace

import (
	"context"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/go-git/go-git/v5/plumbing"
	"github.com/go-git/go-git/v5/plumbing/filemode"

	"hydranet/internal/fault"
)

// A result branch is Head, the uncommitted paths as the copy has them, and the fix. So the branch is the tree that
// was tested only if the copy differs from Head in exactly the uncommitted paths. This file sees to that.

// undeliverable lists the paths whose state on disk no branch may carry, and which are therefore copied as Head has
// them: files that git was told not to look at (assume-unchanged, skip-worktree, outside a sparse checkout), and
// submodules that are not as Head records them.
func undeliverable(ctx context.Context, g git, head []recorded) (map[string]bool, error) {
	tagged, err := g.list(ctx, "ls-files", "-z", "-v")
	hidden := map[string]bool{}
	for _, line := range tagged {
		if tag, name, _ := strings.Cut(line, " "); tag == "S" || tag == strings.ToLower(tag) {
			hidden[name] = true
		}
	}
	paths := map[string]bool{}
	for _, entry := range head {
		if dir := filepath.Join(g.dir, entry.path); entry.mode == filemode.Submodule && isRepository(dir) {
			at, _ := git{dir: dir}.commit(ctx, "HEAD")
			if status, _ := (git{dir: dir}).line(ctx, "status", "--porcelain", "--untracked-files=normal"); at != entry.id || status != "" {
				paths[entry.path] = true
			}
		} else if hidden[entry.path] {
			paths[entry.path] = true
		}
	}
	return paths, err
}

// uncommitted lists the paths in which the copied files differ from Head. It goes by the copy and not by
// `git status`, because the checkout may have been edited, or committed, since it was inspected.
func uncommitted(ctx context.Context, origin Origin, head []recorded, copied []File, fromHead map[string]bool) ([]string, error) {
	g := git{dir: origin.Root}
	// Where git trusts neither, a mode on disk says nothing.
	executables, _ := g.line(ctx, "config", "--type=bool", "core.fileMode")
	links, _ := g.line(ctx, "config", "--type=bool", "core.symlinks")
	files := map[string]Entry{}
	for _, file := range copied {
		if !origin.InSubmodule(file.Path) {
			files[file.Path] = file.Entry
		}
	}
	var differing []string
	var unsure []recorded
	for _, entry := range head {
		file := files[entry.path]
		otherKind := file.IsLink() != (entry.mode == filemode.Symlink)
		switch {
		case fromHead[entry.path] || origin.OutsideSlice(entry.path) || entry.mode == filemode.Submodule && !file.Exists():
		case !file.Exists(), otherKind && links != "false", !otherKind && file.Mode != entry.mode && executables != "false":
			differing = append(differing, entry.path)
		case file.Hash.String() == entry.id:
		case file.IsLink() || slices.Contains(origin.Uncommitted, entry.path):
			differing = append(differing, entry.path)
		default:
			unsure = append(unsure, entry)
			continue
		}
		delete(files, entry.path)
	}
	same, err := onlyFiltered(ctx, g, unsure, files)
	for _, name := range same {
		delete(files, name)
	}
	return slices.Sorted(slices.Values(slices.AppendSeq(differing, maps.Keys(files)))), err
}

// onlyFiltered picks the files whose copied bytes differ from the commit's only by the user's filters, such as
// line endings and LFS.
func onlyFiltered(ctx context.Context, g git, entries []recorded, copied map[string]Entry) (same []string, err error) {
	if len(entries) == 0 {
		return nil, nil
	}
	var paths []byte
	quote := strings.NewReplacer(`\`, `\\`, `"`, `\"`, "\n", `\n`, "\r", `\r`)
	for _, entry := range entries {
		paths = fmt.Appendf(paths, "\"%s\"\n", quote.Replace(entry.path))
	}
	out, err := g.with(paths).line(ctx, "hash-object", "--stdin-paths")
	if err != nil {
		return nil, fault.New("cannot compare the checkout with its commit: %w", err).Remedy("leave the files alone for a moment, and try again")
	}
	root, err := os.OpenRoot(g.dir)
	if err != nil {
		return nil, err
	}
	defer root.Close()
	for i, id := range strings.Fields(out) {
		// git has hashed the file on disk, which stands for the copy only if it still equals it.
		if now, _ := onDisk(root, entries[i].path); id == entries[i].id && now == copied[entries[i].path] {
			same = append(same, entries[i].path)
		}
	}
	return same, nil
}

// untracked picks the uncommitted files that are not in the user's index. One that Head has is among them
// after `git rm --cached`, which is how people take a private file out of git.
func untracked(ctx context.Context, g git, copied []File, uncommitted []string) ([]string, error) {
	if len(uncommitted) == 0 {
		return nil, nil
	}
	staged, err := g.list(ctx, "ls-files", "-z", "--cached")
	tracked, present := setOf(staged), map[string]bool{}
	for _, file := range copied {
		present[file.Path] = true
	}
	return slices.DeleteFunc(slices.Clone(uncommitted), func(name string) bool { return tracked[name] || !present[name] }), err
}

// Without returns a tree with these files removed.
func (r *Repository) Without(tree string, names []string) (string, error) {
	removals := make([]Change, len(names))
	for i, name := range names {
		removals[i].Path = name
	}
	return r.With(tree, removals)
}

// CopiesOf names the files that changes add with the very content of one of these files of a tree.
func (r *Repository) CopiesOf(tree string, names []string, changes []Change) (copies []string, err error) {
	contents := map[plumbing.Hash]bool{}
	for _, name := range names {
		entry, err := r.Lookup(tree, name)
		if err != nil {
			return nil, err
		}
		contents[entry.Hash] = true
	}
	delete(contents, plumbing.ComputeHash(plumbing.BlobObject, nil)) // an empty file is nobody's copy
	for _, change := range changes {
		if !change.Before.Exists() && contents[change.After.Hash] {
			copies = append(copies, change.Path)
		}
	}
	return copies, nil
}
