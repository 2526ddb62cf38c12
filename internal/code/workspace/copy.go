package workspace

import (
	"cmp"
	"context"
	"errors"
	"io"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/go-git/go-git/v5/plumbing"
	"github.com/go-git/go-git/v5/plumbing/filemode"
	"github.com/go-git/go-git/v5/plumbing/object"

	"hydranet/internal/contract"
	"hydranet/internal/disk"
	"hydranet/internal/fault"
)

// Copy makes a run's repository at dir from the checkout as it is on disk: tracked files, and untracked ones that
// are not ignored. It takes no history, and fills in origin's Base, Submodules, Uncommitted, Untracked and Withheld.
func Copy(ctx context.Context, origin *Origin, dir string) error {
	return copyInto(ctx, origin, dir, func(c *copier) error {
		g := git{dir: origin.Root}
		head, err := g.recorded(ctx, origin.Head)
		if err != nil {
			return err
		}
		if c.fromHead, err = undeliverable(ctx, g, head); err != nil {
			return err
		}
		origin.WithSecret = origin.FindSecrets(ctx, origin.Uncommitted)
		for _, name := range origin.WithSecret {
			c.fromHead[name] = true
		}
		if err := c.from(ctx, origin.Root, func() error { return c.repository(ctx, "") }); err != nil {
			return err
		}
		if err := c.committed(ctx, filepath.Join(dir, "tmp", "committed")); err != nil {
			return err
		}
		if origin.Uncommitted, err = uncommitted(ctx, *origin, head, c.files, c.fromHead); err != nil {
			return err
		}
		if origin.Untracked, err = untracked(ctx, g, c.files, origin.Uncommitted); err != nil || origin.PullRequest == nil {
			return err
		}
		return origin.nothingPrivate()
	})
}

// copyInto makes a run's repository at dir, whose base is the files that fill copies.
func copyInto(ctx context.Context, origin *Origin, dir string, fill func(*copier) error) error {
	p, err := newPack(dir)
	if err != nil {
		return err
	}
	defer p.file.Close()
	c := &copier{origin: origin, dir: dir, pack: p, uncommitted: setOf(origin.Uncommitted)}
	if err := fill(c); err != nil {
		return err
	}
	tree, err := graft(p, nil, plumbing.ZeroHash, c.files)
	if err != nil {
		return err
	}
	commit, err := p.seal(dir, tree, origin.Tag)
	if err != nil {
		return err
	}
	origin.Base = contract.Position{Commit: commit.String(), Tree: tree.String()}
	return disk.Write(filepath.Join(dir, excludeFile), privateExcludes(ctx, origin.Root))
}

// seal commits the pack's tree as the base, with its version tag if it has one, and publishes the pack.
func (p *pack) seal(dir string, tree plumbing.Hash, tag string) (plumbing.Hash, error) {
	base := baseCommit(tree)
	commit, err := putEncoded(p, base)
	refs := map[string]plumbing.Hash{baseRef: commit}
	if err == nil && tag != "" {
		refs["refs/tags/"+tag], err = putEncoded(p, &object.Tag{Name: tag, Tagger: base.Author, Message: tag + "\n", TargetType: plumbing.CommitObject, Target: commit})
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

// baseCommit carries no time of its own, so equal checkouts give equal commits.
func baseCommit(tree plumbing.Hash) *object.Commit {
	author := signature(time.Date(2000, 1, 1, 0, 0, 0, 0, time.UTC))
	return &object.Commit{Author: author, Committer: author, TreeHash: tree, Message: "The checkout as the run found it\n"}
}

type copier struct {
	origin *Origin
	dir    string
	// pack is the run's own. What is committed waits in hashed, since it may be shared with other runs.
	pack        *pack
	hashed      []hashedFile
	uncommitted map[string]bool
	files       []File
	// fromHead are the paths that are not taken from the checkout.
	fromHead map[string]bool

	// root is the folder that is being read, and folders caches isFolder for it.
	root    *os.Root
	folders map[string]bool
}

// from makes dir the folder that read copies from.
func (c *copier) from(ctx context.Context, dir string, read func() error) (err error) {
	if c.root, err = os.OpenRoot(dir); err != nil {
		return err
	}
	defer c.root.Close()
	c.folders = map[string]bool{".": true}
	if err := read(); err != nil {
		return err
	}
	return c.storeHashed(ctx)
}

func (c *copier) repository(ctx context.Context, prefix string) error {
	names, err := git{dir: filepath.Join(c.origin.Root, prefix)}.list(ctx, "ls-files", "-z", "--cached", "--others", "--exclude-standard")
	if err != nil {
		return err
	}
	slices.Sort(names)
	return c.paths(ctx, prefix, slices.DeleteFunc(slices.Compact(names), func(name string) bool { return c.fromHead[path.Join(prefix, name)] }))
}

// committed copies the paths of fromHead, by way of the folder scratch.
func (c *copier) committed(ctx context.Context, scratch string) error {
	if len(c.fromHead) == 0 {
		return nil
	}
	defer os.RemoveAll(scratch)
	written, err := git{dir: c.origin.Root}.export(ctx, c.origin.Head, scratch, func(name string) bool { return c.fromHead[name] && c.wants(name) })
	if err != nil {
		return err
	}
	c.origin.Submodules, c.origin.Withheld = append(c.origin.Submodules, written.submodules...), written.submodules
	first := len(c.files)
	if err := c.from(ctx, scratch, func() error { return c.paths(ctx, "", written.files) }); err != nil {
		return err
	}
	return c.from(ctx, c.origin.Root, func() error {
		for _, file := range c.files[first:] {
			if now, _ := onDisk(c.root, file.Path); c.fromHead[file.Path] && now.Exists() && now.Hash != file.Hash && !slices.Contains(c.origin.WithSecret, file.Path) {
				c.origin.Withheld = append(c.origin.Withheld, file.Path)
			}
		}
		return nil
	})
}

func (c *copier) wants(name string) bool {
	return !c.origin.OutsideSlice(name) || c.origin.leadsToSlice(name)
}

func (c *copier) paths(ctx context.Context, prefix string, names []string) error {
	for _, name := range names {
		if err := ctx.Err(); err != nil {
			return err
		}
		if name = path.Join(prefix, name); !c.wants(name) {
			continue
		}
		if err := c.path(ctx, name); err != nil {
			return cannotCopy(name, err)
		}
	}
	return nil
}

func cannotCopy(name string, err error) error {
	if disk.IsFull(err) {
		return err
	}
	return fault.New("cannot copy %s: %w", name, err).Remedy("make it readable and leave it alone for a moment, or have git ignore it")
}

// lstat returns nil for a path that git counts as deleted.
func (c *copier) lstat(name string) (fs.FileInfo, error) {
	if !c.isFolder(path.Dir(name)) {
		return nil, nil
	}
	info, err := c.root.Lstat(name)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	return info, err
}

// putWhole stores a file or a link that fits in memory.
func (c *copier) putWhole(to sink, name string, info fs.FileInfo) (Entry, error) {
	content, err := readEntry(c.root, name, info)
	if err != nil {
		return Entry{}, err
	}
	hash, err := to.put(plumbing.BlobObject, content)
	return Entry{modeOf(info), hash}, err
}

func (c *copier) path(ctx context.Context, name string) error {
	info, err := c.lstat(name)
	if info == nil {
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
		file.Entry, err = c.putWhole(c.pack, name, info)
	case filemode.Empty:
		return nil
	default:
		file.Hash, err = c.regular(file, info.Size())
	}
	c.files = append(c.files, file)
	return err
}

// regular stores a file, or leaves that to storeHashed.
func (c *copier) regular(file File, size int64) (_ plumbing.Hash, err error) {
	f, err := openFile(c.root, file.Path)
	if err != nil {
		return plumbing.ZeroHash, err
	}
	defer f.Close()
	if c.origin.SharedPacks == "" || c.uncommitted[file.Path] || c.origin.InSubmodule(file.Path) {
		return c.pack.stream(plumbing.BlobObject, size, f)
	}
	file.Hash, err = hashStream(plumbing.BlobObject, size, f, io.Discard)
	c.hashed = append(c.hashed, hashedFile{file, size})
	return file.Hash, err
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
		global = filepath.Join(cmp.Or(os.Getenv("XDG_CONFIG_HOME"), filepath.Join(os.Getenv("HOME"), ".config")), "git", "ignore")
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
