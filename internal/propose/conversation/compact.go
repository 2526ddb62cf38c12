package conversation

import (
	"slices"

	"hydranet/internal/contract"
	"hydranet/internal/propose/model"
	"hydranet/internal/text"
)

// opening is the number of messages that Open returns. Compaction never drops them.
const opening = 2

// Standing is what must outlive the turns that compaction drops.
type Standing struct {
	Protocol     contract.Protocol
	Diff         string
	Instructions []string
}

// Compact fits a conversation into room. It drops the oldest turns, whole, and says in their place
// what was done and how the files stand. It needs no model call, so it is free and repeatable.
// It frees more than it must, so that the provider's prompt cache serves the turns that follow.
func Compact(messages []model.Message, room Room, standing Standing) []model.Message {
	size := func(m ...model.Message) int { return model.EstimateTokens(model.Request{Messages: m}) }
	var instructions []model.Message
	for _, content := range standing.Instructions {
		instructions = append(instructions, Instruction(content))
	}
	diff := Clip(standing.Diff, int(room)/10)
	used := size(messages[:opening]...) + size(instructions...) + text.Tokens(diff) + int(room)/20
	target := used + (int(room)-used)/2

	cut := len(messages)
	for i := len(messages) - 1; i >= opening; i-- {
		// The latest turn stays whatever its size: it is what the model must answer.
		if used += size(messages[i]); used > target && cut < len(messages) {
			break
		}
		if messages[i].Role == model.RoleAssistant {
			cut = i
		}
	}
	compacted := slices.Clone(messages)
	if cut > opening && cut < len(messages) {
		var done []string
		for _, m := range messages[opening:cut] {
			if m.Role != model.RoleAssistant {
				continue
			}
			_, actions := Read(standing.Protocol, model.Reply{Content: m.Content, ToolCalls: m.ToolCalls})
			for _, action := range actions {
				done = append(done, action.Summary)
			}
		}
		digest := render("compacted", map[string]any{"Actions": done[max(0, len(done)-min(30, int(room)/800)):], "Diff": diff})
		instructions = slices.DeleteFunc(instructions, func(m model.Message) bool {
			return slices.ContainsFunc(messages[cut:], func(kept model.Message) bool { return kept.Content == m.Content })
		})
		compacted = slices.Concat(messages[:opening], []model.Message{{Role: model.RoleUser, Content: digest}}, instructions, messages[cut:])
	}
	// What is still too long loses the reasoning of its longest message, and then the middle.
	for range 100 {
		if size(compacted...) <= int(room) {
			break
		}
		longest := &compacted[0]
		for i := range compacted {
			if size(compacted[i]) > size(*longest) {
				longest = &compacted[i]
			}
		}
		if longest.Reasoning != nil {
			longest.Reasoning = nil
			continue
		}
		longest.Content = Clip(longest.Content, text.Tokens(longest.Content)*3/4)
		longest.ToolCalls = slices.Clone(longest.ToolCalls)
		for i, call := range longest.ToolCalls {
			if len(call.Arguments) > 200 {
				longest.ToolCalls[i].Arguments = `{"note": "the arguments were removed to save room"}`
			}
		}
	}
	return compacted
}
