// Package secret keeps the credentials in hydra's environment out of everything that a run stores or sends.
// A sandbox gets only those that the user names, but an issue or a repository may hold a copy of any.
package secret

import (
	"encoding/json"
	"slices"
	"strings"
)

var variables = []string{
	"OPENAI_API_KEY", "ANTHROPIC_API_KEY", "ANTHROPIC_AUTH_TOKEN", "OLLAMA_API_KEY",
	"HYDRA_TEMPORAL_API_KEY", "GITHUB_TOKEN", "GH_TOKEN",
}

// minLength spares placeholders such as "none" or "ollama", which are ordinary words in code too.
const minLength = 12

// MinNamedLength is the length of the shortest value that the user can declare a secret.
const MinNamedLength = 8

// Redactor returns a function that replaces each credential, and the value of each named variable, by its name.
func Redactor(getenv func(string) string, named ...string) func(string) string {
	type replacement struct{ value, name string }
	var all []replacement
	for _, name := range slices.Concat(named, variables) {
		value := strings.TrimSpace(getenv(name))
		if len(value) < MinNamedLength || (len(value) < minLength && !slices.Contains(named, name)) {
			continue
		}
		// Reports and stored results are JSON, in which a value may be escaped, with or without HTML's characters.
		encoded, _ := json.Marshal(value)
		escaped := string(encoded[1 : len(encoded)-1])
		for _, form := range []string{value, escaped, html.Replace(escaped)} {
			all = append(all, replacement{form, "[redacted " + name + "]"})
		}
	}
	// One secret may be part of another.
	slices.SortStableFunc(all, func(a, b replacement) int { return len(b.value) - len(a.value) })
	return func(text string) string {
		for _, r := range all {
			text = strings.ReplaceAll(text, r.value, r.name)
		}
		return text
	}
}

var html = strings.NewReplacer(`\u003c`, "<", `\u003e`, ">", `\u0026`, "&")
