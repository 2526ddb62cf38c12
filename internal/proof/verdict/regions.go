package verdict

import (
	"bytes"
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
	return syntax.KeepsRows(string(c.Before), string(c.After))
}

// Halves are a source file with only one part of a change to it.
type Halves struct {
	// Fix has the new code and the old inline tests. Tests has the old code and the new inline tests.
	Fix, Tests []byte
}

func inlineTests(c lang.Change) (before, after []lang.Region) {
	if language := languages.Of(c.Path); language != nil {
		return language.InlineTests(c)
	}
	return nil, nil
}

func hasInlineTests(c lang.Change) bool {
	before, _ := inlineTests(c)
	return slices.ContainsFunc(before, func(r lang.Region) bool { return r.Tests != "" })
}

// separate takes the change of a source file apart. differ is false if its inline tests are as they were.
func separate(c lang.Change) (halves Halves, differ, onlyGains bool) {
	if c.Before == nil || c.After == nil {
		return halves, false, false
	}
	olds, nows := inlineTests(c)
	type pair struct{ old, now lang.Region }
	var pairs []pair
	onlyGains = true
	for _, old := range olds {
		at := slices.IndexFunc(nows, func(now lang.Region) bool { return now.Key == old.Key })
		switch {
		case at < 0 && old.Tests != "":
			differ, onlyGains = true, false
		case at >= 0 && old.Tests != nows[at].Tests:
			pairs, differ, onlyGains = append(pairs, pair{old, nows[at]}), true, onlyGains && syntax.KeepsRows(old.Tests, nows[at].Tests)
		}
	}
	halves = Halves{Fix: bytes.Clone(c.After), Tests: bytes.Clone(c.Before)}
	for _, p := range slices.Backward(pairs) {
		halves.Tests = slices.Replace(halves.Tests, p.old.Start, p.old.End, c.After[p.now.Start:p.now.End]...)
	}
	slices.SortFunc(pairs, func(a, b pair) int { return b.now.Start - a.now.Start })
	for _, p := range pairs {
		halves.Fix = slices.Replace(halves.Fix, p.now.Start, p.now.End, c.Before[p.old.Start:p.old.End]...)
	}
	return halves, differ, onlyGains
}
