package workspace

import (
	"bytes"
	"errors"
	"fmt"
	"io"

	"github.com/go-git/go-git/v5/plumbing"
)

// maxBundle bounds a bundle. A larger change is worth the round trips in which the receiver says what it has.
const maxBundle = 256 << 10

// Bundle is a tree as its difference from another. Its sender has both, and so can answer what the receiver would ask.
type Bundle struct {
	Tree, Like string
	Answers    [][]byte
}

// ErrLargeChange means that two trees differ by too much for a Bundle.
var ErrLargeChange = errors.New("the change is too large for a bundle")

// Bundle describes tree to a repository that has like.
func (r *Repository) Bundle(tree, like string) (Bundle, error) {
	if !r.Has(like) {
		like = ""
	}
	b, room := Bundle{Tree: tree, Like: like}, maxBundle
	err := (&receiver{known: r, onlyLike: true, to: nowhere{}, from: func(wants []Want) (io.Reader, error) {
		answer := &bounded{room: room}
		err := r.Send(answer, wants)
		b.Answers, room = append(b.Answers, answer.data), answer.room
		return bytes.NewReader(answer.data), err
	}}).receive(tree, like)
	return b, err
}

// Unbundle is Receive for a bundle.
func (r *Repository) Unbundle(b Bundle) error {
	_, err := r.write(func(to sink) (plumbing.Hash, error) {
		return plumbing.ZeroHash, (&receiver{known: r, onlyLike: true, to: to, from: func([]Want) (io.Reader, error) {
			if len(b.Answers) == 0 {
				return nil, fmt.Errorf("%w: the bundle ends early", ErrRefused)
			}
			answer := b.Answers[0]
			b.Answers = b.Answers[1:]
			return bytes.NewReader(answer), nil
		}}).receive(b.Tree, b.Like)
	})
	return err
}

// Has reports whether r holds a tree, and so all below it.
func (r *Repository) Has(tree string) bool { return r.has(plumbing.NewHash(tree)) }

type nowhere struct{}

func (nowhere) put(kind plumbing.ObjectType, content []byte) (plumbing.Hash, error) {
	return plumbing.ComputeHash(kind, content), nil
}

type bounded struct {
	data []byte
	room int
}

func (b *bounded) Write(p []byte) (int, error) {
	if b.room -= len(p); b.room < 0 {
		return 0, ErrLargeChange
	}
	b.data = append(b.data, p...)
	return len(p), nil
}
