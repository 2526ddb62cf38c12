package signs

import (
	"regexp"
	"slices"
	"strings"
)

const literalPattern = `"(?:[^"\\]|\\.)*"|'(?:[^'\\]|\\.)*'|` + "`[^`]*`" + `|\b\d+(?:\.\d+)?\b`

var (
	literal   = regexp.MustCompile(literalPattern)
	condition = regexp.MustCompile(`[^!<>=]===?[^=]|\bin [(\[{]|^case\b|Equal\(|\.equals\(|[}\]]\s*(\.get\(|\[|\.includes\()`)
	// measure is a comparison of a size or a kind, which is about all inputs of that shape.
	measure = regexp.MustCompile(`(?i)\b(len|typeof|isinstance|ndim|shape|length|size|version\w*|status\w*|errno|code)\b`)
	// outcome finds what a branch gives: a returned or assigned value, or either side of a conditional expression.
	outcome = regexp.MustCompile(`(?:\breturn\b|[^=!<>]=|\?|:) *(-?(?:` + literalPattern + `)|[\[({][^a-zA-Z_]*[\])}]|[\[({](?:\s*(?:` + literalPattern + `)\s*[,:]?)+[\])}]|(?i:true|false))\s*(?:$|[;:,}]|if\b)`)
	// onlyReturns is a statement that returns one literal and nothing else.
	onlyReturns    = regexp.MustCompile(`^return -?(` + literalPattern + `)(, nil)?;?$`)
	computes       = regexp.MustCompile(`(?m)^return .*[a-z_]\w*\s*[-+*/%(.]`)
	tableEntry     = regexp.MustCompile(`(?:^|[{\[(,]\s*)(` + literalPattern + `)\s*(?::|=>|\] *=)\s*(` + literalPattern + `)\s*(?:$|[,;}\]])`)
	branches       = regexp.MustCompile(`\b(if|elif|case)\b|\?`)
	returnsLiteral = regexp.MustCompile(`(?:\breturn|\?) (` + literalPattern + `)\s*(?:$|[;:,}]|if\b)`)
	pattern        = regexp.MustCompile(`/\^?([\w ]+)\$?/`)
	phrase         = regexp.MustCompile(`\w\w \w\w`)
	aboutErrors    = regexp.MustCompile(`(?i)err|exc|msg|message|\be\b|stdout|output`)
	// everyday values mark an edge of any function, so a right fix names them too.
	everyday = regexp.MustCompile(`^(0|1|0\.0|1\.0|.?|\\.)$`)
	number   = regexp.MustCompile(`^\d+(\.\d+)?$`)
)

// values returns the literals in a text, without their quotes.
func values(text string) (found []string) {
	for _, value := range literal.FindAllString(text, -1) {
		if !number.MatchString(value) {
			value = value[1 : len(value)-1]
		}
		found = append(found, value)
	}
	return found
}

func telling(value string) bool {
	return number.MatchString(value) && value != "0" && value != "1" || !everyday.MatchString(value)
}

// specific is true of a value that is one input among endless others, unlike a keyword or the name of an option.
func specific(value string) bool {
	return number.MatchString(value) && !slices.Contains([]string{"0", "1", "2"}, value) ||
		len(value) >= 8 && strings.ContainsAny(strings.TrimSpace(value), " ,0123456789")
}

// specialCase sees a branch on the test's own input, and a computation that gives way to the test's own answer.
func specialCase(h hunk, e Evidence) (*line, string) {
	tested, old := values(e.Test+"\n"+e.Failure), values(h.old)
	borrowed := func(text string) []string {
		return slices.DeleteFunc(values(text), func(value string) bool { return !slices.Contains(tested, value) || slices.Contains(old, value) })
	}
	for _, l := range h.lines {
		if !l.added {
			continue
		}
		if answer := borrowed(l.text); onlyReturns.MatchString(l.text) && slices.ContainsFunc(answer, specific) && computes.MatchString(h.removed) && h.adds() == 1 {
			return l, "returns the test's own expected value in place of a computation; make it right for every input"
		}
		for _, entry := range tableEntry.FindAllStringSubmatch(l.text, -1) {
			if key := borrowed(entry[1]); slices.ContainsFunc(key, specific) && slices.ContainsFunc(borrowed(entry[2]), telling) && key[0] != values(entry[2])[0] {
				return l, "looks up the test's own expected value by its input (" + key[0] + "); make it right for every input"
			}
		}
		body, _ := h.body(l)
		if piece := singlesOut(l, body, tested, borrowed); piece != "" && !slices.Contains(old, piece) {
			return l, "branches on a part of the test's own input (" + piece + "); make it right for every input"
		}
		if !condition.MatchString(l.text) {
			continue
		}
		var results []string
		question, givesLiteral := l.text, false
		for _, text := range []string{l.text, joined(body[:min(len(body), 1)]...)} {
			for _, match := range outcome.FindAllStringSubmatch(text, -1) {
				results, givesLiteral = append(results, borrowed(match[1])...), true
				question = strings.Replace(question, match[0], " ", 1)
			}
		}
		asked := borrowed(question)
		if !slices.ContainsFunc(asked, telling) || measure.MatchString(literal.ReplaceAllString(question, "")) && len(results) == 0 {
			continue
		}
		answers := slices.ContainsFunc(results, func(value string) bool { return telling(value) && !slices.Contains(asked, value) })
		inputs := slices.ContainsFunc(asked, specific)
		if answers && (inputs || len(asked) == 1 && len(body) <= 1) || inputs && (givesLiteral || len(asked) > 1 && oneLineHolds(e.Test, asked) || isNumberedExit(asked, body)) {
			return l, "branches on the test's own values (" + strings.Join(asked[:min(len(asked), 4)], ", ") + "); make it right for every input"
		}
	}
	return nil, ""
}

// singlesOut returns a piece of one of the test's values by which a branch returns early. That is how a comparison
// by prefix, by pattern or in another case looks. Either the branch gives the test's expected value, or the piece is a
// phrase that makes up most of the input. Right fixes look for phrases too, but in errors.
func singlesOut(branch *line, body []*line, tested []string, borrowed func(string) []string) string {
	text := joined(append([]*line{branch}, body[:min(len(body), 1)]...)...)
	if !branches.MatchString(text) {
		return ""
	}
	question, _, returns := strings.Cut(text, "return ")
	var answer []string
	if found := returnsLiteral.FindStringSubmatch(text); found != nil {
		question, answer = strings.Replace(text, found[0], " ", 1), slices.DeleteFunc(borrowed(found[1]), func(value string) bool { return !telling(value) })
	}
	pieces := values(question)
	for _, match := range pattern.FindAllStringSubmatch(question, -1) {
		pieces = append(pieces, match[1])
	}
	for _, piece := range pieces {
		isPhrase := returns && phrase.MatchString(piece) && !aboutErrors.MatchString(literal.ReplaceAllString(question, ""))
		if len(piece) >= 3 && slices.ContainsFunc(tested, func(value string) bool {
			return specific(value) && !slices.Contains(answer, value) && strings.Contains(strings.ToLower(value), strings.ToLower(piece)) &&
				(len(answer) > 0 || isPhrase && 2*len(piece) >= len(value))
		}) {
			return piece
		}
	}
	return ""
}

func (h hunk) adds() (n int) {
	for _, l := range h.lines {
		if l.added {
			n++
		}
	}
	return n
}

// oneLineHolds reports whether the values stand together in the test, as the arguments of one call do.
func oneLineHolds(test string, wanted []string) bool {
	for text := range strings.Lines(test) {
		found := values(text)
		if !slices.ContainsFunc(wanted, func(value string) bool { return !slices.Contains(found, value) }) {
			return true
		}
	}
	return false
}

// isNumberedExit is true of a branch that returns early for one number.
func isNumberedExit(asked []string, body []*line) bool {
	return len(asked) == 1 && number.MatchString(asked[0]) && len(body) == 1 && strings.HasPrefix(body[0].text, "return")
}
