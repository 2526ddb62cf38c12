package view

import (
	"fmt"
	"strings"
	"time"

	"hydranet/internal/contract"
	"hydranet/internal/propose/model"
)

// LogEntry is one event, with its long text below it if there is any.
func LogEntry(e contract.Event, detail string) string {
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
	return strings.ReplaceAll(text, "\n", "\n         ") + "\n"
}

// Conversation is a prompt and its reply.
func Conversation(messages []model.Message) string {
	return lines(messages, func(m model.Message) string {
		text := fmt.Sprintf("──── %s\n%s", m.Role, m.Content)
		for _, call := range m.ToolCalls {
			text += "\n" + call.Name + " " + call.Arguments
		}
		return text
	})
}
