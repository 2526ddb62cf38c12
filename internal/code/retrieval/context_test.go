package retrieval_test

import (
	"flag"
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"hydranet/internal/code/index"
	"hydranet/internal/code/retrieval"
	"hydranet/internal/lang/structure"
	"hydranet/internal/text"
)

// A fixed seed makes a failure repeatable; -rapid.seed overrides it.
var _ = flag.Set("rapid.seed", "1")

func TestAMatchedMethodBringsItsClassHeaderAndImports(t *testing.T) {
	filler := strings.Repeat("    def other(self):\n        pass\n\n", 60)
	files := tree{"a.py": "import os\n\nX = 1\n\n@final\nclass Cart(Base):\n" + filler + "    def discount(self):\r\n        return 0\r\n"}
	require.Equal(t,
		"### a.py:1-1\n```python\nimport os\n```\n\n"+
			"### a.py:5-6\n```python\n@final\nclass Cart(Base):\n```\n\n"+
			"### a.py:187-188\n```python\n    def discount(self):\n        return 0\n```\n",
		retrieve(t, files, retrieval.Query{Issue: "discount", Budget: 1000}).Context)
}

var contextBlock = regexp.MustCompile("(?s)### (\\S+):(\\d+)-(\\d+)\n```python\n(.*?)\n```\n")

func TestContextIsVerbatimWithinBudgetAndNeverCutsAFunction(t *testing.T) {
	engine := openIn(t, t.TempDir())
	word := rapid.SampledFrom([]string{"alpha", "beta", "gamma", "delta"})
	rapid.Check(t, func(rt *rapid.T) {
		files := tree{}
		for f := range rapid.IntRange(1, 3).Draw(rt, "files") {
			code, indent := "import os\n", ""
			for n := range rapid.IntRange(1, 8).Draw(rt, "functions") {
				if rapid.Bool().Draw(rt, "class") {
					code, indent = code+fmt.Sprintf("class C%d:\n", n), "    "
				}
				code += fmt.Sprintf("%sdef %s_%d():\n", indent, word.Draw(rt, "name"), n)
				code += strings.Repeat(indent+"    import "+word.Draw(rt, "body")+"\n\n", rapid.IntRange(1, 50).Draw(rt, "length"))
			}
			files[fmt.Sprintf("f%d.py", f)] = code
		}
		q := retrieval.Query{Issue: word.Draw(rt, "issue"), Budget: rapid.IntRange(1, 1500).Draw(rt, "budget")}
		result, err := engine.Retrieve(t.Context(), files, q)
		require.NoError(rt, err)
		require.LessOrEqual(rt, text.Tokens(result.Context), q.Budget)
		require.Empty(rt, strings.TrimSpace(contextBlock.ReplaceAllString(result.Context, "")))

		for _, block := range contextBlock.FindAllStringSubmatch(result.Context, -1) {
			start, _ := strconv.Atoi(block[2])
			end, _ := strconv.Atoi(block[3])
			require.Equal(rt, strings.Split(files[block[1]], "\n")[start-1:end], strings.Split(block[4], "\n"))
			parsed, err := index.Parse(t.Context(), block[1], []byte(files[block[1]]))
			require.NoError(rt, err)
			for _, s := range parsed.Symbols {
				if s.Kind != structure.Class && s.StartLine <= end && start <= s.EndLine {
					require.True(rt, start <= s.StartLine && s.EndLine <= end, "%s is cut", s.Name)
				}
			}
		}
		again, err := engine.Retrieve(t.Context(), files, q)
		require.NoError(rt, err)
		require.Equal(rt, result, again)
	})
}
