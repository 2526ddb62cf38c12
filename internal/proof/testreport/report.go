// Package testreport runs a test command in a sandbox and returns its results in one shape.
//
// The command is the user's own and is not rewritten for a runner: reporters reach the runner through the
// environment, from outside the workspace. Console output is the fallback, and the exit code the last resort.
// A report that might be incomplete says so. What the results prove is for package verdict to decide.
package testreport

import "time"

// Status is how one test ended.
type Status string

// A test that is expected to fail is Skipped, whether or not it failed.
const (
	Passed  Status = "passed"
	Failed  Status = "failed"
	Errored Status = "errored"
	Skipped Status = "skipped"
)

// Where a report's cases came from, most reliable first.
const (
	SourceStructured = "structured"
	SourceConsole    = "console"
	SourceExitCode   = "exit_code"
)

// Case is one test, or one file that could not be loaded.
type Case struct {
	// ID is unique in its report and the same in every run: "file::Class::name" or "file::describe > name",
	// followed by " #2" for the second test of that name. A file that failed to load has its path as its ID.
	ID string `json:"id"`
	// File is relative to the workspace, or empty if unknown.
	File    string `json:"file,omitempty"`
	Status  Status `json:"status"`
	Message string `json:"message,omitempty"`
}

// Broken reports whether the test failed or could not run to its end.
func (c Case) Broken() bool { return c.Status == Failed || c.Status == Errored }

// Report is the result of one test command.
type Report struct {
	Runner      string `json:"runner,omitempty"`
	Source      string `json:"source"`
	ExitCode    int    `json:"exit_code"`
	TimedOut    bool   `json:"timed_out,omitempty"`
	OutOfMemory bool   `json:"out_of_memory,omitempty"`
	Cases       []Case `json:"cases,omitempty"`
	Output      string `json:"output,omitempty"`
	// Problem says why the report cannot be trusted as complete. It is empty if it can.
	Problem string `json:"problem,omitempty"`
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

// Count returns the number of cases with a status.
func (r Report) Count(status Status) int {
	n := 0
	for _, c := range r.Cases {
		if c.Status == status {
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
}
