package workspace

import (
	"bytes"
	"context"
	"crypto/sha1"
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/go-git/go-git/v5/plumbing"
	"github.com/go-git/go-git/v5/plumbing/filemode"
	"github.com/go-git/go-git/v5/plumbing/object"

	"hydranet/internal/disk"
)

// RestoreBase makes the base of the repository at dir whole again. What a damaged pack held is taken from the checkout,
// or from its starting commit. It reports whether it has replaced the packs.
func RestoreBase(ctx context.Context, origin Origin, dir string) bool {
	if !frameIsWhole(dir, origin.Base.Commit) && errors.Join(initialise(dir), disk.Write(filepath.Join(dir, baseRef), []byte(origin.Base.Commit+"\n"))) != nil {
		return false
	}
	if _, err := os.Stat(filepath.Join(dir, excludeFile)); err != nil {
		_ = disk.Write(filepath.Join(dir, excludeFile), privateExcludes(ctx, origin.Root))
	}
	old := packsIn(packDir(dir))
	if !slices.ContainsFunc(old, func(pack string) bool { return !isSound(pack) }) && hasBase(dir, origin) {
		return false
	}
	scratch, err := os.MkdirTemp(filepath.Join(dir, "tmp"), "mend-*")
	if err != nil {
		return false
	}
	defer disk.RemoveAll(scratch) //nolint:errcheck // it goes with the run at the latest
	found := gatherBase(ctx, origin, dir, scratch)
	if found == "" {
		return false
	}
	// What was gathered has other files too, which no sandbox of this run may see.
	fresh, err := repackBase(found, origin, dir)
	if err != nil {
		return false
	}
	for _, pack := range slices.DeleteFunc(old, func(pack string) bool { return pack == fresh }) {
		_, _ = os.Remove(pack+".idx"), os.Remove(pack+".pack")
	}
	return disk.Sync(packDir(dir)) == nil
}

// gatherBase returns a new repository in scratch that has all of origin's base, or nothing.
func gatherBase(ctx context.Context, origin Origin, dir, scratch string) string {
	all, checkout, commit := filepath.Join(scratch, "all.git"), filepath.Join(scratch, "checkout.git"), filepath.Join(scratch, "commit.git")
	if initialise(all) != nil {
		return ""
	}
	completedBy := func(repo string) bool {
		for _, pack := range packsIn(packDir(repo)) {
			if isSound(pack) {
				_ = linkPack(pack, packDir(all))
			}
		}
		return hasBase(all, origin)
	}
	if completedBy(dir) {
		return all
	}
	again := origin
	now, err := Inspect(ctx, origin.Root)
	again.Uncommitted, again.Submodules, again.PullRequest = now.Uncommitted, nil, nil
	if err == nil && Copy(ctx, &again, checkout) == nil && completedBy(checkout) {
		return all
	}
	files, err := origin.At(ctx, origin.Head, filepath.Join(scratch, "files"))
	if files.Slice = origin.Slice; err == nil {
		if _, err = files.Copy(ctx, commit); err == nil && completedBy(commit) {
			return all
		}
	}
	return ""
}

// hasBase reports whether the packs' indexes name every object of the base.
func hasBase(dir string, origin Origin) bool {
	repo, err := Open(dir)
	if err != nil {
		return false
	}
	defer repo.Close()
	files, err := repo.Files(origin.Base.Tree)
	return err == nil && !slices.ContainsFunc(files, func(file File) bool { return !repo.has(file.Hash) })
}

// repackBase gives the repository at dir one new pack with origin's base, out of the repository at from.
func repackBase(from string, origin Origin, dir string) (name string, err error) {
	repo, err := Open(from)
	if err != nil {
		return "", err
	}
	defer repo.Close()
	p, err := beginPack(dir)
	if err != nil {
		return "", err
	}
	defer p.file.Close()
	tree := plumbing.NewHash(origin.Base.Tree)
	if err := repo.packObject(p, Entry{filemode.Dir, tree}); err != nil {
		return "", err
	}
	_, err = p.seal(dir, tree, origin.Tag)
	return p.name, err
}

// packObject adds a file to a pack, or a tree with all below it.
func (r *Repository) packObject(p *pack, e Entry) error {
	if e.Mode != filemode.Dir {
		return r.open(e.Hash, func(size int64, content io.Reader) error { return p.add(plumbing.BlobObject, e.Hash, size, content) })
	}
	var tree object.Tree
	r.mu.Lock()
	err := r.decode(e.Hash, &tree)
	r.mu.Unlock()
	for i := 0; err == nil && i < len(tree.Entries); i++ {
		err = r.packObject(p, Entry{tree.Entries[i].Mode, tree.Entries[i].Hash})
	}
	if err == nil {
		_, err = putEncoded(p, &tree)
	}
	return err
}

// frameIsWhole looks at what initialise and the base's ref have written.
func frameIsWhole(dir, commit string) bool {
	for _, name := range []string{"tmp", "refs/tags"} {
		if _, err := os.Stat(filepath.Join(dir, name)); err != nil {
			return false
		}
	}
	for name, want := range map[string]string{"HEAD": bareHead, "config": bareConfig, baseRef: commit + "\n"} {
		if got, _ := os.ReadFile(filepath.Join(dir, name)); string(got) != want {
			return false
		}
	}
	return true
}

// packsIn returns the paths of a folder's packs, without the endings of their two files.
func packsIn(dir string) (packs []string) {
	names, _ := fs.Glob(os.DirFS(dir), "pack-*")
	for _, name := range names {
		packs = append(packs, filepath.Join(dir, strings.TrimSuffix(name, filepath.Ext(name))))
	}
	return slices.Compact(packs)
}

func isSound(pack string) bool {
	return endsInItsChecksum(pack+".idx") && endsInItsChecksum(pack+".pack")
}

// endsInItsChecksum is true of a sound pack, and of a sound index.
func endsInItsChecksum(path string) bool {
	f, err := os.Open(path)
	if err != nil {
		return false
	}
	defer f.Close()
	info, err := f.Stat()
	if err != nil || info.Size() < sha1.Size {
		return false
	}
	sum := sha1.New()
	_, err = io.CopyN(sum, f, info.Size()-sha1.Size)
	trailer, _ := io.ReadAll(f)
	return err == nil && bytes.Equal(trailer, sum.Sum(nil))
}
