// Package java is what hydra knows of Maven and Gradle projects, and of JUnit. Kotlin's tests count through the same reports.
package java

// Language implements lang.Language.
type Language struct{}

// Name implements lang.Language.
func (Language) Name() string { return "Java" }
