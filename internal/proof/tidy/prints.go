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
	"hydranet/internal/text"
)

var (
	// logs matches a call that is as likely meant for a program's users as for its author.
	logs = regexp.MustCompile(`(?i)log\w*\.|\bt\.Log|warn|console\.error|stderr|Fprint|eprint|cerr|System\.err`)
	// labelled matches a print that says what it is for, and debugger a statement that no product holds.
	labelled = regexp.MustCompile(`["'\x60]\W*(DEBUG|DBG|XXX)\b|^\s*dbg!`)
	debugger = regexp.MustCompile(`^\s*(breakpoint\(\)|(import i?pdb; *)?i?pdb\.set_trace\(\)|debugger;?)\s*$`)
	// leadingCall splits "print(x); return x" into its indent and two statements.
	leadingCall = regexp.MustCompile(`(?s)^(\s*)(.*?\)); *(\w.*)`)

	literal     = regexp.MustCompile(`"(\\.|[^"\\])*"|'(\\.|[^'\\])*'`)
	blankLines  = regexp.MustCompile(`^\s*\n`)
	condition   = regexp.MustCompile(`^(if|for|else)\b`)
	acts        = regexp.MustCompile(`[\w\])]\(|\+\+|--|<-|\bawait\b|[^=!<>]=[^=]`)
	otherwise   = regexp.MustCompile(`^\s*(elif|else)\b`)
	pythonBlock = regexp.MustCompile(`^(if|elif|else|for|while|with|try|except|finally|def)\b`)
)

// Prints returns the changed files of code without the prints that they have gained. In a file that printed before, a
// print is part of the product unless it is labelled. A patch of nothing but prints is left as it is.
func Prints(changes []lang.Change) map[string][]byte {
	contents, changesMore := map[string][]byte{}, false
	for _, c := range changes {
		isDebris := debrisIn(c)
		if isDebris == nil {
			continue
		}
		edits := udiff.Lines(string(c.Before), string(c.After))
		for i, edit := range edits {
			old := string(c.Before[edit.Start:edit.End])
			edits[i].New = without(edit.New, old, string(c.Before[edit.End:]), isDebris)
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

// debrisIn returns what tells a debug print in a changed file, or nil for a file that is not searched for them.
func debrisIn(c lang.Change) func(statement string) bool {
	if c.After == nil || languages.Of(c.Path) == nil || verdict.IsTest(c.Path) && !languages.HoldsTests(c.Path) {
		return nil
	}
	isPrint := func(line string) bool { return index.IsPrint(c.Path, line) && !logs.MatchString(line) }
	// A new file may be meant to print, and so may a test, or an example.
	mayPrint := c.Before == nil || verdict.IsTest(c.Path) ||
		slices.ContainsFunc(strings.Split(string(c.Before), "\n"), func(line string) bool { return isPrint(line) && strings.ContainsAny(line, "(;") })
	return func(line string) bool {
		return debugger.MatchString(line) || isPrint(line) && !mayPrint || index.IsPrint(c.Path, line) && labelled.MatchString(line)
	}
}

// without drops the debris from lines that take the place of old ones. rest is the text that follows them.
func without(lines, old, rest string, isDebris func(string) bool) string {
	var kept []string
	for lines != "" {
		statement := firstStatement(lines)
		if !isDebris(oneLine(statement)) {
			statement = firstLine(lines)
		}
		lines = lines[len(statement):]
		switch parts := leadingCall.FindStringSubmatch(statement); {
		case strings.Contains(old, strings.TrimSpace(statement)):
			kept = append(kept, statement) // it has only moved
		case parts != nil && (isDebris(parts[2]) || isDebris(parts[2]+";")):
			lines = parts[1] + parts[3] + lines
		case !isDebris(oneLine(statement)):
			kept = append(kept, statement)
		default:
			kept, lines = closeGap(kept, lines, rest)
		}
	}
	return strings.Join(kept, "")
}

// closeGap deals with a new block whose only statement has gone: a condition with no effect goes too,
// and Python needs a filler in any other.
func closeGap(before []string, after, rest string) ([]string, string) {
	if len(before) == 0 {
		return before, after
	}
	opener, next := before[len(before)-1], firstLine(blankLines.ReplaceAllString(after+rest, ""))
	indent, opens := text.Indent(opener), strings.TrimSpace(opener)
	idle := condition.MatchString(opens) && !acts.MatchString(opens)
	switch {
	case len(text.Indent(next)) > len(indent):
	case strings.HasSuffix(opens, "{") && idle && strings.TrimSpace(firstLine(after)) == "}":
		return closeGap(before[:len(before)-1], after[len(firstLine(after)):], rest)
	case strings.HasSuffix(opens, ":") && idle && !otherwise.MatchString(next):
		return closeGap(before[:len(before)-1], after, rest)
	case strings.HasSuffix(opens, ":") && pythonBlock.MatchString(opens):
		return append(before, indent+"    pass"+opener[len(strings.TrimRight(opener, "\r\n")):]), after
	}
	return before, after
}

// firstStatement returns the first line, and those that follow until its brackets are closed.
func firstStatement(text string) string {
	end, open := 0, 0
	for line := range strings.Lines(text) {
		code := literal.ReplaceAllString(line, "")
		if end, open = end+len(line), open+strings.Count(code, "(")-strings.Count(code, ")"); open <= 0 {
			return text[:end]
		}
	}
	return firstLine(text)
}

func firstLine(text string) string {
	for line := range strings.Lines(text) {
		return line
	}
	return ""
}

func oneLine(statement string) string { return strings.Join(strings.Fields(statement), " ") }
