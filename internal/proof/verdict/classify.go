// Package verdict decides what test results prove about a patch. It is pure: package proof runs the tests.
package verdict

import (
	"bytes"
	"io/fs"
	"path"
	"regexp"
	"slices"
	"strings"

	"hydranet/internal/lang"
	"hydranet/internal/lang/languages"
)

// otherTests matches the usual names of tests in the languages that hydra does not read.
var otherTests = regexp.MustCompile(`^(t|Tests)/|\.(t|bats)$|(^|/)(test_[^/]*|[^/]*([_.-](test|spec)s?|Tests?|Spec))\.(rb|pl|sh|php|exs?|lua|swift|cs|scala|dart|zig|ml|hs|clj|jl|R)$`)

// IsTest reports whether a file is a test, or data or support that tests rely on.
func IsTest(name string) bool {
	if languages.HoldsTests(name) || otherTests.MatchString(name) && !strings.HasPrefix(path.Base(name), "run") {
		return true
	}
	// What Maven and Gradle keep under src/main is the product, whatever its packages are called.
	folder, _, _ := strings.Cut(path.Dir(name)+"/", "src/main/")
	for depth, dir := range strings.Split(folder, "/") {
		switch dir {
		case "tests", "__tests__", "__mocks__", "__snapshots__", "__fixtures__", "testdata", "test_data", "test-data", "test-d":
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

// Patch sorts a patch's files by how far they can be trusted.
type Patch struct {
	// Source is the fix proper. It includes the changes to tests that the user allowed, which Allowed repeats.
	Source, Allowed []string
	// NewTests are new files of tests, and old ones that only gained some. Extended repeats the old ones.
	NewTests, Extended []string
	// Altered are existing tests that now say something else, and Hooks change how tests run.
	Altered, Hooks []string
	// Data may be what a test expects. It is left out of the fix, and raises a doubt only if a test needs it.
	Data []string
	// Mixed are the source files whose inline tests change too. Each is in Source or among the tests, or in both.
	Mixed map[string]Halves
}

// Tests lists all that is not the fix, or that the user allowed.
func (p Patch) Tests() []string {
	return slices.Concat(p.NewTests, p.Altered, p.Hooks, p.Data, p.Allowed)
}

// Protection says which files are tests beyond what their names show, and which of them may change.
type Protection struct {
	Base fs.FS
	// Known are the files that the baseline found tests in, and Scripts those that a test command runs or reads.
	Known, Scripts []string
	// Allowed are files, folders and patterns.
	Allowed []string
	// Manifest is true of a file that declares dependencies.
	Manifest func(name string) bool
	// InTests and InSource are true of a text that the base's tests, or its other code, hold.
	InTests, InSource func(text string) bool
}

// Classify sorts the changes.
func Classify(changes []lang.Change, protection Protection) Patch {
	p := Patch{Mixed: map[string]Halves{}}
	for _, c := range changes {
		known := slices.Contains(protection.Known, c.Path)
		// A README whose examples run is mostly prose, which a fix may reword.
		isManual := known && path.Ext(c.Path) == ".md"
		isTest := IsTest(c.Path) || known && !isManual && !hasInlineTests(c)
		isHook := !isTest && slices.Contains(protection.Scripts, c.Path) && !hasInlineTests(c) ||
			slices.ContainsFunc(languages.All, func(l lang.Language) bool { return l.SteersRunner(c, protection.Base) })
		switch {
		case protection.allows(c.Path) && (isHook || isTest && c.Before != nil):
			p.Source, p.Allowed = append(p.Source, c.Path), append(p.Allowed, c.Path)
		case isHook:
			p.Hooks = append(p.Hooks, c.Path)
		case isTest:
			p.addTest(c, c.Before == nil || extends(c))
		case protection.allows(c.Path):
			p.addAllowedSource(c, known)
		case isManual || protection.mayBeExpected(c):
			p.Data = append(p.Data, c.Path)
		default:
			p.addSource(c, known)
		}
	}
	return p
}

func (p *Patch) addTest(c lang.Change, onlyGains bool) {
	switch {
	case !onlyGains:
		p.Altered = append(p.Altered, c.Path)
	case c.Before != nil:
		p.NewTests, p.Extended = append(p.NewTests, c.Path), append(p.Extended, c.Path)
	default:
		p.NewTests = append(p.NewTests, c.Path)
	}
}

// addAllowedSource lets a source file's inline tests change with its code. They can still be the proof.
func (p *Patch) addAllowedSource(c lang.Change, testsRun bool) {
	if halves, differ, _ := separate(c, testsRun); differ {
		p.Mixed[c.Path], p.Allowed = Halves{Fix: c.After, Tests: halves.Tests}, append(p.Allowed, c.Path)
	}
	p.Source = append(p.Source, c.Path)
}

// IsAllowedTest reports whether a file of Source is there only because the user let the tests change.
func (p Patch) IsAllowedTest(name string) bool {
	_, mixed := p.Mixed[name]
	return !mixed && slices.Contains(p.Allowed, name)
}

// addSource protects a source file's inline tests.
func (p *Patch) addSource(c lang.Change, testsRun bool) {
	if halves, differ, onlyGains := separate(c, testsRun); differ {
		p.Mixed[c.Path] = halves
		if p.addTest(c, onlyGains); bytes.Equal(halves.Fix, c.Before) {
			return
		}
	}
	p.Source = append(p.Source, c.Path)
}

func (p Protection) allows(name string) bool {
	return slices.ContainsFunc(p.Allowed, func(allowed string) bool {
		matched, _ := path.Match(allowed, name)
		return matched || allowed == "." || name == allowed || strings.HasPrefix(name, allowed+"/")
	})
}
