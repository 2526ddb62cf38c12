package workspace

import (
	"context"
	"os"
	"path"
	"path/filepath"
	"strings"

	"github.com/go-git/go-git/v5/plumbing/filemode"

	"hydranet/internal/fault"
)

// At writes the files of one revision to the new folder dir. The user's index and files are left alone.
func (o Origin) At(ctx context.Context, revision, dir string) (BaseFiles, error) {
	g := git{dir: o.Root}
	commit, err := g.commit(ctx, revision)
	if err != nil {
		return BaseFiles{}, fault.New("%s has no commit %q", o.Root, revision).Remedy("fetch it, or name another with --head")
	}
	return Comparison{Base: commit, git: g}.ExportBase(ctx, dir)
}

// recorded is a file or a submodule as a commit of the user's repository has it.
type recorded struct {
	path, id string
	mode     filemode.FileMode
}

func (g git) recorded(ctx context.Context, commit string) ([]recorded, error) {
	lines, err := g.list(ctx, "ls-tree", "-r", "-z", commit)
	entries := make([]recorded, len(lines))
	for i, line := range lines {
		info, name, _ := strings.Cut(line, "\t")
		fields := strings.Fields(info)
		mode, _ := filemode.New(fields[0])
		entries[i] = recorded{name, fields[2], mode}
	}
	return entries, err
}

// exported lists what export wrote. The files include those of the submodules.
type exported struct{ files, submodules []string }

func everything(string) bool { return true }

// export writes the wanted files and submodules of a commit to dir, as a checkout with the user's filters would.
func (g git) export(ctx context.Context, commit, dir string, wanted func(path string) bool) (written exported, err error) {
	unreadable := func(err error) error {
		return fault.New("cannot read the commit %s of %s: %w", commit, g.dir, err).Remedy("fetch it, with its submodules and LFS files")
	}
	entries, err := g.recorded(ctx, commit)
	if err != nil {
		return written, unreadable(err)
	}
	var names []byte
	var submodules []recorded
	for _, entry := range entries {
		if !wanted(entry.path) {
			continue
		}
		if names = append(names, entry.path+"\x00"...); entry.mode == filemode.Submodule {
			submodules = append(submodules, entry)
		} else {
			written.files = append(written.files, entry.path)
		}
	}
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return written, err
	}
	index, err := os.MkdirTemp("", "hydra-index-")
	if err != nil {
		return written, err
	}
	defer os.RemoveAll(index)
	private := g.withEnv("GIT_INDEX_FILE=" + filepath.Join(index, "index"))
	for _, args := range [][]string{{"read-tree", commit}, {"checkout-index", "-z", "--stdin", "--prefix=" + dir + "/"}} {
		if _, err := private.with(names).run(ctx, args...); err != nil {
			return written, unreadable(err)
		}
	}
	for _, submodule := range submodules {
		// A submodule that was never checked out stays empty, as in the user's own checkout.
		if !isRepository(filepath.Join(g.dir, submodule.path)) {
			continue
		}
		inner, err := git{dir: filepath.Join(g.dir, submodule.path)}.export(ctx, submodule.id, filepath.Join(dir, submodule.path), everything)
		if err != nil {
			return written, err
		}
		written.submodules = append(written.submodules, submodule.path)
		for _, name := range inner.files {
			written.files = append(written.files, path.Join(submodule.path, name))
		}
	}
	return written, nil
}

func isRepository(dir string) bool {
	_, err := os.Lstat(filepath.Join(dir, ".git"))
	return err == nil
}
