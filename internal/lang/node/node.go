// Package node is what hydra knows of JavaScript and TypeScript projects, and of their test runners.
package node

// Language implements lang.Language.
type Language struct{}

// Name implements lang.Language.
func (Language) Name() string { return "Node" }
