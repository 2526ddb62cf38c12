package reaper

import (
	"regexp"
	"slices"
	"strings"

	"hydranet/internal/code/index"
)

// maxPrint bounds the bytes of a statement that is read as a print.
const maxPrint = 2000

var (
	literal = regexp.MustCompile(`"(\\.|[^"\\])*"|'(\\.|[^'\\])*'`)
	// guard is a condition, and guarded one with a call on the same line.
	guard   = regexp.MustCompile(`^if\b.*[:{)]$`)
	guarded = regexp.MustCompile(`^if\b.*?[:{)] +([\w.:]+(!?\(| <<).*?)( *\})?$`)
	// printing matches the kinds of some statements, as kindOf spells them.
	printing = regexp.MustCompile(`^(p|\?p+\}?)+$`)
	imported = regexp.MustCompile(`^import (sys|pprint|logging|traceback)(; *|$)`)
)

// OnlyPrints reports whether all that a hunk adds or removes is statements that print, perhaps under a condition.
func (h Hunk) OnlyPrints() bool {
	var kinds, statement string
	for line := range strings.Lines(h.Text) {
		statement += literal.ReplaceAllString(strings.TrimSpace(line), `""`)
		if len(statement) > maxPrint {
			return false
		}
		if strings.Count(statement, "(") <= strings.Count(statement, ")") {
			kinds, statement = kinds+h.kindOf(statement, line), ""
		}
	}
	return statement == "" && printing.MatchString(kinds)
}

// kindOf is "p" for a print or its import, "?" for a condition, "}" for the end of a block, and "x" for other code.
func (h Hunk) kindOf(statement, lastLine string) string {
	switch call := guarded.ReplaceAllString(imported.ReplaceAllString(statement, ""), "$1"); {
	case statement == "" || statement == "}":
		return statement
	case call == "" || index.IsPrint(h.File, call) || index.IsPrint(h.File, lastLine):
		return "p"
	case guard.MatchString(statement) && call == statement:
		return "?"
	default:
		return "x"
	}
}

// investigating turns a change that only prints, and each run of the code until the next real change, into a look at
// the program. The test is bound to fail as before, so only a look that shows nothing new counts against the attempt.
func (t *Tracker) investigating(steps []Step) []Step {
	steps = slices.Clone(steps)
	for i, step := range steps {
		if step.changedFiles() {
			t.Printing = !slices.ContainsFunc(step.Hunks, func(h Hunk) bool { return !h.OnlyPrints() })
		}
		if t.Printing && (step.changedFiles() || step.Kind == Test || step.Kind == Command) {
			steps[i] = Step{Kind: Look, Action: step.Action, Output: step.Output}
		}
	}
	return steps
}
