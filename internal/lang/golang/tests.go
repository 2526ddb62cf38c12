package golang

import (
	"bytes"
	"io/fs"
	"path"
	"regexp"
	"slices"
	"strings"

	"hydranet/internal/lang"
	"hydranet/internal/lang/syntax"
)

// HoldsTests implements lang.Testing.
func (Language) HoldsTests(name string) bool { return strings.HasSuffix(name, "_test.go") }

// InlineTests implements lang.Testing. Go has none.
func (Language) InlineTests(lang.Change) (before, after []lang.Region) { return nil, nil }

// replacesWithFolder is a directive that swaps a dependency, perhaps the assertions, for code of the repository's own.
var replacesWithFolder = regexp.MustCompile(`=>\s*\.`)

// SteersRunner implements lang.Testing.
func (l Language) SteersRunner(c lang.Change, _ fs.FS) bool {
	if name := path.Base(c.Path); name == "go.mod" || name == "go.work" {
		return c.Before != nil && len(replacesWithFolder.FindAll(c.After, -1)) > len(replacesWithFolder.FindAll(c.Before, -1))
	}
	testMain := func(content []byte) string { return grammar.Parse(content).Declared()["TestMain"].Text() }
	return l.HoldsTests(c.Path) && bytes.Contains(slices.Concat(c.Before, c.After), []byte("TestMain")) && testMain(c.Before) != testMain(c.After)
}

// TestName implements lang.Testing. A subtest's is that of its function.
func (Language) TestName(id string) string {
	_, name, _ := strings.Cut(id, "::")
	name, _, _ = strings.Cut(name, "/")
	name, _, _ = strings.Cut(name, " ")
	return name
}

// Scaffold implements lang.Testing. Types take their new form too, since a test may set a new field.
func (Language) Scaffold(change lang.Change) []byte {
	before, after := grammar.Parse(change.Before), grammar.Parse(change.After)
	added, _ := grammar.NewDeclarations(change.Before, change.After)
	for _, n := range after.Root.Children {
		if n.Is("type_declaration") && !slices.ContainsFunc(added, func(a *syntax.Node) bool { return a.Start == n.Start }) {
			added = append(added, n)
		}
	}
	var names []string
	for _, n := range added {
		names = append(names, declares(n)...)
	}
	content := bytes.Clone(change.Before)
	for _, n := range slices.Backward(before.Root.Children) {
		if slices.ContainsFunc(declares(n), func(name string) bool { return slices.Contains(names, name) }) {
			content = slices.Delete(content, n.Start, n.End)
		}
	}
	var used, specs []string
	for _, n := range added {
		content, used = append(content, "\n"+n.Text()+"\n"...), append(used, n.Names()...)
	}
	had := imports(before)
	for name, spec := range imports(after) {
		if had[name] == "" && slices.Contains(used, name) {
			specs = append(specs, spec)
		}
	}
	return withImports(content, slices.Sorted(slices.Values(specs))...)
}
