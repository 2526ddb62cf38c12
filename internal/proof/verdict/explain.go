package verdict

import (
	"fmt"
	"regexp"
	"strings"

	"hydranet/internal/lang"
	"hydranet/internal/lang/languages"
	"hydranet/internal/sandbox"
)

// runnerFrame is a line of a JavaScript stack that lies in Node or in the test runner. There are a dozen to each
// failure, which would fill a small model's window.
var runnerFrame = regexp.MustCompile(`(?m)^[ \t]+at (?:.*[ (])?(?:node:|<anonymous>|\S*node_modules/(?:@?jest|@?vitest|tinypool)[-/]).*\n?`)

var (
	// pytest lists each function from its first line down to the one that failed, which it marks with ">".
	pytestListing = regexp.MustCompile(`(?m)^    (?:@|def |async def ).*\n(?:    .*\n)*?((?:    .*\n)?>   )`)
	pytestRule    = regexp.MustCompile(`(?m)^(?:_ ){10,}_? *\n`)
	pytestFrame   = regexp.MustCompile(`(?m)^\S+:\d+: in .*\n(?:    .*\n)*`)
)

// condense drops what says nothing of the cause, so that clipping does not take the error instead.
func condense(failure string) string {
	failure = pytestRule.ReplaceAllString(runnerFrame.ReplaceAllString(failure, ""), "")
	seen := map[string]bool{}
	return pytestFrame.ReplaceAllStringFunc(pytestListing.ReplaceAllString(failure, "$1"), func(frame string) string {
		if seen[frame] { // a recursion
			return ""
		}
		seen[frame] = true
		return frame
	})
}

// Explain writes failures for a model to read: the first few in full, and the others by name.
func Explain(cases []lang.Case, output string) string {
	var text strings.Builder
	for i, c := range cases {
		if i == maxListed {
			fmt.Fprintf(&text, "and %d more\n", len(cases)-i)
			break
		}
		fmt.Fprintf(&text, "FAILED %s", c.ID)
		if !c.Broken() {
			fmt.Fprintf(&text, " (%s, which is no pass)", c.Status)
		}
		if text.WriteString("\n"); i < 3 && c.Message != "" {
			text.WriteString(sandbox.Clip(strings.TrimRight(condense(c.Message), "\n"), 4000) + "\n\n")
		}
	}
	return strings.TrimSpace(text.String() + sandbox.Clip(condense(output), 4000))
}

var exception = regexp.MustCompile(`(?m)^(?:E +)?([\w.]*(?:Error|Exception|Failed)\b.*|assert .*)$`)

// Headline is the one line of a failure that says most.
func Headline(failure string) string {
	for _, language := range languages.All {
		if pattern := language.Runners().Headline; pattern != nil && pattern.MatchString(failure) {
			return shorten(strings.TrimSpace(pattern.FindString(failure)))
		}
	}
	if found := exception.FindAllStringSubmatch(failure, -1); found != nil {
		return shorten(found[len(found)-1][1])
	}
	failure = strings.TrimSpace(failure)
	return shorten(failure[strings.LastIndexByte(failure, '\n')+1:])
}

func shorten(text string) string {
	if len(text) <= 300 {
		return text
	}
	return strings.ToValidUTF8(text[:300], "") + "…"
}

var (
	// place is a part of a failure that only says where it happened.
	place       = regexp.MustCompile(`(?m)^\s*(at |File ").*$|\S+\.\w+:\d+(:\d+)?:?`)
	pytestError = regexp.MustCompile(`(?m)^E  .*$`)
)

// Gist is a failure without its stack and its line numbers.
func Gist(failure string) string {
	if strings.Contains(failure, "\nE  ") { // pytest also lists the code that it passed through
		failure = strings.Join(pytestError.FindAllString(failure, -1), "\n")
	}
	return place.ReplaceAllString(failure, "")
}

var (
	// pytestGist is the arguments of a test, the lines that failed, and pytest's words on them.
	pytestGist = regexp.MustCompile(`(?m)\A(?:\w+ = .*\n)+|^[E>]  .*\n?`)
	padding    = regexp.MustCompile(`(?m)^>\s+(?:assert |self\.assert).*\n|^(?:self|\w+) = <.*\n|^E\s*(?:Use -v+ to .*\n?|Full diff(?s:.*))|^E?\s+`)
)

// Brief is a failure in as few words as still say what was given, what was expected, and what came.
func Brief(failure string) string {
	if strings.Contains(failure, "\nE  ") {
		failure = strings.Join(pytestGist.FindAllString(failure, -1), "")
	} else {
		failure = Gist(failure)
	}
	return strings.TrimSpace(padding.ReplaceAllString(failure, ""))
}
