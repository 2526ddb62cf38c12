package batch

import (
	"path"
	"regexp"
	"slices"
	"strings"

	"hydranet/internal/lang"
	"hydranet/internal/proof/testreport"
)

// SWE-bench names a test as its runner printed it, which takes four forms:
//
//	tests/test_a.py::Class::test_b[1]     pytest; a name with a space in it is cut off there
//	test_b (module.Class.test_b)          unittest; before Python 3.11 without the last part
//	The first line of its docstring.      unittest, in place of the above
//	test_b                                sympy's own runner
var (
	unittestName = regexp.MustCompile(`^(\w+) \(([\w.]+)\)`)
	documented   = regexp.MustCompile(`def (test\w*)\([^)]*\):\s*[ru]?(?:"""|'''|"|')\s*([^\n]*?)\s*(?:"""|'''|"?\n|'\n)`)
)

// passed finds tests by those names in a report.
type passed struct {
	report testreport.Report
	// byDocstring leads from a docstring's first line to the methods that have it.
	byDocstring map[string][]string
}

func newPassed(report testreport.Report, sources ...[]byte) passed {
	p := passed{report, map[string][]string{}}
	for _, source := range sources {
		for _, match := range documented.FindAllSubmatch(source, -1) {
			p.byDocstring[string(match[2])] = append(p.byDocstring[string(match[2])], string(match[1]))
		}
	}
	return p
}

// passes judges a FAIL_TO_PASS test as the harness does: one that fails as it is expected to has passed.
func (p passed) passes(name string) bool {
	return p.all(name, func(c lang.Case) bool { return c.Status == lang.Passed || c.FailedAsExpected })
}

// holds judges a PASS_TO_PASS test as the harness does: one that is skipped has not broken.
func (p passed) holds(name string) bool {
	return p.all(name, func(c lang.Case) bool { return !c.Broken() })
}

// all is true if the name stands for at least one test, and all that it stands for are good.
func (p passed) all(name string, good func(lang.Case) bool) bool {
	found := false
	for _, c := range p.report.Cases {
		if p.means(name, c.ID) {
			if found = true; !good(c) {
				return false
			}
		}
	}
	return found
}

func (p passed) means(name, id string) bool {
	if strings.Contains(name, ".py::") {
		return id == name || strings.HasPrefix(id, name+" ")
	}
	file, inFile, _ := strings.Cut(id, "::")
	if match := unittestName.FindStringSubmatch(name); match != nil {
		class := strings.TrimSuffix(match[2], "."+match[1])
		dotted := strings.TrimSuffix(strings.ReplaceAll(strings.TrimSuffix(file, path.Ext(file)), "/", "."), ".__init__") + "." + strings.ReplaceAll(inFile, "::", ".")
		return strings.HasSuffix("."+dotted, "."+class+"."+match[1])
	}
	return slices.ContainsFunc(append([]string{name}, p.byDocstring[name]...), func(method string) bool { return strings.HasSuffix(id, "::"+method) })
}
