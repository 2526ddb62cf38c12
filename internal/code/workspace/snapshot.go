package workspace

import (
	"errors"
	"io"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"syscall"

	"github.com/go-git/go-git/v5/plumbing"
	"github.com/go-git/go-git/v5/plumbing/filemode"
)

// MaxFileSize is the largest file that a command can add to a tree, or change in it.
const MaxFileSize = 32 << 20

// Withheld stands in a snapshot for content that Folder.Withhold has picked out.
const Withheld = "[hydra withheld this file's content]\n"

// node caches what is known of one path. A folder with a zero hash must have its tree written again.
type node struct {
	Entry
	stamp    stamp
	children map[string]*node
	// names is a folder's listing at the time of its stamp, without the scratch.
	names []string
	// quiet means that the folder and all below it are watched, and have had no event since they were read.
	quiet  bool
	parent *node
}

func (n *node) disturb() {
	for ; n != nil; n = n.parent {
		n.quiet = false
	}
}

// stamp changes whenever a file does. No command can set a change time.
type stamp struct {
	changed, modified, size int64
	inode                   uint64
}

func stampOf(info fs.FileInfo) stamp {
	stat := info.Sys().(*syscall.Stat_t)
	return stamp{changeTime(stat), info.ModTime().UnixNano(), info.Size(), stat.Ino}
}

func newFolderNode() *node {
	return &node{Entry: Entry{Mode: filemode.Dir}, children: map[string]*node{}}
}

// descend returns the node of a folder that is about to change, and forgets what the change outdates.
func (n *node) descend(dir string) *node {
	n.Hash, n.stamp = plumbing.ZeroHash, stamp{}
	if dir == "." || dir == "" {
		return n
	}
	first, rest, _ := strings.Cut(dir, "/")
	if child := n.children[first]; child == nil || !child.IsDir() {
		n.children[first] = newFolderNode()
	}
	return n.children[first].descend(rest)
}

// now reads the file system's own clock, which may be coarser than the system's.
func (f *Folder) now() (int64, error) {
	probe := filepath.Join(f.home, "clock")
	if err := os.WriteFile(probe, []byte{0}, 0o600); err != nil {
		return 0, err
	}
	info, err := os.Stat(probe)
	if err != nil {
		return 0, err
	}
	return stampOf(info).changed, nil
}

// unchanged distrusts a stamp from the tick in which it was cached: a second write in that tick would leave it equal.
func (f *Folder) unchanged(n *node, now stamp) bool { return n.stamp == now && now.changed < f.clock }

// Snapshot stores what the folder holds now, and returns its tree. It reads only the files whose
// stamps changed. Files above MaxFileSize keep their earlier state in the tree, and are named in tooLarge.
func (f *Folder) Snapshot() (tree string, tooLarge []string, err error) {
	started, err := f.now()
	if err != nil {
		return "", nil, err
	}
	f.watcher.drain()
	s := &scan{Folder: f}
	hash, err := f.repo.write(func(to sink) (plumbing.Hash, error) {
		s.to = to
		_ = os.Chmod(f.Dir(), 0o755)
		linked := f.linked
		err := s.folder(f.root, "", f.top, stamp{changed: started})
		if err == nil && f.linked != linked {
			s.tooLarge = nil
			err = s.folder(f.root, "", f.top, stamp{changed: started})
		}
		return f.top.Hash, err
	})
	if err != nil {
		return "", nil, err
	}
	f.tree, f.clock = hash.String(), started
	return f.tree, s.tooLarge, nil
}

type scan struct {
	*Folder
	to       sink
	tooLarge []string
}

func (s *scan) folder(dir *os.Root, prefix string, n *node, now stamp) error {
	if n.quiet = true; !s.watcher.watch(dir, n) {
		n.disturb()
	}
	if !s.unchanged(n, now) {
		if err := s.list(dir, prefix, n); err != nil {
			return err
		}
		n.stamp = now
	}
	for _, name := range n.names {
		before := n.children[name]
		was := before.entry()
		after, err := s.child(dir, prefix, name, n)
		// A background process may remove a file between the listing and the read.
		if errors.Is(err, fs.ErrNotExist) {
			after, err = nil, nil
		}
		if err != nil {
			return err
		}
		if after == nil {
			delete(n.children, name)
		} else if after != before {
			n.children[name] = after
		}
		if after.entry() != was {
			n.Hash = plumbing.ZeroHash
		}
	}
	if !n.Hash.IsZero() {
		return nil
	}
	entries := make(listing, len(n.children))
	for name, child := range n.children {
		if child.entry().Exists() {
			entries[name] = child.Entry
		}
	}
	var err error
	n.Hash, err = putTree(s.to, entries)
	return err
}

// entry is what the parent's tree holds for n: nothing for a folder without files.
func (n *node) entry() Entry {
	if n == nil || n.IsDir() && n.Hash == emptyTree {
		return Entry{}
	}
	return n.Entry
}

func (s *scan) list(dir *os.Root, prefix string, n *node) error {
	opened, err := dir.Open(".")
	if err != nil {
		return err
	}
	defer opened.Close()
	found, err := opened.ReadDir(-1)
	if err != nil {
		return err
	}
	n.names = n.names[:0]
	for _, e := range found {
		name := e.Name()
		switch isNew := n.children[name] == nil; {
		case isGitDir(name), isNew && s.rules.scratch(prefix+name, e.IsDir()):
		case isNew && s.Withhold != nil && s.Withhold([]byte(prefix+name)):
			s.withheldPaths = append(s.withheldPaths, prefix+name)
			_ = dir.RemoveAll(name)
		default:
			n.names = append(n.names, name)
		}
	}
	slices.Sort(n.names)
	for name := range n.children {
		if _, still := slices.BinarySearch(n.names, name); !still {
			delete(n.children, name)
			n.Hash = plumbing.ZeroHash
		}
	}
	return nil
}

// isGitDir also knows the spellings that other file systems take for .git.
func isGitDir(name string) bool {
	return strings.EqualFold(strings.TrimRight(name, ". "), ".git") || strings.EqualFold(name, "git~1")
}

func (s *scan) child(dir *os.Root, prefix, name string, parent *node) (*node, error) {
	info, err := dir.Lstat(name)
	if err != nil {
		return nil, err
	}
	known := parent.children[name]
	// A write through another hard link is announced in that link's folder, not in this one.
	if !info.IsDir() && info.Sys().(*syscall.Stat_t).Nlink > 1 {
		s.linked = true
	}
	mode, now := modeOf(info), stampOf(info)
	switch {
	case mode == filemode.Empty:
		return nil, nil
	case mode == filemode.Dir && known != nil && known.quiet && known.stamp == now && !s.linked:
		return known, nil
	case mode == filemode.Dir:
		if info.Mode().Perm()&0o700 != 0o700 {
			_ = dir.Chmod(name, info.Mode().Perm()|0o700)
		}
		sub, err := dir.OpenRoot(name)
		if err != nil {
			return nil, err
		}
		defer sub.Close()
		if known == nil || !known.IsDir() {
			known = newFolderNode()
		}
		known.parent = parent
		return known, s.folder(sub, prefix+name+"/", known, now)
	case known != nil && known.Mode == mode && s.unchanged(known, now):
		return known, nil
	case info.Size() > MaxFileSize:
		return s.large(dir, prefix+name, known, info)
	}
	makeReadable(dir, name, info)
	content, err := readEntry(dir, name, info)
	if err != nil {
		return nil, err
	}
	if s.Withhold != nil && s.Withhold(content) && !s.repo.has(plumbing.ComputeHash(plumbing.BlobObject, content)) {
		content = []byte(Withheld)
	}
	hash, err := s.to.put(plumbing.BlobObject, content)
	return &node{Entry: Entry{mode, hash}, stamp: now}, err
}

// large keeps a large file of the base, and reports one that is new or has changed.
func (s *scan) large(dir *os.Root, name string, known *node, info fs.FileInfo) (*node, error) {
	if known == nil || known.IsDir() {
		s.tooLarge = append(s.tooLarge, name)
		return nil, nil
	}
	makeReadable(dir, path.Base(name), info)
	f, err := openFile(dir, path.Base(name))
	if err != nil {
		return nil, err
	}
	defer f.Close()
	if hash, err := hashStream(plumbing.BlobObject, info.Size(), f, io.Discard); err != nil || hash != known.Hash {
		s.tooLarge = append(s.tooLarge, name)
		return known, nil
	}
	return &node{Entry: Entry{modeOf(info), known.Hash}, stamp: stampOf(info)}, nil
}

func readEntry(dir *os.Root, name string, info fs.FileInfo) ([]byte, error) {
	if modeOf(info) == filemode.Symlink {
		target, err := dir.Readlink(name)
		return []byte(target), err
	}
	f, err := openFile(dir, name)
	if err != nil {
		return nil, err
	}
	defer f.Close()
	return io.ReadAll(io.LimitReader(f, info.Size()))
}

// openFile does not block should the file have become a pipe.
func openFile(dir *os.Root, name string) (*os.File, error) {
	return dir.OpenFile(name, os.O_RDONLY|syscall.O_NONBLOCK, 0)
}

// makeReadable undoes a chmod 000.
func makeReadable(dir *os.Root, name string, info fs.FileInfo) {
	if modeOf(info) != filemode.Symlink && info.Mode().Perm()&0o400 == 0 {
		_ = dir.Chmod(name, info.Mode().Perm()|0o400)
	}
}

// Checksum reads every file again, trusting no stamp, and returns the tree that the folder holds.
func (f *Folder) Checksum() (string, error) {
	f.clock = 0
	f.watcher.close()
	tree, _, err := f.Snapshot()
	return tree, err
}
