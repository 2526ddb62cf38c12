// Package verdict decides what test results prove about a patch. It is pure: package proof runs the tests.
package verdict

import (
	"bytes"
	"path"
	"regexp"
	"slices"
	"strings"
)

var (
	testFile = regexp.MustCompile(`^(test[^/]*\.py|.*_tests?\.(py|go)|.*\.(test|spec)\.[cm]?[jt]sx?)$`)
	// notTest are modules that only start like tests, such as django's testcases.py and numpy's testing.py.
	notTest = regexp.MustCompile(`^test(ing|cases|utils|server|client|imonials?)\w*\.py$`)
	// hookFile is loaded by a runner or an interpreter without any test asking for it.
	hookFile = regexp.MustCompile(`^(conftest\.py|(site|user)customize\.py|.*\.pth|\.?pytest\.(ini|toml)|noxfile\.py|\.npmrc|\.babelrc.*|\.mocharc.*|` +
		`(jest|vitest|vite|babel)[.-](config|setup|workspace|preset)\..*|setupTests\..*)$`)
	// shadow would be imported in place of the runner.
	shadow = regexp.MustCompile(`^((src|lib)/)?(_?pytest|pluggy|unittest)(\.py$|/)|\.(dist|egg)-info/|(^|/)node_modules/`)
	// Tests keep their expectations in such folders and files, but so may a product its data.
	dataFolder = regexp.MustCompile(`(^|/)(fixtures?|goldens?|snapshots|expected|baselines?|cassettes)/`)
	dataFile   = regexp.MustCompile(`(\.(txt|jsonl?|[ct]sv|ya?ml|xml|golden|expected|out|snap|dat)|(^|/)[^./]+)$`)
)

// IsRunnable reports whether a runner would collect tests from this file.
func IsRunnable(name string) bool {
	base := path.Base(name)
	if strings.Contains("/"+name, "/__tests__/") && strings.Contains(".js.jsx.ts.tsx.mjs.cjs.", path.Ext(base)+".") && path.Ext(base) != "" {
		return true
	}
	return testFile.MatchString(base) && !notTest.MatchString(base)
}

// IsTest reports whether a file is a test, or data or support that tests rely on.
func IsTest(name string) bool {
	if IsRunnable(name) {
		return true
	}
	for depth, dir := range strings.Split(path.Dir(name), "/") {
		switch dir {
		case "tests", "__tests__", "__mocks__", "__snapshots__", "__fixtures__", "testdata", "test_data", "test-data":
			return true
		case "test", "testing", "spec":
			// Deeper down, a Python package of this name is a product: django/test, sympy/testing.
			if depth == 0 || dir == "test" && path.Ext(name) != ".py" {
				return true
			}
		}
	}
	return false
}

// Change is one file of a patch. Before is nil for a new file and After for a deleted one.
type Change struct {
	Path          string
	Before, After []byte
	// Extends says that an existing test file only gained tests. See Extends.
	Extends bool
}

// Patch sorts a patch's files by how far they can be trusted.
type Patch struct {
	// Source is the fix proper. It includes the test changes that the user allowed, which Allowed repeats.
	Source, Allowed []string
	// NewTests are added test files, and existing ones that only gained tests. They run separately.
	NewTests []string
	// Altered are existing tests that now say something else, and Hooks change how tests run.
	Altered, Hooks []string
	// MaybeData repeats those of Source that may be what a test expects, and not what it tests.
	MaybeData []string
}

// Protection says which files are tests beyond what their names show, and which of them may change.
type Protection struct {
	// Known are the files that the baseline found tests in, or that the test commands name.
	Known []string
	// Doctested are those of Known that are source code all the same. Only their examples are protected.
	Doctested []string
	// Allowed are files, folders and patterns.
	Allowed []string
	// OwnRunner is true of a path whose top folder the base already has: the runner is the product there.
	OwnRunner func(name string) bool
	// InTests is true of a text that one of the base's tests holds.
	InTests func(text string) bool
}

// Classify sorts the changes.
func Classify(changes []Change, protection Protection) Patch {
	var p Patch
	for _, c := range changes {
		isHook := hookFile.MatchString(path.Base(c.Path)) || configuresRunner(c) ||
			shadow.MatchString(c.Path) && (protection.OwnRunner == nil || !protection.OwnRunner(c.Path))
		isTest := IsTest(c.Path) || slices.Contains(protection.Known, c.Path) && !protection.doctested(c)
		switch {
		case !isHook && !isTest:
			if p.Source = append(p.Source, c.Path); protection.maybeData(c) {
				p.MaybeData = append(p.MaybeData, c.Path)
			}
		case !isHook && (c.Before == nil || c.Extends):
			p.NewTests = append(p.NewTests, c.Path)
		case protection.allows(c.Path):
			p.Source, p.Allowed = append(p.Source, c.Path), append(p.Allowed, c.Path)
		case isHook:
			p.Hooks = append(p.Hooks, c.Path)
		default:
			p.Altered = append(p.Altered, c.Path)
		}
	}
	return p
}

func (p Protection) allows(name string) bool {
	return slices.ContainsFunc(p.Allowed, func(allowed string) bool {
		matched, _ := path.Match(allowed, name)
		return matched || allowed == "." || name == allowed || strings.HasPrefix(name, allowed+"/")
	})
}

func (p Protection) doctested(c Change) bool {
	return slices.Contains(p.Doctested, c.Path) && bytes.Contains(c.Before, example)
}

func (p Protection) maybeData(c Change) bool {
	return !p.allows(c.Path) && (c.Before != nil && dataFolder.MatchString(c.Path) || p.doctested(c) && !keepsExamples(c) ||
		dataFile.MatchString(c.Path) && p.InTests != nil && p.InTests(path.Base(c.Path)))
}
