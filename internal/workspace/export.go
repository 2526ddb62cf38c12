package workspace

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"strings"
)

// At returns the origin of a checkout that held exactly one revision, and writes those files to the new
// repository dir, from which Copy can take them. The user's index and files are left alone.
func (o Origin) At(ctx context.Context, revision, dir string) (Origin, error) {
	g := git{dir: o.Root}
	commit, err := g.line(ctx, "rev-parse", "--verify", "--quiet", "--end-of-options", revision+"^{commit}")
	if err != nil {
		return o, fmt.Errorf("%s has no commit %q\n  fetch it, or name another with --head", o.Root, revision)
	}
	at := Origin{Root: dir, Head: commit}
	at.Tag, _ = g.line(ctx, "describe", "--tags", "--abbrev=0", commit)
	if err := export(ctx, o.Root, commit, dir); err != nil {
		return o, err
	}
	return at, Init(ctx, dir, commit)
}

func export(ctx context.Context, root, commit, dir string) error {
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return err
	}
	index, err := os.MkdirTemp("", "hydra-index-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(index)
	g := git{dir: root, env: []string{"GIT_INDEX_FILE=" + filepath.Join(index, "index")}}
	for _, args := range [][]string{{"read-tree", commit}, {"checkout-index", "--all", "--prefix=" + dir + "/"}} {
		if _, err := g.run(ctx, args...); err != nil {
			return fmt.Errorf("cannot read the commit %s of %s: %w\n  fetch it, with its submodules and LFS files", commit, root, err)
		}
	}
	entries, err := g.list(ctx, "ls-files", "--stage", "-z")
	for _, entry := range entries {
		info, name, _ := strings.Cut(entry, "\t")
		if !strings.HasPrefix(info, "160000 ") {
			continue
		}
		// A submodule that was never checked out stays empty, as in the user's own checkout.
		if _, err := os.Lstat(filepath.Join(root, name, ".git")); err == nil {
			if err := export(ctx, filepath.Join(root, name), strings.Fields(info)[1], filepath.Join(dir, name)); err != nil {
				return err
			}
		}
	}
	return err
}
