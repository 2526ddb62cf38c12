package workspace

import (
	"context"
	"os"
	"path"
	"path/filepath"
	"slices"

	"hydranet/internal/fault"
)

// BaseFiles is the commit that a run starts from, written to a folder so that its settings can be read before it is copied.
type BaseFiles struct {
	// Origin is that of a checkout of the base, whose root is that folder.
	Origin
	repository string
	written    exported
}

// ExportBase writes the base's files to the new folder dir.
func (c Comparison) ExportBase(ctx context.Context, dir string) (BaseFiles, error) {
	written, err := c.git.export(ctx, c.Base, dir, everything)
	if err == nil {
		dir, err = filepath.EvalSymlinks(dir)
	}
	tag := c.git.versionTag(ctx, c.Base)
	return BaseFiles{Origin{Root: dir, Head: c.Base, Tag: tag, Committed: c.git.committed(ctx, c.Base), Submodules: written.submodules}, c.git.dir, written}, err
}

// Copy makes a run's repository at dir with these files as its base, and returns the run's origin.
func (b BaseFiles) Copy(ctx context.Context, dir string) (Origin, error) {
	origin := b.Origin
	origin.Root = b.repository
	err := copyInto(ctx, &origin, dir, func(c *copier) error {
		return c.from(ctx, b.Root, func() error { return c.paths(ctx, "", b.written.files) })
	})
	return origin, err
}

// Candidate stores the tree that a comparison's change makes of origin's base. Only the changed paths are read.
func (r *Repository) Candidate(ctx context.Context, origin Origin, c Comparison) (tree string, err error) {
	tree = origin.Base.Tree
	if c.Head != c.Base {
		if tree, err = r.withCommits(ctx, tree, c); err != nil {
			return "", err
		}
	}
	if tree, err = r.withFiles(tree, origin.Root, slices.DeleteFunc(slices.Clone(c.Uncommitted), origin.InSubmodule)); err != nil || c.Patch == nil {
		return tree, err
	}
	if tree, err = r.withPatchFile(ctx, tree, *c.Patch, origin.Package); err != nil {
		return "", fault.New("%s does not apply to the base, %.12s: %w", c.Patch.Name, c.Base, err).Remedy("name the commit that it was made for with {base}")
	}
	return tree, nil
}

func (r *Repository) withCommits(ctx context.Context, tree string, c Comparison) (string, error) {
	names, err := c.git.list(ctx, "diff-tree", "-r", "-z", "--name-only", "--no-renames", "--ignore-submodules=none", c.Base, c.Head)
	if err != nil {
		return "", err
	}
	scratch, err := os.MkdirTemp(filepath.Join(r.dir, "tmp"), "head-*")
	if err != nil {
		return "", err
	}
	defer os.RemoveAll(scratch)
	changed := setOf(names)
	written, err := c.git.export(ctx, c.Head, scratch, func(name string) bool { return changed[name] })
	if err != nil {
		return "", err
	}
	// A changed submodule is one name, and stands for all the files that it had and has.
	files, err := r.Files(tree)
	if err != nil {
		return "", err
	}
	for _, file := range files {
		for dir := path.Dir(file.Path); dir != "."; dir = path.Dir(dir) {
			if changed[dir] {
				names = append(names, file.Path)
			}
		}
	}
	return r.withFiles(tree, scratch, append(names, written.files...))
}

// withFiles returns the tree in which each of the paths is as the folder dir has it, or absent.
func (r *Repository) withFiles(tree, dir string, names []string) (string, error) {
	if len(names) == 0 {
		return tree, nil
	}
	return r.edit(tree, func(to sink) ([]File, error) {
		files := make([]File, len(names))
		c := &copier{}
		return files, c.from(context.Background(), dir, func() error {
			for i, name := range names {
				files[i].Path = name
				info, err := c.lstat(name)
				if err == nil && info != nil && !info.IsDir() && (Entry{Mode: modeOf(info)}).Exists() {
					files[i].Entry, err = c.putWhole(to, name, info)
				}
				if err != nil {
					return cannotCopy(name, err)
				}
			}
			return nil
		})
	})
}
