package reaper

import (
	"regexp"
	"slices"
	"strings"
)

var (
	// volatile is what differs between two runs of the same thing.
	volatile = regexp.MustCompile(`\x1b\[[0-9;]*m|0x[0-9a-fA-F]+|/tmp/[\w./-]+|\bin \d+(\.\d+)? ?m?s(econds)?\b|\(\d+(\.\d+)? ?m?s\)|Time: +[\d.]+ ?m?s`)
	number   = regexp.MustCompile(`\d+`)

	// errorLine says what failed: a test's name, an exception, or the source of an assertion.
	errorLine = regexp.MustCompile(`^(E +)?[\w.]*(Error|Exception)\b|^(FAILED|FAIL|ERROR|--- FAIL)\b|^> |^\s*self\.assert|^\s*assert\b|^panic:|\berror:|command not found|No such file`)
	// observed is the value that an assertion met. Another wrong value is still the same failure.
	observed = regexp.MustCompile(`(AssertionError).*|^(FAILED \S+) - .*`)

	runner = regexp.MustCompile(`(^|[;&|(]\s*)(\w+=\S* +)*(timeout \S+ +)?(\S*/)?(python[\d.]*|pytest|py\.test|tox|node|npm|npx|pnpm|yarn|jest|vitest|go|cargo|make|bash|sh|\S+\.(sh|py))(\s|$)`)
)

func normalise(text string) string {
	return strings.Join(strings.Fields(volatile.ReplaceAllString(text, "")), " ")
}

// runsCode reports whether a command tries the code out, as opposed to reading or moving it.
func runsCode(command string) bool { return runner.MatchString(command) }

// signature identifies how a step failed, and is 0 if it did not.
func signature(step Step) uint32 {
	if !step.Failed {
		return 0
	}
	var lines []string
	for line := range strings.Lines(step.Output) {
		if errorLine.MatchString(line) {
			lines = append(lines, number.ReplaceAllString(normalise(observed.ReplaceAllString(line, "$1$2")), "0"))
		}
	}
	if len(lines) == 0 {
		return fingerprint(normalise(step.Output))
	}
	slices.Sort(lines)
	return fingerprint(strings.Join(slices.Compact(lines), "\n"))
}
