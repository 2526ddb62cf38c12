package locate

import (
	"testing"

	"github.com/stretchr/testify/require"

	"hydranet/internal/code/index"
	"hydranet/internal/code/retrieval"
)

func TestEachKindOfEvidenceLiftsItsFunction(t *testing.T) {
	parsed, err := index.Parse(t.Context(), "a.py", []byte("def first():\n    a()\n    b()\ndef second():\n    def inner():\n        c()\n    d()\ndef idle():\n    e()\n"))
	require.NoError(t, err)
	both := []int{2, 3, 6, 7}
	traced := retrieval.Lead{Functions: map[string]retrieval.Match{"first": {Trace: 1}}}
	for name, c := range map[string]struct {
		file File
		want []string
	}{
		"running beats the report's words": {File{Failing: []int{6}, Lead: retrieval.Lead{Functions: map[string]retrieval.Match{"idle": {Words: 1, Named: 1}}}}, []string{"second", "idle"}},
		"lines that no passing test runs":  {File{Failing: both, Passing: []int{2, 6, 7}}, []string{"first", "second"}},
		"what loading does not run":        {File{Failing: both, Loading: []int{6, 7}}, []string{"first", "second"}},
		"what several failing tests run":   {File{Failing: both, Common: []int{2}}, []string{"first", "second"}},
		"the stack trace":                  {File{Failing: both, Lead: traced}, []string{"first", "second"}},
		"the commit that broke the test":   {File{Failing: both, Lead: traced, Blamed: []string{"second.inner"}}, []string{"second", "first"}},
		"no evidence, no suspect":          {File{}, nil},
	} {
		c.file.Symbols = parsed.Symbols
		var names []string
		for _, suspect := range Rank([]File{c.file}, nil) {
			names = append(names, suspect.Name)
		}
		require.Equal(t, c.want, names, name)
	}
}
