package workspace

import (
	"context"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"slices"
	"strings"

	"hydranet/internal/contract"
	"hydranet/internal/fault"
)

// Origin is the user's repository as it was when a run began.
type Origin struct {
	Root string `json:"root"`
	Head string `json:"head"`
	// Package is the folder that the user named, from Root. It is empty for the root itself.
	Package string `json:"package,omitempty"`
	// Tag is the nearest version tag, which builds ask git for.
	Tag string `json:"tag,omitempty"`
	// Committed is when Head was made, in seconds since 1970.
	Committed int64 `json:"committed,omitempty"`
	// Uncommitted are the paths in which the checkout differed from Head, as the user's git judges it.
	Uncommitted []string `json:"uncommitted,omitempty"`
	// Untracked are those of them that are not in the user's index.
	Untracked []string `json:"untracked,omitempty"`
	// Withheld are the paths that the copy has as Head does, although the checkout has them otherwise.
	Withheld []string `json:"-"`
	// HoldsSecret, if set, picks out content that must not be copied. WithSecret are the uncommitted paths that have such.
	HoldsSecret func(content []byte) bool `json:"-"`
	WithSecret  []string                  `json:"-"`
	// SharedPacks, if set, is the cache through which the copy shares committed files with other runs.
	SharedPacks string `json:"-"`
	// Submodules, and other repositories nested in this one, are copied but may not be changed.
	Submodules []string `json:"submodules,omitempty"`
	// Slice lists the files and folders that the run is limited to. It is nil for the whole repository.
	Slice []string `json:"slice,omitempty"`
	// PullRequest is the forge's own record of where the fix is to be pushed, if anywhere.
	PullRequest json.RawMessage `json:"pull_request,omitempty"`
	// Temporary marks a Root that is hydra's own, and has files only while a run copies them.
	Temporary bool `json:"lent,omitempty"`
	// Base is the copy, in the run's own repository.
	Base contract.Position `json:"base"`
}

// Inspect finds the repository that holds dir. It writes nothing.
func Inspect(ctx context.Context, dir string) (Origin, error) {
	if _, err := exec.LookPath("git"); err != nil {
		return Origin{}, fault.New("git is not on PATH").Remedy("install it (apt install git)")
	}
	if info, err := os.Stat(dir); err != nil || !info.IsDir() {
		return Origin{}, fault.New("%s is not a folder", dir).Remedy("give {repo} the folder of a git repository")
	}
	root, err := git{dir: dir}.line(ctx, "rev-parse", "--show-toplevel")
	switch {
	case err != nil && strings.Contains(err.Error(), "not a git repository"):
		return Origin{}, fault.New("%s is not a git repository", dir).Remedy("give {repo} the folder of one, or run `git init` there and commit the files")
	case err != nil:
		return Origin{}, fault.New("%s is not a git checkout that can be read: %w", dir, err).Remedy("give {repo} a checkout in which `git status` works")
	}
	g, origin := git{dir: root}, Origin{Root: root}
	if origin.Head, err = g.line(ctx, "rev-parse", "--verify", "HEAD^{commit}"); err != nil {
		return origin, fault.New("%s has no commits yet, so there is nothing to start from", root).Remedy("commit the files first: git add -A && git commit")
	}
	prefix, _ := git{dir: dir}.line(ctx, "rev-parse", "--show-prefix")
	origin.Package = strings.TrimSuffix(prefix, "/")
	origin.Tag = g.versionTag(ctx, origin.Head)
	origin.Committed = g.committed(ctx, origin.Head)
	status, err := g.list(ctx, "status", "--porcelain=v1", "-z", "--no-renames", "--untracked-files=all", "--ignore-submodules=all")
	for _, line := range status {
		if !strings.HasSuffix(line, "/") {
			origin.Uncommitted = append(origin.Uncommitted, line[len("XY "):])
		}
	}
	slices.Sort(origin.Uncommitted)
	origin.Uncommitted = slices.Compact(origin.Uncommitted)
	return origin, err
}

// committed returns when a commit was made, in seconds since 1970, or 0.
func (g git) committed(ctx context.Context, commit string) (seconds int64) {
	line, _ := g.line(ctx, "rev-list", "--timestamp", "--max-count=1", commit)
	_, _ = fmt.Sscan(line, &seconds)
	return seconds
}

// CanDeliver finds what would keep a result branch from being made.
func (o Origin) CanDeliver(ctx context.Context) error {
	if _, err := (git{dir: o.Root}).line(ctx, "show-ref", "--verify", "refs/heads/hydra"); err == nil {
		return fault.New("%s has a branch named hydra, so git cannot create hydra/fix-<run> beside it", o.Root).Remedy("rename it: git branch -m hydra NEW-NAME")
	}
	return nil
}

// InSubmodule reports whether a path belongs to another repository.
func (o Origin) InSubmodule(path string) bool { return Within(path, o.Submodules) }

// Within reports whether path is one of the folders, or lies below one.
func Within(path string, folders []string) bool {
	return slices.ContainsFunc(folders, func(dir string) bool { return path == dir || strings.HasPrefix(path, dir+"/") })
}

// versionTag returns the tag nearest to a commit that looks most like a version, or "". Others, such as "staging", may be nearer.
func (g git) versionTag(ctx context.Context, commit string) string {
	for _, pattern := range []string{"*[0-9].[0-9]*", "v[0-9]*", "*"} {
		if tag, err := g.line(ctx, "describe", "--tags", "--abbrev=0", "--match", pattern, commit); err == nil {
			return tag
		}
	}
	return ""
}
