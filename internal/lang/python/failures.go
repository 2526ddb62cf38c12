package python

import (
	"regexp"
	"strings"

	"hydranet/internal/lang"
)

var (
	// pytest lists each function from its first line down to the one that failed, which it marks with ">".
	listing = regexp.MustCompile(`(?m)^    (?:@|def |async def ).*\n(?:    .*\n)*?((?:    .*\n)?>   )`)
	divider = regexp.MustCompile(`(?m)^(?:_ ){10,}_? *\n`)
	frame   = regexp.MustCompile(`(?m)^\S+:\d+: in .*\n(?:    .*\n)*`)
	// errorLine is pytest's words on a failure. essence also has the test's arguments, and the lines that failed.
	errorLine = regexp.MustCompile(`(?m)^E  .*$`)
	essence   = regexp.MustCompile(`(?m)\A(?:\w+ = .*\n)+|^[E>]  .*\n?`)
	padding   = regexp.MustCompile(`(?m)^>\s+(?:assert |self\.assert).*\n|^(?:self|\w+) = <.*\n|^E\s*(?:Use -v+ to .*\n?|Full diff(?s:.*))|^E?\s+`)
)

// shorten reads only pytest's failures, which alone list the code that they passed through.
func shorten(failure string, to lang.Detail) string {
	switch {
	case to == lang.Condensed:
		return condense(failure)
	case !strings.Contains(failure, "\nE  "):
		return failure
	case to == lang.Brief:
		return padding.ReplaceAllString(strings.Join(essence.FindAllString(failure, -1), ""), "")
	}
	return strings.Join(errorLine.FindAllString(failure, -1), "\n")
}

func condense(failure string) string {
	seen := map[string]bool{}
	return frame.ReplaceAllStringFunc(listing.ReplaceAllString(divider.ReplaceAllString(failure, ""), "$1"), func(frame string) string {
		if seen[frame] { // a recursion
			return ""
		}
		seen[frame] = true
		return frame
	})
}
