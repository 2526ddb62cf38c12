package apps

import (
	"regexp"
	"strings"
)

var fatal = regexp.MustCompile(strings.Join([]string{
	`^(Syntax|Indentation|Import|ModuleNotFound|Reference|Type)Error\b`,
	`Cannot find (module|package) `, `\b(ERR_MODULE_NOT_FOUND|EADDRINUSE|FATAL|Uncaught|UnhandledPromiseRejection\w*)\b`,
	`GET \S+\.m?js(\?\S*)? (HTTP\S+ )?404\b`, `Failed to resolve import`, `Failed to load url`, `Pre-transform error`, `\[vite\].*Internal server error`,
	`App threw an error during load`, `A JavaScript error occurred in the main process`, `Segmentation fault`, `^panic: `,
}, "|"))

// expected is what a client that hangs up causes, and what having no network or no desktop bus does.
var expected = regexp.MustCompile(`BrokenPipeError|ConnectionResetError|KeyboardInterrupt|Failed to fetch("|$)|\bNetwork ?Error\b|dbus/`)

// fatalError returns the first line of a log that shows a crash, or "". Of a Python traceback that is its last.
func fatalError(log, ignore string) string {
	ignored := func(line string) bool {
		matches, _ := regexp.MatchString(ignore, line) // Detect has checked the pattern
		return expected.MatchString(line) || ignore != "" && matches
	}
	inTraceback := false
	for line := range strings.Lines(log) {
		line = strings.TrimRight(line, "\r\n")
		endsTraceback := inTraceback && line != "" && line[0] != ' '
		inTraceback = inTraceback && !endsTraceback
		switch {
		case strings.HasSuffix(line, "Traceback (most recent call last):"):
			inTraceback = true
		case !inTraceback && (endsTraceback || fatal.MatchString(line)) && !ignored(line):
			return strings.TrimSpace(line)
		}
	}
	return ""
}

var colours = regexp.MustCompile(`\x1b\[[0-9;?]*[A-Za-z]`)

func plain(log string) string {
	return strings.ToValidUTF8(colours.ReplaceAllString(log, ""), "\uFFFD")
}

var anyError = regexp.MustCompile(`(?im)^.*(\berror\b.*\w|could not resolve|failed to resolve).*$`)

// firstError picks a line to quote from the output of a command that is known to have failed.
func firstError(output string) string {
	for _, line := range anyError.FindAllString(output, -1) {
		if line = strings.TrimSpace(line); !strings.HasSuffix(line, ":") {
			return line
		}
	}
	return ""
}
