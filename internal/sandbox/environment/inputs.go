package environment

import (
	"slices"

	"hydranet/internal/lang"
	"hydranet/internal/lang/languages"
)

// DeclaresDependencies reports whether a file has a say in what set-up installs.
func DeclaresDependencies(name string) bool {
	return slices.ContainsFunc(languages.All, func(l lang.Language) bool { return l.Traits().Declarations.MatchString(name) })
}
