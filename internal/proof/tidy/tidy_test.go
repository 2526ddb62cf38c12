package tidy

import (
	"testing"
	"testing/fstest"

	"github.com/stretchr/testify/require"

	"hydranet/internal/lang"
	"hydranet/internal/proof/verdict"
)

func classify(changes ...lang.Change) ([]lang.Change, verdict.Patch) {
	never := func(string) bool { return false }
	return changes, verdict.Classify(changes, verdict.Protection{Base: fstest.MapFS{}, Manifest: never, InTests: never, InSource: never})
}

func TestScratchIsWhatNothingElseNames(t *testing.T) {
	changes := []lang.Change{{Path: "shop.py", Before: []byte("x = 1\n"), After: []byte("import rates\nx = 2\n")}, {Path: "debug.py", Before: []byte("a"), After: []byte("b")}}
	scratch := []string{"shop.py.bak", "tests/test_a.py.orig", "run.log", "check.py", "pkg/debug_total.py", "pkg/cart_old.js", "out.txt"}
	for _, name := range append([]string{"rates.py", "show_bug.py", "test_new.py", "tests/repro.py", "pkg/template.py", "pkg/temperature.py", "news/12.fix.md", "CHANGES.md", "limits.txt"}, scratch...) {
		changes = append(changes, lang.Change{Path: name, After: []byte("x\n")})
	}
	changes, sorted := classify(changes...)
	require.Equal(t, scratch, Files(changes, sorted, "python3 show_bug.py"))
}

func TestPrintsGoOnlyBesideARealChangeInAFileThatHadNone(t *testing.T) {
	const before = "def total(a, b):\n    return a + b\n"
	tidied := func(before, after string) string {
		return string(Prints(classify(lang.Change{Path: "shop.py", Before: []byte(before), After: []byte(after)}))["shop.py"])
	}
	require.Equal(t, "def total(a, b):\n    return a * b\n", tidied(before, "def total(a, b):\n    print(a, b)\n    return a * b\n"))
	require.Empty(t, tidied(before, "def total(a, b):\n    print(a, b)\n    return a + b\n"))
	require.Empty(t, tidied(before, "def total(a, b):\n    print(a, file=sys.stderr)\n    return a * b\n"))
	require.Empty(t, tidied(before+"print(1)\n", "def total(a, b):\n    print(a, b)\n    return a * b\nprint(1)\n"))
}
