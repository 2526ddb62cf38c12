package tidy

import (
	"testing"

	"github.com/stretchr/testify/require"

	"hydranet/internal/lang"
)

func TestScratchIsWhatNothingElseNames(t *testing.T) {
	base := []string{"shop.py", "debug.py", "pkg/cart.py", "tests/test_a.py"}
	changes := []lang.Change{
		{Path: "shop.py", Before: []byte("x = 1\n"), After: []byte("import rates, taxes\nx = 2\n")}, {Path: "debug.py", Before: []byte("a"), After: []byte("b")},
		{Path: "rates.py", After: []byte("import tables\n")}, {Path: "plot.png", After: []byte("\x00")},
	}
	scratch := []string{
		"shop.py.bak", "tests/test_a.py.orig", "run.log", "check.py", "pkg/debug_total.py", "pkg/cart_old.js", "pkg/cart.py.patch", "out.txt",
		"FIX_SUMMARY.md", "bom.env", "run_check.sh", "test_output.txt", "pkg/check_fix.py",
	}
	strays := []string{"test_new.py", "trial_app/__init__.py", "trial_app/migrations/0001.py", "tests/debug_bom.py"}
	kept := []string{
		"tables.py", "show_bug.py", "taxes/vat.py", "tests/cases/repro.py", "ruff.toml", "Makefile", "tests/expected.log", "tests/test_b.py", "pkg/template.py", "pkg/temperature.py",
		"news/12.fix.md", "patches/left-pad.patch", "CHANGES.md", "limits.txt", "rounding.go", "vite.config.js", "e2e/test_page.py", "e2e/pages.py",
	}
	for _, names := range [][]string{scratch, strays, kept} {
		for _, name := range names {
			changes = append(changes, lang.Change{Path: name, After: []byte("x\n")})
		}
	}
	foundScratch, foundStrays := Files(changes, base, "python3 show_bug.py")
	require.Equal(t, append([]string{"plot.png"}, scratch...), foundScratch)
	require.Equal(t, strays, foundStrays)

	_, foundStrays = Files(changes, append(base, "test_shop.py"), "")
	require.NotContains(t, foundStrays, "test_new.py", "this repository keeps tests in its root")
}

func TestAConditionInBracesGoesWithItsOnlyPrint(t *testing.T) {
	const head, right = "function total(a, b) {\n", "  return a * b;\n}\n"
	after := head + "  if (!a) {\n    console.log(\n      'DEBUG',\n    );\n  }\n" + right
	tidied := Prints([]lang.Change{{Path: "shop.js", Before: []byte(head + "  return a + b;\n}\n"), After: []byte(after)}})
	require.Equal(t, head+right, string(tidied["shop.js"]))
}

func TestPrintsGoOnlyBesideARealChange(t *testing.T) {
	const head, wrong, right, prints = "def total(a, b):\n", "    return a + b\n", "    return a * b\n", "print(1)\n"
	for name, c := range map[string]struct{ before, after, want string }{
		"a print":                  {wrong, "    print(a, b)\n" + right, right},
		"before a statement":       {wrong, "    print('here'); return int(a * b)\n", "    return int(a * b)\n"},
		"a debugger":               {wrong + prints, "    import pdb; pdb.set_trace()\n" + right + prints, right + prints},
		"a label":                  {wrong + prints, "    print(f'DEBUG: {a}')\n" + right + prints, right + prints},
		"over several lines":       {wrong, "    print(\n        'DEBUG (',\n        a,\n    )\n" + right, right},
		"alone in a condition":     {wrong, "    for c in a:\n        if c:\n            print(c)\n\n" + right, "\n" + right},
		"alone before an else":     {wrong, "    if a:\n        print(a)\n    else:\n        a = 1\n" + right, "    if a:\n        pass\n    else:\n        a = 1\n" + right},
		"behind an effect":         {wrong, "    if a.pop():\n        print(a)\n" + right, "    if a.pop():\n        pass\n" + right},
		"first in a condition":     {wrong, "    if a:\n        print(a)\n        a = 1\n" + right, "    if a:\n        a = 1\n" + right},
		"nothing but a print":      {before: wrong, after: "    print(a, b)\n" + wrong},
		"a message for users":      {before: wrong, after: "    print(a, file=sys.stderr)\n" + right},
		"a logger":                 {before: wrong, after: "    _logger.warning(a)\n" + right},
		"a file that prints":       {before: wrong + prints, after: "    print(a, b)\n" + right + prints},
		"a print that is indented": {before: "    print('DEBUG')\n" + wrong, after: "    if a:\n        print('DEBUG')\n" + right},
	} {
		tidied, changed := Prints([]lang.Change{{Path: "shop.py", Before: []byte(head + c.before), After: []byte(head + c.after)}})["shop.py"]
		if require.Equal(t, c.want != "", changed, name); changed {
			require.Equal(t, head+c.want, string(tidied), name)
		}
	}
}

func TestThePrintsThatAPatchStillAddsAreNamedByTheirLines(t *testing.T) {
	const python, golang = "def total(a, b):\n    a += 0\n    return a + b\n", "package shop\n\nfunc F() {\n}\n"
	for name, c := range map[string]struct {
		path, before, after string
		want                []string
	}{
		"in two hunks":         {"a.py", python, "def total(a, b):\n    print(\n        a,\n    )\n    a += 0\n    breakpoint()\n    return a + b\n", []string{"a.py:2", "a.py:6"}},
		"beside other code":    {"a.py", python, python + "if x: print('DEBUG')\ny = 1; print(y)\nprint(y); y = 2\n", []string{"a.py:4", "a.py:5", "a.py:6"}},
		"in braces":            {"a.js", "f();\n", "if (a) { console.log('DEBUG', a); }\nf();\n", []string{"a.js:1"}},
		"in a comment":         {"a.py", python, python + "# try: print(total(1, 2))\n", nil},
		"in a file that talks": {"a.py", python + "print(1)\n", python + "print(1)\nprint(2)\n", nil},
		"only moved":           {"a.py", "print('DEBUG')\n", "if a:\n    print('DEBUG')\n", nil},
		"an import":            {"a.go", golang, "package shop\n\nimport \"fmt\"\n\nfunc F() {\n\tpanic(fmt.Sprint(1))\n}\n", nil},
	} {
		require.Equal(t, c.want, RemainingPrints([]lang.Change{{Path: c.path, Before: []byte(c.before), After: []byte(c.after)}}), name)
	}
}
