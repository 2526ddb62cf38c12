package batch

import (
	"cmp"
	"context"
	"os"
	"path"
	"path/filepath"
	"strings"
	"time"

	"github.com/gofrs/flock"

	"hydranet/internal/cache"
	"hydranet/internal/code/workspace"
	"hydranet/internal/fault"
)

// withCheckout lends a task's files. A folder without a commit is used as it is, as `hydra fix` would.
func (b *Batch) withCheckout(ctx context.Context, task Task, getenv func(string) string, use func(workspace.Origin) error) error {
	if task.Commit == "" && !isURL(task.Repo) {
		origin, err := workspace.Inspect(ctx, task.Repo)
		if err != nil {
			cause, remedy := fault.Split(err)
			return invalid{fault.New("%s", cause).Remedy("%s", remedy.Spelled(func(key string) string { return "the task's \"" + key + `"` }))}
		}
		return use(origin)
	}
	var holds cache.Holds
	defer holds.Release()
	source, commit, err := b.source(ctx, &holds, task, getenv)
	if err != nil {
		return err
	}
	// The path is the same every night, since installed dependencies are cached by it.
	dir := filepath.Join(b.home.Cache(cache.Checkouts), path.Base(strings.TrimSuffix(task.Repo, ".git"))+"-"+IDOf(source, commit))
	return withLock(ctx, &holds, dir, func() error { return workspace.WithCheckout(ctx, source, commit, dir, use) })
}

// RestoreCheckout makes the repository for a task's branch again, if that was lost with another machine's cache.
func (b *Batch) RestoreCheckout(ctx context.Context, task int, getenv func(string) string) error {
	run, t := b.RunOf(task), b.Tasks[task]
	manifest, err := run.Manifest()
	if _, gone := os.Stat(filepath.Join(manifest.Origin.Root, ".git")); err != nil || gone == nil || !manifest.Origin.Temporary {
		return err
	}
	unlock, err := run.Lock()
	if err != nil {
		return err
	}
	defer unlock()
	t.Commit = manifest.Origin.Head
	return b.withCheckout(ctx, t, getenv, func(origin workspace.Origin) error {
		manifest.Origin.Root = origin.Root
		return run.Publish(manifest)
	})
}

// source finds a repository on this machine that has the task's commit, and fetches one if it must.
func (b *Batch) source(ctx context.Context, holds *cache.Holds, task Task, getenv func(string) string) (dir, commit string, err error) {
	wanted, url := cmp.Or(task.Commit, "HEAD"), task.Repo
	switch {
	case task.Hidden == nil && !isURL(task.Repo), filepath.IsAbs(task.Repo):
		if commit, err = workspace.Resolve(ctx, task.Repo, wanted); err != nil {
			err = invalid{err}
		}
		return task.Repo, commit, err
	case b.Request.Repos != "" && task.Hidden != nil:
		return findClone(ctx, b.Request.Repos, task)
	case !isURL(task.Repo):
		url = strings.TrimSuffix(cmp.Or(getenv("GITHUB_SERVER_URL"), "https://github.com"), "/") + "/" + task.Repo
	}
	dir = filepath.Join(b.home.Cache(cache.Mirrors), IDOf(url))
	if err := withLock(ctx, holds, dir, func() error { return workspace.Mirror(ctx, url, wanted, dir) }); err != nil {
		return "", "", fault.New("cannot fetch %s: %w", task.Repo, err).Remedy("check the address and the network, or pass --repos with a folder of clones")
	}
	commit, err = workspace.Resolve(ctx, dir, wanted)
	return dir, commit, err
}

// findClone goes by the project's name and the commit, so a fork will do.
func findClone(ctx context.Context, repos string, task Task) (dir, commit string, err error) {
	name := path.Base(task.Repo)
	for _, pattern := range []string{task.Repo, name, "*[+_]" + name, "*[+_]" + name + "/repo", name + ".git", "*/" + name} {
		found, _ := filepath.Glob(filepath.Join(strings.NewReplacer("[", `\[`, "*", `\*`, "?", `\?`).Replace(repos), pattern))
		for _, dir := range found {
			if commit, err := workspace.Resolve(ctx, dir, task.Commit); err == nil {
				return dir, commit, nil
			}
		}
	}
	return "", "", fault.New("%s has no clone of %s with the commit %.12s", repos, task.Repo, task.Commit).Remedy("clone it there, as %s", name)
}

// withLock keeps other tasks, of any batch, away from a folder of the cache, and adds it to holds.
func withLock(ctx context.Context, holds *cache.Holds, dir string, do func() error) error {
	if err := holds.Add(dir); err != nil {
		return err
	}
	lock := flock.New(dir + ".lock")
	defer lock.Close()
	if _, err := lock.TryLockContext(ctx, 50*time.Millisecond); err != nil {
		return err
	}
	return do()
}
