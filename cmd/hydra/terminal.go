package main

import (
	"encoding/json"
	"fmt"
	"io"
	"log/slog"
	"os"
	"strings"
	"time"

	"golang.org/x/term"

	"hydranet/internal/ui/view"
)

// terminal is where a command reads and writes. Results go to stdout, and progress to stderr.
type terminal struct {
	stdin          io.Reader
	stdout, stderr io.Writer
	json           bool
}

func (t *terminal) say(format string, args ...any) { t.progress(fmt.Sprintf(format, args...)) }

func (t *terminal) progress(line string) { fmt.Fprintln(t.stderr, view.Safe(line)) }

// log is for what a long-lived process has to tell its operator.
func (t *terminal) log() *slog.Logger { return slog.New(slog.NewTextHandler(t.stderr, nil)) }

// show prints a result: with --json the value as one line, and otherwise its text.
func (t *terminal) show(value any, text string) error {
	if !t.json {
		_, err := io.WriteString(t.stdout, view.Safe(text))
		return err
	}
	encoder := json.NewEncoder(t.stdout)
	encoder.SetEscapeHTML(false)
	return encoder.Encode(value)
}

// draw is show for a view that uses colour.
func (t *terminal) draw(value any, draw func(io.Writer)) error {
	if !t.json {
		draw(t.stdout)
	}
	return t.show(value, "")
}

// list is show for a table. In place of one with no rows, it says how to get some.
func (t *terminal) list(value any, table, ifNone string) error {
	if table == "" && !t.json {
		t.progress(ifNone)
	}
	return t.show(value, table)
}

// bar draws progress in place on a terminal, and as an occasional line elsewhere. Quick work shows none.
func (t *terminal) bar(verb, unit string) (_ func(done, total int), end func()) {
	const width = 30
	file, ok := t.stderr.(*os.File)
	live := ok && term.IsTerminal(int(file.Fd())) && os.Getenv("TERM") != "dumb"
	next, drawn, last := time.Now().Add(300*time.Millisecond), 0, -1
	draw := func(done, total int) {
		if time.Now().Before(next) || done == last {
			return
		}
		last = done
		filled := width * done / total
		line := fmt.Sprintf("%s [%s%s] %d/%d %s", verb, strings.Repeat("#", filled), strings.Repeat("-", width-filled), done, total, unit)
		if live {
			fmt.Fprint(t.stderr, "\r"+line)
			next, drawn = time.Now().Add(100*time.Millisecond), len(line)
		} else {
			t.progress(line)
			next = time.Now().Add(5 * time.Second)
		}
	}
	return draw, func() {
		if drawn > 0 {
			fmt.Fprintf(t.stderr, "\r%*s\r", drawn, "")
		}
	}
}
