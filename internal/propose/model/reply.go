package model

import (
	"cmp"
	"encoding/json"
	"fmt"
	"strings"
	"time"

	"hydranet/internal/text"
)

// draft is a stream as far as it came, before it is judged.
type draft struct {
	content, thinking string
	calls             []ToolCall
	usage             Usage
	// stop is the flaw that the server itself reported, if any.
	stop      Flaw
	reasoning *Reasoning
	// reasoningTokens is the part of usage.Output that the server says went on reasoning.
	reasoningTokens int
	writing         time.Duration
}

func (d draft) reply(req Request) Reply {
	content, thought := dropThinking(d.content)
	thought = thought || strings.TrimSpace(d.thinking) != "" || d.reasoningTokens > 0
	r := Reply{Content: content, Usage: d.completeUsage(req), Writing: d.writing, NeedsRoom: thought && d.stop == FlawCutOff}
	calls, readable := d.calls, true
	if len(calls) == 0 && len(req.Tools) > 0 {
		r.Content, calls, readable = CallsInText(content, req.Tools)
	}
	blank := strings.TrimSpace(content) == "" && len(calls) == 0
	calls, whole := completeCalls(calls, req.Messages)
	switch {
	case d.stop == FlawRefused || d.stop == FlawBadCall:
		r.Flaw = d.stop
	case blank && thought:
		r.Flaw = FlawThinkingOnly
	case d.stop != "" || !whole:
		r.Flaw = FlawCutOff
	case !readable:
		r.Flaw = FlawBadCall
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
		u.Output = d.answerTokens() + text.Tokens(d.thinking)
		u.Estimated = u.Estimated || u.Output > 0
	}
	return u
}

func (d draft) answerTokens() int {
	tokens := text.Tokens(d.content)
	for _, call := range d.calls {
		tokens += text.Tokens(call.Name + call.Arguments)
	}
	return tokens
}

// splitUsage takes a count of the prompt that includes its cached parts.
func splitUsage(prompt, cacheRead, cacheWrite, output int64) Usage {
	cacheRead = min(cacheRead, prompt)
	cacheWrite = min(cacheWrite, prompt-cacheRead)
	return Usage{Input: int(prompt - cacheRead - cacheWrite), CacheRead: int(cacheRead), CacheWrite: int(cacheWrite), Output: int(output)}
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
