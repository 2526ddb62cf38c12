// Package cpp is what hydra knows of C and C++ projects that CMake builds, and of CTest, GoogleTest and Catch2.
package cpp

// Language implements lang.Language.
type Language struct{}

// Name implements lang.Language.
func (Language) Name() string { return "C/C++" }
