package edit

import (
	"fmt"
	"strconv"
	"strings"
	"unicode"
)

const (
	maxCandidates = 8
	maxExcerpt    = 30
)

// excerpt shows lines as they are, with no numbers, so that the model can copy them.
func excerpt(file []string, start, end int) string {
	start = max(min(start, len(file)-1), 0)
	end = min(end, len(file), start+maxExcerpt)
	var b strings.Builder
	fmt.Fprintf(&b, "lines %d-%d:\n```\n", start+1, end)
	for _, line := range file[start:end] {
		b.WriteString(strings.ToValidUTF8(clip(line), "\ufffd") + "\n")
	}
	return b.String() + "```"
}

func ambiguous(path string, file []string, found []change) *Refusal {
	var numbers, shown []string
	for i, c := range found[:min(len(found), maxCandidates)] {
		numbers = append(numbers, strconv.Itoa(c.start+1))
		if i < 3 {
			shown = append(shown, excerpt(file, c.start-2, min(c.end, c.start+6)+1))
		}
	}
	if len(found) > maxCandidates {
		numbers = append(numbers, "and more")
	}
	return refuse(Ambiguous, path, "The SEARCH text matches several places in %s, at lines %s. Add the lines round the one you mean, until it matches only there.\n%s",
		path, strings.Join(numbers, ", "), strings.Join(shown, "\n"))
}

func noMatch(path string, file, search, replace []string) *Refusal {
	message := "The SEARCH text is not in " + path + "."
	if wanted := trimBlank(replace); len(wanted) > 0 && len(occurrences(file, wanted, strings.TrimSpace)) == 1 {
		message += " The REPLACE text is there already, so this edit may have been made before."
	}
	start := nearest(file, search)
	if start < 0 {
		return refuse(NoMatch, path, "%s Nothing in the file is like it. Read the file, and copy the lines to change exactly.", message)
	}
	return refuse(NoMatch, path, "%s It must repeat the file's lines exactly, with their indentation and comments. The nearest are %s",
		message, excerpt(file, start-2, start+len(search)+2))
}

func words(text string) []string {
	return strings.FieldsFunc(text, func(r rune) bool { return !unicode.IsLetter(r) && !unicode.IsDigit(r) })
}

// nearest finds the window of file whose words are most like those of search, or returns -1.
func nearest(file, search []string) int {
	// missing counts how many more of each word search has than the window.
	missing, wanted := map[string]int{}, 0
	for _, word := range words(strings.Join(search, "\n")) {
		missing[word]++
		wanted++
	}
	best, bestScore, shared, size := -1, 0.25, 0, 0
	for end := range file {
		for _, word := range words(file[end]) {
			if missing[word]--; missing[word] >= 0 {
				shared++
			}
			size++
		}
		start := end + 1 - len(search)
		if start > 0 {
			for _, word := range words(file[start-1]) {
				if missing[word]++; missing[word] > 0 {
					shared--
				}
				size--
			}
		}
		if score := 2 * float64(shared) / float64(wanted+size+1); score > bestScore {
			best, bestScore = max(start, 0), score
		}
	}
	return best
}

// trimmedSet holds the lines without their indentation.
func trimmedSet(lines []string) map[string]bool {
	set := map[string]bool{}
	for _, line := range lines {
		set[strings.TrimSpace(line)] = true
	}
	delete(set, "")
	return set
}
