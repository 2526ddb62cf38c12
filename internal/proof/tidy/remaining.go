package tidy

import (
	"bytes"
	"fmt"
	"regexp"
	"strings"

	"github.com/aymanbagabas/go-udiff"

	"hydranet/internal/lang"
)

var (
	// beforeStatement matches what may come ahead of a statement on its line, as in "if a: print(a)".
	beforeStatement = regexp.MustCompile(`[:;{)] `)
	// noStatement matches a comment, and the import that a print needs.
	noStatement = regexp.MustCompile(`^(#|//|/?\*|import "|")`)
)

// RemainingPrints names each debug print that a patch adds, as "file:line". It also finds one that shares its line
// with other code, which Prints leaves alone.
func RemainingPrints(changes []lang.Change) (places []string) {
	for _, c := range changes {
		isDebris := debrisIn(c)
		if isDebris == nil {
			continue
		}
		gained := 0
		for _, edit := range udiff.Lines(string(c.Before), string(c.After)) {
			old, number := string(c.Before[edit.Start:edit.End]), 1+gained+bytes.Count(c.Before[:edit.Start], []byte("\n"))
			for rest := edit.New; rest != ""; rest, number = rest[len(firstLine(rest)):], number+1 {
				if statement := firstStatement(rest); !strings.Contains(old, strings.TrimSpace(statement)) && holds(oneLine(statement), isDebris) {
					places = append(places, fmt.Sprintf("%s:%d", c.Path, number))
				}
			}
			gained += strings.Count(edit.New, "\n") - strings.Count(old, "\n")
		}
	}
	return places
}

// holds reports whether a line is debris, or begins or ends with some.
func holds(line string, isDebris func(string) bool) bool {
	if noStatement.MatchString(line) {
		return false
	}
	if parts := leadingCall.FindStringSubmatch(line); isDebris(line) || parts != nil && (isDebris(parts[2]) || isDebris(parts[2]+";")) {
		return true
	}
	for _, at := range beforeStatement.FindAllStringIndex(line, -1) {
		if isDebris(strings.TrimRight(line[at[1]:], " }")) {
			return true
		}
	}
	return false
}
