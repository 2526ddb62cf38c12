package workspace

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/go-git/go-git/v5/plumbing"

	"hydranet/internal/disk"
)

const (
	// ancestorsDir is the folder of a run's repository that holds what ShowAncestors adds to a .git.
	ancestorsDir = "ancestors"
	// The history is cut at this many commits, or at this many bytes of unpacked content.
	maxAncestors, maxAncestorBytes = 10_000, 256 << 20
)

// AncestorSource lays a run's ancestors out in an empty folder, as a .git holds them.
type AncestorSource func(dir string) error

// OwnAncestors is the source that reads the user's repository.
func (o Origin) OwnAncestors(ctx context.Context, holdsSecret func([]byte) bool) AncestorSource {
	return func(dir string) error { return o.packAncestors(ctx, dir, holdsSecret) }
}

// showsAncestors is false for a slice, since they hold the files outside it, and for a benchmark's task.
func (o Origin) showsAncestors() bool {
	return o.Slice == nil && !o.Temporary && len(o.Head) == len(o.Base.Commit)
}

// ShowAncestors lets git in the folder read the commit that the run began at, and those before it. The base keeps
// its id and its tag: a replace ref gives it its parent. If the source fails, the folder has to do without.
func (f *Folder) ShowAncestors(ctx context.Context, origin Origin, source AncestorSource) error {
	if f.hasAncestors || !origin.showsAncestors() {
		return nil
	}
	dir, err := f.repo.ancestors(source)
	if disk.IsFull(err) {
		return err
	} else if err != nil {
		return ctx.Err()
	}
	f.hasAncestors = true
	// A command may have made anything of the folder's .git.
	if err := f.copyToGitDir(os.DirFS(dir), "."); disk.IsFull(err) {
		return err
	}
	return nil
}

// ancestors returns the repository's folder of them, which it fills on first use.
func (r *Repository) ancestors(source AncestorSource) (string, error) {
	dir := filepath.Join(r.dir, ancestorsDir)
	if _, err := os.Stat(dir); err == nil {
		return dir, nil
	}
	scratch, err := os.MkdirTemp(filepath.Join(r.dir, "tmp"), "ancestors-*")
	if err != nil {
		return "", err
	}
	defer os.RemoveAll(scratch)
	if err := source(scratch); err != nil {
		return "", err
	}
	if err := os.Rename(scratch, dir); !errors.Is(err, fs.ErrExist) {
		return dir, err
	}
	return dir, nil // another head was quicker
}

// packAncestors packs the chosen objects and no others, so that nothing of a later commit can be found by its id.
func (o Origin) packAncestors(ctx context.Context, dir string, holdsSecret func([]byte) bool) error {
	// The user's own replace refs may lead anywhere.
	g := git{dir: o.Root, env: []string{"GIT_NO_REPLACE_OBJECTS=1"}}
	listed, err := g.run(ctx, "rev-list", "--objects", "--no-object-names", "--in-commit-order", "--missing=allow-any", fmt.Sprint("--max-count=", maxAncestors), o.Head, "--")
	if err != nil {
		return err
	}
	var chosen ancestry
	if err := g.with(listed).stream(ctx, func(objects io.Reader) (err error) {
		chosen, err = chooseAncestors(bufio.NewReader(objects), holdsSecret)
		return err
	}, "cat-file", "--batch"); err != nil || len(chosen.parents) == 0 {
		return err
	}
	return chosen.write(ctx, g, o, dir)
}

// ancestry is some commits, with their parents, and the ids of all their objects, one to a line.
type ancestry struct {
	parents map[string][]string
	ids     []byte
}

// chooseAncestors reads the output of `git cat-file --batch`, in which each commit comes before the objects that no
// later one has. It stops at the first commit that is too much, or that holds a secret.
func chooseAncestors(objects *bufio.Reader, holdsSecret func([]byte) bool) (ancestry, error) {
	chosen := ancestry{parents: map[string][]string{}}
	var commit string
	var content []byte
	for whole, room := 0, maxAncestorBytes; ; {
		var id, kind string
		var size int
		if _, err := objects.Peek(1); errors.Is(err, io.EOF) {
			return chosen, nil
		} else if _, err := fmt.Fscanln(objects, &id, &kind, &size); err != nil {
			return chosen, err
		}
		if kind == "commit" {
			commit, whole = id, len(chosen.ids)
		}
		if room -= size; room >= 0 {
			content = slices.Grow(content[:0], size+1)[:size+1]
			if _, err := io.ReadFull(objects, content); err != nil {
				return chosen, err
			}
		}
		if room < 0 || holdsSecret(content) {
			delete(chosen.parents, commit)
			chosen.ids = chosen.ids[:whole]
			return chosen, nil
		}
		if chosen.ids = append(chosen.ids, id+"\n"...); kind == "commit" {
			chosen.parents[id] = parentsOf(content)
		}
	}
}

func parentsOf(commit []byte) (parents []string) {
	header, _, _ := bytes.Cut(commit, []byte("\n\n"))
	for line := range strings.SplitSeq(string(header), "\n") {
		if parent, is := strings.CutPrefix(line, "parent "); is {
			parents = append(parents, parent)
		}
	}
	return parents
}

// write lays the commits out in dir as a .git holds them.
func (a ancestry) write(ctx context.Context, g git, origin Origin, dir string) error {
	base := baseCommit(plumbing.NewHash(origin.Base.Tree))
	base.ParentHashes = []plumbing.Hash{plumbing.NewHash(origin.Head)}
	p, err := newPack(filepath.Join(dir, "base"))
	if err != nil {
		return err
	}
	defer p.file.Close()
	replacement, err := putEncoded(p, base)
	if err == nil {
		err = os.MkdirAll(filepath.Join(dir, "objects", "pack"), 0o700)
	}
	if err == nil {
		err = errors.Join(p.finish(dir), os.RemoveAll(filepath.Join(dir, "base")))
	}
	if err != nil {
		return err
	}
	// git would write its temporary files among the user's objects, so theirs are only borrowed.
	theirs, err := g.line(ctx, "rev-parse", "--path-format=absolute", "--git-path", "objects")
	if err != nil {
		return err
	}
	g = g.withEnv("GIT_OBJECT_DIRECTORY="+filepath.Join(dir, "objects"), "GIT_ALTERNATE_OBJECT_DIRECTORIES="+quoteAlternate(theirs))
	if _, err := g.with(a.ids).run(ctx, "pack-objects", "--quiet", "--window=0", "--delta-base-offset", filepath.Join(dir, "objects", "pack", "pack")); err != nil {
		return err
	}
	var shallow []byte
	for commit, parents := range a.parents {
		if slices.ContainsFunc(parents, func(parent string) bool { _, has := a.parents[parent]; return !has }) {
			shallow = append(shallow, commit+"\n"...)
		}
	}
	if len(shallow) > 0 {
		err = disk.Write(filepath.Join(dir, "shallow"), shallow)
	}
	return errors.Join(err, disk.Write(filepath.Join(dir, "refs", "replace", origin.Base.Commit), []byte(replacement.String()+"\n")))
}

// quoteAlternate keeps a colon in a path from parting git's list.
func quoteAlternate(path string) string {
	return `"` + strings.NewReplacer(`\`, `\\`, `"`, `\"`).Replace(path) + `"`
}
