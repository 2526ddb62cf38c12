package main

import (
	"fmt"
	"os"
	"strings"
	"time"

	"golang.org/x/term"
)

// bar draws progress in place on a terminal, and as an occasional line elsewhere. Quick work shows none.
func (a *app) bar(verb, unit string) (_ func(done, total int), end func()) {
	const width = 30
	file, ok := a.stderr.(*os.File)
	live := ok && term.IsTerminal(int(file.Fd())) && a.getenv("TERM") != "dumb"
	next, drawn, last := time.Now().Add(300*time.Millisecond), 0, -1
	draw := func(done, total int) {
		if time.Now().Before(next) || done == last {
			return
		}
		last = done
		filled := width * done / total
		line := fmt.Sprintf("%s [%s%s] %d/%d %s", verb, strings.Repeat("#", filled), strings.Repeat("-", width-filled), done, total, unit)
		if live {
			fmt.Fprint(a.stderr, "\r"+line)
			next, drawn = time.Now().Add(100*time.Millisecond), len(line)
		} else {
			a.progress(line)
			next = time.Now().Add(5 * time.Second)
		}
	}
	return draw, func() {
		if drawn > 0 {
			fmt.Fprintf(a.stderr, "\r%*s\r", drawn, "")
		}
	}
}
