package environment

import (
	"path"
	"regexp"
	"slices"
	"strings"

	"hydranet/internal/sandbox"
)

var pythonTestFile = regexp.MustCompile(`(^|/)(test[^/]*|[^/]*_test)\.py$`)

// pythonRoots returns the folders that the project's packages are imported from, most specific first.
func (t tree) pythonRoots() []string {
	var roots []string
	for _, dir := range append(t.dirsWith("pyproject.toml", "setup.py"), ".") {
		for _, layout := range []string{"src", "lib"} {
			if source := path.Join(dir, layout); t.holdsPython(source) && !t.has(source+"/__init__.py") {
				roots = append(roots, source)
			}
		}
		// The inside of a package is no root: its modules would shadow the standard library's.
		if dir != "." && !t.has(dir+"/__init__.py") {
			roots = append(roots, dir)
		}
	}
	var unique []string
	for _, root := range append(roots, ".") {
		if !slices.Contains(unique, root) && !strings.Contains(root, ":") {
			unique = append(unique, root)
		}
	}
	return unique
}

func (t tree) holdsPython(dir string) bool {
	return slices.ContainsFunc(t.files, func(name string) bool {
		return strings.HasPrefix(name, dir+"/") && strings.HasSuffix(name, ".py")
	})
}

func (t tree) pythonSuite() string {
	var tests []string
	for _, name := range t.files {
		if pythonTestFile.MatchString(name) {
			tests = append(tests, name)
		}
	}
	switch {
	case t.has("tests/runtests.py") && t.has("django/__init__.py"):
		return "python3 tests/runtests.py"
	case t.configuresPytest():
		return "python3 -m pytest"
	case t.has("manage.py"):
		return "python3 manage.py test"
	case len(tests) == 0:
		return ""
	}
	if command := t.unittestSuite(tests); command != "" {
		return command
	}
	return "python3 -m pytest"
}

func (t tree) configuresPytest() bool {
	if t.has("pytest.ini", ".pytest.ini", "pytest.toml", "conftest.py", "tests/conftest.py", "test/conftest.py") {
		return true
	}
	mention := regexp.MustCompile(`(?m)^\[(tool[.:])?pytest\b|(^|["'\s])pytest(-\w+)?\s*($|["'<>=~\[])`)
	return slices.ContainsFunc(slices.Concat([]string{"pyproject.toml", "setup.cfg", "tox.ini"}, t.requirementFiles()),
		func(name string) bool { return mention.MatchString(t.read(name)) })
}

var requirementsFile = regexp.MustCompile(`^(requirements/[^/]+|(tests?/)?[^/]*requirements[^/]*)\.txt$`)

func (t tree) requirementFiles() []string {
	return slices.DeleteFunc(slices.Clone(t.files), func(name string) bool { return !requirementsFile.MatchString(name) })
}

// unittestSuite returns a command only if unittest's discovery would find every test, so that such a project
// needs nothing installed.
func (t tree) unittestSuite(tests []string) string {
	pytestStyle := regexp.MustCompile(`(?m)^(async )?def test|^class Test\w*(\(object\))?:|^\s*(import|from) pytest\b`)
	var starts []string
	for _, name := range tests {
		if !strings.HasPrefix(path.Base(name), "test") || pytestStyle.MatchString(t.read(name)) {
			return ""
		}
		// Discovery descends only through packages, so it must start just above them.
		start := path.Dir(name)
		for start != "." && t.has(start+"/__init__.py") {
			start = path.Dir(start)
		}
		if !slices.Contains(starts, start) {
			starts = append(starts, start)
		}
	}
	switch {
	case len(starts) > 1:
		return ""
	case starts[0] == ".":
		return "python3 -m unittest discover"
	default:
		return "python3 -m unittest discover -s " + sandbox.Word(starts[0])
	}
}
