package workspace

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/go-git/go-git/v5/plumbing"
	"github.com/go-git/go-git/v5/plumbing/filemode"
	"github.com/go-git/go-git/v5/plumbing/object"

	"hydranet/internal/contract"
	"hydranet/internal/disk"
)

// Copy makes a run's repository at dir from the checkout as it is on disk: tracked files, and
// untracked ones that are not ignored. It takes no history, and fills in origin's Base and Submodules.
func Copy(ctx context.Context, origin *Origin, dir string) error {
	root, err := os.OpenRoot(origin.Root)
	if err != nil {
		return err
	}
	defer root.Close()
	if err := initialise(dir); err != nil {
		return err
	}
	p, err := newPack(dir)
	if err != nil {
		return err
	}
	defer p.file.Close()
	c := &copier{origin: origin, root: root, pack: p, folders: map[string]bool{".": true}}
	if err := c.repository(ctx, ""); err != nil {
		return err
	}
	tree, err := graft(p, func(plumbing.Hash) ([]object.TreeEntry, error) { return nil, nil }, plumbing.ZeroHash, c.files)
	if err != nil {
		return err
	}
	commit, err := p.seal(dir, tree, origin.Tag)
	if err != nil {
		return err
	}
	// What the copy lacks would otherwise be delivered as the user's own deletions.
	origin.Uncommitted = slices.DeleteFunc(slices.Clone(origin.Uncommitted), origin.OutsideSlice)
	origin.Base = contract.Position{Commit: commit.String(), Tree: tree.String()}
	return disk.Write(filepath.Join(dir, excludeFile), privateExcludes(ctx, origin.Root))
}

// seal commits the pack's tree as the base, with its version tag if it has one, and publishes the pack.
func (p *pack) seal(dir string, tree plumbing.Hash, tag string) (plumbing.Hash, error) {
	// The base carries no time of its own, so equal checkouts give equal commits.
	author := signature(time.Date(2000, 1, 1, 0, 0, 0, 0, time.UTC))
	commit, err := putEncoded(p, &object.Commit{Author: author, Committer: author, TreeHash: tree, Message: "The checkout as the run found it\n"})
	refs := map[string]plumbing.Hash{baseRef: commit}
	if err == nil && tag != "" {
		refs["refs/tags/"+tag], err = putEncoded(p, &object.Tag{Name: tag, Tagger: author, Message: tag + "\n", TargetType: plumbing.CommitObject, Target: commit})
	}
	if err == nil {
		err = p.finish(dir)
	}
	for ref, hash := range refs {
		if err == nil {
			err = disk.Write(filepath.Join(dir, ref), []byte(hash.String()+"\n"))
		}
	}
	return commit, err
}

type copier struct {
	origin  *Origin
	root    *os.Root
	pack    *pack
	files   []File
	folders map[string]bool
}

func (c *copier) repository(ctx context.Context, prefix string) error {
	names, err := git{dir: filepath.Join(c.origin.Root, prefix)}.list(ctx, "ls-files", "-z", "--cached", "--others", "--exclude-standard")
	if err != nil {
		return err
	}
	slices.Sort(names)
	for _, name := range slices.Compact(names) {
		if err := ctx.Err(); err != nil {
			return err
		}
		if name = path.Join(prefix, name); c.origin.OutsideSlice(name) && !c.origin.leadsToSlice(name) {
			continue
		}
		if err := c.path(ctx, name); disk.IsFull(err) {
			return err
		} else if err != nil {
			return fmt.Errorf("cannot copy %s: %w\n  make it readable and leave it alone for a moment, or have git ignore it", name, err)
		}
	}
	return nil
}

func (c *copier) path(ctx context.Context, name string) error {
	if !c.isFolder(path.Dir(name)) {
		return nil
	}
	info, err := c.root.Lstat(name)
	if errors.Is(err, fs.ErrNotExist) {
		return nil // deleted, or outside a sparse checkout
	} else if err != nil {
		return err
	}
	file := File{Path: name, Entry: Entry{Mode: modeOf(info)}}
	switch file.Mode {
	case filemode.Dir:
		if _, err := c.root.Lstat(path.Join(name, ".git")); err != nil {
			return nil // a submodule that was never checked out
		}
		c.origin.Submodules = append(c.origin.Submodules, name)
		return c.repository(ctx, name)
	case filemode.Symlink:
		var target string
		if target, err = c.root.Readlink(name); err == nil {
			file.Hash, err = c.pack.put(plumbing.BlobObject, []byte(target))
		}
	case filemode.Empty:
		return nil
	default:
		var f *os.File
		if f, err = c.root.OpenFile(name, os.O_RDONLY|syscall.O_NONBLOCK, 0); err == nil {
			file.Hash, err = c.pack.stream(plumbing.BlobObject, info.Size(), f)
			_ = f.Close()
		}
	}
	c.files = append(c.files, file)
	return err
}

// isFolder is false where a tracked folder has become a link or a file: git counts its files as deleted.
func (c *copier) isFolder(dir string) bool {
	is, known := c.folders[dir]
	if !known {
		info, err := c.root.Lstat(dir)
		is = c.isFolder(path.Dir(dir)) && (errors.Is(err, fs.ErrPermission) || err == nil && info.IsDir())
		c.folders[dir] = is
	}
	return is
}

// modeOf is the mode that git would record, and Empty for what it cannot hold, such as a socket.
func modeOf(info fs.FileInfo) filemode.FileMode {
	switch mode := info.Mode(); {
	case mode.IsDir():
		return filemode.Dir
	case mode&fs.ModeSymlink != 0:
		return filemode.Symlink
	case !mode.IsRegular():
		return filemode.Empty
	case mode&0o100 != 0:
		return filemode.Executable
	default:
		return filemode.Regular
	}
}

// privateExcludes are the ignore rules that are not in the tree: the user's own, then the repository's.
func privateExcludes(ctx context.Context, root string) []byte {
	g := git{dir: root}
	global, err := g.line(ctx, "config", "--path", "core.excludesFile")
	if err != nil {
		global = filepath.Join(os.Getenv("HOME"), ".config", "git", "ignore")
		if xdg := os.Getenv("XDG_CONFIG_HOME"); xdg != "" {
			global = filepath.Join(xdg, "git", "ignore")
		}
	}
	local, _ := g.line(ctx, "rev-parse", "--git-path", "info/exclude")
	var rules []string
	for _, name := range []string{global, local} {
		if !filepath.IsAbs(name) {
			name = filepath.Join(root, name)
		}
		if content, err := os.ReadFile(name); err == nil {
			rules = append(rules, string(content))
		}
	}
	return []byte(strings.Join(rules, "\n") + "\n")
}
