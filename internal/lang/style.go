package lang

import (
	"io/fs"
	"path"
	"regexp"
	"slices"
)

// StyleTool is a formatter or a linter that a project uses. Its scripts run without a network, in the folder that
// declares it, with some of its language's files as their arguments.
type StyleTool struct {
	Name string
	// Mend rewrites the files as the tool wants them, and Check fails if it objects to one. Either may be empty.
	Mend, Check string
}

// Holds reports whether a folder has a file that matches one of the patterns.
func (t Tree) Holds(dir string, patterns ...string) bool {
	entries, _ := fs.ReadDir(t.FS, dir)
	return slices.ContainsFunc(entries, func(entry fs.DirEntry) bool {
		return slices.ContainsFunc(patterns, func(pattern string) bool {
			matches, _ := path.Match(pattern, entry.Name())
			return matches
		})
	})
}

// Chores returns what a folder's hooks and task runners call, and for the root its CI too, without comments.
func (t Tree) Chores(dir string) string {
	text := t.makefile(dir)
	for _, name := range []string{".pre-commit-config.yaml", "justfile", "tox.ini", "noxfile.py"} {
		text += "\n" + t.Read(path.Join(dir, name))
	}
	if dir == "." {
		for _, job := range t.CIJobs(regexp.MustCompile(``)) {
			text += "\n" + job.Script
		}
	}
	return comment.ReplaceAllString(text, "")
}

var comment = regexp.MustCompile(`(?m)(^|\s)#.*`)
