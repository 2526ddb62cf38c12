package edit_test

import (
	"testing"

	"github.com/stretchr/testify/require"

	"hydranet/internal/propose/edit"
)

func TestSyntaxThatAParserDoesNotKnowIsApplied(t *testing.T) {
	for _, c := range [][2]string{
		{"a.jsx", "x = <p>Terms & Conditions</p>;"},
		{"a.tsx", "x = <p>1) Terms & Conditions :( it's [sic</p>;"},
		{"a.js", "function f(a: ?string): {| b: number |} { return /[{(]/.test('{') }"},
		{"a.js", "import defer * as a from 'a' with { type: 'json' }; // {"},
		{"a.ts", "class A<in out T> { accessor x = `(` }\nexport type * as b from 'b';"},
		{"a.py", "class A[T = int]: x = t'{a} ('"},
		{"a.py", "lazy import json  # ("},
		{"a.py", "if f\"{a[\"#\"]}\":\n    x = f'{\n        a\n    }'"},
		{"a.go", "func (a A) Map[T any](f func() T) { g(x => x, '(') }"},
		{"tsconfig.json", "{\n// why\n\"a\": 1,\n}"},
		{"a.json", `{"a": NaN}`},
		{"a.yaml", "a: {url: http://x/y?z=1}\nb: [http://x/y?z=1]\nc: \"\\ud83d\\ude00\""},
		{"a.js", "function f() { using r = open(); if (r) /[(]/.test(''); }"},
		{"a.yaml", "{{- if .Values.a }}\na: 1\n{{- end }}"},
	} {
		old := map[string]string{"a.go": "package a\n"}[c[0]]
		require.Equal(t, old+c[1]+"\n", edited(t, old+sound(c[0]), edit.Block{Path: c[0], Search: sound(c[0]), Replace: c[1] + "\n"}))
	}
}

// sound is a line that parses in a file of that name.
func sound(path string) string {
	if path == "a.go" {
		return "var old = 1\n"
	}
	return "[1]\n"
}

func TestAnErrorIsRefusedIfItIsCertainAndElseTold(t *testing.T) {
	for _, c := range [][2]string{
		{"a.jsx", "function f() { return <p>a</p>;"},
		{"a.ts", "f(g(1);"},
		{"a.py", "x = f(1))"},
		{"a.py", "def f()\n    return 1"},
		{"package.json", `{"a": 1,}`},
		{"a.json", `{"a": 1 "b": 2}`},
	} {
		refused(t, files{c[0]: sound(c[0])}, edit.Syntax, edit.Block{Path: c[0], Search: sound(c[0]), Replace: c[1] + "\n"})
	}
	applied, err := edit.Apply(t.Context(), []edit.Block{{Path: "a.py", Search: "x = 1\n", Replace: "x = = 1\n"}}, files{"a.py": "x = 1\n"}.read)
	require.NoError(t, err)
	require.Len(t, applied.Doubts, 1)
	require.Contains(t, applied.Doubts[0], "Check line 1 of a.py")
}
