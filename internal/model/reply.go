package model

import (
	"cmp"
	"encoding/json"
	"fmt"
	"strings"
)

// draft is a finished stream, before it is judged.
type draft struct {
	content, thinking string
	calls             []ToolCall
	usage             Usage
	cutOff            bool
}

func (d draft) reply(req Request) Reply {
	content, thought := dropThinking(d.content)
	r := Reply{Content: content, Usage: d.completeUsage(req)}
	calls, whole := completeCalls(d.calls, req.Messages)
	blank := strings.TrimSpace(content) == "" && len(d.calls) == 0
	switch {
	case blank && (thought || strings.TrimSpace(d.thinking) != ""):
		r.Flaw = FlawThinkingOnly
	case d.cutOff || !whole:
		r.Flaw = FlawCutOff
	case blank:
		r.Flaw = FlawEmpty
	default:
		r.ToolCalls = calls
	}
	return r
}

// completeUsage never reports zero for a call that was made: budgets and compaction rest on it.
func (d draft) completeUsage(req Request) Usage {
	u := d.usage
	if u.Prompt() == 0 {
		u.Input, u.Estimated = EstimateTokens(req), true
	}
	if u.Output == 0 {
		u.Output = EstimateText(d.content) + EstimateText(d.thinking)
		for _, call := range d.calls {
			u.Output += EstimateText(call.Name + call.Arguments)
		}
		u.Estimated = u.Estimated || u.Output > 0
	}
	return u
}

// completeCalls gives each call an ID of its own, since some servers send none or reuse one.
// Broken arguments are never repaired: what was lost cannot be known.
func completeCalls(calls []ToolCall, history []Message) (out []ToolCall, whole bool) {
	taken := map[string]bool{"": true}
	for _, m := range history {
		for _, call := range m.ToolCalls {
			taken[call.ID] = true
		}
	}
	for _, call := range calls {
		call.Arguments = cmp.Or(strings.TrimSpace(call.Arguments), "{}")
		if call.Name == "" || !isJSONObject(call.Arguments) {
			return nil, false
		}
		for n := len(taken); taken[call.ID]; n++ {
			call.ID = fmt.Sprintf("call%05d", n) // nine letters and digits is all that Mistral's template takes
		}
		taken[call.ID] = true
		out = append(out, call)
	}
	return out, true
}

func isJSONObject(text string) bool {
	return strings.HasPrefix(strings.TrimSpace(text), "{") && json.Valid([]byte(text))
}

// dropThinking removes reasoning that a server without a reasoning parser left in the answer.
// Edits and commands that the model only mused about must not be run.
func dropThinking(content string) (answer string, thought bool) {
	for _, tag := range []string{"think", "thinking"} {
		before, after, closed := strings.Cut(content, "</"+tag+">")
		opened := strings.HasPrefix(strings.TrimSpace(content), "<"+tag+">")
		// Some templates open the tag in the prompt. A closing tag inside code is the code's own.
		inCode := strings.Count(before, "```")%2 == 1 || strings.Count(before, "<<<<<<<") > strings.Count(before, ">>>>>>>")
		if opened || closed && !inCode && strings.HasSuffix(before, "\n") {
			return strings.TrimLeft(after, "\r\n"), true
		}
	}
	return content, false
}
