package text

import (
	"strings"
	"unicode/utf8"
)

// Tokens returns a count that few tokenizers exceed for s.
// The estimate of two texts joined is never above the sum of their estimates.
func Tokens(s string) int {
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

// Brief makes a value from a file fit to repeat in an error: one line of at most 120 characters.
func Brief(value string) string {
	const most = 120
	runes := []rune(strings.Join(strings.FieldsFunc(value, func(r rune) bool { return r <= ' ' }), " "))
	if len(runes) > most {
		return string(runes[:most-1]) + "…"
	}
	return string(runes)
}
