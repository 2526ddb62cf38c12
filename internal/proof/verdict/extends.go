package verdict

import (
	"context"
	"regexp"
	"slices"
	"strings"

	"hydranet/internal/index"
)

var (
	// importLine may be rewritten to bring in what a new test needs.
	importLine = regexp.MustCompile(`^(import\b|from \S+ import\b|(const|let|var) .*\brequire\()`)
	// jsTest opens a test or a hook, which is a call and so no definition to the parser.
	jsTest = regexp.MustCompile(`^(\s*)(it|test|before\w*|after\w*)\b[.(]`)
)

// Extends reports whether a test file only gained tests: it lost no line but imports, and every
// function that it had is still there, once and word for word. Adding to an existing file is how most
// projects want a regression test, so it must not count as changing a test.
func Extends(ctx context.Context, name string, before, after []byte) bool {
	if after == nil || index.LanguageOf(name) == "" {
		return false
	}
	rest := lines(after)
	for _, line := range lines(before) {
		if strings.TrimSpace(line) == "" || importLine.MatchString(line) {
			continue
		}
		at := slices.Index(rest, line)
		if at < 0 {
			return false
		}
		rest = rest[at+1:]
	}
	old, known := bodies(ctx, name, before)
	now, stillKnown := bodies(ctx, name, after)
	for key, texts := range old {
		if !slices.Equal(texts, now[key]) {
			return false
		}
	}
	return known && stillKnown
}

// bodies maps each function, or each JavaScript test, to its texts.
func bodies(ctx context.Context, name string, content []byte) (map[string][]string, bool) {
	file, err := index.Parse(ctx, name, content)
	all, found := lines(content), map[string][]string{}
	for _, s := range file.Symbols {
		if (s.Kind == index.Function || s.Kind == index.Method) && s.EndLine <= len(all) && (s.Parent < 0 || file.Symbols[s.Parent].Kind == index.Class) {
			found[s.Name] = append(found[s.Name], strings.TrimSpace(strings.Join(all[s.StartLine-1:s.EndLine], "\n")))
		}
	}
	if file.Language == index.JavaScript || file.Language == index.TypeScript {
		clear(found)
		for i, line := range all {
			if opening := jsTest.FindStringSubmatch(line); opening != nil {
				end := i + 1
				for end < len(all) && (strings.TrimSpace(all[end]) == "" || len(all[end])-len(strings.TrimLeft(all[end], " \t")) > len(opening[1])) {
					end++
				}
				body := strings.TrimSpace(strings.Join(all[i:end], "\n"))
				found[body] = []string{body}
			}
		}
	}
	return found, err == nil && file.Unparsed == ""
}

func lines(content []byte) []string {
	return strings.Split(strings.ReplaceAll(string(content), "\r\n", "\n"), "\n")
}
