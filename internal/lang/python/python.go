// Package python is what hydra knows of Python projects, and of pytest, unittest and Django's runner.
package python

// Language implements lang.Language.
type Language struct{}

// Name implements lang.Language.
func (Language) Name() string { return "Python" }
