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

const cannot = `(?i)\b(I|we)('m| am| are| was| were)? (cannot|can't|can not|could not|couldn't|unable to|not able to|failed to) `

// label matches words that begin a line: in capitals, or else as a sentence of their own.
func label(words string) *regexp.Regexp {
	return regexp.MustCompile(`(?m)^[\s>*#_]*(` + words + `\b|(?i:` + words + `)[*_]*[.:])[\s*_:.—-]*`)
}

// denied is how a diagnosis speaks of the intended behaviour.
var denied = regexp.MustCompile(`(?i)(\bnot|n't|\bno longer|\bshould|\bmust|\bto) (\w+ ){0,2}(intended|intentional|design|designed|documented|expected)\b`)

// caveats are the limits of a fix, at the end of its summary.
var caveats = regexp.MustCompile(`(?ims)^[ \t>*#-]*caveats?[* ]*:.*`)

var quittings = []quitting{
	{
		contract.EndedNotABug, "the behaviour is intended", label("NOT A BUG"),
		regexp.MustCompile(`(?i)\b(not|isn't) (really |actually )?a bug\b|\bno bug\b|\bby design\b|\b(works|working|behaves|behaving) (exactly )?as (intended|designed|documented)\b|` +
			`(\bis|'s) ((intended|intentional)([.,;:]|$)|(the )?(intended|expected|documented) behaviou?r\b)`),
	},
	{
		contract.EndedGaveUp, "it cannot reproduce the bug", label("CANNOT REPRODUCE"),
		regexp.MustCompile(cannot + `reproduce|(?i)\b(cannot|could not) be reproduced|\b(does not|doesn't) reproduce|\bnot reproducible`),
	},
	{
		contract.EndedGaveUp, "it cannot fix the bug", label("CANNOT FIX"),
		regexp.MustCompile(cannot + `(fix|solve|resolve|find (a|the) (fix|cause|bug))|(?i)\b(cannot|can't) be fixed|\bI give up`),
	},
}

// Quits reads a reply that has no action, and returns nil unless the model means to stop without a fix. After a
// change, "works as intended" is a summary of the fix, and only the label counts as that reason.
func Quits(reply string, changed bool) *contract.Quit {
	for _, q := range quittings {
		if at := q.label.FindStringIndex(reply); at != nil {
			return &contract.Quit{Ending: q.ending, Reason: q.reason(reply[:at[0]] + reply[at[1]:]), Sure: true}
		}
	}
	said := denied.ReplaceAllString(strings.ReplaceAll(caveats.ReplaceAllString(reply, ""), "’", "'"), "")
	for _, q := range slices.Backward(quittings) {
		if q.words.MatchString(said) && (!changed || q.ending != contract.EndedNotABug) {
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
