package model

import (
	"strings"
	"unicode"
	"unicode/utf8"

	"hydranet/internal/text"
)

// messageOverhead covers the role markers that a chat template puts round each turn.
const messageOverhead = 8

// EstimateTokens returns a count that few tokenizers exceed for the prompt of req.
func EstimateTokens(req Request) int {
	total := 0
	for _, m := range req.Messages {
		total += messageOverhead + text.Tokens(m.Content)
		if m.Reasoning != nil {
			total += m.Reasoning.Tokens
		}
		for _, call := range m.ToolCalls {
			total += 2*messageOverhead + text.Tokens(call.Name) + text.Tokens(call.Arguments)
		}
	}
	for _, tool := range req.Tools {
		total += 4*messageOverhead + text.Tokens(tool.Name) + text.Tokens(tool.Description) + text.Tokens(string(tool.Schema))
	}
	return total
}

// fewestTokens returns a count that a server reports less than only if it cut the prompt.
// Tokenizers split text between words, so each word costs at least one token; a tenth is
// allowed for what a chat template trims, and short prompts are not judged.
func fewestTokens(req Request) int {
	words := 0
	for _, m := range req.Messages {
		words += len(strings.FieldsFunc(m.Content, func(r rune) bool { return r < utf8.RuneSelf && !unicode.IsLetter(r) }))
	}
	if words < 256 {
		return 0
	}
	return words * 9 / 10
}
