package reaper

import (
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

var (
	// volatile is what differs between two runs of the same thing.
	volatile = regexp.MustCompile(`\x1b\[[0-9;]*m|0x[0-9a-fA-F]+|/tmp/[\w./-]+|\bin \d+(\.\d+)? ?m?s(econds)?\b|\(\d+(\.\d+)? ?m?s\)|Time: +[\d.]+ ?m?s`)
	number   = regexp.MustCompile(`\d+`)

	// errorLine says what failed: a test's name, an exception, or the source of an assertion.
	errorLine = regexp.MustCompile(`^(E +)?[\w.]*(Error|Exception)\b|^(FAILED|FAIL|ERROR|--- FAIL)\b|^> |^\s*self\.assert|^\s*assert\b|^panic:|\berror:|command not found|No such file`)
	failure   = regexp.MustCompile(`(?m)^(Traceback \(most recent|(E +)?[\w.]*(Error|Exception)(:|$)|FAILED\b|ERROR\b|panic:)|command not found|No such file or directory`)
	// observed is the value that an assertion met. Another wrong value is still the same failure.
	observed = regexp.MustCompile(`(AssertionError).*|^(FAILED \S+) - .*`)
	// failingCount is how pytest, jest and unittest sum a run up.
	failingCount = regexp.MustCompile(`\b(\d+) failed\b|\(failures=(\d+)`)

	runner = regexp.MustCompile(`(^|[;&|(]\s*)(\w+=\S* +)*(timeout \S+ +)?(\S*/)?(python[\d.]*|pytest|py\.test|tox|node|npm|npx|pnpm|yarn|jest|vitest|go|cargo|make|bash|sh|\S+\.(sh|py))(\s|$)`)
)

func normalise(text string) string {
	var words []string
	for line := range strings.Lines(text + "\n") {
		if holdsAny(line, "\x1b", "0x", "/tmp/", "Time:", "s)", "in 0", "s\n", "s =", "seconds") {
			line = volatile.ReplaceAllString(line, "")
		}
		words = append(words, strings.Fields(line)...)
	}
	return strings.Join(words, " ")
}

// holdsAny spares most lines a regular expression, which is a hundred times slower.
func holdsAny(line string, hints ...string) bool {
	return slices.ContainsFunc(hints, func(hint string) bool { return strings.Contains(line, hint) })
}

// runsCode reports whether a command tries the code out, as opposed to reading or moving it.
func runsCode(command string) bool { return runner.MatchString(command) }

// ShowsError reports whether output holds a failure, for a command whose exit code is unknown.
func ShowsError(output string) bool {
	return holdsAny(output, "Traceback", "Error", "Exception", "FAILED", "ERROR", "panic:", "not found", "No such") && failure.MatchString(output)
}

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

// failingIn is the last count of failing tests in a command's output, or 0.
func failingIn(output string) int {
	found := failingCount.FindAllStringSubmatch(output[max(0, len(output)-1000):], -1)
	if found == nil {
		return 0
	}
	n, _ := strconv.Atoi(strings.Join(found[len(found)-1][1:], ""))
	return n
}

// Outcome identifies a test result, whatever its addresses and times.
func Outcome(failure string) string { return fmt.Sprintf("%08x", fingerprint(normalise(failure))) }
