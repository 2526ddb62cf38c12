package verdict

import (
	"bytes"
	"cmp"
	"maps"
	"path"
	"slices"
	"strings"
)

// maxRelated bounds the test files that a slow suite narrows to.
const maxRelated = 12

// Related picks the test files most likely to notice a change to the given files: those named after
// them, those that import them, and those that live beside them. A changed test file picks itself.
func Related(changed []string, tests map[string][]byte) []string {
	scores := map[string]int{}
	for test, content := range tests {
		for _, file := range changed {
			if score := relatedness(file, test, content); score > 0 {
				scores[test] += score
			}
		}
	}
	ranked := slices.SortedFunc(maps.Keys(scores), func(a, b string) int {
		return cmp.Or(scores[b]-scores[a], strings.Compare(a, b))
	})
	return slices.Sorted(slices.Values(ranked[:min(len(ranked), maxRelated)]))
}

func relatedness(file, test string, content []byte) int {
	if file == test {
		return 100
	}
	module := strings.TrimSuffix(file, path.Ext(file))
	if base := path.Base(module); base == "__init__" || base == "index" {
		module = path.Dir(module)
	}
	module = strings.TrimPrefix(strings.TrimPrefix(module, "src/"), "lib/")
	stem, parent := path.Base(module), path.Dir(module)
	words := strings.FieldsFunc(test, func(r rune) bool { return strings.ContainsRune("/._-", r) })
	dotted := func(p string) []byte { return []byte(strings.ReplaceAll(p, "/", ".")) }
	score := 0
	for _, clue := range []struct {
		holds  bool
		weight int
	}{
		{strings.Contains("_"+strings.Join(words, "_")+"_", "_"+stem+"_"), 5},
		{bytes.Contains(content, dotted(module)) && parent != "." || bytes.Contains(content, []byte("/"+stem+`'`)) || bytes.Contains(content, []byte("/"+stem+`"`)), 4},
		{path.Dir(test) == path.Dir(file) || path.Dir(path.Dir(test)) == path.Dir(file) && parent != ".", 3},
		{strings.Contains(parent, "/") && slices.Contains(words, path.Base(parent)), 2},
		{parent != "." && bytes.Contains(content, dotted(parent)) && bytes.Contains(content, []byte(stem)), 1},
		{slices.ContainsFunc(strings.Split(parent, "/")[1:], func(dir string) bool { return slices.Contains(words, dir) }), 1},
		{parent == "." && bytes.Contains(content, []byte(stem)), 1},
	} {
		if clue.holds {
			score += clue.weight
		}
	}
	return score
}
