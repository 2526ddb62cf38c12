// Package delta sends a file to someone who has an earlier version, which the sender need not have.
// Both cut their version into pieces at places that the content picks, so an insertion moves no later cut.
package delta

import (
	"crypto/sha256"
	"encoding/binary"
	"errors"
	"math/bits"
)

// markSize is the length of a piece's name. The receiver checks the whole file against its hash anyway.
const markSize = 6

type mark [markSize]byte

func markOf(piece []byte) mark {
	sum := sha256.Sum256(piece)
	return mark(sum[:markSize])
}

// ErrMalformed means that a signature or a difference was not made by this package.
var ErrMalformed = errors.New("the difference is malformed")

var gear = func() (table [256]uint64) {
	for i := range table {
		sum := sha256.Sum256([]byte{byte(i)})
		table[i] = binary.LittleEndian.Uint64(sum[:])
	}
	return table
}()

const leastShift, mostShift = 6, 20

// shiftFor gives pieces of about twice the square root of the size, where signature and difference are least together.
func shiftFor(old []byte) byte {
	return byte(min(max(bits.Len(uint(len(old)))/2, leastShift), mostShift))
}

// cut returns pieces of 1<<shift to 8<<shift bytes.
func cut(content []byte, shift byte) [][]byte {
	var pieces [][]byte
	var rolling uint64
	start := 0
	for i, b := range content {
		rolling = rolling<<1 + gear[b]
		if size := i + 1 - start; size >= 1<<shift && rolling>>(64-shift) == 0 || size == 8<<shift || i == len(content)-1 {
			pieces, start = append(pieces, content[start:i+1]), i+1
		}
	}
	return pieces
}

// Sign describes the version that the receiver has.
func Sign(old []byte) []byte {
	signature := []byte{shiftFor(old)}
	for _, piece := range cut(old, signature[0]) {
		m := markOf(piece)
		signature = append(signature, m[:]...)
	}
	return signature
}

// Encode returns content as a series of varint pairs: a piece's number from 1 and how many pieces to copy from
// there, or 0 and how many literal bytes follow.
func Encode(content, signature []byte) ([]byte, error) {
	if len(signature)%markSize != 1 || signature[0] < leastShift || signature[0] > mostShift {
		return nil, ErrMalformed
	}
	marks, known := signature[1:], map[mark]int{}
	for i := len(marks)/markSize - 1; i >= 0; i-- {
		known[mark(marks[i*markSize:])] = i + 1
	}
	var out []byte
	pair := func(a, b int) { out = binary.AppendUvarint(binary.AppendUvarint(out, uint64(a)), uint64(b)) }
	first, count := 0, 0
	for _, piece := range cut(content, signature[0]) {
		m := markOf(piece)
		if next := (first - 1 + count) * markSize; count > 0 && next < len(marks) && mark(marks[next:]) == m {
			count++
			continue
		}
		if count > 0 {
			pair(first, count)
		}
		if first, count = known[m], 1; first == 0 {
			pair(0, len(piece))
			out, count = append(out, piece...), 0
		}
	}
	if count > 0 {
		pair(first, count)
	}
	return out, nil
}

// Apply undoes Encode. It refuses a result of more than limit bytes.
func Apply(old, difference []byte, limit int) ([]byte, error) {
	pieces := cut(old, shiftFor(old))
	var out []byte
	for len(difference) > 0 {
		var pair [2]uint64
		for i := range pair {
			value, n := binary.Uvarint(difference)
			if n <= 0 || value > 1<<31 {
				return nil, ErrMalformed
			}
			pair[i], difference = value, difference[n:]
		}
		switch first, count := int(pair[0]), int(pair[1]); {
		case first == 0 && count <= len(difference):
			out, difference = append(out, difference[:count]...), difference[count:]
		case first > 0 && first-1+count <= len(pieces):
			for _, piece := range pieces[first-1 : first-1+count] {
				out = append(out, piece...)
			}
		default:
			return nil, ErrMalformed
		}
		if len(out) > limit {
			return nil, ErrMalformed
		}
	}
	return out, nil
}
