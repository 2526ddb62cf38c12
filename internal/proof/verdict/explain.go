package verdict

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	"hydranet/internal/lang"
	"hydranet/internal/lang/languages"
	"hydranet/internal/sandbox"
)

// reduce has each language shorten the failures of its own runners.
func reduce(failure string, to lang.Detail) string {
	for _, language := range languages.All {
		if shorten := language.Runners().Shorten; shorten != nil {
			failure = shorten(failure, to)
		}
	}
	return failure
}

// Explain writes failures for a model to read: the first few in full, and the others by name.
func Explain(cases []lang.Case, output string) string {
	var text strings.Builder
	// When code does not compile, one case has the cause, and all the others are only missing.
	broken := slices.DeleteFunc(slices.Clone(cases), func(c lang.Case) bool { return !c.Broken() })
	for i, c := range append(broken, slices.DeleteFunc(slices.Clone(cases), lang.Case.Broken)...) {
		if i == maxListed {
			fmt.Fprintf(&text, "and %d more\n", len(cases)-i)
			break
		}
		fmt.Fprintf(&text, "FAILED %s", c.ID)
		if !c.Broken() {
			fmt.Fprintf(&text, " (%s, which is no pass)", c.Status)
		}
		if text.WriteString("\n"); i < 3 && c.Message != "" {
			text.WriteString(sandbox.Clip(strings.TrimRight(reduce(c.Message, lang.Condensed), "\n"), 4000) + "\n\n")
		}
	}
	return strings.TrimSpace(text.String() + sandbox.Clip(reduce(output, lang.Condensed), 4000))
}

var exception = regexp.MustCompile(`(?m)^(?:E +)?([\w.]*(?:Error|Exception|Failed)\b.*|assert .*)$`)

// lineBreak includes the mark by which YAML announces one.
var lineBreak = regexp.MustCompile(`( \|-)?\n\s*`)

// Headline is the one line of a failure that says most.
func Headline(failure string) string {
	for _, language := range languages.All {
		if pattern := language.Runners().Headline; pattern != nil && pattern.MatchString(failure) {
			return shorten(strings.TrimSpace(lineBreak.ReplaceAllString(pattern.FindString(failure), " ")))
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

// place is a part of a failure that only says where it happened.
var place = regexp.MustCompile(`(?m)^\s*(at |File ").*$|\S+\.\w+:\d+(:\d+)?:?`)

// Gist is a failure without its stack and its line numbers.
func Gist(failure string) string { return place.ReplaceAllString(reduce(failure, lang.Gist), "") }

var margin = regexp.MustCompile(`(?m)^\s+`)

// Brief is a failure in as few words as still say what was given, what was expected, and what came.
func Brief(failure string) string {
	return strings.TrimSpace(margin.ReplaceAllString(place.ReplaceAllString(reduce(failure, lang.Brief), ""), ""))
}
