package node

import (
	"bytes"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"hydranet/internal/lang/syntax"
)

// Probe implements lang.Testing. The probes stand in the source, so they hold through any compiler or bundler. They
// call the hook through process, the one object that jest shows to a test's own context.
func (l Language) Probe(name string, content []byte, sites []syntax.Site, first int) []byte {
	process := "globalThis.process"
	if l.Grammar(name) != scriptGrammar {
		process = "(globalThis as any).process"
	}
	content = bytes.Clone(content)
	for i, site := range slices.Backward(sites) {
		content = slices.Insert(content, site.Statement.Start, fmt.Appendf(nil, ";void (%[1]s && %[1]s.hydraRan && %[1]s.hydraRan(%d));", process, first+i)...)
	}
	return content
}

// assertions pair a way to assert with a call of it that must fail.
var assertions = []struct {
	used    *regexp.Regexp
	failing string
}{
	{regexp.MustCompile(`\b(?:t\.assert|assert\.strict|assert|strict|t)\.(?:\w*[eE]qual|equals|is|same)\(`), "${0}1, 2)"},
	{regexp.MustCompile(`(?m)^\s*((?:strictEqual|deepStrictEqual)\()`), "${1}1, 2)"},
	{regexp.MustCompile(`\b(?:assert(?:\.ok)?|t\.ok|t\.true)\(`), "${0}false)"},
	{regexp.MustCompile(`\bassert\.throws\(`), "${0}() => {})"},
	{regexp.MustCompile(`\)(\.(?:toBe|toEqual|toStrictEqual|toBeCloseTo|to(?:\.deep)?\.(?:equal|eql))\()`), "expect(1)${1}2)"},
	{regexp.MustCompile(`\)\.toThrow\(`), "expect(() => {}).toThrow()"},
}

var (
	// localTestFunction means that the function which declares tests is out of reach at the end of the file.
	localTestFunction = regexp.MustCompile(`(?m)^[ \t]+(const|let|var|function)\b[^=(\n]*\b(it|test)\b|[(,] ?(it|test)\s*[,)]`)
	endsByHand        = regexp.MustCompile(`\bt\.(end|plan)\(`)
)

// Plant implements lang.Testing.
func (Language) Plant(_ string, content []byte, label string) []byte {
	call := testCall.FindSubmatch(content)
	if call == nil || localTestFunction.Match(content) {
		return nil
	}
	var bodies []string
	for _, a := range assertions {
		for _, match := range a.used.FindAllSubmatchIndex(content, -1) {
			if body := string(a.used.Expand(nil, []byte(a.failing), content, match)); !strings.Contains(body, ".not") {
				bodies = append(bodies, body)
			}
		}
	}
	// In tape and its like, an exception ends the process.
	byHand := endsByHand.Match(content)
	if !byHand || len(bodies) == 0 {
		bodies = append(bodies, "throw new Error()")
	}
	content = bytes.Clone(content)
	for i, body := range slices.Compact(slices.Sorted(slices.Values(bodies))) {
		// mocha and jest would take a parameter for a callback, and wait for it.
		parameter := ""
		if strings.HasPrefix(body, "t.") || byHand {
			parameter = "t"
		}
		if byHand {
			body += "; t.end && t.end()"
		}
		content = fmt.Appendf(content, "\n// @ts-ignore\n;%s(\"%s%d\", (%s) => { %s; });\n", call[1], label, i, parameter, body)
	}
	return content
}
