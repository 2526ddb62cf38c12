package mesh

import (
	"bufio"
	"fmt"
	"io"
	"slices"

	"github.com/go-git/go-git/v5/plumbing"

	"hydranet/internal/cluster/meshv1"
	"hydranet/internal/code/workspace"
)

const chunkSize = 256 << 10

// source is the receiver's side of a transfer: ask sends the wants, and returns where their chunks come from.
func source(ask func(*meshv1.Wants) (func() (*meshv1.Chunk, error), error)) workspace.Source {
	return func(wants []workspace.Want) (io.Reader, error) {
		message := &meshv1.Wants{}
		for _, want := range wants {
			message.Objects = append(message.Objects, &meshv1.Want{Hash: want.Hash[:], Signature: want.Signature})
		}
		next, err := ask(message)
		return &chunkReader{next: next}, fromStatus(err)
	}
}

type chunkReader struct {
	next func() (*meshv1.Chunk, error)
	data []byte
	last bool
}

func (r *chunkReader) Read(p []byte) (int, error) {
	for len(r.data) == 0 {
		if r.last {
			return 0, io.EOF
		}
		chunk, err := r.next()
		if err == io.EOF || err == nil && chunk == nil { //nolint:errorlint // gRPC returns it bare
			err = fmt.Errorf("%w: it ends before its last chunk", workspace.ErrRefused)
		}
		if err != nil {
			return 0, fromStatus(err)
		}
		r.data, r.last = chunk.GetData(), chunk.GetLast()
	}
	n := copy(p, r.data)
	r.data = r.data[n:]
	return n, nil
}

// answer is the sender's side.
func answer(repo *workspace.Repository, message *meshv1.Wants, send func(*meshv1.Chunk) error) error {
	var wants []workspace.Want
	for _, want := range message.GetObjects() {
		if len(want.GetHash()) != len(plumbing.ZeroHash) {
			return fmt.Errorf("%w: a hash has %d bytes", workspace.ErrRefused, len(want.GetHash()))
		}
		wants = append(wants, workspace.Want{Hash: plumbing.Hash(want.GetHash()), Signature: want.GetSignature()})
	}
	out := bufio.NewWriterSize(chunkWriter(func(data []byte) error { return send(&meshv1.Chunk{Data: data}) }), chunkSize)
	if err := repo.Send(out, wants); err != nil {
		return err
	}
	if err := out.Flush(); err != nil {
		return err
	}
	return send(&meshv1.Chunk{Last: true})
}

// chunkWriter cuts what it is given to the size of a message.
type chunkWriter func([]byte) error

func (send chunkWriter) Write(p []byte) (int, error) {
	for chunk := range slices.Chunk(p, chunkSize) {
		if err := send(slices.Clone(chunk)); err != nil {
			return 0, err
		}
	}
	return len(p), nil
}
