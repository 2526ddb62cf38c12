package python

import (
	"bytes"
	"fmt"
	"path"
	"regexp"
	"slices"
	"strings"

	"hydranet/internal/lang"
	"hydranet/internal/lang/syntax"
)

var (
	testFileName = regexp.MustCompile(`^(test.*|.*_tests?)\.py$`)
	// notTestFileName are modules that only start like tests, such as django's testcases.py and numpy's testing.py.
	notTestFileName = regexp.MustCompile(`^test(ing|cases|utils|server|client|imonials?)\w*\.py$`)
	// exampleLines are a doctest's prompt and what follows it, up to a blank line or the docstring's end.
	exampleLines = regexp.MustCompile(`(?m)>>> .*(\n[ \t]*\S.*)*`)
	nameInID     = regexp.MustCompile(`^[^\[ ]*?(\w+)(?:[\[ ]|$)`)
)

// HoldsTests implements lang.Testing.
func (Language) HoldsTests(name string) bool {
	return testFileName.MatchString(path.Base(name)) && !notTestFileName.MatchString(path.Base(name))
}

// InlineTests implements lang.Testing. They are the examples in docstrings.
func (Language) InlineTests(c lang.Change) (before, after []lang.Region) {
	if path.Ext(c.Path) != ".py" || !exampleLines.Match(c.Before) && !exampleLines.Match(c.After) {
		return nil, nil
	}
	return docstrings(c.Before), docstrings(c.After)
}

// docstrings returns those that a module has, and the places where it could have one.
func docstrings(content []byte) (regions []lang.Region) {
	seen := map[string]int{}
	for n := range grammar.Parse(content).Root.All() {
		if !n.Is("module") && (n.Field != "body" || !n.Parent.Is("function_definition", "class_definition")) {
			continue
		}
		first := slices.IndexFunc(n.Children, func(child *syntax.Node) bool { return !child.Is("comment") })
		if first < 0 {
			continue
		}
		statement, key := n.Children[first], ""
		for owner := n; owner != nil; owner = owner.Parent {
			key += owner.Child("name").Text() + "."
		}
		seen[key]++
		region := lang.Region{Key: fmt.Sprint(key, seen[key]), Start: statement.Start, End: statement.Start}
		if isDocstring(statement) {
			if region.End = statement.End; first+1 < len(n.Children) {
				region.End = n.Children[first+1].Start
			}
			for _, example := range exampleLines.FindAllString(strings.TrimSuffix(strings.TrimSuffix(statement.Text(), `"""`), "'''"), -1) {
				for line := range strings.Lines(example) {
					region.Tests += strings.TrimSpace(line) + "\n"
				}
			}
		}
		regions = append(regions, region)
	}
	return regions
}

// TestName implements lang.Testing. A doctest's is that of what it documents.
func (Language) TestName(id string) string {
	_, name, _ := strings.Cut(id, "::")
	if match := nameInID.FindStringSubmatch(name); match != nil {
		return match[1]
	}
	return ""
}

// Scaffold implements lang.Testing.
func (Language) Scaffold(change lang.Change) []byte {
	statements, _ := grammar.NewDeclarations(change.Before, change.After)
	content := bytes.Clone(change.Before)
	for _, n := range statements {
		content = append(content, "\n"+n.Text()+"\n"...)
	}
	return content
}
