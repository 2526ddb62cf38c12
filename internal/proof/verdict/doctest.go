package verdict

import (
	"bytes"
	"path"
	"regexp"
	"slices"
	"strings"

	"hydranet/internal/proof/testreport"
)

var (
	docstring = regexp.MustCompile(`(?s)""".*?"""|'''.*?'''`)
	example   = []byte(">>>")
)

// Doctested lists the modules whose only tests are the examples in their docstrings. pytest names such a test
// after its module: "shop/units.py::shop.units.to_minor".
func Doctested(cases []testreport.Case) []string {
	var modules []string
	others := map[string]bool{}
	for _, c := range cases {
		_, name, _ := strings.Cut(c.ID, "::")
		module := path.Base(strings.TrimSuffix(strings.TrimSuffix(c.File, "/__init__.py"), ".py"))
		if path.Ext(c.File) == ".py" && slices.Contains(strings.Split(name, "."), module) {
			modules = append(modules, c.File)
		} else {
			others[c.File] = true
		}
	}
	slices.Sort(modules)
	return slices.DeleteFunc(slices.Compact(modules), func(name string) bool { return others[name] })
}

// keepsExamples reports whether every docstring that holds an example is as it was.
func keepsExamples(c Change) bool {
	examples := func(content []byte) [][]byte {
		return slices.DeleteFunc(docstring.FindAll(content, -1), func(text []byte) bool { return !bytes.Contains(text, example) })
	}
	return bytes.Count(c.Before, example) == bytes.Count(c.After, example) && slices.EqualFunc(examples(c.Before), examples(c.After), bytes.Equal)
}
