package guard

import (
	"regexp"
	"strings"

	"mvdan.cc/sh/v3/syntax"
)

func arguments(statement *syntax.Stmt) []string {
	var args []string
	if call, ok := statement.Cmd.(*syntax.CallExpr); ok {
		for _, word := range call.Args {
			args = append(args, text(word))
		}
	}
	return args
}

// input returns the here-document or here-string that a statement reads.
func input(statement *syntax.Stmt) string {
	for _, redirect := range statement.Redirs {
		if redirect.Hdoc != nil {
			return join(redirect.Hdoc.Parts, quotedEscape)
		}
		if redirect.Op == syntax.WordHdoc {
			return text(redirect.Word)
		}
	}
	return ""
}

var (
	escape = regexp.MustCompile(`(?s)\\(.)`)
	// Within double quotes a backslash escapes only these.
	quotedEscape = regexp.MustCompile("\\\\([\"\\\\$`])")
)

// text returns a word without its quoting.
func text(word *syntax.Word) string {
	if word == nil {
		return ""
	}
	joined := join(word.Parts, escape)
	if first, ok := word.Parts[0].(*syntax.Lit); ok && first.Value[0] == '~' && (joined == "~" || strings.HasPrefix(joined, "~/")) {
		return home + joined[1:]
	}
	return joined
}

func join(parts []syntax.WordPart, escapes *regexp.Regexp) string {
	var joined strings.Builder
	for _, part := range parts {
		switch part := part.(type) {
		case *syntax.Lit:
			joined.WriteString(escapes.ReplaceAllString(part.Value, "$1"))
		case *syntax.SglQuoted:
			joined.WriteString(part.Value)
		case *syntax.DblQuoted:
			joined.WriteString(join(part.Parts, quotedEscape))
		case *syntax.ParamExp:
			if part.Param != nil && part.Param.Value == "HOME" {
				joined.WriteString(home)
			} else {
				joined.WriteString(unknown)
			}
		default:
			joined.WriteString(unknown)
		}
	}
	return joined.String()
}
