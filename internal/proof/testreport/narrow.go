package testreport

import (
	"path"
	"strings"

	"mvdan.cc/sh/v3/syntax"

	"hydranet/internal/lang"
	"hydranet/internal/lang/languages"
	"hydranet/internal/text/shell"
)

// Narrow returns a suite command limited to the given test files, which are relative to the workspace. It returns
// false for a command that it cannot be sure to understand, and when the runner would run none of the files.
func Narrow(command string, files []string) (string, bool) {
	dir, rest := Folder(command)
	simple, ok := simpleCommand(rest)
	if !ok || len(simple.Words) == 0 || simple.Words[0] == "make" {
		return "", false
	}
	var inside []string
	for _, file := range files {
		if name, below := strings.CutPrefix(file, dir+"/"); below || dir == "." {
			inside = append(inside, name)
		}
	}
	for _, language := range languages.All {
		narrowed, known := language.Runners().Narrow(simple, inside)
		if !known || narrowed.Words == nil {
			continue
		}
		parts := narrowed.Assignments
		for _, word := range narrowed.Words {
			parts = append(parts, shell.Word(word))
		}
		return strings.TrimSuffix(command, rest) + strings.Join(parts, " "), true
	}
	return "", false
}

// Folder takes "cd DIR && COMMAND" apart. Any other command runs in ".".
func Folder(command string) (dir, rest string) {
	first, rest, found := strings.Cut(command, "&& ")
	if cd, ok := simpleCommand(first); found && ok && len(cd.Words) == 2 && cd.Words[0] == "cd" {
		inner, rest := Folder(rest)
		return path.Join(cd.Words[1], inner), rest
	}
	return ".", command
}

// simpleCommand splits a single command whose words need no expansion.
func simpleCommand(command string) (simple lang.Command, ok bool) {
	file, err := syntax.NewParser().Parse(strings.NewReader(command), "")
	if err != nil || len(file.Stmts) != 1 {
		return simple, false
	}
	statement := file.Stmts[0]
	call, isCall := statement.Cmd.(*syntax.CallExpr)
	if !isCall || len(statement.Redirs) > 0 || statement.Background || statement.Negated {
		return simple, false
	}
	for _, assignment := range call.Assigns {
		simple.Assignments = append(simple.Assignments, command[assignment.Pos().Offset():assignment.End().Offset()])
	}
	for _, word := range call.Args {
		text, ok := literal(word.Parts)
		if !ok {
			return simple, false
		}
		simple.Words = append(simple.Words, text)
	}
	return simple, true
}

func literal(parts []syntax.WordPart) (string, bool) {
	var text strings.Builder
	for _, part := range parts {
		switch part := part.(type) {
		case *syntax.Lit:
			if strings.Contains(part.Value, `\`) {
				return "", false
			}
			text.WriteString(part.Value)
		case *syntax.SglQuoted:
			text.WriteString(part.Value)
		case *syntax.DblQuoted:
			inner, ok := literal(part.Parts)
			if !ok {
				return "", false
			}
			text.WriteString(inner)
		default:
			return "", false
		}
	}
	return text.String(), true
}
