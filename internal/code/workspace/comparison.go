package workspace

import (
	"cmp"
	"context"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"hydranet/internal/fault"
)

// Comparison is a change in the user's repository: a base commit, and what follows it.
// Finding and reading it writes nothing to that repository.
type Comparison struct {
	// Base is a commit. Head is the last commit of the change, and equals Base if the change has none.
	Base, Head string
	// Uncommitted are the paths that the working tree changes on top of Head, if it is part of the change.
	Uncommitted []string
	// Patch, if set, is applied on top of Head.
	Patch *PatchFile

	git git
}

// Committed reports whether Head is the whole change.
func (c Comparison) Committed() bool { return c.Patch == nil && len(c.Uncommitted) == 0 }

// Subject is the first line of Head's message.
func (c Comparison) Subject(ctx context.Context) string {
	subject, _ := c.git.line(ctx, "log", "-1", "--no-show-signature", "--format=%s", c.Head, "--")
	return subject
}

// Compare finds the change that leads to the revision head, or to the working tree if head is empty.
// It starts at the merge base with the revision base, or with the default branch if base is empty.
func (o Origin) Compare(ctx context.Context, base, head string) (c Comparison, err error) {
	c = Comparison{Head: o.Head, git: git{dir: o.Root}}
	if head == "" {
		// Only an untracked file can be a cache, whatever a tracked one is called.
		untracked, err := ListFiles(ctx, o.Root, "--others", "--exclude-standard")
		if err != nil {
			return c, err
		}
		slices.Sort(untracked)
		c.Uncommitted = slices.DeleteFunc(slices.Clone(o.Uncommitted), func(name string) bool {
			_, isNew := slices.BinarySearch(untracked, name)
			return isNew && isCache(name)
		})
	} else if c.Head, err = c.resolve(ctx, "head", head); err != nil {
		return c, err
	}
	if base == "" {
		c.Base, err = c.forkPoint(ctx, cmp.Or(head, "HEAD"))
		return c, err
	}
	if c.Base, err = c.resolve(ctx, "base", base); err != nil {
		return c, err
	}
	// A shallow clone may hold both commits and nothing that joins them. Then the named one is all there is.
	if common, err := c.git.line(ctx, "merge-base", c.Base, c.Head); err == nil {
		c.Base = common
	}
	return c, nil
}

// ComparePatch is the change that a patch makes to the revision base, or else to HEAD's merge base with the default branch.
func (o Origin) ComparePatch(ctx context.Context, base string, patch PatchFile) (c Comparison, err error) {
	c = Comparison{Head: o.Head, Patch: &patch, git: git{dir: o.Root}}
	if base == "" {
		c.Base, err = c.forkPoint(ctx, "HEAD")
	} else {
		c.Base, err = c.resolve(ctx, "base", base)
	}
	c.Head = c.Base
	return c, err
}

// Remote is a change on a server: its two commits, and the ref that keeps the head one fetchable.
type Remote struct{ Source, Base, Head, HeadRef string }

// CompareRemote fetches what the repository lacks of a change into the new folder objects, with the user's own
// git settings and credentials. The comparison can be read for as long as that folder is there.
func (o Origin) CompareRemote(ctx context.Context, base string, remote Remote, objects string) (c Comparison, err error) {
	g := git{dir: o.Root}
	own, err := g.line(ctx, "rev-parse", "--path-format=absolute", "--git-path", "objects")
	if err != nil {
		return c, err
	}
	if err := os.MkdirAll(filepath.Join(objects, "info"), 0o700); err != nil {
		return c, err
	}
	if err := os.WriteFile(filepath.Join(objects, "info", "alternates"), []byte(own+"\n"), 0o600); err != nil {
		return c, err
	}
	c = Comparison{git: g.withEnv("GIT_OBJECT_DIRECTORY=" + objects)}
	for _, need := range [][2]string{{remote.Head, remote.HeadRef}, {remote.Base, remote.Base}} {
		if _, err := c.git.commit(ctx, need[0]); err == nil {
			continue
		}
		_, err := c.git.run(ctx, "fetch", "--quiet", "--no-write-fetch-head", "--no-tags", "--no-prune", "--no-auto-gc", "--no-write-commit-graph",
			"--no-recurse-submodules", "--refmap=", "--", remote.Source, need[1])
		if err != nil {
			return c, fault.New("cannot fetch %s from %s: %w", need[1], remote.Source, err).Remedy("check that `git fetch` works there, or fetch the change yourself and name it with {head}")
		}
	}
	if c.Head, err = c.git.commit(ctx, remote.Head); err != nil {
		return c, fault.New("%s no longer leads to the commit %.12s, so it was pushed to just now", remote.HeadRef, remote.Head).Remedy("try again")
	}
	if c.Base, err = c.resolve(ctx, "base", cmp.Or(base, remote.Base)); err != nil {
		return c, err
	}
	common, err := c.git.line(ctx, "merge-base", c.Base, c.Head)
	if err != nil {
		return c, c.unrelated(ctx, "its base")
	}
	c.Base = common
	return c, nil
}

func (c Comparison) resolve(ctx context.Context, key, revision string) (string, error) {
	commit, err := c.git.commit(ctx, revision)
	if err != nil {
		return "", fault.New("%s names no commit in %s", revision, c.git.dir).Remedy("check the spelling of %s, or fetch it%s", fault.Remedy("{"+key+"}"), c.shallowHint(ctx))
	}
	return commit, nil
}

// forkPoint is where Head, which the user calls name, left the default branch. On that branch itself, the change is
// what has not been pushed. Where no default branch can be found, HEAD stands for it.
func (c Comparison) forkPoint(ctx context.Context, name string) (string, error) {
	branch, refs := c.defaultBranch(ctx)
	if own, _ := c.git.line(ctx, "rev-parse", "--verify", "--quiet", "--symbolic-full-name", "--end-of-options", name); len(refs) > 1 {
		refs = slices.DeleteFunc(refs, func(ref string) bool { return ref == own })
	} else if len(refs) == 0 {
		branch, refs = "HEAD", []string{"HEAD"}
	}
	common, err := c.git.line(ctx, append([]string{"merge-base", c.Head}, refs...)...)
	if err != nil {
		return "", c.unrelated(ctx, branch)
	}
	return common, nil
}

// defaultBranch returns the branch's name, and its refs here and at the usual remotes.
func (c Comparison) defaultBranch(ctx context.Context) (name string, refs []string) {
	places := []string{"refs/remotes/upstream/", "refs/remotes/origin/", "refs/heads/"}
	var names []string
	for _, remote := range places[:2] {
		if target, err := c.git.line(ctx, "symbolic-ref", "--quiet", remote+"HEAD"); err == nil {
			names = append(names, strings.TrimPrefix(target, remote))
		}
	}
	configured, _ := c.git.line(ctx, "config", "init.defaultBranch")
	all, _ := c.git.line(ctx, append([]string{"for-each-ref", "--format=%(refname)"}, places...)...)
	existing := strings.Fields(all)
	for _, name := range append(names, "main", "master", configured, "trunk", "develop") {
		for _, place := range places {
			if slices.Contains(existing, place+name) {
				refs = append(refs, place+name)
			}
		}
		if len(refs) > 0 {
			return name, refs
		}
	}
	return "", nil
}

func (c Comparison) unrelated(ctx context.Context, other string) error {
	return fault.New("%.12s and %s have no commit in common here", c.Head, other).Remedy("name the commit that the change starts from with {base}%s", c.shallowHint(ctx))
}

// Empty is the error for a comparison that changes no file.
func (c Comparison) Empty(ctx context.Context) error {
	if c.Patch != nil {
		return fault.New("there is nothing to verify: %s changes no file", c.Patch.Name).Remedy("check that it holds the whole change")
	}
	return fault.New("there is nothing to verify: no file differs from the base, %.12s", c.Base).
		Remedy("name the commit that the change starts from; for the last commit alone, that is {base} HEAD~1%s", c.shallowHint(ctx))
}

func (c Comparison) shallowHint(ctx context.Context) string {
	if shallow, _ := c.git.line(ctx, "rev-parse", "--is-shallow-repository"); shallow == "true" {
		return "\n  this clone is shallow, and may lack it: run `git fetch --unshallow`, or give actions/checkout `fetch-depth: 0`"
	}
	return ""
}

// RemoteURLs maps the names of the repository's remotes to their addresses.
func (o Origin) RemoteURLs(ctx context.Context) map[string]string {
	urls := map[string]string{}
	entries, _ := git{dir: o.Root}.list(ctx, "config", "-z", "--get-regexp", `^remote\..*\.url$`)
	for _, entry := range entries {
		key, url, _ := strings.Cut(entry, "\n")
		urls[strings.TrimSuffix(strings.TrimPrefix(key, "remote."), ".url")] = url
	}
	return urls
}
