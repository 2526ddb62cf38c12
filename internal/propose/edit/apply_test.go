package edit_test

import (
	"flag"
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"hydranet/internal/propose/edit"
)

// A fixed seed makes a failure repeatable; -rapid.seed overrides it.
var _ = flag.Set("rapid.seed", "1")

type files map[string]string

func (f files) read(path string) ([]byte, bool, error) {
	content, ok := f[path]
	return []byte(content), ok, nil
}

func edited(t *testing.T, content string, b edit.Block) string {
	t.Helper()
	changed, err := edit.Apply(t.Context(), []edit.Block{b}, files{b.Path: content}.read)
	require.NoError(t, err)
	return string(changed.Contents[b.Path])
}

func refused(t *testing.T, f files, reason edit.Reason, blocks ...edit.Block) string {
	t.Helper()
	changed, err := edit.Apply(t.Context(), blocks, f.read)
	var refusal *edit.Refusal
	require.ErrorAs(t, err, &refusal)
	require.Equal(t, reason, refusal.Reason, refusal.Message)
	require.Zero(t, changed)
	return refusal.Message
}

func TestMatchingIsLenientAndWritingIsExact(t *testing.T) {
	for name, c := range map[string]struct{ file, search, replace, want string }{
		"mixed endings":      {"a\r\nb\nc\r\nd\re\n", "a\nb\nc\n", "a\nB\nc\n", "a\r\nB\nc\r\nd\re\n"},
		"CRLF file":          {"a\r\nb\r\n", "b\n", "b\nc\n", "a\r\nb\r\nc\r\n"},
		"CRLF search":        {"a\nb\n", "a\r\n", "c\r\n", "c\nb\n"},
		"byte order mark":    {"\ufeffa\né\n", "a\n", "b\n", "\ufeffb\né\n"},
		"Latin-1":            {"caf\xe9\na\n", "a\n", "b\n", "caf\xe9\nb\n"},
		"no final newline":   {"a\r\nb", "b\n", "b\nc\n", "a\r\nb\r\nc"},
		"deletion":           {"a\nb\nc\n", "b\n", "", "a\nc\n"},
		"trailing spaces":    {"a  \nb \n", "a\nb\n", "a\nc\n", "a  \nc\n"},
		"indentation lost":   {"    if a:\n        b\n", "if a:\n    b\n", "if a:\n    c\nd\n", "    if a:\n        c\n    d\n"},
		"indentation added":  {"a\n", "  a\n", "  b\n    c\n", "b\n  c\n"},
		"spaces for tabs":    {"\ta\n\t\tb\n", "    a\n        b\n", "    a\n        c\n", "\ta\n\t\tc\n"},
		"blank lines lost":   {"a\n\nb\nc\n", "a\nb\nc\n", "a\nb\nd\n", "a\n\nb\nd\n"},
		"part of a line":     {"max = f(x) + 1\n", "x", "y", "max = f(y) + 1\n"},
		"across lines":       {"  a(b,\r\n    c)\r\n", "b,\n    c", "d", "  a(d)\r\n"},
		"line numbers":       {"a\n  b\n", "1: a\n2:   b\n", "1: a\n2:   c\n", "a\n  c\n"},
		"exact beats looser": {"  a\na\n", "a\n", "b\n", "  a\nb\n"},
		"an honest comment":  {"a\n", "a\n", "# leave the value unchanged\nb\n", "# leave the value unchanged\nb\n"},
	} {
		require.Equal(t, c.want, edited(t, c.file, edit.Block{Path: "f.txt", Search: c.search, Replace: c.replace}), name)
	}
}

func TestEveryByteOutsideAnEditIsUnchanged(t *testing.T) {
	rapid.Check(t, func(rt *rapid.T) {
		var raw, search []string
		for i := range rapid.IntRange(1, 12).Draw(rt, "lines") {
			text := rapid.SampledFrom([]string{"", "  ", "\t"}).Draw(rt, "indent") + fmt.Sprintf("line%d", i) + rapid.SampledFrom([]string{"", " ", "\rx", "é", "\xff"}).Draw(rt, "tail")
			raw, search = append(raw, text+rapid.SampledFrom([]string{"\n", "\r\n"}).Draw(rt, "ending")), append(search, strings.TrimRight(text, " ")+"\n")
		}
		at := rapid.IntRange(0, len(raw)-1).Draw(rt, "at")
		mark := rapid.SampledFrom([]string{"", "\ufeff"}).Draw(rt, "mark")
		got := edited(t, mark+strings.Join(raw, ""), edit.Block{Path: "f.txt", Search: search[at], Replace: "new\n"})
		ending := raw[at][len(strings.TrimRight(raw[at], "\r\n")):]
		require.Equal(rt, mark+strings.Join(raw[:at], "")+"new"+ending+strings.Join(raw[at+1:], ""), got)
	})
}

func TestAnAmbiguousMatchNamesItsCandidatesAndNothingApplies(t *testing.T) {
	f := files{"a.js": "if (a) {\n}\nif (b) {\n}\n", "b.txt": "x\n"}
	message := refused(t, f, edit.Ambiguous, edit.Block{Path: "b.txt", Search: "x\n", Replace: "y\n"}, edit.Block{Path: "a.js", Search: "}\n", Replace: "};\n"})
	require.Contains(t, message, "lines 2, 4")
	require.Contains(t, message, "None of the 2 edits")
	require.Equal(t, "if (a) {\n}\nif (b) {\n};\n", edited(t, f["a.js"], edit.Block{Path: "a.js", Search: "}\n", Replace: "};\n", Line: 4}))
}

func TestAMissShowsTheNearestLines(t *testing.T) {
	f := files{"a.py": strings.Repeat("other = 0\n", 40) + "total = price * count\n"}
	require.Contains(t, refused(t, f, edit.NoMatch, edit.Block{Path: "a.py", Search: "total = price * qty\n", Replace: "x\n"}), "\ntotal = price * count\n")
	require.Contains(t, refused(t, f, edit.NoMatch, edit.Block{Path: "a.py", Search: "gone\n", Replace: "total = price * count\n"}), "already")
	refused(t, files{"a.py": "if a:\n    b\nc\n"}, edit.NoMatch, edit.Block{Path: "a.py", Search: "if a:\n    b\n    c\n", Replace: "d\n"})
}

func TestBlocksApplyInOrderAndOnlyTheEndMustParse(t *testing.T) {
	changed, err := edit.Apply(t.Context(), []edit.Block{
		{Path: "/workspace/a.py", Search: "x = 1\n", Replace: "x = (1,\n"},
		{Path: "./a.py", Search: "x = (1,\n", Replace: "x = (1, 2)\n"},
		{Path: "pkg/__init__.py"},
	}, files{"a.py": "x = 1\n"}.read)
	require.NoError(t, err)
	require.Equal(t, map[string][]byte{"a.py": []byte("x = (1, 2)\n"), "pkg/__init__.py": {}}, changed.Contents)
}

func TestOnlyNewSyntaxErrorsAreRefused(t *testing.T) {
	f := files{"a.py": "def f():\n    a = 1\n    return a\n", "a.json": `{"a": 1}`, "a.ts": "f(1);\n", "a.toml": "a = 1\n", "a.yml": "a: 1\n"}
	require.Contains(t, refused(t, f, edit.Syntax, edit.Block{Path: "a.py", Search: "    return a\n", Replace: "      return a\n"}), "line 3: unexpected indent")
	for path := range f {
		refused(t, f, edit.Syntax, edit.Block{Path: path, Search: "1", Replace: "[1"})
	}
	require.Equal(t, "x = = 1\ny = 3\n", edited(t, "x = = 1\ny = 2\n", edit.Block{Path: "a.py", Search: "y = 2\n", Replace: "y = 3\n"}))
}

func TestWhatCannotBeEditedIsRefused(t *testing.T) {
	f := files{"a.txt": "a\n", "wide.txt": "\xff\xfea\x00", "latin.txt": "a\n\xe9"}
	for _, path := range []string{"", "../a", "/etc/a", "/workspace/../a", `x\..\..\a`, ".git/config", "sub/.GIT/hooks/x", "a\x00b"} {
		refused(t, f, edit.BadPath, edit.Block{Path: path, Replace: "x\n"})
	}
	refused(t, f, edit.BadPath, edit.Block{Path: "n", Replace: "x\n"}, edit.Block{Path: "n/m", Replace: "x\n"})
	refused(t, f, edit.NoFile, edit.Block{Path: "b.txt", Search: "a\n"})
	refused(t, f, edit.Exists, edit.Block{Path: "a.txt"})
	refused(t, f, edit.NoChange, edit.Block{Path: "a.txt", Search: "a\n", Replace: "a\n"})
	twice := refused(t, f, edit.NoChange, edit.Block{Path: "a.txt", Search: "a\n", Replace: "a\n"}, edit.Block{Path: "a.txt", Search: "a\n", Replace: "a\n"})
	require.NotContains(t, twice, "send them all", "a small model would obey")
	refused(t, f, edit.NotText, edit.Block{Path: "wide.txt", Search: "a", Replace: "b"})
	refused(t, f, edit.NotText, edit.Block{Path: "latin.txt", Search: "a", Replace: "é"})

	_, err := edit.Apply(t.Context(), []edit.Block{{Path: "a"}}, func(string) ([]byte, bool, error) { return nil, false, os.ErrPermission })
	require.ErrorIs(t, err, os.ErrPermission)
}

const cart = `import os

RATE = 2


class Cart:
    @property
    def total(self):
        tax = RATE
        return 1 + tax

    def clear(self):
        pass


def main():
    print(os.name)
`

func TestARewriteReplacesOnlyWhatItDefines(t *testing.T) {
	newTotal := strings.Replace(cart, "        tax = RATE\n        return 1 + tax\n", "        return 2\n", 1)
	for name, c := range map[string]struct{ code, want string }{
		"bare method":     {"def total(self):\n    return 2\n", newTotal},
		"indented method": {"    @property\n    def total(self):\n        return 2\n", newTotal},
		"part of a class": {"class Cart:\n    # ... other methods ...\n    def total(self):\n        return 2\n", newTotal},
		"whole file":      {strings.Replace(newTotal, "import os", "import sys as os", 1), strings.Replace(newTotal, "import os", "import sys as os", 1)},
		"new function":    {"def extra():\n    pass\n", cart + "\n\ndef extra():\n    pass\n"},
		"import and helper": {
			"import sys\n\ndef name():\n    return sys.platform\n\ndef main():\n    print(name())\n",
			strings.NewReplacer("import os\n", "import os\nimport sys\n", "def main():\n    print(os.name)", "def name():\n    return sys.platform\n\n\ndef main():\n    print(name())").Replace(cart),
		},
	} {
		require.Equal(t, c.want, edited(t, cart, edit.Block{Path: "a.py", Replace: c.code, Rewrite: true}), name)
	}
	script := "export function f() {\r\n  return 1;\r\n}\r\nclass A {\r\n  g() {\r\n    return 1;\r\n  }\r\n}\r\n"
	require.Equal(t, strings.Replace(script, "1", "2", 1), edited(t, script, edit.Block{Path: "a.js", Replace: "function f() {\n  return 2;\n}\n", Rewrite: true}))
	require.Equal(t, strings.Replace(script, "    return 1", "    return 2", 1), edited(t, script, edit.Block{Path: "a.js", Replace: "g() {\n  return 2;\n}\n", Rewrite: true}))
}

func TestARewriteNeverLosesCode(t *testing.T) {
	f := files{"a.py": cart, "two.py": "class A:\n    def f(self): pass\nclass B:\n    def f(self): pass\n", "a.ini": "a\nb\nc\nd\n"}
	refused(t, f, edit.Elided, edit.Block{Path: "a.py", Replace: "def total(self):\n    # ... rest of the function ...\n    return 2\n"})
	refused(t, f, edit.Elided, edit.Block{Path: "a.ini", Replace: "# imports stay as they are\nB\n"})
	refused(t, f, edit.Elided, edit.Block{Path: "a.py", Search: cart, Replace: "# The remainder stays as it is\nRATE = 3\n"})
	refused(t, f, edit.Exists, edit.Block{Path: "a.py", Replace: "return 2\n", Rewrite: true})
	refused(t, f, edit.Exists, edit.Block{Path: "a.py", Replace: "def other(self):\n    pass\n", Rewrite: true})
	refused(t, f, edit.Exists, edit.Block{Path: "a.ini", Replace: "B\n", Rewrite: true})
	refused(t, f, edit.Ambiguous, edit.Block{Path: "two.py", Replace: "def f(self):\n    return 1\n", Rewrite: true})
}
