// Package secret keeps the credentials in hydra's environment out of everything that a run stores or sends.
// A sandbox gets only those that the user names, but an issue or a repository may hold a copy of any.
package secret

import (
	"bytes"
	"encoding/json"
	"net/url"
	"regexp"
	"slices"
	"strings"
)

var variables = []string{
	"OPENAI_API_KEY", "ANTHROPIC_API_KEY", "ANTHROPIC_AUTH_TOKEN", "OLLAMA_API_KEY", "GEMINI_API_KEY", "GOOGLE_API_KEY", "AZURE_OPENAI_API_KEY",
	"HYDRA_TEMPORAL_API_KEY", "GITHUB_TOKEN", "GH_TOKEN", "HYDRA_DATABASE_URL", "HYDRA_JOIN_TOKEN", "AWS_SECRET_ACCESS_KEY", "AWS_SESSION_TOKEN",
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
		shortest := minLength
		if slices.Contains(named, name) {
			shortest = MinNamedLength
		}
		for _, form := range forms(getenv(name), shortest) {
			all = append(all, replacement{form, placeholder(name)})
		}
	}
	// One secret may be part of another.
	slices.SortStableFunc(all, func(a, b replacement) int { return len(b.value) - len(a.value) })
	return func(text string) string {
		for _, r := range all {
			text = trimAtCuts(strings.ReplaceAll(text, r.value, r.name), r.value)
		}
		return text
	}
}

// cut is what stands for the middle of a long output.
var cut = regexp.MustCompile(`\n\[\.\.\. \d+ bytes omitted \.\.\.\]\n`)

// trimAtCuts drops the piece of a value that a cut has left on either side.
func trimAtCuts(text, value string) string {
	for _, at := range slices.Backward(cut.FindAllStringIndex(text, -1)) {
		if at[1] > len(text) {
			continue
		}
		head, tail := text[:at[0]], text[at[1]:]
		start, end := len(value), 0
		for !strings.HasSuffix(head, value[:start]) {
			start--
		}
		for !strings.HasPrefix(tail, value[end:]) {
			end++
		}
		text = head[:len(head)-start] + text[at[0]:at[1]] + tail[len(value)-end:]
	}
	return text
}

// Detector returns a function that reports whether content holds the value of a named variable.
// It is nil if none is set.
func Detector(getenv func(string) string, named ...string) func(content []byte) bool {
	var all [][]byte
	for _, name := range named {
		for _, form := range forms(getenv(name), MinNamedLength) {
			all = append(all, []byte(form))
		}
	}
	if len(all) == 0 {
		return nil
	}
	return func(content []byte) bool {
		return slices.ContainsFunc(all, func(form []byte) bool { return bytes.Contains(content, form) })
	}
}

// forms are the ways in which a value turns up. A value that is too short to be a secret has none.
func forms(value string, shortest int) []string {
	if value = strings.TrimSpace(value); len(value) < shortest {
		return nil
	}
	return slices.Compact(slices.Concat(spellings(value), spellings(password(value))))
}

// spellings allows for reports and stored results, which are JSON, with or without HTML's characters escaped.
func spellings(value string) []string {
	if value == "" {
		return nil
	}
	encoded, _ := json.Marshal(value)
	escaped := string(encoded[1 : len(encoded)-1])
	return []string{value, escaped, html.Replace(escaped)}
}

// password returns the password in a URL, which may turn up by itself, or "".
func password(value string) string {
	if address, err := url.Parse(value); err == nil {
		if found, _ := address.User.Password(); len(found) >= minLength {
			return found
		}
	}
	return ""
}

var html = strings.NewReplacer(`\u003c`, "<", `\u003e`, ">", `\u0026`, "&")
