package workspace

import (
	"bufio"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/go-git/go-git/v5/plumbing"
	"github.com/go-git/go-git/v5/plumbing/filemode"
	"github.com/go-git/go-git/v5/plumbing/object"
	"github.com/klauspost/compress/zstd"

	"hydranet/internal/code/delta"
)

const (
	// maxAsked bounds the bytes of one request.
	maxAsked = 512 << 10
	// worthSigning is the size below which an object is cheaper whole.
	worthSigning = 1 << 10
	maxPath      = 4096
)

// ErrRefused marks a transfer whose content is wrong, so that trying again cannot help.
var ErrRefused = errors.New("the transfer is refused")

// Source gets what another repository's Send makes of wants.
type Source func(wants []Want) (io.Reader, error)

// Receive gets the objects of a tree that r lacks, and returns once they are on disk. like is a tree that
// r has: a file that it holds under the same path costs only its changes.
func (r *Repository) Receive(tree, like string, from Source) error {
	_, err := r.write(func(to sink) (plumbing.Hash, error) {
		return plumbing.ZeroHash, (&receiver{from: from, known: r, to: to}).receive(tree, like)
	})
	return err
}

// Clone makes a repository at dir whose base is that of origin, as Copy did elsewhere. What earlier has, a clone of
// the same checkout or nil, does not travel.
func Clone(dir string, origin Origin, earlier *Repository, from Source) error {
	if origin.Tag != "" && plumbing.NewTagReferenceName(origin.Tag).Validate() != nil {
		return fmt.Errorf("%w: %q is no name for a tag", ErrRefused, origin.Tag)
	}
	p, err := newPack(dir)
	if err != nil {
		return err
	}
	defer p.file.Close()
	var like string
	if earlier != nil {
		commit, _ := os.ReadFile(filepath.Join(earlier.dir, baseRef))
		at, _, _ := earlier.ReadCheckpoint(strings.TrimSpace(string(commit)))
		like = at.Tree // empty if the base cannot be read
	}
	if err := (&receiver{from: from, known: earlier, to: p, base: p}).receive(origin.Base.Tree, like); err != nil {
		return err
	}
	_, err = p.seal(dir, plumbing.NewHash(origin.Base.Tree), origin.Tag)
	return err
}

// receiver walks a tree a level at a time. The other side is trusted with nothing: every object is checked against
// the hash that led to it, and every name before a file could be written under it.
type receiver struct {
	from  Source
	known *Repository
	to    sink
	// onlyLike makes it ask for all that the like tree lacks at the same path, which a sender can foresee.
	onlyLike bool
	// base is set for a clone, which must also hold what known has, and may hold files of any size.
	base *pack

	seen  map[plumbing.Hash]bool
	trees map[plumbing.Hash]heldTree
	next  []need
}

// heldTree waits for its files: a repository that has a tree has all below it.
type heldTree struct {
	content []byte
	entries []object.TreeEntry
}

type need struct {
	File
	like Entry
}

func (c *receiver) receive(tree, like string) error {
	if !plumbing.IsHash(tree) {
		return fmt.Errorf("%w: %q is no git hash", ErrRefused, tree)
	}
	root := need{File: File{".", Entry{filemode.Dir, plumbing.NewHash(tree)}}}
	if c.has(plumbing.NewHash(like)) {
		root.like = Entry{filemode.Dir, plumbing.NewHash(like)}
	}
	c.seen, c.trees, c.next = map[plumbing.Hash]bool{}, map[plumbing.Hash]heldTree{}, []need{root}
	for len(c.next) > 0 {
		level := c.next
		c.next = nil
		if err := c.level(level); err != nil {
			return err
		}
	}
	return c.release(root.Hash)
}

func (c *receiver) has(hash plumbing.Hash) bool { return c.known != nil && c.known.has(hash) }

func (c *receiver) level(level []need) error {
	var lacking []need
	var wants []Want
	asked := 0
	for _, n := range level {
		var err error
		switch {
		case c.seen[n.Hash]:
		case c.onlyLike && n.Entry != n.like, !c.has(n.Hash):
			want := Want{Hash: n.Hash}
			if old := c.earlier(n); len(old) >= worthSigning {
				want.Signature = delta.Sign(old)
			}
			lacking, wants, asked = append(lacking, n), append(wants, want), asked+32+len(want.Signature)
		case c.base != nil:
			// Nothing below a known tree is lacking, so it needs no likeness.
			err = c.known.open(n.Hash, func(size int64, content io.Reader) error { return c.take(need{File: n.File}, size, content) })
		}
		if c.seen[n.Hash] = true; err == nil && asked > maxAsked {
			err = c.fetch(lacking, wants)
			lacking, wants, asked = nil, nil, 0
		}
		if err != nil {
			return err
		}
	}
	return c.fetch(lacking, wants)
}

// earlier is the version of an object that the receiver has, if any.
func (c *receiver) earlier(n need) (old []byte) {
	if n.like.Exists() {
		_ = c.known.open(n.like.Hash, func(size int64, content io.Reader) (err error) {
			if size <= MaxFileSize {
				old, err = io.ReadAll(content)
			}
			return err
		})
	}
	return old
}

func (c *receiver) fetch(lacking []need, wants []Want) error {
	if len(wants) == 0 {
		return nil
	}
	answer, err := c.from(wants)
	if err != nil {
		return err
	}
	decoder, err := zstd.NewReader(answer, zstd.WithDecoderConcurrency(1), zstd.WithDecoderMaxWindow(window))
	if err != nil {
		return err
	}
	defer decoder.Close()
	stream := bufio.NewReader(decoder)
	for _, n := range lacking {
		header, err := binary.ReadUvarint(stream)
		if err != nil {
			return err
		}
		if size := int64(header >> 1); header&1 == 0 {
			err = c.take(n, size, io.LimitReader(stream, size))
		} else {
			err = c.patch(n, io.LimitReader(stream, min(size, 2*MaxFileSize)))
		}
		if err != nil {
			return err
		}
	}
	if _, err = stream.ReadByte(); err == nil {
		return fmt.Errorf("%w: it holds more than was asked for", ErrRefused)
	} else if errors.Is(err, io.EOF) {
		return nil
	}
	return err
}

func (c *receiver) patch(n need, from io.Reader) error {
	difference, err := io.ReadAll(from)
	if err != nil {
		return err
	}
	content, err := delta.Apply(c.earlier(n), difference, MaxFileSize)
	if err != nil {
		return fmt.Errorf("%w: %s: %w", ErrRefused, n.Path, err)
	}
	return c.accept(n, content)
}

func (c *receiver) take(n need, size int64, from io.Reader) error {
	if size <= MaxFileSize {
		content := make([]byte, size)
		if _, err := io.ReadFull(from, content); err != nil {
			return err
		}
		return c.accept(n, content)
	}
	if c.base == nil || n.IsDir() {
		return fmt.Errorf("%w: %s is over %d MB", ErrRefused, n.Path, MaxFileSize>>20)
	}
	spool, err := os.CreateTemp(filepath.Dir(c.base.file.Name()), "large-*")
	if err != nil {
		return err
	}
	defer os.Remove(spool.Name())
	defer spool.Close()
	if _, err := io.CopyN(spool, from, size); err != nil {
		return err
	}
	return n.check(c.base.stream(plumbing.BlobObject, size, io.NewSectionReader(spool, 0, size)))
}

// check refuses an object that has another hash than the one that was asked for.
func (n need) check(got plumbing.Hash, err error) error {
	if err == nil && got != n.Hash {
		return fmt.Errorf("%w: %s does not match its hash %s", ErrRefused, n.Path, n.Hash)
	}
	return err
}

func (c *receiver) accept(n need, content []byte) error {
	if !n.IsDir() {
		return n.check(c.to.put(plumbing.BlobObject, content))
	}
	if err := n.check(plumbing.ComputeHash(plumbing.TreeObject, content), nil); err != nil {
		return err
	}
	encoded, tree := &plumbing.MemoryObject{}, &object.Tree{}
	encoded.SetType(plumbing.TreeObject)
	_, _ = encoded.Write(content)
	if err := tree.Decode(encoded); err != nil {
		return fmt.Errorf("%w: the folder %s: %w", ErrRefused, n.Path, err)
	}
	c.trees[n.Hash] = heldTree{content, tree.Entries}
	return c.descend(n, tree.Entries)
}

var allowedModes = []filemode.FileMode{filemode.Dir, filemode.Regular, filemode.Executable, filemode.Symlink}

func (c *receiver) descend(n need, entries []object.TreeEntry) error {
	like, err := c.known.entries(n.like.folder())
	if err != nil {
		return err
	}
	names := map[string]bool{}
	for _, e := range entries {
		// A link and a folder of one name would lead the folder's files through the link.
		if strings.Contains(e.Name, "/") || e.Name == "." || !filepath.IsLocal(e.Name) || isGitDir(e.Name) || names[e.Name] {
			return fmt.Errorf("%w: the name %q in %s could lead out of the folder", ErrRefused, e.Name, n.Path)
		}
		child := need{File{path.Join(n.Path, e.Name), Entry{e.Mode, e.Hash}}, like[e.Name]}
		if !slices.Contains(allowedModes, e.Mode) || len(child.Path) > maxPath {
			return fmt.Errorf("%w: %.200s has the mode %s, or too long a path", ErrRefused, child.Path, e.Mode)
		}
		names[e.Name], c.next = true, append(c.next, child)
	}
	return nil
}

// release puts the held trees, each after those below it.
func (c *receiver) release(hash plumbing.Hash) error {
	held, is := c.trees[hash]
	if !is {
		return nil
	}
	delete(c.trees, hash)
	for _, e := range held.entries {
		if err := c.release(e.Hash); err != nil {
			return err
		}
	}
	_, err := c.to.put(plumbing.TreeObject, held.content)
	return err
}
