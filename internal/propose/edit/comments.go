package edit

import (
	"slices"
	"strings"

	"github.com/aymanbagabas/go-udiff/lcs"
)

// statement is a line of code, with the comments and blank lines above it.
type statement struct {
	above []string
	line  string
}

// commentMark begins a comment that ends with its line. It is empty in a dialect that has none.
func (o outline) commentMark() string {
	if at := slices.IndexFunc(o.dialect.Comments, func(marks [2]string) bool { return marks[1] == "\n" }); at >= 0 {
		return o.dialect.Comments[at][0]
	}
	return ""
}

func (o outline) statementsOf(lines []string) (statements []statement, below []string) {
	quoted := o.quoted(lines)
	for i, line := range lines {
		if !quoted[i] && (blank(line) || strings.HasPrefix(strings.TrimSpace(line), o.commentMark())) {
			below = append(below, line)
		} else {
			statements, below = append(statements, statement{below, line}), nil
		}
	}
	return statements, below
}

// keepComments gives the lines of a function that stay the comments and blank lines that they had. A model that is
// asked for code alone leaves them out.
func (o outline) keepComments(fresh, old []string) (lines []string) {
	if o.commentMark() == "" {
		return fresh
	}
	before, _ := o.statementsOf(old)
	after, below := o.statementsOf(fresh)
	var oldCode, freshCode []string
	for _, s := range after {
		freshCode = append(freshCode, s.line)
	}
	for _, s := range before {
		at := slices.IndexFunc(freshCode, func(code string) bool {
			rest, found := strings.CutPrefix(s.line, code)
			return found && !blank(code) && strings.HasPrefix(rest, " ") && strings.HasPrefix(strings.TrimSpace(rest), o.commentMark())
		})
		if oldCode = append(oldCode, s.line); at >= 0 {
			oldCode[len(oldCode)-1] = freshCode[at]
		}
	}
	write := func(statements []statement) {
		for _, s := range statements {
			lines = append(append(lines, s.above...), s.line)
		}
	}
	done := 0
	for _, d := range lcs.DiffLines(oldCode, freshCode) {
		write(before[done:d.Start])
		switch written := after[d.ReplStart:d.ReplEnd]; {
		case d.Start < d.End && len(written) > 0:
			written[0].above = before[d.Start].above
		case len(written) == 0 && d.End < len(before) && !slices.ContainsFunc(before[d.Start].above, blank):
			before[d.End].above = trimBlank(before[d.End].above) // the gap was below what is gone
		}
		write(after[d.ReplStart:d.ReplEnd])
		done = d.End
	}
	write(before[done:])
	return append(lines, below...)
}
