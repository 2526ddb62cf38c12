package commitmsg

import (
	"regexp"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"
)

// Style is how a repository writes its subjects. The zero value gives "Sort the values".
type Style struct {
	// Prefix comes first, as in "fix(parser): ", "net/http: " or "[core] ".
	Prefix          string
	Lower, FullStop bool
}

var (
	conventional = regexp.MustCompile(`^(?i:fix|feat|chore|docs|test|refactor|perf|build|ci|style|revert)(\([\w ,./@-]+\))?!?: +`)
	// tagged matches a prefix that says what kind of change follows, and area one that says where it is.
	tagged    = regexp.MustCompile(`^(?:(?:BUG|FIX|ENH|DOC|TST|MAINT|MNT|BLD|CI):? +|:\w+: +|\p{So}\x{FE0F}? +)`)
	bugTag    = regexp.MustCompile(`^(BUG|FIX|:bug:|🐛)`)
	area      = regexp.MustCompile(`^(?:[\w./-]+: +|\[[\w ./-]+\]:? +)`)
	ticket    = regexp.MustCompile(`^\[?[A-Za-z]+-\d+`)
	anyPrefix = regexp.MustCompile(conventional.String() + "|" + tagged.String() + "|" + area.String())
)

// Learn reads a style from a repository's latest subjects, and those of the commits that changed the same files. Both
// lists have the newest first. A habit counts if more than half of the subjects show it.
func Learn(latest, sameFiles []string) Style {
	most := func(subjects []string, shows func(string) bool) bool {
		return 2*len(slices.DeleteFunc(slices.Clone(subjects), func(s string) bool { return !shows(s) })) > len(subjects)
	}
	style := Style{
		Lower: most(latest, func(s string) bool {
			first, _ := utf8.DecodeRuneInString(anyPrefix.ReplaceAllString(s, ""))
			return unicode.IsLower(first)
		}),
		FullStop: most(latest, func(s string) bool { return strings.HasSuffix(s, ".") }),
	}
	scope := func(s string) string {
		if match := conventional.FindStringSubmatch(s); match != nil {
			return match[1]
		}
		return ""
	}
	switch {
	case most(latest, conventional.MatchString):
		if style.Prefix = "fix: "; most(sameFiles, func(s string) bool { return scope(s) != "" }) {
			style.Prefix = "fix" + commonest(sameFiles, scope) + ": "
		}
	case most(latest, tagged.MatchString):
		style.Prefix = commonest(latest, func(s string) string {
			if !bugTag.MatchString(s) {
				return ""
			}
			return tagged.FindString(s)
		})
	case most(latest, area.MatchString):
		style.Prefix = commonest(sameFiles, func(s string) string {
			if ticket.MatchString(s) {
				return "" // it is another bug's number
			}
			return area.FindString(s)
		})
	}
	return style
}

// commonest returns the part that most subjects share, and of equals the one that got there first.
func commonest(subjects []string, part func(string) string) (best string) {
	counts := map[string]int{}
	for _, subject := range subjects {
		if found := part(subject); found != "" {
			if counts[found]++; counts[found] > counts[best] {
				best = found
			}
		}
	}
	return best
}

// plainWord matches a first word whose case may change, which that of a name in code may not.
var plainWord = regexp.MustCompile(`^[A-Za-z][a-z']*( |$)`)

// Subject puts a subject into the style, in place of any that it had. One that is too long loses its last words.
func (s Style) Subject(text string) string {
	text = strings.TrimRight(anyPrefix.ReplaceAllString(inert(text), ""), ". ")
	if plainWord.MatchString(text) && s.Lower {
		text = strings.ToLower(text[:1]) + text[1:]
	} else if plainWord.MatchString(text) {
		text = strings.ToUpper(text[:1]) + text[1:]
	}
	if s.FullStop {
		text += "."
	}
	runes := []rune(s.Prefix + text)
	if len(runes) <= width {
		return string(runes)
	}
	cut := string(runes[:width])
	if end := strings.LastIndexByte(cut, ' '); end > len(s.Prefix) {
		return cut[:end] + "…"
	}
	return string(runes[:width-1]) + "…"
}
