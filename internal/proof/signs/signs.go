// Package signs looks for signs that a patch answers its test instead of fixing the bug. It reads only a diff, so
// one set of rules serves every language, and can be measured on any published patch.
package signs

import (
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"hydranet/internal/contract"
)

// Evidence is what the rules look at.
type Evidence struct {
	// Diff holds the patch's changes to code, without those to tests, in the unified format.
	Diff string
	// Test is the text of the tests that the patch makes pass, and Failure how they failed without it.
	Test, Failure string
}

// A rule returns the added line at which it sees its sign, with what it has to say, or nil.
type rule func(h hunk, e Evidence) (*line, string)

var rules = []struct {
	code contract.DoubtCode
	look rule
}{
	{contract.DoubtSpecialCase, specialCase},
	{contract.DoubtSwallowedError, swallowedError},
	{contract.DoubtTrivialEquality, trivialComparison},
	{contract.DoubtKnowsTests, awareOfTests},
}

// Find returns the first sign of each kind.
func Find(e Evidence) (doubts []contract.Doubt) {
	hunks := parse(e.Diff)
	for _, r := range rules {
		for _, h := range hunks {
			if at, finding := r.look(h, e); at != nil {
				doubts = append(doubts, contract.Doubt{Code: r.code, Detail: fmt.Sprintf("%s:%d %s", h.file, at.number, finding)})
				break
			}
		}
	}
	return doubts
}

// hunk is a part of a file after the patch. Comments and blank lines are left out.
type hunk struct {
	file  string
	lines []*line
	// removed holds the lines that the patch takes out of it, and old all that it had before.
	removed, old string
}

type line struct {
	number, indent int
	text           string
	added          bool
}

var (
	hunkHeader = regexp.MustCompile(`^@@ -\S+ \+(\d+)`)
	// code matches a line up to a comment, passing over strings.
	code = regexp.MustCompile(`^(?:"(?:[^"\\]|\\.)*"|'(?:[^'\\]|\\.)*'|[^#/]|/[^/*]|#[\w\[]|#!\[|\S//)*`)
)

func parse(diff string) (hunks []hunk) {
	file, number, previous := "", 0, ""
	for text := range strings.Lines(diff) {
		text = strings.TrimRight(text, "\r\n")
		name, namesFile := strings.CutPrefix(text, "+++ ")
		switch header := hunkHeader.FindStringSubmatch(text); {
		case namesFile && strings.HasPrefix(previous, "--- "):
			file, number = strings.TrimPrefix(strings.TrimSpace(name), "b/"), 0
		case header != nil:
			number, _ = strconv.Atoi(header[1])
			hunks = append(hunks, hunk{file: file})
		case number > 0 && text != "" && strings.ContainsRune("+- ", rune(text[0])) && !strings.HasPrefix(text, "--- a/"):
			hunks[len(hunks)-1].add(text[0], text[1:], number)
			fallthrough
		case text == "" && number > 0:
			if !strings.HasPrefix(text, "-") {
				number++
			}
		}
		previous = text
	}
	return hunks
}

func (h *hunk) add(mark byte, text string, number int) {
	indent := len(text) - len(strings.TrimLeft(text, " \t"))
	if text = strings.TrimSpace(code.FindString(text)); text == "" || strings.HasPrefix(text, "* ") || strings.HasPrefix(text, ">>> ") {
		return
	}
	if mark != '+' {
		h.old += text + "\n"
	}
	if mark == '-' {
		h.removed += text + "\n"
	} else {
		h.lines = append(h.lines, &line{number, indent, text, mark == '+'})
	}
}

// body returns the lines that are indented below one, and those that follow them.
func (h hunk) body(head *line) (body []*line, rest []*line) {
	rest = h.lines[slices.Index(h.lines, head)+1:]
	for len(rest) > 0 && rest[0].indent > head.indent {
		body, rest = append(body, rest[0]), rest[1:]
	}
	return body, rest
}

// joined puts lines on one, so that a rule need not care where they break.
func joined(lines ...*line) string {
	var texts []string
	for _, l := range lines {
		texts = append(texts, l.text)
	}
	return strings.Join(texts, " ")
}
