package testreport

import (
	"fmt"
	"path"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

// parseConsole reads a runner's colour-free output. It returns false if it knows none of it.
func parseConsole(console string) (parsed, bool) {
	for _, parse := range []func(string) (parsed, bool){parsePytest, parseUnittest, parseJest} {
		if p, ok := parse(console); ok {
			return p, true
		}
	}
	return parsed{}, false
}

var tally = regexp.MustCompile(`(\d+) ([a-z]+)`)

// tallies adds up phrases such as "3 failed, 10 passed", in any order.
func tallies(lines []string) map[string]int {
	counts := map[string]int{}
	for _, match := range tally.FindAllStringSubmatch(strings.Join(lines, "\n"), -1) {
		n, _ := strconv.Atoi(match[1])
		counts[match[2]] += n
	}
	return counts
}

// expect distrusts a parse that did not find as many tests as the runner's own totals.
func (p *parsed) expect(total int, what string, statuses ...Status) {
	found := 0
	for _, c := range p.cases {
		if slices.Contains(statuses, c.Status) {
			found++
		}
	}
	if found != total {
		p.distrust(fmt.Sprintf("%s counts %d %s tests, but its output names %d", p.runner, total, what, found))
	}
}

var (
	pytestTotals   = regexp.MustCompile(`(?m)^=* ?((\d+ [a-z ]+(, )?)+|no tests ran) in [\d.]+ ?s.*$`)
	pytestSummary  = regexp.MustCompile(`(?m)^(PASSED|FAILED|ERROR|XFAIL|XPASS) (\S+\.py(?:::[^\s\[]+(?:\[.*?\])?)?)(?: (?:- )?(.*))?$`)
	pytestVerbose  = regexp.MustCompile(`(?m)^(\S+\.py::.+?) (PASSED|FAILED|ERROR|SKIPPED|XFAIL|XPASS)(?: .*)?$`)
	pytestConftest = regexp.MustCompile(`(?ms)^ImportError while loading conftest '(?:/workspace/)?([^']+)'.*`)
	pytestStatus   = map[string]Status{
		"PASSED": Passed, "FAILED": Failed, "ERROR": Errored, "SKIPPED": Skipped, "XFAIL": Skipped, "XPASS": Skipped,
	}
)

func parsePytest(console string) (parsed, bool) {
	p := parsed{runner: "pytest"}
	totals := pytestTotals.FindAllString(console, -1)
	if match := pytestConftest.FindStringSubmatch(console); match != nil && totals == nil {
		p.cases = []Case{{ID: match[1], File: match[1], Status: Errored, Message: match[0]}}
		p.distrust("pytest could not load " + match[1] + ", so no test ran")
		return p, true
	}
	// A test may be named in several lines, as when it passes and then its teardown fails. The worst one counts.
	index := map[string]int{}
	lines := map[string]bool{}
	add := func(id, word, message string) {
		file, _, _ := strings.Cut(id, "::")
		c := Case{ID: id, File: file, Status: pytestStatus[word], Message: message}
		lines[word+" "+id] = true
		if at, seen := index[id]; !seen {
			index[id], p.cases = len(p.cases), append(p.cases, c)
		} else if c.Broken() {
			p.cases[at] = c
		}
	}
	for _, match := range pytestVerbose.FindAllStringSubmatch(console, -1) {
		add(match[1], match[2], "")
	}
	for _, match := range pytestSummary.FindAllStringSubmatch(console, -1) {
		add(match[2], match[1], match[3])
	}
	if totals == nil {
		p.distrust("pytest ended before it printed its totals")
		return p, strings.Contains(console, "= test session starts =")
	}
	counts, named := tallies(totals), map[string]int{}
	for line := range lines {
		word, _, _ := strings.Cut(line, " ")
		named[word]++
	}
	if named["PASSED"] != counts["passed"] || named["FAILED"] != counts["failed"] || named["ERROR"] != counts["error"]+counts["errors"] {
		p.distrust("the tests that pytest names do not add up to its totals: " + strings.Trim(totals[len(totals)-1], "= "))
	}
	return p, true
}

var (
	unittestTotal = regexp.MustCompile(`(?m)^Ran (\d+ test)s? in [\d.]+s$`)
	// A test with a docstring takes two lines.
	unittestVerbose = regexp.MustCompile(`(?m)^(\w+) \(([\w.]+)\)(?:\n.*?)?? \.\.\. (ok|FAIL|ERROR|skipped.*|expected failure|unexpected success)?$`)
	unittestFailure = regexp.MustCompile(`^(FAIL|ERROR): (\w[\w.]*) \(([\w.]+)\)`)
	unittestRule    = strings.Repeat("=", 70) + "\n"
	unittestStatus  = map[string]Status{"ok": Passed, "FAIL": Failed, "ERROR": Errored, "unexpected success": Failed, "": Errored}
)

func parseUnittest(console string) (parsed, bool) {
	p := parsed{runner: "unittest"}
	index := map[string]int{}
	// Since Python 3.11 the parentheses repeat the method's name.
	id := func(name, owner string) string { return strings.TrimSuffix(owner, "."+name) + "::" + name }
	for _, match := range unittestVerbose.FindAllStringSubmatch(console, -1) {
		status, known := unittestStatus[match[3]]
		if !known {
			status = Skipped
		}
		index[id(match[1], match[2])] = len(p.cases)
		p.cases = append(p.cases, Case{ID: id(match[1], match[2]), Status: status})
	}
	for _, block := range strings.Split(console, unittestRule)[1:] {
		match := unittestFailure.FindStringSubmatch(block)
		if match == nil {
			continue
		}
		block, _, _ = strings.Cut(block, strings.Repeat("-", 70)+"\nRan ")
		c := Case{ID: id(match[2], match[3]), Status: unittestStatus[match[1]], Message: block}
		if at, seen := index[c.ID]; seen {
			p.cases[at] = c
		} else {
			index[c.ID], p.cases = len(p.cases), append(p.cases, c)
		}
	}
	totals := unittestTotal.FindAllString(console, -1)
	if totals == nil {
		p.distrust("unittest ended before it printed its totals")
		return p, len(p.cases) > 0
	}
	counts := tallies(totals)
	p.expect(counts["test"]+counts["tests"], "run", Passed, Failed, Errored, Skipped)
	return p, true
}

var (
	jestTotals = regexp.MustCompile(`(?m)^Tests: +.*\d+ total$`)
	jestFile   = regexp.MustCompile(`^ ?(?:PASS|FAIL) +(?:\S+ )??(\S+\.\w+)(?: \(.*\))?$`)
	jestTest   = regexp.MustCompile(`^( +)(✓|✕|○ skipped|✎ todo) (.*?)(?: \(\d+ m?s\))?$`)
	jestStatus = map[string]Status{"✓": Passed, "✕": Failed, "○ skipped": Skipped, "✎ todo": Skipped}
)

func parseJest(console string) (parsed, bool) {
	p := parsed{runner: "jest"}
	totals := jestTotals.FindAllString(console, -1)
	console, _, _ = strings.Cut(console, "\nSummary of all failing tests\n")
	var file string
	var lines []string
	for _, line := range strings.Split(console, "\n") {
		if match := jestFile.FindStringSubmatch(line); match != nil {
			p.cases = append(p.cases, jestCases(file, lines)...)
			file, lines = path.Clean(match[1]), nil
		} else if file != "" {
			lines = append(lines, line)
		}
	}
	p.cases = append(p.cases, jestCases(file, lines)...)
	counts := tallies(totals)
	p.expect(counts["failed"], "failed", Failed)
	p.expect(counts["passed"], "passed", Passed)
	return p, totals != nil
}

// jestCases reads one file's part of the output: a tree of tests if jest was verbose, then a block per failure.
func jestCases(file string, lines []string) []Case {
	var cases []Case
	var describes []string
	for _, line := range lines {
		if strings.TrimSpace(line) == "" || strings.HasPrefix(line, "  ● ") {
			break
		}
		depth := min(max((len(line)-len(strings.TrimLeft(line, " ")))/2-1, 0), len(describes))
		describes = describes[:depth]
		if match := jestTest.FindStringSubmatch(line); match != nil {
			id := file + "::" + strings.Join(append(describes, match[3]), " > ")
			cases = append(cases, Case{ID: id, File: file, Status: jestStatus[match[2]]})
		} else {
			describes = append(describes, strings.TrimSpace(line))
		}
	}
	verbose := len(cases) > 0
	for _, block := range strings.Split("\n"+strings.Join(lines, "\n"), "\n  ● ")[1:] {
		block, _, _ = strings.Cut(block, "\nTest Suites: ")
		title, message, _ := strings.Cut(block, "\n")
		c := Case{ID: file + "::" + strings.ReplaceAll(title, " › ", " > "), File: file, Status: Failed, Message: message}
		at := slices.IndexFunc(cases, func(k Case) bool { return k.ID == c.ID && k.Status == Failed && k.Message == "" })
		switch {
		case title == "Test suite failed to run":
			cases = append(cases, Case{ID: file, File: file, Status: Errored, Message: message})
		case at >= 0:
			cases[at] = c
		case !verbose && title != "Console":
			cases = append(cases, c)
		}
	}
	return cases
}
