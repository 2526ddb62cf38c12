package lang

import (
	"regexp"
	"strconv"
	"strings"

	"github.com/aymanbagabas/go-udiff"
)

var manifestWord = regexp.MustCompile(`[^\s(),\[\]]+`)

// Registrations returns the changed lines of a manifest that are about tests. A fix must be judged without them, since
// they may name files that only the patch's tests bring. An entry of the manifest starts at a match of opens, and the
// changes in it count if aboutTests matches it, up to their end.
func Registrations(c Change, opens, aboutTests *regexp.Regexp) (before, after []Region) {
	old, now, shift := string(c.Before), string(c.After), 0
	entry := func(text string, start, end int) string {
		from := 0
		for _, at := range opens.FindAllStringIndex(text[:end], -1) {
			if strings.TrimSpace(text[min(start, at[0]):at[0]]) == "" {
				from = at[0]
			}
		}
		return text[from:end]
	}
	region := func(i int, text string, start, end int) Region {
		return Region{Key: strconv.Itoa(i), Start: start, End: end, Tests: strings.Join(manifestWord.FindAllString(text[start:end], -1), "\n"), Kind: Registration}
	}
	for i, edit := range udiff.Lines(old, now) {
		start, end := edit.Start+shift, edit.Start+shift+len(edit.New)
		shift += len(edit.New) - (edit.End - edit.Start)
		if end > start && aboutTests.MatchString(entry(now, start, end)) || edit.End > edit.Start && aboutTests.MatchString(entry(old, edit.Start, edit.End)) {
			before, after = append(before, region(i, old, edit.Start, edit.End)), append(after, region(i, now, start, end))
		}
	}
	return before, after
}

// Alters reports whether a change adds, removes or reorders a match of a pattern.
func (c Change) Alters(pattern *regexp.Regexp) bool {
	found := func(content []byte) string {
		return strings.Join(strings.Fields(strings.Join(pattern.FindAllString(string(content), -1), " ")), " ")
	}
	return found(c.Before) != found(c.After)
}
