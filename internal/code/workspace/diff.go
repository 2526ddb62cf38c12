package workspace

import (
	"bytes"
	"compress/zlib"
	"encoding/binary"
	"fmt"
	"strings"

	"github.com/aymanbagabas/go-udiff"
)

// Diff shows what changed between two trees, for reading: a binary file is only named.
func (r *Repository) Diff(from, to string) (string, error) { return r.format(from, to, false) }

// Patch is Diff with the content of binary files, as `git apply` takes it.
func (r *Repository) Patch(from, to string) (string, error) { return r.format(from, to, true) }

func (r *Repository) format(from, to string, withBinary bool) (string, error) {
	changes, err := r.Changes(from, to)
	if err != nil {
		return "", err
	}
	var out strings.Builder
	for _, change := range changes {
		parts := []Change{change}
		// git has no patch that turns a file into a link: it removes one and adds the other.
		if change.Before.Exists() && change.After.Exists() && change.Before.IsLink() != change.After.IsLink() {
			parts = []Change{{Path: change.Path, Before: change.Before}, {Path: change.Path, After: change.After}}
		}
		for _, part := range parts {
			if err := r.formatChange(&out, part, withBinary); err != nil {
				return "", err
			}
		}
	}
	return out.String(), nil
}

// Contents returns both sides of a change.
func (r *Repository) Contents(c Change) (before, after []byte, err error) {
	if before, err = r.Content(c.Before); err != nil {
		return nil, nil, err
	}
	after, err = r.Content(c.After)
	return before, after, err
}

func (r *Repository) formatChange(out *strings.Builder, c Change, withBinary bool) error {
	before, after, err := r.Contents(c)
	if err != nil {
		return err
	}
	a, b := quote("a/"+c.Path), quote("b/"+c.Path)
	fmt.Fprintf(out, "diff --git %s %s\n", a, b)
	switch {
	case !c.Before.Exists():
		a = "/dev/null"
		fmt.Fprintf(out, "new file mode %o\n", uint32(c.After.Mode))
	case !c.After.Exists():
		b = "/dev/null"
		fmt.Fprintf(out, "deleted file mode %o\n", uint32(c.Before.Mode))
	case c.Before.Mode != c.After.Mode:
		fmt.Fprintf(out, "old mode %o\nnew mode %o\n", uint32(c.Before.Mode), uint32(c.After.Mode))
	case c.After.IsLink():
		fmt.Fprintf(out, "index %s..%s %o\n", c.Before.Hash, c.After.Hash, uint32(c.After.Mode))
	}
	switch isBinary := IsBinary(before) || IsBinary(after); {
	case bytes.Equal(before, after):
	case isBinary && withBinary:
		fmt.Fprintf(out, "index %s..%s\nGIT binary patch\nliteral %d\n%s\n", c.Before.Hash, c.After.Hash, len(after), base85(after))
	case isBinary:
		fmt.Fprintf(out, "Binary files %s and %s differ\n", a, b)
	default:
		text, err := udiff.ToUnified(label(a), label(b), string(before), udiff.Lines(string(before), string(after)), 3)
		out.WriteString(text)
		return err
	}
	return nil
}

// IsBinary judges as git does, by a zero byte near the start.
func IsBinary(content []byte) bool {
	return bytes.IndexByte(content[:min(len(content), 8000)], 0) >= 0
}

// label ends a name that holds a space with a tab, so that a reader finds its end.
func label(name string) string {
	if strings.Contains(name, " ") {
		return name + "\t"
	}
	return name
}

func quote(name string) string {
	var quoted strings.Builder
	for _, c := range []byte(name) {
		if c < ' ' || c == '"' || c == '\\' || c == 0x7f {
			fmt.Fprintf(&quoted, `\%03o`, c)
		} else {
			quoted.WriteByte(c)
		}
	}
	if quoted.Len() == len(name) {
		return name
	}
	return `"` + quoted.String() + `"`
}

// base85 is the body of a git binary patch: deflated, in lines of up to 52 bytes that start with their length.
func base85(content []byte) string {
	const digits = "0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz!#$%&()*+-;<=>?@^_`{|}~"
	var deflated bytes.Buffer
	w := zlib.NewWriter(&deflated)
	_, _ = w.Write(content)
	_ = w.Close()
	var out []byte
	for deflated.Len() > 0 {
		line := deflated.Next(52)
		out = append(out, digits[9+len(line)])
		for ; len(line) > 0; line = line[min(4, len(line)):] {
			var word [4]byte
			copy(word[:], line)
			for n, place := binary.BigEndian.Uint32(word[:]), uint32(85*85*85*85); place > 0; place /= 85 {
				out = append(out, digits[n/place%85])
			}
		}
		out = append(out, '\n')
	}
	return string(out)
}
