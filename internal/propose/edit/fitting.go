package edit

import (
	"regexp"
	"slices"
	"strings"

	"hydranet/internal/lang/structure"
)

// What a model writes stands alone. These fit it to the place where it goes.

var (
	visibility = regexp.MustCompile(`^\s*(export( default)?|pub(\([\w: ]+\))?) `)
	// declaration is how a function that belongs to nothing begins, up to its parameters.
	declaration = regexp.MustCompile(`^\s*(?:export (?:default )?)?(?:async )?function\b[\s*]*[\w$]+\s*\(`)
	async       = regexp.MustCompile(`\basync\b`)
	lastComma   = regexp.MustCompile(`,(\s*//.*)?\s*$`)
)

// fitOpening keeps what makes the old definition public, a method, a property or the value of an assignment.
func fitOpening(fresh, old string) string {
	if opening := declaration.FindString(fresh); opening != "" && !declaration.MatchString(old) && !strings.Contains(old, "=>") {
		if kept, _, found := strings.Cut(old, "("); found && async.MatchString(kept) == async.MatchString(opening) {
			return kept + "(" + fresh[len(opening):]
		}
	}
	if prefix := visibility.FindString(old); prefix != "" && !visibility.MatchString(fresh) {
		return prefix + strings.TrimLeft(fresh, " \t")
	}
	return fresh
}

// fitEnding keeps the comma after a member of an object.
func fitEnding(fresh, old string) string {
	if lastComma.MatchString(old) && !lastComma.MatchString(fresh) && strings.HasSuffix(strings.TrimRight(fresh, " ;"), "}") {
		return strings.TrimRight(fresh, " ;") + ","
	}
	return fresh
}

// keepStrings undoes the move of those lines of a string which the old definition has as they were written.
func keepStrings(moved, written, old []string, quoted map[int]bool) {
	unmoved := false
	for i := range moved {
		switch {
		case !quoted[i] || !blank(moved[i]) && slices.Contains(old, moved[i]):
			unmoved = false
		case !blank(written[i]) && slices.Contains(old, written[i]):
			unmoved = true
		}
		// A line that the model has changed goes with the one before it.
		if unmoved {
			moved[i] = written[i]
		}
	}
}

// isFree reports whether a new function is called by its bare name, and so cannot stand among methods.
func (m *merger) isFree(s structure.Symbol) bool {
	asMember := regexp.MustCompile(`(\.|::|->)` + regexp.QuoteMeta(s.Short()) + `\b`)
	return s.Parent < 0 && s.Kind == structure.Function && !m.fresh.hasReceiver(s) && !slices.ContainsFunc(m.fresh.lines, asMember.MatchString)
}

var receiver = regexp.MustCompile(`(?m)\(\s*(&('\w+ )?)?(mut )?(self|cls)\b|^func \(`)

// HasReceiver reports whether a function's header names the value that it is a method of.
func HasReceiver(header string) bool { return receiver.MatchString(header) }

func (o outline) hasReceiver(s structure.Symbol) bool { return HasReceiver(o.header(s)) }

func (o outline) header(s structure.Symbol) string {
	return joinLines(o.lines[s.NameLine-1 : min(max(s.HeaderEnd, s.NameLine), len(o.lines))])
}

// holder returns the definition at the top level that a method stands in. It is -1 for an object without a name.
// Any other definition is its own holder.
func (o outline) holder(at int) int {
	s := o.Symbols[at]
	switch {
	case s.Parent >= 0 && (o.Symbols[s.Parent].Kind == structure.Class || o.Symbols[s.Parent].Kind == structure.Variable):
		return o.holder(s.Parent)
	case s.Parent < 0 && lastComma.MatchString(o.lines[s.EndLine-1]):
		return -1
	}
	return at
}
