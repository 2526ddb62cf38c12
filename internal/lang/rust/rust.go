// Package rust is what hydra knows of Cargo's packages and workspaces, and of `cargo test` and nextest.
package rust

// Language implements lang.Language.
type Language struct{}

// Name implements lang.Language.
func (Language) Name() string { return "Rust" }
