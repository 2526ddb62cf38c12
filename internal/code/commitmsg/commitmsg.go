// Package commitmsg writes the message of a fix's commit, in the style that a repository's own subjects show.
package commitmsg

import (
	"regexp"
	"strings"
	"unicode"

	"github.com/charmbracelet/x/ansi"
)

// width is the longest line of a message, the subject's included.
const width = 72

// Message is a commit's message before it has a style. Any text in it may be a model's.
type Message struct {
	Subject string
	// Paragraphs are wrapped, and empty ones left out. Facts follow them, one to a line, and Trailers come last.
	Paragraphs, Facts, Trailers []string
}

// Format returns the message as git stores it.
func (m Message) Format(style Style) string {
	parts := []string{style.Subject(m.Subject)}
	for _, paragraph := range m.Paragraphs {
		parts = append(parts, ansi.Wordwrap(inert(paragraph), width, ""))
	}
	var facts []string
	for _, fact := range m.Facts {
		facts = append(facts, inert(fact))
	}
	var text strings.Builder
	for _, part := range append(parts, strings.Join(facts, "\n"), strings.Join(m.Trailers, "\n")) {
		if part != "" {
			text.WriteString("\n" + part + "\n")
		}
	}
	return strings.TrimPrefix(text.String(), "\n")
}

var (
	skipsCI = regexp.MustCompile(`(?i)\[((?:skip|no)[ -](?:ci|actions)|(?:ci|actions)[ -]skip)\]`)
	closes  = regexp.MustCompile(`(?i)\b((?:clos|fix|resolv)(?:e|es|ed|ing)?):? +((?:[\w.-]+/[\w.-]+)?#\d|GH-\d|https?://)`)
)

// inert puts text on one line, and rewords what a forge would take for an order to skip CI or to close an issue.
func inert(text string) string {
	text = strings.Join(strings.FieldsFunc(text, func(r rune) bool { return unicode.IsSpace(r) || unicode.IsControl(r) }), " ")
	return closes.ReplaceAllString(skipsCI.ReplaceAllString(text, "($1)"), "$1 the bug of $2")
}
