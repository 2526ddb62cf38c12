package workspace

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"hydranet/internal/fault"
)

// Since lists the revision good, and then the commits that lead from it to HEAD along first parents.
func (o Origin) Since(ctx context.Context, good string) ([]string, error) {
	c := Comparison{git: git{dir: o.Root}}
	first, err := c.resolve(ctx, "good", good)
	if err != nil {
		return nil, err
	}
	if _, err := c.git.run(ctx, "merge-base", "--is-ancestor", first, o.Head); err != nil {
		return nil, fault.New("the good commit %s is no ancestor of HEAD", good).Remedy("give {good} a commit of this branch at which the test passed%s", c.shallowHint(ctx))
	}
	later, err := c.git.run(ctx, "rev-list", "--first-parent", "--reverse", first+".."+o.Head, "--")
	return append([]string{first}, strings.Fields(string(later))...), err
}

// AsOf stores origin's base with the wanted files as a commit has them. It also returns that commit's id and subject.
func (r *Repository) AsOf(ctx context.Context, o Origin, commit string, wanted func(name string) bool) (tree, title string, err error) {
	c := Comparison{Head: commit, git: git{dir: o.Root}}
	names, err := c.git.list(ctx, "diff-tree", "-r", "-z", "--name-only", "--no-renames", commit, o.Head)
	if err != nil {
		return "", "", err
	}
	names = slices.DeleteFunc(append(names, o.Uncommitted...), func(name string) bool { return !wanted(name) || o.InSubmodule(name) || o.OutsideSlice(name) })
	scratch, err := os.MkdirTemp(filepath.Join(r.dir, "tmp"), "revision-*")
	if err != nil {
		return "", "", err
	}
	defer os.RemoveAll(scratch)
	changed := setOf(names)
	if _, err := c.git.export(ctx, commit, scratch, func(name string) bool { return changed[name] }); err != nil {
		return "", "", err
	}
	// A secret that has since been taken out of a file must not reach the run by way of its past.
	withSecret := Origin{Root: scratch, HoldsSecret: o.HoldsSecret}.FindSecrets(ctx, names)
	names = slices.DeleteFunc(slices.Compact(slices.Sorted(slices.Values(names))), func(name string) bool { return slices.Contains(withSecret, name) })
	tree, err = r.withFiles(o.Base.Tree, scratch, names)
	return tree, fmt.Sprintf("%.10s %s", commit, c.Subject(ctx)), err
}
