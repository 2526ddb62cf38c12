package model

import "unicode/utf8"

// messageOverhead covers the role markers that a chat template puts round each turn.
const messageOverhead = 8

// EstimateTokens returns a count that few tokenizers exceed for the prompt of req.
func EstimateTokens(req Request) int {
	total := 0
	for _, m := range req.Messages {
		total += messageOverhead + EstimateText(m.Content)
		if m.Reasoning != nil {
			total += m.Reasoning.Tokens
		}
		for _, call := range m.ToolCalls {
			total += 2*messageOverhead + EstimateText(call.Name) + EstimateText(call.Arguments)
		}
	}
	for _, tool := range req.Tools {
		total += 4*messageOverhead + EstimateText(tool.Name) + EstimateText(tool.Description) + EstimateText(string(tool.Schema))
	}
	return total
}

// EstimateText returns a count that few tokenizers exceed for s.
// The estimate of two texts joined is never above the sum of their estimates.
func EstimateText(s string) int {
	// Costs are in twelfths of a token. A flat rate per byte would undercount numbers,
	// which many tokenizers split into digits, and scripts other than Latin.
	cost := 0
	previous := rune(-1)
	for _, r := range s {
		switch {
		case r >= utf8.RuneSelf:
			cost += 6 * max(utf8.RuneLen(r), 2)
		case r >= '0' && r <= '9':
			cost += 12
		case r >= 'a' && r <= 'z':
			cost += 3
		case r >= 'A' && r <= 'Z':
			cost += 6
		case r == previous:
			cost++
		case r == ' ':
			cost += 3
		default:
			cost += 9
		}
		previous = r
	}
	return (cost + 11) / 12
}

// fewestTokens returns a count that a server reports less than only if it cut the prompt.
// Tokenizers split text between words, so each word costs at least one token; a tenth is
// allowed for what a chat template trims, and short prompts are not judged.
func fewestTokens(req Request) int {
	words := 0
	for _, m := range req.Messages {
		inWord := false
		for i := range len(m.Content) {
			c := m.Content[i] | 0x20
			letter := c >= 'a' && c <= 'z' || c >= utf8.RuneSelf
			if letter && !inWord {
				words++
			}
			inWord = letter
		}
	}
	if words < 256 {
		return 0
	}
	return words * 9 / 10
}
