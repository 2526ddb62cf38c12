package workspace

import (
	"context"
	"os"
	"path/filepath"
	"strings"
)

// Patched returns the tree that `git apply` makes of another, with these options. It needs no working folder.
func (r *Repository) Patched(ctx context.Context, tree, patch string, options ...string) (string, error) {
	if strings.TrimSpace(patch) == "" {
		return tree, nil
	}
	scratch, err := os.MkdirTemp(filepath.Join(r.dir, "tmp"), "patch-*")
	if err != nil {
		return "", err
	}
	defer os.RemoveAll(scratch)
	g := git{dir: r.dir, env: []string{"GIT_DIR=.", "GIT_INDEX_FILE=" + filepath.Join(scratch, "index")}}
	if _, err := g.run(ctx, "read-tree", tree); err != nil {
		return "", err
	}
	if _, err := g.with([]byte(strings.TrimSuffix(patch, "\n")+"\n")).run(ctx, append([]string{"apply", "--cached", "--whitespace=nowarn"}, options...)...); err != nil {
		return "", err
	}
	return g.line(ctx, "write-tree")
}
