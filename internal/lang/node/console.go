package node

import (
	"path"
	"regexp"
	"slices"
	"strings"

	"hydranet/internal/lang"
)

var (
	jestTotals = regexp.MustCompile(`(?m)^Tests: +.*\d+ total$`)
	jestFile   = regexp.MustCompile(`^ ?(?:PASS|FAIL) +(?:\S+ )??(\S+\.\w+)(?: \(.*\))?$`)
	jestTest   = regexp.MustCompile(`^( +)(✓|✕|○ skipped|✎ todo) (.*?)(?: \(\d+ m?s\))?$`)
	jestStatus = map[string]lang.Status{"✓": lang.Passed, "✕": lang.Failed, "○ skipped": lang.Skipped, "✎ todo": lang.Skipped}
)

func parseJest(console string) (lang.Results, bool) {
	p := lang.Results{Runner: "jest"}
	totals := jestTotals.FindAllString(console, -1)
	console, _, _ = strings.Cut(console, "\nSummary of all failing tests\n")
	var file string
	var lines []string
	for _, line := range strings.Split(console, "\n") {
		if match := jestFile.FindStringSubmatch(line); match != nil {
			p.Cases = append(p.Cases, jestCases(file, lines)...)
			file, lines = path.Clean(match[1]), nil
		} else if file != "" {
			lines = append(lines, line)
		}
	}
	p.Cases = append(p.Cases, jestCases(file, lines)...)
	counts := lang.Tallies(totals)
	p.Expect(counts["failed"], "failed", lang.Failed)
	p.Expect(counts["passed"], "passed", lang.Passed)
	return p, totals != nil
}

// jestCases reads one file's part of the output: a tree of tests if jest was verbose, then a block per failure.
func jestCases(file string, lines []string) []lang.Case {
	var cases []lang.Case
	var describes []string
	for _, line := range lines {
		if strings.TrimSpace(line) == "" || strings.HasPrefix(line, "  ● ") {
			break
		}
		depth := min(max((len(line)-len(strings.TrimLeft(line, " ")))/2-1, 0), len(describes))
		describes = describes[:depth]
		if match := jestTest.FindStringSubmatch(line); match != nil {
			id := file + "::" + strings.Join(append(describes, match[3]), " > ")
			cases = append(cases, lang.Case{ID: id, File: file, Status: jestStatus[match[2]]})
		} else {
			describes = append(describes, strings.TrimSpace(line))
		}
	}
	verbose := len(cases) > 0
	for _, block := range strings.Split("\n"+strings.Join(lines, "\n"), "\n  ● ")[1:] {
		block, _, _ = strings.Cut(block, "\nTest Suites: ")
		title, message, _ := strings.Cut(block, "\n")
		c := lang.Case{ID: file + "::" + strings.ReplaceAll(title, " › ", " > "), File: file, Status: lang.Failed, Message: message}
		at := slices.IndexFunc(cases, func(k lang.Case) bool { return k.ID == c.ID && k.Status == lang.Failed && k.Message == "" })
		switch {
		case title == "Test suite failed to run":
			cases = append(cases, lang.Case{ID: file, File: file, Status: lang.Errored, Message: message})
		case at >= 0:
			cases[at] = c
		case !verbose && title != "Console":
			cases = append(cases, c)
		}
	}
	return cases
}
