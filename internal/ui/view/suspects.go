package view

import (
	"cmp"
	"fmt"
	"strings"

	"hydranet/internal/search/locate"
)

// Suspects lists the functions that may hold a bug, the likeliest first.
func Suspects(found locate.Result) string {
	var text strings.Builder
	for _, s := range found.Suspects {
		fmt.Fprintf(&text, "%3.0f%%  %s:%d  %s\n      %s\n", 100*s.Share, Safe(s.Path), s.Line, Safe(s.Name), s.Why)
	}
	if len(found.Suspects) > 0 && len(found.Failing) == 0 {
		text.WriteString("ranked without coverage: the test does not compile or load, or runs none of these functions\n")
	}
	return cmp.Or(text.String(), "the test runs no function that hydra can read, and shares no word with one\n")
}
