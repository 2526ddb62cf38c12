package golang

import (
	"bytes"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"hydranet/internal/lang"
	"hydranet/internal/lang/syntax"
)

// probeFunction allocates nothing after a site's first run, so tests that count allocations still pass. Its names
// hold the file's first number, since the files of a package share one scope.
const probeFunction = `
var hydraSeen%[1]d hydrasync.Map

func hydraRan%[1]d(site interface{}) {
	if _, seen := hydraSeen%[1]d.Load(site); !seen {
		hydraSeen%[1]d.Store(site, true)
		_ = hydraos.WriteFile("%[2]s/"+site.(string), nil, 0644)
	}
}
`

// Probe implements lang.Testing.
func (Language) Probe(_ string, content []byte, sites []syntax.Site, first int) []byte {
	content = bytes.Clone(content)
	for i, site := range slices.Backward(sites) {
		content = slices.Insert(content, site.Statement.Start, fmt.Appendf(nil, `hydraRan%d("%d"); `, first, first+i)...)
	}
	return withImports(fmt.Appendf(content, probeFunction, first, lang.RanDir), `hydraos "os"`, `hydrasync "sync"`)
}

var (
	testifyCall = regexp.MustCompile(`\b(assert|require)\.(\w+)\(t,`)
	// failingArguments make testify's usual assertions fail.
	failingArguments = map[string]string{
		"Equal": "1, 2", "EqualValues": "1, 2", "NotEqual": "1, 1", "True": "false", "False": "true", "Nil": "1", "NotNil": "nil",
		"Error": "nil", "Contains": `"a", "b"`, "Len": `"a", 2`, "Empty": "1",
	}
)

// Plant implements lang.Testing.
func (Language) Plant(_ string, content []byte, label string) []byte {
	imported := imports(grammar.Parse(content))
	if imported["testing"] == "" {
		return nil
	}
	bodies := []string{"t.Fail()"}
	for _, match := range testifyCall.FindAllSubmatch(content, -1) {
		if arguments := failingArguments[string(match[2])]; arguments != "" && strings.Contains(imported[string(match[1])], "testify") {
			bodies = append(bodies, string(match[0])+arguments+")")
		}
	}
	content = bytes.Clone(content)
	for i, body := range slices.Compact(slices.Sorted(slices.Values(bodies))) {
		content = fmt.Appendf(content, "\nfunc Test_%s%d(t *testing.T) { %s }\n", label, i, body)
	}
	return content
}
