package workspace

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"strings"

	"hydranet/internal/disk"
	"hydranet/internal/fault"
)

// Mirror keeps a bare copy of a remote repository at dir, with the user's own git and credentials.
// It asks the remote only if it lacks the commit, or if commit is a name that may have moved.
func Mirror(ctx context.Context, url, commit, dir string) error {
	if _, err := os.Stat(dir); err != nil {
		draft := dir + ".draft"
		if err := errors.Join(disk.RemoveAll(draft), os.MkdirAll(draft, 0o700)); err != nil {
			return err
		}
		if _, err := (git{dir: draft}).run(ctx, "clone", "--quiet", "--bare", "--", url, "."); err != nil {
			return errors.Join(err, disk.RemoveAll(draft))
		}
		return os.Rename(draft, dir)
	}
	if found, err := Resolve(ctx, dir, commit); err == nil && found == commit {
		return nil
	}
	_, err := git{dir: dir}.run(ctx, "fetch", "--quiet", "--tags", "--force", "origin", "refs/heads/*:refs/heads/*")
	return err
}

// Resolve returns the full hash of a commit of the repository at dir.
func Resolve(ctx context.Context, dir, commit string) (string, error) {
	hash, err := git{dir: dir}.commit(ctx, commit)
	if err != nil {
		return "", fault.New("%s has no commit %s", dir, commit).Remedy("fetch it there, or correct the task")
	}
	return hash, nil
}

// WithCheckout checks a commit of the repository at source out at dir, for as long as use takes. Its .git stays, with the
// branches that runs add, and borrows the source's objects.
func WithCheckout(ctx context.Context, source, commit, dir string, use func(Origin) error) error {
	g := git{dir: dir}
	if _, err := Resolve(ctx, filepath.Join(dir, ".git"), commit); err != nil {
		if err := errors.Join(disk.RemoveAll(dir), os.MkdirAll(dir, 0o700)); err != nil {
			return err
		}
		if _, err := g.run(ctx, "clone", "--quiet", "--shared", "--no-checkout", "--template=", "--config", "core.autocrlf=false", "--", source, "."); err != nil {
			return err
		}
	}
	defer func() {
		entries, _ := os.ReadDir(dir)
		for _, entry := range entries {
			if entry.Name() != ".git" {
				_ = disk.RemoveAll(filepath.Join(dir, entry.Name()))
			}
		}
	}()
	_ = os.Remove(filepath.Join(dir, ".git", "index.lock")) // the caller has the folder to itself, so that is a crash's
	if _, err := g.run(ctx, "checkout", "--quiet", "--force", "--detach", commit); err != nil {
		return err
	}
	origin, err := Inspect(ctx, dir)
	if err != nil {
		return err
	}
	origin.Temporary = true
	return use(origin)
}

// BorrowsFrom returns the bare repository whose objects a checkout of WithCheckout borrows, or "" if it has none.
func BorrowsFrom(dir string) string {
	objects, err := os.ReadFile(filepath.Join(dir, ".git", "objects", "info", "alternates"))
	if err != nil {
		return ""
	}
	return filepath.Dir(strings.TrimSpace(string(objects)))
}
