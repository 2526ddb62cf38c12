// Package lang is what hydra must know of a programming language. Each language is one folder below this one, and
// one line in package languages.
package lang

import (
	"strings"

	"hydranet/internal/lang/structure"
)

// Language is one language's answers. It holds no state.
type Language interface {
	// Name is the language as users call it. It is stored with runs.
	Name() string
	// Reading is how its code is parsed, for the index and for edits.
	Reading() structure.Reading
	Toolchain
	Testing
}

// Slug turns a language's name into that of its image: "python", or "cpp" for "C/C++".
func Slug(name string) string {
	return strings.ReplaceAll(strings.ToLower(name[strings.LastIndexByte(name, '/')+1:]), "+", "p")
}
