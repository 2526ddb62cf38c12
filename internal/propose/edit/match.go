package edit

import (
	"maps"
	"regexp"
	"slices"
	"strings"
	"unicode"

	"hydranet/internal/text"
)

// tier is one way of finding a search text. It returns a change for every place where it fits.
type tier func(file, search, replace []string) []change

// locate tries the tiers from strictest to loosest. The first that fits anywhere decides, and must
// fit in one place only: a looser tier never settles what a stricter one found ambiguous.
func locate(file []string, b Block) (change, *Refusal) {
	tiers := []tier{exactLines, looseLineEnds, shiftedIndentation, ignoringBlankLines, withinLines, withoutLineNumbers}
	if !strings.HasSuffix(b.Search, "\n") { // a tool's argument, which may start and end inside a line
		tiers = []tier{exactLines, withinLines, looseLineEnds, shiftedIndentation, ignoringBlankLines, withoutLineNumbers}
	}
	search, replace := splitLines(b.Search), splitLines(b.Replace)
	for _, fits := range tiers {
		found := fits(file, search, replace)
		if placed := slices.IndexFunc(found, func(c change) bool { return c.start+1 == b.Line }); placed >= 0 {
			return found[placed], nil
		}
		if len(found) == 1 {
			return found[0], nil
		}
		if len(found) > 1 {
			return change{}, ambiguous(b.Path, file, found)
		}
	}
	return change{}, noMatch(b.Path, file, search, replace)
}

// occurrences lists where search starts in file, comparing lines in the form that view gives them.
func occurrences(file, search []string, view func(string) string) []int {
	var starts []int
	for start := 0; start+len(search) <= len(file); start++ {
		if slices.EqualFunc(file[start:start+len(search)], search, func(a, b string) bool { return view(a) == view(b) }) {
			starts = append(starts, start)
		}
	}
	return starts
}

func exactLines(file, search, replace []string) (found []change) {
	for _, start := range occurrences(file, search, func(s string) string { return s }) {
		found = append(found, change{start, start + len(search), replace})
	}
	return found
}

func looseLineEnds(file, search, replace []string) (found []change) {
	for _, start := range occurrences(file, search, func(s string) string { return strings.TrimRightFunc(s, unicode.IsSpace) }) {
		end := start + len(search)
		found = append(found, change{start, end, restore(file[start:end], search, replace, replace)})
	}
	return found
}

func shiftedIndentation(file, search, replace []string) (found []change) {
	for _, start := range occurrences(file, search, strings.TrimSpace) {
		end := start + len(search)
		if shifted, ok := reindent(file[start:end], search, replace); ok {
			found = append(found, change{start, end, restore(file[start:end], search, replace, shifted)})
		}
	}
	return found
}

func ignoringBlankLines(file, search, replace []string) (found []change) {
	var dense []string
	var position []int
	for i, line := range file {
		if !blank(line) {
			dense, position = append(dense, line), append(position, i)
		}
	}
	search, replace = slices.DeleteFunc(slices.Clone(search), blank), trimBlank(replace)
	for _, c := range shiftedIndentation(dense, search, replace) {
		start, end := position[c.start], position[c.end-1]+1
		found = append(found, change{start, end, keepGaps(file[start:end], c.lines)})
	}
	return found
}

// keepGaps puts back the blank lines between two old lines that are still neighbours.
func keepGaps(old, lines []string) (out []string) {
	gaps := map[[2]string][]string{}
	for previous, i := 0, 1; i < len(old); i++ {
		if !blank(old[i]) {
			gaps[[2]string{old[previous], old[i]}], previous = old[previous+1:i], i
		}
	}
	for i, line := range lines {
		if i > 0 {
			out = append(out, gaps[[2]string{lines[i-1], line}]...)
		}
		out = append(out, line)
	}
	return out
}

// withinLines matches text that starts or ends inside a line, though not inside a word.
func withinLines(file, search, replace []string) (found []change) {
	text, needle := strings.Join(file, "\n"), strings.Join(search, "\n")
	lineNumber, counted := 0, 0
	for from := 0; len(found) <= maxCandidates; from++ {
		offset := strings.Index(text[min(from, len(text)):], needle)
		if offset < 0 {
			break
		}
		from += offset
		to := from + len(needle)
		if splitsWord(text, from) || splitsWord(text, to) {
			continue
		}
		lineNumber, counted = lineNumber+strings.Count(text[counted:from], "\n"), from
		before := text[strings.LastIndexByte(text[:from], '\n')+1 : from]
		after, _, _ := strings.Cut(text[to:], "\n")
		found = append(found, change{lineNumber, lineNumber + len(search), strings.Split(before+strings.Join(replace, "\n")+after, "\n")})
	}
	return found
}

func splitsWord(text string, at int) bool {
	isWord := func(c byte) bool { return c == '_' || c >= '0' && c <= '9' || c|0x20 >= 'a' && c|0x20 <= 'z' }
	return at > 0 && at < len(text) && isWord(text[at-1]) && isWord(text[at])
}

var lineNumberPrefix = regexp.MustCompile(`^\s*\d+(\t|\s*[:|│→] ?|$)`)

// withoutLineNumbers forgives text copied from a numbered listing.
func withoutLineNumbers(file, search, replace []string) []change {
	strip := func(lines []string) (out []string) {
		for _, line := range lines {
			out = append(out, lineNumberPrefix.ReplaceAllString(line, ""))
		}
		return out
	}
	if slices.ContainsFunc(search, func(line string) bool { return !lineNumberPrefix.MatchString(line) }) || len(trimBlank(strip(search))) == 0 {
		return nil
	}
	return shiftedIndentation(file, strip(search), strip(replace))
}

// restore returns adjusted, but with the file's own text for each line that replace repeats from search.
func restore(matched, search, replace, adjusted []string) []string {
	originals := map[string][]string{}
	for i, line := range search {
		originals[line] = append(originals[line], matched[i])
	}
	out := slices.Clone(adjusted)
	for i, line := range replace {
		if kept := originals[line]; len(kept) > 0 {
			out[i], originals[line] = kept[0], kept[1:]
		}
	}
	return out
}

// reindent finds the one rule that turns the indentation of search into that of matched, and applies
// it to replace. Without such a rule the two differ in structure, which in Python is meaning.
func reindent(matched, search, replace []string) ([]string, bool) {
	first := slices.IndexFunc(search, func(line string) bool { return !blank(line) })
	// Each pair is one level of indentation as the model wrote it, and as the file has it.
	for _, unit := range [][2]string{{"", ""}, {"    ", "\t"}, {"  ", "\t"}, {"\t", "    "}, {"\t", "  "}, {"    ", "  "}, {"  ", "    "}} {
		convert := func(line string) string { return strings.ReplaceAll(text.Indent(line), unit[0], unit[1]) }
		from, to := convert(search[first]), text.Indent(matched[first])
		for from != "" && to != "" && from[len(from)-1] == to[len(to)-1] {
			from, to = from[:len(from)-1], to[:len(to)-1]
		}
		shift := func(lines []string) []string {
			out := make([]string, len(lines))
			for i, line := range lines {
				if !blank(line) {
					out[i] = to + strings.TrimPrefix(convert(line), from) + strings.TrimLeft(line, " \t")
				}
			}
			return out
		}
		sameIndent := func(a, b string) bool { return blank(a) || text.Indent(a) == text.Indent(b) }
		if (from == "" || to == "") && slices.EqualFunc(matched, shift(search), sameIndent) {
			return shift(replace), true
		}
	}
	return nil, false
}

// inCommon counts the lines that two sets have in common.
func inCommon(a, b map[string]bool) int {
	return len(slices.DeleteFunc(slices.Collect(maps.Keys(a)), func(line string) bool { return !b[line] }))
}
