package lang

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

// Status is how one test ended.
type Status string

// A test that is expected to fail is Skipped, whether or not it failed.
const (
	Passed  Status = "passed"
	Failed  Status = "failed"
	Errored Status = "errored"
	Skipped Status = "skipped"
)

// Unfinished is the message of the test that hung, crashed or called exit.
const Unfinished = "the test run ended while this test was running"

// UnfinishedCase marks c as the test that was running when its runner ended.
func UnfinishedCase(c Case) Case {
	c.Status, c.Message, c.LacksOutput = Failed, Unfinished, true
	return c
}

// Case is one test, or one file that could not be loaded.
type Case struct {
	// ID is unique in its report and the same in every run: "file::Class::name" or "file::describe > name",
	// followed by " #2" for the second test of that name. A file that failed to load has its path as its ID.
	ID string `json:"id"`
	// File is relative to the workspace, or empty if unknown.
	File    string `json:"file,omitempty"`
	Status  Status `json:"status"`
	Message string `json:"message,omitempty"`
	// FailedAsExpected is set on a Skipped test that ran, and failed as it is marked to.
	FailedAsExpected bool `json:"failed_as_expected,omitempty"`
	// Parent is the ID of the test that this is a subtest of. Such a case is listed only if its parent does not pass.
	Parent string `json:"parent,omitempty"`
	// LacksOutput says that the runner could not report why the test failed, so its standard error may.
	LacksOutput bool `json:"-"`
}

// Broken reports whether the test failed or could not run to its end.
func (c Case) Broken() bool { return c.Status == Failed || c.Status == Errored }

// Results are what one runner says.
type Results struct {
	Runner string
	Cases  []Case
	// Problem says why they may be incomplete.
	Problem string
	// Lenient is set if the runner was told to go on after a failure, and so exits with 0 in spite of one.
	Lenient bool
}

// maxErrorLines bounds what is kept of a compiler's output. Its later errors often follow from the first.
const maxErrorLines = 60

// FailedBuild is the case that stands for a build which failed. It has the output from the first match of errors on.
func FailedBuild(id, output string, errors *regexp.Regexp) Case {
	if at := errors.FindStringIndex(output); at != nil {
		output = output[strings.LastIndexByte(output[:at[0]], '\n')+1:]
	}
	lines := strings.SplitAfterN(output, "\n", maxErrorLines+1)
	return Case{ID: id, Status: Errored, Message: strings.Join(lines[:min(len(lines), maxErrorLines)], "")}
}

// Distrust records a problem, unless there is one already.
func (r *Results) Distrust(problem string) { r.Problem = cmp.Or(r.Problem, problem) }

// Expect distrusts results that do not hold as many tests as the runner's own totals.
func (r *Results) Expect(total int, what string, statuses ...Status) {
	found := 0
	for _, c := range r.Cases {
		if slices.Contains(statuses, c.Status) {
			found++
		}
	}
	if found != total {
		r.Distrust(fmt.Sprintf("%s counts %d %s tests, but its output names %d", r.Runner, total, what, found))
	}
}

var tally = regexp.MustCompile(`(\d+) ([a-z]+)`)

// Tallies adds up phrases such as "3 failed, 10 passed", in any order.
func Tallies(lines []string) map[string]int {
	counts := map[string]int{}
	for _, match := range tally.FindAllStringSubmatch(strings.Join(lines, "\n"), -1) {
		n, _ := strconv.Atoi(match[1])
		counts[match[2]] += n
	}
	return counts
}
