package sample

import (
	"path"
	"regexp"
	"slices"
	"strconv"
	"strings"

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
	named := linesIn(failure, name)
	failing := slices.IndexFunc(named, func(line int) bool {
		at := line - 1 - start
		return at > 0 && at < len(lines) && line <= len(file) && slices.Equal(lines[1:at+1], file[start+1:line])
	})
	if failing >= 0 && len(lines) > 2 {
		at := named[failing] - 1 - start
		// What is too long loses its middle, which must not be this line.
		if lines[at] += failsHere; text.Tokens(code) > partShare && text.Tokens(strings.Join(lines[:at], "\n")) > partShare/3 {
			lines = lines[:at+1]
		}
	}
	return strings.ReplaceAll(strings.Join(lines, "\n"), "\n"+indentation(file[start]), "\n")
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
