package lang

import (
	"path"
	"regexp"
	"slices"
	"strings"
)

// Command is a shell command whose words need no expansion.
type Command struct {
	// Assignments precede the words, as source text.
	Assignments, Words []string
}

// Options knows enough of a runner's options to tell an option's value from a test to run.
type Options struct{ WithValue, Switches *regexp.Regexp }

// ReplaceTargets keeps the options in rest and swaps its tests for targets. It returns nil when in doubt.
func (o Options) ReplaceTargets(head, rest, targets []string) []string {
	if len(targets) == 0 {
		return nil
	}
	var kept []string
	for i := 0; i < len(rest); i++ {
		word := rest[i]
		valueFollows := i+1 < len(rest) && !strings.HasPrefix(rest[i+1], "-")
		switch {
		case !strings.HasPrefix(word, "-"):
		case !valueFollows || strings.Contains(word, "=") || o.Switches.MatchString(word):
			kept = append(kept, word)
		case o.WithValue.MatchString(word):
			kept = append(kept, word, rest[i+1])
			i++
		default:
			return nil
		}
	}
	// The targets go first, where an option with an optional value cannot take one for its own.
	return slices.Concat(head, targets, kept)
}

// Targets returns the files that have one of the suffixes, in a form that no runner takes for an option.
func Targets(files []string, suffixes ...string) []string {
	var kept []string
	for _, file := range files {
		if strings.HasPrefix(file, "-") {
			file = "./" + file
		}
		if slices.Contains(suffixes, path.Ext(file)) {
			kept = append(kept, file)
		}
	}
	return kept
}
