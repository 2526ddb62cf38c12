// Package lang is what hydra must know of a programming language. Each language is one folder below this one, and
// one line in package languages.
package lang

// Language is one language's answers. It holds no state.
type Language interface {
	// Name is the language as users call it. It is stored with runs.
	Name() string
	Toolchain
	Testing
}
