package testreport

import (
	"cmp"
	"path"
	"regexp"
	"slices"
	"strings"

	"mvdan.cc/sh/v3/syntax"

	"hydranet/internal/sandbox"
)

// Narrow returns a suite command limited to the given test files, which are relative to the workspace. It returns
// false for a command that it cannot be sure to understand, and when the runner would run none of the files.
func Narrow(command string, files []string) (string, bool) {
	assignments, words, ok := simpleCommand(command)
	if !ok {
		return "", false
	}
	for i, word := range words {
		head, rest := words[:i+1:i+1], words[i+1:]
		var narrowed []string
		switch name := path.Base(word); {
		case name == "pytest" || name == "py.test":
			narrowed = pytestOptions.replaceTargets(head, rest, withSuffix(files, ".py"))
		case name == "unittest" && i > 0 && words[i-1] == "-m":
			narrowed, assignments = narrowUnittest(head, rest, files, assignments)
		case name == "runtests.py":
			narrowed = djangoOptions.replaceTargets(head, rest, modules(files, path.Dir(word)))
		case name == "manage.py" && len(rest) > 0 && rest[0] == "test":
			narrowed = djangoOptions.replaceTargets(append(head, "test"), rest[1:], modules(files, path.Dir(word)))
		case name == "jest":
			narrowed = jestOptions.replaceTargets(append(head, "--runTestsByPath"), rest, withSuffix(files, scriptSuffixes...))
		case name == "vitest" && len(rest) > 0 && rest[0] == "run":
			narrowed = jestOptions.replaceTargets(append(head, "run"), rest[1:], withSuffix(files, scriptSuffixes...))
		case name == "go" && len(rest) > 0 && rest[0] == "test":
			narrowed = goOptions.replaceTargets(append(head, "test"), rest[1:], goPackages(files))
		case i == 0 && (slices.Equal(words, []string{"npm", "test"}) || slices.Equal(words, []string{"npm", "run", "test"})):
			narrowed = options{}.replaceTargets(append(words, "--"), nil, withSuffix(files, scriptSuffixes...))
		case i == 0 && name == "make":
		default:
			continue
		}
		if narrowed == nil {
			return "", false
		}
		for _, word := range narrowed {
			assignments = append(assignments, sandbox.Word(word))
		}
		return strings.Join(assignments, " "), true
	}
	return "", false
}

var scriptSuffixes = []string{".js", ".jsx", ".mjs", ".cjs", ".ts", ".tsx", ".mts", ".cts"}

// simpleCommand splits a single command whose words need no expansion. Assignments keep their source text.
func simpleCommand(command string) (assignments, words []string, ok bool) {
	file, err := syntax.NewParser().Parse(strings.NewReader(command), "")
	if err != nil || len(file.Stmts) != 1 {
		return nil, nil, false
	}
	statement := file.Stmts[0]
	call, isCall := statement.Cmd.(*syntax.CallExpr)
	if !isCall || len(statement.Redirs) > 0 || statement.Background || statement.Negated {
		return nil, nil, false
	}
	for _, assignment := range call.Assigns {
		assignments = append(assignments, command[assignment.Pos().Offset():assignment.End().Offset()])
	}
	for _, word := range call.Args {
		text, ok := literal(word.Parts)
		if !ok {
			return nil, nil, false
		}
		words = append(words, text)
	}
	return assignments, words, true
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

// options knows enough of a runner's options to tell an option's value from a test to run.
type options struct{ withValue, switches *regexp.Regexp }

var (
	pytestOptions = options{
		regexp.MustCompile(`^(-[kmpconWr]|--(tb|maxfail|rootdir|ignore|ignore-glob|deselect|durations|timeout|ds|dist|cov|cov-report|color|import-mode))$`),
		regexp.MustCompile(`^(-[qvxsl]+|-r\w+|-n\w+|--(verbose|quiet|exitfirst|no-header|no-cov|strict-markers|disable-warnings|doctest-modules))$`),
	}
	djangoOptions = options{
		regexp.MustCompile(`^(-[vkpt]|--(settings|verbosity|parallel|tag|exclude-tag|pattern|testrunner))$`),
		regexp.MustCompile(`^(-[br]|-v\d|--(noinput|no-input|keepdb|failfast|buffer|reverse))$`),
	}
	unittestOptions = options{regexp.MustCompile(`^-k$`), regexp.MustCompile(`^(-[vqfbc]+|--(verbose|quiet|failfast|buffer|locals))$`)}
	goOptions       = options{regexp.MustCompile(`^-(run|skip|tags|timeout|count|p|parallel)$`), regexp.MustCompile(`^-(v|race|short|cover|failfast)$`)}
	jestOptions     = options{
		regexp.MustCompile(`^(-[ctw]|--(config|env|maxWorkers|testNamePattern|rootDir|testTimeout))$`),
		regexp.MustCompile(`^(-i|--(ci|runInBand|verbose|silent|coverage|forceExit|no-cache))$`),
	}
)

// replaceTargets keeps the options in rest and swaps its tests for targets. It returns nil when in doubt.
func (o options) replaceTargets(head, rest, targets []string) []string {
	if len(targets) == 0 {
		return nil
	}
	var kept []string
	for i := 0; i < len(rest); i++ {
		word := rest[i]
		valueFollows := i+1 < len(rest) && !strings.HasPrefix(rest[i+1], "-")
		switch {
		case !strings.HasPrefix(word, "-"):
		case !valueFollows || strings.Contains(word, "=") || o.switches.MatchString(word):
			kept = append(kept, word)
		case o.withValue.MatchString(word):
			kept = append(kept, word, rest[i+1])
			i++
		default:
			return nil
		}
	}
	// The targets go first, where an option with an optional value cannot take one for its own.
	return slices.Concat(head, targets, kept)
}

// narrowUnittest names modules instead of discovering them, with discovery's top folder on the import path.
func narrowUnittest(head, rest, files, assignments []string) (words, env []string) {
	var start, top string
	if len(rest) > 0 && rest[0] == "discover" {
		var kept []string
		for i := 1; i < len(rest); i++ {
			switch word := rest[i]; {
			case !strings.HasPrefix(word, "-") && start == "":
				start = word
			case unittestOptions.switches.MatchString(word):
				kept = append(kept, word)
			case i+1 == len(rest):
				return nil, nil
			case word == "-s" || word == "--start-directory":
				i++
				start = rest[i]
			case word == "-t" || word == "--top-level-directory":
				i++
				top = rest[i]
			case word == "-p" || word == "--pattern":
				i++
			default:
				return nil, nil
			}
		}
		rest = kept
	}
	top = path.Clean(cmp.Or(top, start, "."))
	if top != "." {
		assignments = append(assignments, "PYTHONPATH="+sandbox.Word(top)+`"${PYTHONPATH:+:$PYTHONPATH}"`)
	}
	return unittestOptions.replaceTargets(head, rest, modules(files, top)), assignments
}

func withSuffix(files []string, suffixes ...string) []string {
	var kept []string
	for _, file := range files {
		if strings.HasPrefix(file, "-") {
			file = "./" + file
		}
		if slices.Contains(suffixes, path.Ext(file)) {
			kept = append(kept, file)
		}
	}
	return kept
}

// modules returns the dotted names of the Python files below root.
func modules(files []string, root string) []string {
	var names []string
	for _, file := range withSuffix(files, ".py") {
		if name, below := strings.CutPrefix(file, root+"/"); below || root == "." {
			name = strings.TrimSuffix(strings.TrimSuffix(name, ".py"), "/__init__")
			names = append(names, strings.ReplaceAll(name, "/", "."))
		}
	}
	return names
}

func goPackages(files []string) []string {
	var packages []string
	for _, file := range withSuffix(files, ".go") {
		packages = append(packages, "./"+path.Dir(file))
	}
	slices.Sort(packages)
	return slices.Compact(packages)
}
