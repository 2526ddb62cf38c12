// Package secret keeps the credentials in hydra's environment out of everything that a run stores or sends.
// A sandbox never gets them, but an issue or a repository may hold a copy.
package secret

import "strings"

var variables = []string{
	"OPENAI_API_KEY", "ANTHROPIC_API_KEY", "ANTHROPIC_AUTH_TOKEN", "OLLAMA_API_KEY",
	"HYDRA_TEMPORAL_API_KEY", "GITHUB_TOKEN", "GH_TOKEN",
}

// minLength spares placeholders such as "none" or "ollama", which are ordinary words in code too.
const minLength = 12

// Redactor returns a function that replaces each credential by its variable's name.
func Redactor(getenv func(string) string) func(string) string {
	var pairs []string
	for _, name := range variables {
		if value := strings.TrimSpace(getenv(name)); len(value) >= minLength {
			pairs = append(pairs, value, "[redacted "+name+"]")
		}
	}
	return func(text string) string {
		for i := 0; i < len(pairs); i += 2 {
			text = strings.ReplaceAll(text, pairs[i], pairs[i+1])
		}
		return text
	}
}
