package workspace

import (
	"context"
	"crypto/sha256"
	"encoding/binary"
	"errors"
	"fmt"
	"io/fs"
	"math/bits"
	"os"
	"path/filepath"

	"github.com/go-git/go-git/v5/plumbing"

	"hydranet/internal/cache"
	"hydranet/internal/disk"
)

// Runs share the committed files of their bases, as hard links to packs in the home's cache.
//
// A sandbox gets a copy of its run's packs, so they must hold nothing but that base: another commit may have the fix,
// or a secret. The files are therefore cut into stretches, at places that their paths decide, and each stretch is a
// pack that is named by its content. A commit that changes a few files needs a few new packs.
//
// Only what the user's repository has too is shared, so a damaged pack can be made again for every run that links to it.
const (
	// worthSharing is the size of the smallest base that is cut up, and of the smallest stretch on average.
	worthSharing = 512 << 10
	// A base has between this many stretches and half as many, on average.
	maxStretches = 32
)

// hashedFile has been read for its hash, and is yet to be stored.
type hashedFile struct {
	File
	size int64
}

// stretches cuts files up. It returns none if they are too small for that to pay.
func stretches(files []hashedFile) (cut [][]hashedFile) {
	var total uint64
	for _, file := range files {
		total += uint64(file.size)
	}
	if total < worthSharing {
		return nil
	}
	average, start := max(worthSharing, uint64(1)<<bits.Len64(total/maxStretches)), 0
	for i, file := range files {
		if lot := sha256.Sum256([]byte(file.Path)); binary.BigEndian.Uint64(lot[:])%average < uint64(file.size) || i == len(files)-1 {
			cut, start = append(cut, files[start:i+1]), i+1
		}
	}
	return cut
}

// storeHashed stores the files that the copier has only hashed so far.
func (c *copier) storeHashed(ctx context.Context) error {
	files := c.hashed
	c.hashed = nil
	cut := stretches(files)
	if cut == nil {
		return c.addAll(c.pack, files)
	}
	for _, stretch := range cut {
		if err := ctx.Err(); err != nil {
			return err
		}
		if err := c.storeStretch(stretch); err != nil {
			return err
		}
	}
	return nil
}

func (c *copier) storeStretch(files []hashedFile) error {
	name := sha256.New()
	for _, file := range files {
		name.Write(file.Hash[:])
	}
	entry := filepath.Join(c.origin.SharedPacks, fmt.Sprintf("v1-%x", name.Sum(nil)[:16]))
	if packs := packsIn(entry); len(packs) == 1 && isSound(packs[0]) && linkPack(packs[0], packDir(c.dir)) == nil {
		cache.Touch(entry)
		return nil
	}
	p, err := beginPack(c.dir)
	if err != nil {
		return err
	}
	defer p.file.Close()
	if err := c.addAll(p, files); err != nil {
		return err
	}
	if err := p.finish(c.dir); err != nil {
		return err
	}
	offer(p.name, entry)
	return nil
}

func (c *copier) addAll(p *pack, files []hashedFile) error {
	for _, file := range files {
		f, err := openFile(c.root, file.Path)
		if err == nil {
			err = p.add(plumbing.BlobObject, file.Hash, file.size, f)
			_ = f.Close()
		}
		if err != nil {
			return cannotCopy(file.Path, err)
		}
	}
	return nil
}

// offer makes a pack the cache's entry, in place of any damaged one. If that fails, later runs make their own.
func offer(pack, entry string) {
	_ = os.MkdirAll(filepath.Dir(entry), 0o700)
	draft, err := os.MkdirTemp(filepath.Dir(entry), disk.TempPrefix)
	if err != nil {
		return
	}
	defer os.RemoveAll(draft)
	if linkPack(pack, draft) == nil && os.RemoveAll(entry) == nil {
		_ = os.Rename(draft, entry)
	}
}

// linkPack gives dir a pack and its index, or neither.
func linkPack(pack, dir string) error {
	to := filepath.Join(dir, filepath.Base(pack))
	if err := os.Link(pack+".pack", to+".pack"); errors.Is(err, fs.ErrExist) {
		return nil // a base may have the same stretch twice
	} else if err != nil {
		return err
	}
	if err := os.Link(pack+".idx", to+".idx"); err != nil {
		return errors.Join(err, os.Remove(to+".pack"))
	}
	return nil
}
