package python

import (
	"cmp"
	"path"
	"regexp"
	"strings"

	"hydranet/internal/lang"
	"hydranet/internal/text/shell"
)

var (
	pytestOptions = lang.Options{
		WithValue: regexp.MustCompile(`^(-[kmpconWr]|--(tb|maxfail|rootdir|ignore|ignore-glob|deselect|durations|timeout|ds|dist|cov|cov-report|color|import-mode))$`),
		Switches:  regexp.MustCompile(`^(-[qvxsl]+|-r\w+|-n\w+|--(verbose|quiet|exitfirst|no-header|no-cov|strict-markers|disable-warnings|doctest-modules))$`),
	}
	djangoOptions = lang.Options{
		WithValue: regexp.MustCompile(`^(-[vkpt]|--(settings|verbosity|parallel|tag|exclude-tag|pattern|testrunner))$`),
		Switches:  regexp.MustCompile(`^(-[br]|-v\d|--(noinput|no-input|keepdb|failfast|buffer|reverse))$`),
	}
	unittestOptions = lang.Options{WithValue: regexp.MustCompile(`^-k$`), Switches: regexp.MustCompile(`^(-[vqfbc]+|--(verbose|quiet|failfast|buffer|locals))$`)}
)

func narrow(command lang.Command, files []string) (lang.Command, bool) {
	for i, word := range command.Words {
		head, rest := command.Words[:i+1:i+1], command.Words[i+1:]
		switch name := path.Base(word); {
		case name == "pytest" || name == "py.test":
			command.Words = pytestOptions.ReplaceTargets(head, rest, lang.Targets(files, ".py"))
		case name == "unittest" && i > 0 && head[i-1] == "-m":
			command.Words, command.Assignments = narrowUnittest(head, rest, files, command.Assignments)
		case name == "runtests.py":
			command.Words = djangoOptions.ReplaceTargets(head, rest, modules(files, path.Dir(word)))
		case name == "manage.py" && len(rest) > 0 && rest[0] == "test":
			command.Words = djangoOptions.ReplaceTargets(append(head, "test"), rest[1:], modules(files, path.Dir(word)))
		default:
			continue
		}
		return command, true
	}
	return command, false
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
			case unittestOptions.Switches.MatchString(word):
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
		assignments = append(assignments, "PYTHONPATH="+shell.Word(top)+`"${PYTHONPATH:+:$PYTHONPATH}"`)
	}
	return unittestOptions.ReplaceTargets(head, rest, modules(files, top)), assignments
}

// modules returns the dotted names of the Python files below root.
func modules(files []string, root string) []string {
	var names []string
	for _, file := range lang.Targets(files, ".py") {
		if name, below := strings.CutPrefix(file, root+"/"); below || root == "." {
			name = strings.TrimSuffix(strings.TrimSuffix(name, ".py"), "/__init__")
			names = append(names, strings.ReplaceAll(name, "/", "."))
		}
	}
	return names
}
