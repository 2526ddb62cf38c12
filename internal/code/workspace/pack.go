package workspace

import (
	"bufio"
	"bytes"
	"compress/zlib"
	"crypto/sha1"
	"encoding/binary"
	"errors"
	"fmt"
	"hash/crc32"
	"io"
	"os"
	"path/filepath"

	"github.com/go-git/go-git/v5/plumbing"
	"github.com/go-git/go-git/v5/plumbing/format/idxfile"

	"hydranet/internal/disk"
)

const packHeaderSize = 12

// pack streams the base into one pack file: thousands of files cost two syncs and no memory.
// go-git's encoder would need every object in a store first.
type pack struct {
	file   *os.File
	out    *bufio.Writer
	zip    *zlib.Writer
	offset uint64
	crc    uint32
	index  idxfile.Writer
	seen   map[plumbing.Hash]bool
	// name is the path that finish has given it, without an ending.
	name string
}

// newPack makes an empty repository at repoDir, and begins the pack of its base.
func newPack(repoDir string) (*pack, error) {
	if err := initialise(repoDir); err != nil {
		return nil, err
	}
	return beginPack(repoDir)
}

func packDir(repoDir string) string { return filepath.Join(repoDir, "objects", "pack") }

func beginPack(repoDir string) (*pack, error) {
	file, err := os.CreateTemp(filepath.Join(repoDir, "tmp"), "pack-*")
	if err != nil {
		return nil, err
	}
	p := &pack{file: file, out: bufio.NewWriterSize(file, 64<<10), seen: map[plumbing.Hash]bool{}}
	p.zip, _ = zlib.NewWriterLevel(p, zlib.BestSpeed)
	_, err = p.Write(make([]byte, packHeaderSize))
	return p, err
}

func (p *pack) Write(b []byte) (int, error) {
	p.offset += uint64(len(b))
	p.crc = crc32.Update(p.crc, crc32.IEEETable, b)
	return p.out.Write(b)
}

func (p *pack) put(kind plumbing.ObjectType, content []byte) (plumbing.Hash, error) {
	return p.stream(kind, int64(len(content)), bytes.NewReader(content))
}

// stream reads content twice: a pack may not hold an object twice, so the hash must come first.
func (p *pack) stream(kind plumbing.ObjectType, size int64, content io.ReadSeeker) (plumbing.Hash, error) {
	hash, err := hashStream(kind, size, content, io.Discard)
	if err != nil || p.seen[hash] {
		return hash, err
	}
	if _, err := content.Seek(0, io.SeekStart); err != nil {
		return hash, err
	}
	return hash, p.add(kind, hash, size, content)
}

// add stores an object whose hash is known, unless the pack has it.
func (p *pack) add(kind plumbing.ObjectType, hash plumbing.Hash, size int64, content io.Reader) error {
	if p.seen[hash] {
		return nil
	}
	start := p.offset
	p.crc = 0
	header := []byte{byte(kind)<<4 | byte(size&15)}
	for rest := size >> 4; rest > 0; rest >>= 7 {
		header[len(header)-1] |= 0x80
		header = append(header, byte(rest&0x7f))
	}
	if _, err := p.Write(header); err != nil {
		return err
	}
	p.zip.Reset(p)
	written, err := hashStream(kind, size, content, p.zip)
	if err = errors.Join(err, p.zip.Close()); err != nil {
		return err
	}
	if written != hash {
		return errChanging
	}
	p.seen[hash] = true
	p.index.Add(hash, start, p.crc)
	return nil
}

var errChanging = errors.New("it changed while it was being read")

func hashStream(kind plumbing.ObjectType, size int64, content io.Reader, also io.Writer) (plumbing.Hash, error) {
	hasher := plumbing.NewHasher(kind, size)
	_, err := io.CopyN(io.MultiWriter(hasher, also), content, size)
	if errors.Is(err, io.EOF) {
		err = errChanging
	}
	return hasher.Sum(), err
}

// finish fills in the header and the checksum, and publishes the pack and then its index.
func (p *pack) finish(repoDir string) error {
	if err := p.out.Flush(); err != nil {
		return err
	}
	header := binary.BigEndian.AppendUint32([]byte("PACK\x00\x00\x00\x02"), uint32(len(p.seen)))
	if _, err := p.file.WriteAt(header, 0); err != nil {
		return err
	}
	sum := sha1.New()
	if _, err := io.Copy(sum, io.NewSectionReader(p.file, 0, int64(p.offset))); err != nil {
		return err
	}
	checksum := plumbing.Hash(sum.Sum(nil))
	if _, err := p.file.Write(checksum[:]); err != nil {
		return err
	}
	if err := errors.Join(p.file.Sync(), p.index.OnFooter(checksum)); err != nil {
		return err
	}
	index, err := p.index.Index()
	if err != nil {
		return err
	}
	var encoded bytes.Buffer
	if _, err := idxfile.NewEncoder(&encoded).Encode(index); err != nil {
		return err
	}
	p.name = filepath.Join(packDir(repoDir), fmt.Sprintf("pack-%s", checksum))
	if err := os.Rename(p.file.Name(), p.name+".pack"); err != nil {
		return err
	}
	return disk.Write(p.name+".idx", encoded.Bytes())
}
