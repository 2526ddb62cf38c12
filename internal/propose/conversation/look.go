package conversation

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"io/fs"
	"path"
	"regexp"
	"strings"

	"hydranet/internal/code/workspace"
	"hydranet/internal/text"
)

// Look is the argument of the read and search tools. Both work on a tree, and need no sandbox.
type Look struct {
	Path  string `json:"path,omitempty"`
	Query string `json:"query,omitempty"`
	Start int    `json:"start_line,omitempty"`
	End   int    `json:"end_line,omitempty"`
}

const (
	maxMatches      = 60
	maxSearchedSize = 1 << 20
)

func (l Look) name() string {
	if l.Path == "/workspace" {
		return "."
	}
	return path.Clean(strings.TrimPrefix(l.Path, "/workspace/"))
}

// Read shows a file or a folder within a number of tokens. Lines have no numbers, since models copy them into edits.
func (l Look) Read(tree fs.FS, tokens int) (written string, found bool) {
	name := l.name()
	info, err := fs.Stat(tree, name)
	if err != nil {
		return fmt.Sprintf("%s is not in the repository. Use search to find a file, or run `cat` for an ignored or outside one.", l.Path), false
	}
	if info.IsDir() {
		entries, _ := fs.ReadDir(tree, name)
		for _, entry := range entries {
			if written += entry.Name(); entry.IsDir() {
				written += "/"
			}
			written += "\n"
		}
		return written, true
	}
	content, _ := fs.ReadFile(tree, name)
	if workspace.IsBinary(content) {
		return fmt.Sprintf("%s is a binary file of %d bytes.", name, len(content)), true
	}
	lines := strings.SplitAfter(strings.TrimSuffix(string(content), "\n"), "\n")
	first, wanted := max(l.Start, 1), min(cmp.Or(max(l.End, 0), len(lines)), len(lines))
	if first > wanted {
		return fmt.Sprintf("%s has %d lines; ask for some of them.", name, len(lines)), false
	}
	last := first
	for used := 60 + text.Tokens(lines[first-1]); last < wanted; last++ {
		if used += text.Tokens(lines[last]); used > tokens {
			break
		}
	}
	return fmt.Sprintf("%s, lines %d-%d of %d:\n%s", name, first, last, len(lines), strings.Join(lines[first-1:last], "")), true
}

// Search lists the lines that hold the query, as it is or as a regular expression. It is empty if none does.
func (l Look) Search(ctx context.Context, tree fs.FS) (string, error) {
	pattern, err := regexp.Compile("(?m)" + l.Query)
	holds := func(text []byte) bool {
		return bytes.Contains(text, []byte(l.Query)) || err == nil && pattern.Match(text)
	}
	var out strings.Builder
	matches := 0
	_ = fs.WalkDir(tree, l.name(), func(name string, entry fs.DirEntry, err error) error {
		if err != nil || !entry.Type().IsRegular() {
			return ctx.Err()
		}
		content, _ := fs.ReadFile(tree, name)
		if len(content) > maxSearchedSize || workspace.IsBinary(content) || !holds(content) {
			return ctx.Err()
		}
		number := 0
		for line := range bytes.Lines(content) {
			if number++; !holds(line) {
				continue
			}
			if matches++; matches <= maxMatches {
				fmt.Fprintf(&out, "%s:%d: %s\n", name, number, shorten(string(line), 200))
			}
		}
		return ctx.Err()
	})
	if matches > maxMatches {
		fmt.Fprintf(&out, "and %d more; give a path or a longer query\n", matches-maxMatches)
	}
	return out.String(), ctx.Err()
}
