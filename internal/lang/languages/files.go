package languages

import (
	"slices"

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
