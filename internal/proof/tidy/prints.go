package tidy

import (
	"bytes"
	"regexp"
	"slices"
	"strings"

	"github.com/aymanbagabas/go-udiff"

	"hydranet/internal/code/index"
	"hydranet/internal/lang"
	"hydranet/internal/lang/languages"
	"hydranet/internal/proof/verdict"
)

var (
	// logs matches a call that is as likely meant for a program's users as for its author.
	logs = regexp.MustCompile(`(?i)log\w*\.|\bt\.Log|warn|console\.error|stderr|Fprint|eprint|cerr|System\.err`)
	// labelled matches a print that says what it is for, and debugger a statement that no product holds.
	labelled = regexp.MustCompile(`["'\x60]\W*(DEBUG|DBG|XXX)\b|^\s*dbg!`)
	debugger = regexp.MustCompile(`^\s*(breakpoint\(\)|(import i?pdb; *)?i?pdb\.set_trace\(\)|debugger;?)\s*$`)
	// leadingCall splits "print(x); return x" into its indent and two statements.
	leadingCall = regexp.MustCompile(`(?s)^(\s*)(.*?\)); *(\w.*)`)
)

// Prints returns the changed files of code without the prints that they have gained. In a file that printed before, a
// print is part of the product unless it is labelled. A patch of nothing but prints is left as it is.
func Prints(changes []lang.Change) map[string][]byte {
	contents, changesMore := map[string][]byte{}, false
	for _, c := range changes {
		if c.After == nil || languages.Of(c.Path) == nil || verdict.IsTest(c.Path) && !languages.HoldsTests(c.Path) {
			continue
		}
		isPrint := func(line string) bool { return index.IsPrint(c.Path, line) && !logs.MatchString(line) }
		// A new file may be meant to print, and so may a test, or an example.
		mayPrint := c.Before == nil || verdict.IsTest(c.Path) ||
			slices.ContainsFunc(strings.Split(string(c.Before), "\n"), func(line string) bool { return isPrint(line) && strings.ContainsAny(line, "(;") })
		isDebris := func(line string) bool {
			return debugger.MatchString(line) || isPrint(line) && !mayPrint || index.IsPrint(c.Path, line) && labelled.MatchString(line)
		}
		edits := udiff.Lines(string(c.Before), string(c.After))
		for i, edit := range edits {
			old := string(c.Before[edit.Start:edit.End])
			edits[i].New = without(edit.New, old, isDebris)
			changesMore = changesMore || edits[i].New != old && !verdict.IsTest(c.Path)
		}
		if tidied, err := udiff.ApplyBytes(c.Before, edits); err == nil && !bytes.Equal(tidied, c.After) {
			contents[c.Path] = tidied
		}
	}
	if !changesMore {
		return nil
	}
	return contents
}

// without drops the debris from lines that take the place of old ones.
func without(lines, old string, isDebris func(string) bool) string {
	var kept strings.Builder
	for line := range strings.Lines(lines) {
		switch parts := leadingCall.FindStringSubmatch(line); {
		case strings.Contains(old, strings.TrimSpace(line)):
			kept.WriteString(line) // it has only moved
		case parts != nil && (isDebris(parts[2]) || isDebris(parts[2]+";")):
			kept.WriteString(without(parts[1]+parts[3], old, isDebris))
		case !isDebris(line):
			kept.WriteString(line)
		}
	}
	return kept.String()
}
