package workspace

import (
	"slices"
	"strings"

	"github.com/go-git/go-git/v5/plumbing/format/gitignore"
)

// With returns the rules with further lines of a .gitignore file.
func (r *Rules) With(lines []string) *Rules {
	more := *r
	more.private += "\n" + strings.Join(lines, "\n") + "\n"
	more.patterns = slices.Concat(r.patterns, ParseRules(strings.Join(lines, "\n"), nil))
	more.matcher = gitignore.NewMatcher(more.patterns)
	return &more
}

// StateFolder is like Checkout, for files that are no part of the project, such as an agent's session. It has no .git,
// and only the given lines of a .gitignore file make anything scratch. An empty tree is the empty string.
func (r *Repository) StateFolder(parent, tree string, scratch []string, owner Owner) (*Folder, error) {
	return r.newFolder(parent, tree, (&Rules{repo: r}).With(scratch), owner, func(*Folder) error { return nil })
}

// IsEmptyTree reports whether a snapshot holds no file.
func IsEmptyTree(tree string) bool { return tree == emptyTree.String() }
