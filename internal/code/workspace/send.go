package workspace

import (
	"encoding/binary"
	"errors"
	"io"

	"github.com/go-git/go-git/v5/plumbing"
	"github.com/klauspost/compress/zstd"

	"hydranet/internal/code/delta"
)

// window is how far back the compression of a transfer looks, and so bounds the memory at both ends.
const window = 1 << 20

// Want asks another repository for an object. With a Signature, it comes as a difference from the version signed.
type Want struct {
	Hash      plumbing.Hash
	Signature []byte
}

// Send answers wants with one compressed stream: each object in turn, after its length.
func (r *Repository) Send(to io.Writer, wants []Want) error {
	out, err := zstd.NewWriter(to, zstd.WithEncoderConcurrency(1), zstd.WithWindowSize(window), zstd.WithLowerEncoderMem(true))
	if err != nil {
		return err
	}
	for _, want := range wants {
		if err := r.open(want.Hash, func(size int64, content io.Reader) error { return send(out, want, size, content) }); err != nil {
			return err
		}
	}
	return out.Close()
}

func send(to io.Writer, want Want, size int64, content io.Reader) error {
	if len(want.Signature) == 0 || size > MaxFileSize {
		// The lowest bit of the length says whether a difference follows.
		_, err := to.Write(binary.AppendUvarint(nil, uint64(size)<<1))
		_, copyErr := io.Copy(to, content)
		return errors.Join(err, copyErr)
	}
	whole, err := io.ReadAll(content)
	if err != nil {
		return err
	}
	difference, err := delta.Encode(whole, want.Signature)
	if err == nil {
		_, err = to.Write(append(binary.AppendUvarint(nil, uint64(len(difference))<<1|1), difference...))
	}
	return err
}
