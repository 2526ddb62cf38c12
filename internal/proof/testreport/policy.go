package testreport

import (
	"regexp"
	"strings"
)

var (
	coverageFloor = regexp.MustCompile(`(?i)fail.under|required test coverage|coverage (failure|threshold)|does not meet .*threshold|` +
		`coverage.{0,60}\b(below|less than|under|too low|insufficient|not met)\b|\b(below|under)\b.{0,40}coverage`)
	styleCheck = regexp.MustCompile(`(?i)lint|flake8|\bruff\b|style|prettier|fmt|formatt(ed|ing)|\bblack\b|isort|mypy|\bvet\b|line too long|trailing (white)?space`)
	// totals is a line with which a runner ends. What follows it is another step's.
	totals = regexp.MustCompile(`(?m)^(.*\d+ (passed|passing).*|. duration_ms .*|OK.*|ok\s+\S+\s.*|\s*(Duration|Time:|Ran all test suites).*|1\.\.\d+)$`)
	// echoed is a package manager's announcement of a script.
	echoed   = regexp.MustCompile(`(?m)^[>$] .*$`)
	nextStep = regexp.MustCompile(`&&|;`)
)

// isPolicy reports whether a command whose tests pass seems to fail for a coverage floor or a check of style.
func isPolicy(command, stdout, stderr string) bool {
	if coverageFloor.MatchString(stdout + stderr) {
		return true
	}
	scripts := append([]string{command}, echoed.FindAllString(stdout, -1)...)
	steps := nextStep.Split(scripts[len(scripts)-1], -1)
	return styleCheck.MatchString(strings.Join([]string{steps[len(steps)-1], afterTotals(stdout), afterTotals(stderr)}, "\n"))
}

// afterTotals returns what a stream holds after the runner's totals. Without those, its last lines must do.
func afterTotals(stream string) string {
	if found := totals.FindAllStringIndex(stream, -1); found != nil {
		return stream[found[len(found)-1][1]:]
	}
	lines := strings.Split(strings.TrimSpace(stream), "\n")
	return strings.Join(lines[max(0, len(lines)-5):], "\n")
}
