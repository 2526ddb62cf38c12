package languages

import (
	"bytes"
	"slices"
	"strings"

	"hydranet/internal/lang"
)

// Of returns the language of a source file, or nil.
func Of(name string) lang.Language {
	for _, language := range All {
		if language.Grammar(name) != nil {
			return language
		}
	}
	return nil
}

// HoldsTests reports whether some runner would collect tests from a file of this name.
func HoldsTests(name string) bool {
	return slices.ContainsFunc(All, func(language lang.Language) bool { return language.HoldsTests(name) })
}

// InlineTests returns the tests inside a file that is not one of tests, before and after a change to it.
func InlineTests(c lang.Change) (before, after []lang.Region) {
	for _, language := range All {
		if before, after = language.InlineTests(c); len(before)+len(after) > 0 {
			break
		}
	}
	return before, after
}

// MixesTests reports whether a source file's language usually keeps tests beside the code that they test.
func MixesTests(name string) bool {
	language := Of(name)
	return language != nil && language.Traits().TestsInSource
}

// InTestCode returns a judge of whether a line of a source file is part of a test. Lines count from 1.
func InTestCode(name string, content []byte) func(line int) bool {
	regions, _ := InlineTests(lang.Change{Path: name, Before: content, After: content})
	var spans [][2]int
	for _, r := range regions {
		if r.Kind == lang.Code {
			// A region may begin with the blank lines above its code.
			last := 1 + bytes.Count(content[:r.End], []byte("\n"))
			spans = append(spans, [2]int{last - strings.Count(r.Tests, "\n"), last})
		}
	}
	return func(line int) bool {
		return slices.ContainsFunc(spans, func(span [2]int) bool { return span[0] <= line && line <= span[1] })
	}
}
