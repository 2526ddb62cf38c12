// Package shell quotes text for a POSIX shell.
package shell

import (
	"regexp"
	"strings"
)

// Quote makes text a single word for a POSIX shell.
func Quote(text string) string {
	return "'" + strings.ReplaceAll(text, "'", `'\''`) + "'"
}

var plainWord = regexp.MustCompile(`^[\w@%+=:,./-]+$`)

// Word is Quote for text that people read: it leaves out needless quotes.
func Word(text string) string {
	if plainWord.MatchString(text) {
		return text
	}
	return Quote(text)
}

// Paths returns relative paths as further words of a command, none of which can be taken for an option.
func Paths(names []string) (text string) {
	for _, name := range names {
		text += " " + Word("./"+name)
	}
	return text
}
