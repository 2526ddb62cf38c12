package verdict

import (
	"path"
	"regexp"
	"slices"
	"strings"

	"hydranet/internal/lang"
	"hydranet/internal/lang/syntax"
	"hydranet/internal/proof/testreport"
)

// Test is a failing test with its code, as far as that could be found.
type Test struct {
	lang.Case
	syntax.Test
	// Name is what it is written as, and Place the file that it is written in.
	Name, Place string
}

var (
	word = regexp.MustCompile(`\w+`)
	// plumbing are calls that tests of any subject make.
	plumbing = regexp.MustCompile(`^(len|str|int|list|dict|set|range|print|open|make|new|append|String|Run|(Error|Fatal|Log|Sprint)f?|Helper|Parallel|` +
		`parametrize|subTest|to[A-Z]\w*|\w*[eE]qual|ok|is|end|plan|throws|require|done|unwrap\w*|expect|Some|Ok|Err|vec|format|to_string|into|from|clone|collect|size|get|of|asList)$`)
)

// subjects are the names of what a test is about.
func (t Test) subjects() []string {
	return slices.DeleteFunc(slices.Clone(t.Calls), plumbing.MatchString)
}

// NamedBy reports whether a text, such as an issue, names the test, its file or what it calls.
func (t Test) NamedBy(text string) bool {
	words := word.FindAllString(strings.ToLower(text), -1)
	return t.Name != "" && strings.Contains(text, t.Name) || t.Place != "" && strings.Contains(text, path.Base(t.Place)) ||
		slices.ContainsFunc(t.subjects(), func(name string) bool { return slices.Contains(words, strings.ToLower(name)) })
}

// akin reports whether a test may fail for the same reason as one of the others. One whose code is unknown may.
func (t Test) akin(others []Test) bool {
	return t.Text == "" && t.ID != t.File || slices.ContainsFunc(others, func(other Test) bool {
		return other.Name == t.Name && other.Place == t.Place || slices.ContainsFunc(t.subjects(), func(name string) bool { return slices.Contains(other.subjects(), name) })
	})
}

// singledOut reports whether the user's command picks this very test.
func (t Test) singledOut(command string) bool {
	return t.Name != "" && slices.Contains(word.FindAllString(command, -1), t.Name) || strings.Contains(t.Name, " ") && strings.Contains(command, t.Name)
}

// Unrelated picks, among a target's red tests, those that are red for another reason than the bug: they lack a
// service or a package, or the issue is about others with which they have nothing in common.
func Unrelated(red []Test, issue, command string) (unrelated []string) {
	lacking := func(t Test) bool {
		return testreport.LacksService(t.Message) || testreport.MissingModule(t.Message) != ""
	}
	about := slices.DeleteFunc(slices.Clone(red), func(t Test) bool { return !t.NamedBy(issue) })
	othersRun := slices.ContainsFunc(red, func(t Test) bool { return !lacking(t) })
	for _, t := range red {
		if !t.singledOut(command) && !t.NamedBy(issue) && (lacking(t) && othersRun || len(about) > 0 && !t.akin(about)) {
			unrelated = append(unrelated, t.ID)
		}
	}
	return unrelated
}

// Distant picks the target's red tests that a patch leaves just as they were, and that have nothing in common with
// those that it fixes. Nothing says that they are the bug's, or that they are not.
func Distant(red []Test, trial Trial, issue, command string) (distant []string) {
	fixedIDs, after := trial.Fixed(), byID(trial.After)
	fixed := slices.DeleteFunc(slices.Clone(red), func(t Test) bool { return !slices.Contains(fixedIDs, t.ID) })
	for _, t := range red {
		if len(fixed) > 0 && t.Parent == "" && failsAlike(t.Case, after[t.ID]) && !slices.Contains(trial.Unrelated, t.ID) &&
			!t.singledOut(command) && !t.NamedBy(issue) && !t.akin(fixed) {
			distant = append(distant, t.ID)
		}
	}
	return distant
}

// StillUnrelated keeps those of the unrelated tests whose failure the patch does not change.
func (t Trial) StillUnrelated() []string {
	before, after := byID(t.Before), byID(t.After)
	return slices.DeleteFunc(slices.Clone(t.Unrelated), func(id string) bool { return !failsAlike(before[id], after[id]) })
}

// passing matches what differs from run to run in one failure: addresses, times and ports.
var passing = regexp.MustCompile(`0x[0-9a-f]+|\d+\.\d+m?s|\d{4,}`)

func failsAlike(a, b lang.Case) bool {
	return a.Broken() && b.Broken() && passing.ReplaceAllString(Headline(a.Message), "") == passing.ReplaceAllString(Headline(b.Message), "")
}
