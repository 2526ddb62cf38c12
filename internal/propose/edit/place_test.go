package edit_test

import (
	"testing"

	"github.com/stretchr/testify/require"

	"hydranet/internal/propose/edit"
)

func (f files) exists(path string) bool { return f[path] != "" }

func (f files) all(yield func(string, []byte) bool) {
	for path, content := range f {
		if !yield(path, []byte(content)) {
			return
		}
	}
}

func TestAnEditWithoutItsWholePathGoesToTheOneFileThatItFits(t *testing.T) {
	const f, g = "def f(a, b):\n    if a < b:\n        return a\n    return low_so_far\n", "# if a < b: swap\ndef fg(a):\n    return a\n"
	tree := files{"src/a.py": f + "def twice(): pass\n", "src/b.py": g + "def twice(): pass\n", "lib/b.py": g}
	code := func(text string) string { return "´´´python\n" + text + "\n´´´\n" }
	for _, c := range []struct{ name, reply, path, has, refusal string }{
		{name: "a definition", reply: code("def f(a, b):\n    return 1"), path: "src/a.py", has: "def f(a, b):\n    return 1\ndef twice"},
		{name: "a definition of two files", reply: code("def twice():\n    return 1"), refusal: "Name the file"},
		{name: "a definition of none", reply: code("def absent():\n    return 1"), refusal: "where it goes"},
		{name: "old and new lines", reply: code("if a < b:") + "to\n" + code("if a <= b:"), path: "src/a.py", has: "\n    if a <= b:\n"},
		{name: "lines that only begin alike", reply: code("return low_so_far") + code("return b"), path: "src/a.py", has: "\n    return b\n"},
		{name: "lines with nothing in common", reply: code("return low_so_far") + code("print(x)"), refusal: "where it goes"},
		{name: "old lines of two files", reply: code("return a") + code("return -a"), refusal: "Name the file"},
		{name: "old lines of none", reply: code("if a > b:") + code("if a >= b:"), refusal: "where it goes"},
		{name: "labelled halves", reply: code("# Original line\n    if a < b:\n\n# Corrected line\n    if a <= b:"), path: "src/a.py", has: "b):\n    if a <= b:\n        return a"},
		{name: "a file's name in passing", reply: "The fault is in `a.py`.\n" + code("def f(a, b):\n    return 1"), path: "src/a.py", has: "return 1\ndef twice"},
		{name: "a file's name above a block", reply: "a.py\n<<<<<<< SEARCH\n    if a < b:\n=======\n    if a <= b:\n>>>>>>> REPLACE", path: "src/a.py", has: "a <= b"},
		{name: "before and after in plain fences", reply: "Change\n```\nif a < b:\n```\nto\n```\nif a <= b:\n```", path: "src/a.py", has: "\n    if a <= b:\n"},
		{name: "an invented folder", reply: "path/src/a.py\n<<<<<<<\nif a < b:\n=======\nif a <= b:\n>>>>>>>", path: "src/a.py", has: "\n    if a <= b:\n"},
		{name: "the prompt's own path", reply: "path/to/file.py\n<<<<<<<\nif a < b:\n=======\nif a <= b:\n>>>>>>>", path: "src/a.py", has: "\n    if a <= b:\n"},
		{name: "a copy in a new folder", reply: "old/src/a.py\n" + code("def f(a, b):\n    return 1"), path: "old/src/a.py", has: "def f"},
		{name: "a name of two files", reply: "b.py\n" + code("def fg(a):\n    return 1"), refusal: "Name the file"},
		{name: "a new file with new code", reply: "a.py\n" + code("def h():\n    return 1"), path: "a.py", has: "def h"},
		{name: "a new file on purpose", reply: "a.py\n<<<<<<< SEARCH\n=======\ndef f():\n    pass\n>>>>>>> REPLACE", path: "a.py", has: "def f"},
	} {
		t.Run(c.name, func(t *testing.T) {
			parsed, err := edit.ParseReply(ticks(c.reply))
			if err == nil {
				err = edit.Place(parsed.Blocks, tree.exists, tree.all)
			}
			if c.refusal != "" {
				require.ErrorContains(t, err, c.refusal)
				return
			}
			require.NoError(t, err)
			changed, err := edit.Apply(t.Context(), parsed.Blocks, tree.read)
			require.NoError(t, err)
			require.Len(t, changed.Contents, 1)
			require.Contains(t, string(changed.Contents[c.path]), c.has)
		})
	}
}
