package python

import (
	"bytes"

	"hydranet/internal/lang/structure"
)

// indentationErrors applies Python's rules for indentation to the logical lines of src.
func indentationErrors(src []byte) []structure.SyntaxError {
	src = bytes.TrimPrefix(src, []byte("\xef\xbb\xbf"))
	var all []structure.SyntaxError
	levels := [][]byte{nil}
	line, opener := 1, 0 // opener is the line whose colon calls for a block, if the last one did
	for len(src) > 0 && len(all) < structure.MaxErrors {
		size, last := logicalLine(src)
		text := bytes.TrimLeft(src[:size], "\f")
		if last != 0 {
			indent := text[:len(text)-len(bytes.TrimLeft(text, " \t"))]
			var message string
			if levels, message = nextLevel(levels, indent, opener > 0); message != "" {
				all = append(all, structure.SyntaxError{Line: line, Message: message, Indentation: true})
			}
			if opener = 0; last == ':' {
				opener = line
			}
		}
		line += bytes.Count(src[:size], []byte("\n"))
		src = src[size:]
	}
	if opener > 0 {
		all = append(all, structure.SyntaxError{Line: opener, Message: "expected an indented block", Indentation: true})
	}
	return all
}

func nextLevel(levels [][]byte, indent []byte, wantBlock bool) (_ [][]byte, message string) {
	top := levels[len(levels)-1]
	switch {
	case !bytes.HasPrefix(indent, top) && !bytes.HasPrefix(top, indent):
		return levels, "tabs and spaces are mixed in the indentation"
	case len(indent) > len(top) && !wantBlock:
		return append(levels, indent), "unexpected indent"
	case len(indent) > len(top):
		return append(levels, indent), ""
	}
	for len(levels[len(levels)-1]) > len(indent) {
		levels = levels[:len(levels)-1]
	}
	switch {
	case wantBlock:
		return levels, "expected an indented block"
	case len(levels[len(levels)-1]) != len(indent):
		return append(levels, indent), "the indentation matches no outer level"
	}
	return levels, ""
}

// logicalLine measures one statement line, across brackets, strings and backslashes.
// It also returns its last byte of code, or 0 if it has none.
func logicalLine(src []byte) (size int, last byte) {
	depth := 0
	for i := 0; i < len(src); i++ {
		switch c := src[i]; c {
		case ' ', '\t', '\r', '\f':
		case '\n':
			if depth <= 0 {
				return i + 1, last
			}
		case '#':
			for i+1 < len(src) && src[i+1] != '\n' {
				i++
			}
		case '\\':
			i += escapeSize(src[i:]) - 1
		case '"', '\'':
			i, last = i+stringSize(src[i:])-1, c
		case '(', '[', '{':
			depth, last = depth+1, c
		case ')', ']', '}':
			depth, last = depth-1, c
		default:
			last = c
		}
	}
	return len(src), last
}

func escapeSize(src []byte) int {
	if bytes.HasPrefix(src, []byte("\\\r\n")) {
		return 3
	}
	return 2
}

func stringSize(src []byte) int {
	quote := src[:1]
	if len(src) >= 3 && src[1] == src[0] && src[2] == src[0] {
		quote = src[:3]
	}
	for i := len(quote); i < len(src); i++ {
		switch {
		case src[i] == '\\':
			i += escapeSize(src[i:]) - 1
		case src[i] == quote[0] && bytes.HasPrefix(src[i:], quote):
			return i + len(quote)
		case src[i] == '\n' && len(quote) == 1:
			return i
		}
	}
	return len(src)
}
