// Package golang is what hydra knows of Go modules, and of `go test`.
package golang

// Language implements lang.Language.
type Language struct{}

// Name implements lang.Language.
func (Language) Name() string { return "Go" }
