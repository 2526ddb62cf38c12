// Package examples holds small projects with one bug each, for `hydra demo` and the tests.
// Each has its report in ISSUE.md and its test command in hydra.config.json.
package examples

import "embed"

// Projects has a folder for each example.
//
//go:embed all:receipt all:median all:duration
var Projects embed.FS
