package python

import (
	"bytes"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"hydranet/internal/lang"
	"hydranet/internal/lang/syntax"
)

// Probe implements lang.Testing. It uses posix, since tests often replace open and os, and only the first time.
func (Language) Probe(_ string, content []byte, sites []syntax.Site, first int) []byte {
	content = bytes.Clone(content)
	for i, site := range slices.Backward(sites) {
		indent, _ := site.Statement.Indent()
		probe := fmt.Sprintf("__import__('sys').__dict__.get('_ran%[2]d') or __import__('sys').__dict__.update(_ran%[2]d=not "+
			"__import__('posix').close(__import__('posix').open('%[1]s/%[2]d', __import__('posix').O_CREAT)))\n%[3]s", lang.RanDir, first+i, indent)
		content = slices.Insert(content, site.Statement.Start, []byte(probe)...)
	}
	return content
}

// failingArguments make each of unittest's assertions fail.
var failingArguments = map[string]string{
	"assertEqual": "1, 2", "assertNotEqual": "1, 1", "assertTrue": "False", "assertFalse": "True", "assertIs": "1, None",
	"assertIsNot": "None, None", "assertIsNone": "1", "assertIsNotNone": "None", "assertIn": "1, []", "assertNotIn": "1, [1]",
	"assertIsInstance": "1, str", "assertAlmostEqual": "1, 2", "assertGreater": "1, 2", "assertGreaterEqual": "1, 2",
	"assertLess": "2, 1", "assertLessEqual": "2, 1", "assertListEqual": "[1], [2]", "assertDictEqual": "{1: 1}, {}",
	"assertCountEqual": "[1], [2]", "assertSequenceEqual": "[1], [2]", "assertRegex": "'a', 'b'",
	"assertRaises": "KeyError, int", "assertRaisesRegex": "KeyError, 'a', int",
}

var (
	assertMethod = regexp.MustCompile(`self\.(assert\w+)\(`)
	// numpy's and pandas' assertions are functions.
	assertFunction = regexp.MustCompile(`(?m)^\s+((?:\w+\.)*assert_(?:\w*equal|allclose))\(`)
	testCaseBase   = regexp.MustCompile(`(?m)^class \w+\(([\w.]*TestCase)\):`)
)

// Plant implements lang.Testing. Every runner collects a TestCase; plain functions go pytest's own way.
func (Language) Plant(_ string, content []byte, label string) []byte {
	text := string(content)
	methods, functions := []string{"raise AssertionError"}, []string{"raise AssertionError"}
	for _, match := range assertMethod.FindAllStringSubmatch(text, -1) {
		if arguments, known := failingArguments[match[1]]; known {
			methods = append(methods, match[0]+arguments+")")
		}
	}
	for _, match := range assertFunction.FindAllStringSubmatch(text, -1) {
		methods = append(methods, match[1]+"(1, 2)")
	}
	for sign, code := range map[string]string{
		" assert ": "assert 1 == 2", "pytest.approx(": "assert 1 == pytest.approx(2)", "pytest.raises(": "with pytest.raises(KeyError): pass",
	} {
		if strings.Contains(text, sign) {
			methods, functions = append(methods, code), append(functions, code)
		}
	}
	base := "__import__('unittest').TestCase"
	if match := testCaseBase.FindStringSubmatch(text); match != nil {
		base = match[1]
	}
	planted := "\n\nclass TestFurther(" + base + "):\n"
	for i, code := range slices.Compact(slices.Sorted(slices.Values(methods))) {
		planted += fmt.Sprintf("    def test_%s%d(self):\n        %s\n", label, i, code)
	}
	for i, code := range slices.Sorted(slices.Values(functions)) {
		planted += fmt.Sprintf("def test_%s%d():\n    %s\n", label, i, code)
	}
	// A module with this hook lists its own tests for unittest.
	if strings.Contains(text, "\ndef load_tests(") {
		planted += "def load_tests(loader, *rest, own=load_tests):\n    return loader.suiteClass([own(loader, *rest), loader.loadTestsFromTestCase(TestFurther)])\n"
	}
	at := len(text)
	for _, n := range grammar.Parse(content).Root.Children {
		if strings.HasPrefix(n.Text(), "if __name__ ==") {
			at = n.Start
		}
	}
	return []byte(text[:at] + planted + text[at:])
}
