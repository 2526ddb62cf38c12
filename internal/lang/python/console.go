package python

import (
	"regexp"
	"strings"

	"hydranet/internal/lang"
)

func readConsole(console string) (lang.Results, bool) {
	if results, ok := parsePytest(console); ok {
		return results, true
	}
	return parseUnittest(console)
}

var (
	pytestTotals   = regexp.MustCompile(`(?m)^=* ?((\d+ [a-z ]+(, )?)+|no tests ran) in [\d.]+ ?s.*$`)
	pytestSummary  = regexp.MustCompile(`(?m)^(PASSED|FAILED|ERROR|XFAIL|XPASS) (\S+\.py(?:::[^\s\[]+(?:\[.*?\])?)?)(?: (?:- )?(.*))?$`)
	pytestVerbose  = regexp.MustCompile(`(?m)^(\S+\.py::.+?) (PASSED|FAILED|ERROR|SKIPPED|XFAIL|XPASS)(?: .*)?$`)
	pytestConftest = regexp.MustCompile(`(?ms)^ImportError while loading conftest '(?:/workspace/)?([^']+)'.*`)
	pytestStatus   = map[string]lang.Status{
		"PASSED": lang.Passed, "FAILED": lang.Failed, "ERROR": lang.Errored, "SKIPPED": lang.Skipped, "XFAIL": lang.Skipped, "XPASS": lang.Skipped,
	}
)

func parsePytest(console string) (lang.Results, bool) {
	p := lang.Results{Runner: "pytest"}
	totals := pytestTotals.FindAllString(console, -1)
	if match := pytestConftest.FindStringSubmatch(console); match != nil && totals == nil {
		p.Cases = []lang.Case{{ID: match[1], File: match[1], Status: lang.Errored, Message: match[0]}}
		p.Distrust("pytest could not load " + match[1] + ", so no test ran")
		return p, true
	}
	// A test may be named in several lines, as when it passes and then its teardown fails. The worst one counts.
	index := map[string]int{}
	lines := map[string]bool{}
	add := func(id, word, message string) {
		file, _, _ := strings.Cut(id, "::")
		c := lang.Case{ID: id, File: file, Status: pytestStatus[word], Message: message, FailedAsExpected: word == "XFAIL"}
		lines[word+" "+id] = true
		if at, seen := index[id]; !seen {
			index[id], p.Cases = len(p.Cases), append(p.Cases, c)
		} else if c.Broken() {
			p.Cases[at] = c
		}
	}
	for _, match := range pytestVerbose.FindAllStringSubmatch(console, -1) {
		add(match[1], match[2], "")
	}
	for _, match := range pytestSummary.FindAllStringSubmatch(console, -1) {
		add(match[2], match[1], match[3])
	}
	if totals == nil {
		p.Distrust("pytest ended before it printed its totals")
		return p, strings.Contains(console, "= test session starts =")
	}
	counts, named := lang.Tallies(totals), map[string]int{}
	for line := range lines {
		word, _, _ := strings.Cut(line, " ")
		named[word]++
	}
	if named["PASSED"] != counts["passed"] || named["FAILED"] != counts["failed"] || named["ERROR"] != counts["error"]+counts["errors"] {
		p.Distrust("the tests that pytest names do not add up to its totals: " + strings.Trim(totals[len(totals)-1], "= "))
	}
	return p, true
}

var (
	unittestTotal = regexp.MustCompile(`(?m)^Ran (\d+ test)s? in [\d.]+s$`)
	// A test with a docstring takes two lines.
	unittestVerbose = regexp.MustCompile(`(?m)^(\w+) \(([\w.]+)\)(?:\n.*?)?? \.\.\. (ok|FAIL|ERROR|skipped.*|expected failure|unexpected success)?$`)
	unittestFailure = regexp.MustCompile(`^(FAIL|ERROR): (\w[\w.]*) \(([\w.]+)\)`)
	unittestRule    = strings.Repeat("=", 70) + "\n"
	unittestStatus  = map[string]lang.Status{"ok": lang.Passed, "FAIL": lang.Failed, "ERROR": lang.Errored, "unexpected success": lang.Failed, "": lang.Errored}
)

func parseUnittest(console string) (lang.Results, bool) {
	p := lang.Results{Runner: "unittest"}
	index := map[string]int{}
	// Since Python 3.11 the parentheses repeat the method's name.
	id := func(name, owner string) string { return strings.TrimSuffix(owner, "."+name) + "::" + name }
	for _, match := range unittestVerbose.FindAllStringSubmatch(console, -1) {
		status, known := unittestStatus[match[3]]
		if !known {
			status = lang.Skipped
		}
		index[id(match[1], match[2])] = len(p.Cases)
		p.Cases = append(p.Cases, lang.Case{ID: id(match[1], match[2]), Status: status})
	}
	for _, block := range strings.Split(console, unittestRule)[1:] {
		match := unittestFailure.FindStringSubmatch(block)
		if match == nil {
			continue
		}
		block, _, _ = strings.Cut(block, strings.Repeat("-", 70)+"\nRan ")
		c := lang.Case{ID: id(match[2], match[3]), Status: unittestStatus[match[1]], Message: block}
		if at, seen := index[c.ID]; seen {
			p.Cases[at] = c
		} else {
			index[c.ID], p.Cases = len(p.Cases), append(p.Cases, c)
		}
	}
	totals := unittestTotal.FindAllString(console, -1)
	if totals == nil {
		p.Distrust("unittest ended before it printed its totals")
		return p, len(p.Cases) > 0
	}
	counts := lang.Tallies(totals)
	p.Expect(counts["test"]+counts["tests"], "run", lang.Passed, lang.Failed, lang.Errored, lang.Skipped)
	return p, true
}
