package edit

import (
	"regexp"
	"strings"
)

var (
	comment = regexp.MustCompile(`^\s*(#+|//+|\{?/\*+|<!--|--)\s*`)
	// These are narrow on purpose: "leave the value unchanged" is an honest comment.
	codeWords = `(code|file|function|functions|class|methods?|imports|implementation|logic|definitions|tests|content|body|lines|module)`
	elision   = regexp.MustCompile(`(?i)^[(\[]?(\.\.\.|…)` +
		`|^[(\[]?(the )?(rest|remainder) of (the |your |this )?(\w+ )?` + codeWords + `\b` +
		`|^[(\[]?(keep |all )?(the |your )?(existing|previous|original|other|remaining|unchanged) (\w+ )?` + codeWords + `( goes| go)?( here| above| below| as is)?\W*$` +
		`|\b(` + codeWords + `|rest|remainder|everything else)\W+((is|are|remains?|stays?) )?(unchanged|the same\W*$|as (before|is|it is|they are)|omitted)` +
		`|^[(\[]?(same as (before|above)|unchanged|no changes?( here)?|omitted for brevity)\W*$`)
)

// checkElision refuses a change in which a new placeholder stands where code was.
func checkElision(path string, old, fresh []string) *Refusal {
	before := trimmedSet(old)
	removed := len(before) - inCommon(before, trimmedSet(fresh))
	for _, line := range fresh {
		text := strings.TrimSpace(line)
		placeholder := comment.MatchString(text) && elision.MatchString(comment.ReplaceAllString(text, "")) || text == "..." && removed > 2
		if placeholder && removed > 0 && !before[text] {
			return refuse(Elided, path, "In %s, the line %s would replace real code, which would be lost. Send a SEARCH/REPLACE block with only the lines that change, and no placeholder.", path, quote(line))
		}
	}
	return nil
}
