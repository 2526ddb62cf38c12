package verdict

import (
	"bytes"
	"cmp"
	"slices"

	"hydranet/internal/lang"
	"hydranet/internal/lang/languages"
	"hydranet/internal/lang/syntax"
)

// extends reports whether an existing file of tests, or of their data, only gained something.
func extends(c lang.Change) bool {
	if c.After == nil {
		return false
	}
	if language := languages.Of(c.Path); language != nil {
		return language.Grammar(c.Path).Extends(c.Before, c.After)
	}
	if olds, nows := languages.InlineTests(c); len(olds) > 0 {
		_, _, onlyGains := separate(c, true)
		return onlyGains && len(nows) > 0
	}
	return syntax.KeepsRows(string(c.Before), string(c.After))
}

// Halves are a source file with only one part of a change to it.
type Halves struct {
	// Fix has the new code and the old inline tests. Tests has the old code and the new inline tests.
	Fix, Tests []byte
}

func hasInlineTests(c lang.Change) bool {
	before, _ := languages.InlineTests(c)
	return languages.MixesTests(c.Path) || slices.ContainsFunc(before, func(r lang.Region) bool { return r.Tests != "" })
}

// gains reports whether a region of a file still holds all that it did.
func gains(name string, old, now lang.Region) bool {
	if old.Kind == lang.Code {
		return languages.Of(name).Grammar(name).Extends([]byte(old.Tests), []byte(now.Tests))
	}
	return syntax.KeepsRows(old.Tests, now.Tests)
}

// separate takes the change of a source file apart. differ is false if its inline tests are as they were. Examples
// that no runner collects are only its manual, so changes to those count only if testsRun, or if they are additions.
func separate(c lang.Change, testsRun bool) (halves Halves, differ, onlyGains bool) {
	if c.Before == nil || c.After == nil {
		return halves, false, false
	}
	olds, nows := languages.InlineTests(c)
	type pair struct{ old, now lang.Region }
	var pairs []pair
	onlyGains = true
	for _, old := range olds {
		at := slices.IndexFunc(nows, func(now lang.Region) bool { return now.Key == old.Key })
		switch {
		case !testsRun && old.Kind == lang.Examples && (at < 0 || !gains(c.Path, old, nows[at])):
		case at < 0 && old.Tests != "":
			differ, onlyGains = true, false
		case at >= 0 && old.Tests != nows[at].Tests:
			pairs, differ, onlyGains = append(pairs, pair{old, nows[at]}), true, onlyGains && gains(c.Path, old, nows[at])
		}
	}
	halves = Halves{Fix: bytes.Clone(c.After), Tests: bytes.Clone(c.Before)}
	for _, p := range slices.Backward(pairs) {
		halves.Tests = slices.Replace(halves.Tests, p.old.Start, p.old.End, c.After[p.now.Start:p.now.End]...)
	}
	slices.SortStableFunc(pairs, func(a, b pair) int { return cmp.Or(a.now.Start-b.now.Start, a.now.End-b.now.End) })
	for _, p := range slices.Backward(pairs) {
		halves.Fix = slices.Replace(halves.Fix, p.now.Start, p.now.End, c.Before[p.old.Start:p.old.End]...)
	}
	return halves, differ, onlyGains
}
