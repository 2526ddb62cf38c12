package conversation

import (
	"regexp"
	"slices"
	"strings"

	"hydranet/internal/contract"
)

// quitting is one reason to stop. The prompt asks for its label. Its words are how a model says the same unasked.
type quitting struct {
	ending       contract.Ending
	cause        string
	label, words *regexp.Regexp
}

const (
	labelStart = `(?m)^[\s>*#_]*`
	cannot     = `(?i)\b(I|we)('m| am| are| was| were)? (cannot|can't|can not|could not|couldn't|unable to|not able to|failed to) `
)

var quittings = []quitting{
	{
		contract.EndedNotABug, "the behaviour is intended", regexp.MustCompile(labelStart + `NOT A BUG\b[\s*_:.—-]*`),
		regexp.MustCompile(`(?i)\b(not|isn't) (really |actually )?a bug\b|\bno bug\b|\bby design\b|\b(is|as) (intended|intentional|designed|documented)\b|\b(intended|expected|documented) behaviou?r\b`),
	},
	{
		contract.EndedGaveUp, "it cannot reproduce the bug", regexp.MustCompile(labelStart + `CANNOT REPRODUCE\b[\s*_:.—-]*`),
		regexp.MustCompile(cannot + `reproduce|(?i)\b(cannot|could not) be reproduced|\b(does not|doesn't) reproduce|\bnot reproducible`),
	},
	{
		contract.EndedGaveUp, "it cannot fix the bug", regexp.MustCompile(labelStart + `CANNOT FIX\b[\s*_:.—-]*`),
		regexp.MustCompile(cannot + `(fix|solve|resolve|find (a|the) (fix|cause|bug))|(?i)\b(cannot|can't) be fixed|\bI give up`),
	},
}

// Quits reads a reply that has no action, and returns nil unless the model means to stop without a fix. After a
// change, "works as intended" is a summary of the fix, and only the label counts as that reason.
func Quits(reply string, changed bool) *contract.Quit {
	for _, q := range quittings {
		if at := q.label.FindStringIndex(reply); at != nil {
			return &contract.Quit{Ending: q.ending, Reason: q.reason(reply[at[1]:]), Sure: true}
		}
	}
	for _, q := range slices.Backward(quittings) {
		if q.words.MatchString(reply) && (!changed || q.ending != contract.EndedNotABug) {
			return &contract.Quit{Ending: q.ending, Reason: q.reason(reply)}
		}
	}
	return nil
}

func (q quitting) reason(words string) string {
	return strings.TrimSuffix("the model says that "+q.cause+": "+shorten(words, 400), ": ")
}

// ConfirmQuit asks a model whether it really means to stop.
func ConfirmQuit() string { return render("confirm_quit", nil) }
