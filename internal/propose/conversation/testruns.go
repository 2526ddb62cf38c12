package conversation

import (
	"path"
	"regexp"
	"slices"
	"strings"

	"mvdan.cc/sh/v3/syntax"

	"hydranet/internal/lang/languages"
)

// launcher matches the words in front of a program that only start it, and runner a program that runs tests.
var launcher, runner = func() (*regexp.Regexp, *regexp.Regexp) {
	wrappers, calls := `env|time|nice|timeout|exec|command|xvfb-run`, `make( \S+)* (tests?|check|coverage)`
	for _, language := range languages.All {
		runners := language.Runners()
		if calls += "|" + runners.Call; runners.Wrapper != "" {
			wrappers += "|" + runners.Wrapper
		}
	}
	return regexp.MustCompile(`^((` + wrappers + `)( -\S+| \d+[smh]?| \w+=\S*)* )+`), regexp.MustCompile(`^(` + calls + `)( |$)`)
}()

// MarkTestRuns puts the commands begin and end around each part of a model's script that runs tests, with its pipes
// and redirections. known are the run's own test commands, whose last program counts as a test runner too.
// A script that runs no tests is returned as it is.
func MarkTestRuns(script, begin, end string, known ...string) (marked string, runsTests bool) {
	file, err := parseShell(script)
	if err != nil {
		return script, false
	}
	var own []string
	for _, command := range known {
		if parsed, err := parseShell(command); err == nil {
			if calls := callsIn(parsed); len(calls) > 0 {
				own = append(own, calls[len(calls)-1])
			}
		}
	}
	isTest := func(call string) bool {
		return runner.MatchString(launcher.ReplaceAllString(call, "")) ||
			slices.ContainsFunc(own, func(command string) bool { return strings.HasPrefix(call+" ", command+" ") })
	}
	wrapped := false
	syntax.Walk(file, func(node syntax.Node) bool {
		statement, is := node.(*syntax.Stmt)
		if !is || !isPipeline(statement) || !slices.ContainsFunc(callsIn(statement), isTest) {
			return true
		}
		// What is written beside tests in the background cannot be told from what they write.
		if runsTests = true; !statement.Background {
			inner := *statement
			*statement = syntax.Stmt{Cmd: &syntax.Block{Stmts: []*syntax.Stmt{literalCall(begin), &inner, literalCall(end)}}}
			wrapped = true
		}
		return false
	})
	var out strings.Builder
	if !wrapped || syntax.NewPrinter().Print(&out, file) != nil {
		return script, runsTests
	}
	return out.String(), true
}

func parseShell(script string) (*syntax.File, error) {
	return syntax.NewParser().Parse(strings.NewReader(script), "")
}

// isPipeline is true of one program or several that pipes join, and false of a list, a loop or a group.
func isPipeline(statement *syntax.Stmt) bool {
	switch command := statement.Cmd.(type) {
	case *syntax.CallExpr:
		return true
	case *syntax.BinaryCmd:
		return (command.Op == syntax.Pipe || command.Op == syntax.PipeAll) && isPipeline(command.X) && isPipeline(command.Y)
	default:
		return false
	}
}

// callsIn spells the programs that a node calls, each without its folder and with its arguments.
// It leaves out those in a substitution, which are statements of their own.
func callsIn(node syntax.Node) (calls []string) {
	syntax.Walk(node, func(node syntax.Node) bool {
		call, is := node.(*syntax.CallExpr)
		if is && len(call.Args) > 0 {
			words := make([]string, len(call.Args))
			for i, word := range call.Args {
				var text strings.Builder
				_ = syntax.NewPrinter().Print(&text, word)
				words[i] = text.String()
			}
			words[0] = path.Base(words[0])
			calls = append(calls, strings.Join(words, " "))
		}
		_, isRedirection := node.(*syntax.Redirect)
		return !is && !isRedirection
	})
	return calls
}

func literalCall(command string) *syntax.Stmt {
	return &syntax.Stmt{Cmd: &syntax.CallExpr{Args: []*syntax.Word{{Parts: []syntax.WordPart{&syntax.Lit{Value: command}}}}}}
}
