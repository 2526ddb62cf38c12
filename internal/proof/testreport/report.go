// Package testreport runs a test command in a sandbox and returns its results in one shape.
//
// The command is the user's own and is not rewritten for a runner: reporters reach the runner through the
// environment, from outside the workspace. Console output is the fallback, and the exit code the last resort.
// A report that might be incomplete says so. What the results prove is for package verdict to decide.
package testreport

import (
	"regexp"
	"slices"
	"strings"
	"time"

	"hydranet/internal/lang"
)

// Where a report's cases came from, most reliable first.
const (
	SourceStructured = "structured"
	SourceConsole    = "console"
	SourceExitCode   = "exit_code"
)

// Report is the result of one test command.
type Report struct {
	Runner      string      `json:"runner,omitempty"`
	Source      string      `json:"source"`
	ExitCode    int         `json:"exit_code"`
	TimedOut    bool        `json:"timed_out,omitempty"`
	OutOfMemory bool        `json:"out_of_memory,omitempty"`
	OutOfDisk   bool        `json:"out_of_disk,omitempty"`
	Cases       []lang.Case `json:"cases,omitempty"`
	Output      string      `json:"output,omitempty"`
	// Problem says why the report cannot be trusted as complete. It is empty if it can.
	Problem string `json:"problem,omitempty"`
	// Policy means that a coverage floor or a lint step accounts for the exit code, where no test does.
	Policy bool `json:"policy,omitempty"`
	// FailedChecks name the type checkers in the command that failed. The tests ran all the same.
	FailedChecks []string `json:"failed_checks,omitempty"`
	// Ran are the numbers of the probes that ran.
	Ran []int `json:"ran,omitempty"`
	// CannotStart means that the command itself is at fault: not found, or used wrongly.
	CannotStart bool `json:"cannot_start,omitempty"`
	// MissingDependency counts the cases that could not run for want of a module or a service, and Missing
	// names those modules.
	MissingDependency int      `json:"missing_dependency,omitempty"`
	Missing           []string `json:"missing,omitempty"`
	// Lost and Background describe the sandbox after the run, as in sandbox.Result.
	Lost       bool `json:"lost,omitempty"`
	Background bool `json:"background,omitempty"`
}

// Count returns the number of tests with a status, without the subtests that have a Parent.
func (r Report) Count(status lang.Status) int {
	n := 0
	for _, c := range r.Cases {
		if c.Status == status && c.Parent == "" {
			n++
		}
	}
	return n
}

// DefaultTimeout bounds a whole run unless Options say otherwise.
const DefaultTimeout = time.Hour

// Options say what to run.
type Options struct {
	Command string
	Timeout time.Duration
	// PerTest fails a test that takes longer, and lets the others run. Zero means no limit.
	PerTest time.Duration
	// Only selects the tests to run. A runner that cannot select runs them all.
	Only Selection
}

// Selection names some tests, in both forms that runners take. Its zero value stands for all tests.
type Selection struct {
	// Names has one on each line, and Pattern is a regular expression for any of them.
	Names, Pattern string
}

// Select returns the zero value if one of the names is not known.
func Select(names ...string) Selection {
	if slices.Contains(names, "") {
		return Selection{}
	}
	joined := strings.Join(slices.Compact(slices.Clone(names)), "\n")
	return Selection{joined, strings.ReplaceAll(regexp.QuoteMeta(joined), "\n", "|")}
}

// With adds the tests that match a pattern, whose names are given too.
func (s Selection) With(pattern string, names []string) Selection {
	return Selection{strings.Join(append([]string{s.Names}, names...), "\n"), s.Pattern + "|" + pattern}
}
