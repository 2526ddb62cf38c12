package view

import (
	"fmt"
	"io"
	"strings"
	"time"

	"hydranet/internal/contract"
)

// LogEntry prints one event, with its long text below it if there is any.
func LogEntry(out io.Writer, e contract.Event, detail string) {
	line := fmt.Sprintf("%5d  %s  %-18s", e.Seq, e.Time.Local().Format(time.DateTime), e.Type)
	if e.Attempt > 0 {
		line += fmt.Sprintf(" #%d", e.Attempt)
	}
	if e.Checkpoint != nil {
		line += " " + short(e.Checkpoint.Commit)
	} else if e.Type == contract.AwaitingApproval {
		line += " " + short(e.Commit)
	}
	if e.Tool != "" {
		line += " " + e.Tool + ":"
	}
	var below []string
	if e.Input != nil && e.Input.Text != "" {
		below = append(below, e.Input.Text)
	}
	if e.Call != nil {
		for _, instruction := range e.Call.Instructions {
			below = append(below, "its prompt held the override: "+instruction)
		}
	}
	if detail = strings.TrimSpace(detail); detail != "" && detail != e.Summary {
		below = append(below, detail)
	}
	text := strings.Join(append([]string{line + " " + e.Summary}, below...), "\n")
	fmt.Fprintln(out, strings.ReplaceAll(Safe(text), "\n", "\n         "))
}
