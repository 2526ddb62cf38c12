package sample

import (
	"path"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"hydranet/internal/propose/conversation"
	"hydranet/internal/text"
)

// failsHere follows the line at which a test fails. A failure's own words seldom say which of several checks it was.
const failsHere = "  <-- fails here"

// ShowTest returns a test's code for a prompt, without its indentation, and marked where its failure says that it
// stopped. The code begins with the test's definition, which is in the file of that name and content.
func ShowTest(code, failure, name string, content []byte) string {
	source, _ := text.Decode(content)
	source = strings.ReplaceAll(source, "\r\n", "\n")
	file, lines := strings.Split(source, "\n"), strings.Split(strings.TrimSpace(strings.ReplaceAll(code, "\r\n", "\n")), "\n")
	start := -1
	for i := range file {
		// Tests of several classes may share a name, so the second line is compared too.
		if strings.HasSuffix(file[i], lines[0]) && (len(lines) == 1 || i+1 < len(file) && file[i+1] == lines[1]) {
			start = i
			break
		}
	}
	if start < 0 {
		return strings.Join(lines, "\n")
	}
	own := 1
	for own < len(lines) && start+own < len(file) && strings.HasPrefix(file[start+own], lines[own]) {
		own++
	}
	// The tables and helpers that follow the definition get the room that it leaves.
	if kept := max(own, linesWithin(lines, partShare)); kept < len(lines) {
		lines = append(lines[:kept], "...")
	}
	named := linesIn(failure, name)
	failing := slices.IndexFunc(named, func(line int) bool { return line > start+1 && line <= start+own })
	if failing >= 0 && len(lines) > 2 {
		at := named[failing] - 1 - start
		// What is too long loses its middle, which must not be this line.
		if lines[at] += failsHere; linesWithin(lines, partShare+slack) < len(lines) && at >= linesWithin(lines, headOf(partShare+slack)) {
			lines = lines[:at+1]
		}
	}
	return strings.ReplaceAll(strings.Join(lines, "\n"), "\n"+indentation(file[start]), "\n")
}

// slack is room, in tokens, for the marks that a test is given.
const slack = 16

// linesWithin counts how many of the first lines fit in some tokens.
func linesWithin(lines []string, tokens int) int {
	for i, line := range lines {
		if tokens -= text.Tokens(line + "\n"); tokens < 0 {
			return i
		}
	}
	return len(lines)
}

func headOf(tokens int) int { return tokens * 2 / 3 }

// abridge leaves whole lines out of the middle of a text that is too long. Its start has the first failure, and its
// end the last word.
func abridge(content string, tokens int) string {
	lines := strings.Split(content, "\n")
	if linesWithin(lines, tokens) == len(lines) {
		return content
	}
	for i, line := range lines {
		lines[i] = conversation.Clip(line, tokens/2)
	}
	head := linesWithin(lines, headOf(tokens))
	backward := slices.Clone(lines[head:])
	slices.Reverse(backward)
	if tail := max(1, linesWithin(backward, tokens-headOf(tokens))); head+tail < len(lines) {
		lines = slices.Replace(lines, head, len(lines)-tail, "...")
	}
	return strings.Join(lines, "\n")
}

// linesIn lists the lines of a file that a failure names.
func linesIn(failure, name string) (lines []int) {
	for _, match := range regexp.MustCompile(`\b`+regexp.QuoteMeta(path.Base(name))+`(?::|", line )(\d+)`).FindAllStringSubmatch(failure, -1) {
		line, _ := strconv.Atoi(match[1])
		lines = append(lines, line)
	}
	return lines
}

func indentation(line string) string { return line[:len(line)-len(strings.TrimLeft(line, " \t"))] }
