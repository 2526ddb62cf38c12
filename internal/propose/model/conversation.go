package model

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
)

// normalize returns a conversation that the strictest server accepts: one system message, a user
// turn first, no empty turns, no role twice in a row, and each tool call answered straight after it.
// Compaction can part a call from its result; the one that is left becomes plain text.
func normalize(messages []Message, tools bool) []Message {
	var system []string
	var out []Message
	add := func(m Message) {
		if strings.TrimSpace(m.Content) == "" && len(m.ToolCalls) == 0 {
			return
		}
		last := len(out) - 1
		if last >= 0 && out[last].Role == m.Role {
			out[last].Content = strings.TrimSuffix(out[last].Content+"\n\n"+m.Content, "\n\n")
			out[last].ToolCalls = m.ToolCalls
			return
		}
		out = append(out, m)
	}
	answered := map[int]bool{}
	for i, m := range messages {
		switch {
		case answered[i]:
		case m.Role == RoleSystem && len(out) == 0:
			system = append(system, m.Content)
		case m.Role == RoleAssistant:
			if len(out) == 0 {
				add(Message{Role: RoleUser, Content: "Begin."})
			}
			turn := Message{Role: RoleAssistant, Content: m.Content, Reasoning: m.Reasoning}
			var results []Message
			for _, call := range m.ToolCalls {
				at := resultOf(messages, i, call.ID)
				if !tools || at < 0 || answered[at] || !isJSONObject(call.Arguments) {
					turn.Content = strings.TrimSpace(fmt.Sprintf("%s\n(called %s with %s)", turn.Content, call.Name, call.Arguments))
					continue
				}
				answered[at] = true
				turn.ToolCalls = append(turn.ToolCalls, call)
				results = append(results, Message{Role: RoleTool, ToolCallID: call.ID, Content: cmp.Or(messages[at].Content, "(no output)")})
			}
			add(turn)
			out = append(out, results...)
		default:
			add(Message{Role: RoleUser, Content: m.Content})
		}
	}
	// A final assistant turn would be taken as text to continue, which newer models refuse.
	if len(out) == 0 || out[len(out)-1].Role == RoleAssistant {
		add(Message{Role: RoleUser, Content: "Continue."})
	}
	if text := strings.Join(system, "\n\n"); strings.TrimSpace(text) != "" {
		out = slices.Insert(out, 0, Message{Role: RoleSystem, Content: text})
	}
	return out
}

// resultOf finds the answer to a call of messages[turn], before the model's next turn.
func resultOf(messages []Message, turn int, id string) int {
	for i := turn + 1; i < len(messages) && messages[i].Role != RoleAssistant; i++ {
		if messages[i].Role == RoleTool && messages[i].ToolCallID == id {
			return i
		}
	}
	return -1
}
