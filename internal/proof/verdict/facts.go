package verdict

import (
	"slices"

	"hydranet/internal/contract"
	"hydranet/internal/lang"
	"hydranet/internal/proof/testreport"
)

// Facts are all that a verdict rests on.
type Facts struct {
	Patch  Patch
	Checks []*Check
	// Proof is nil unless a test failed twice without the fix, and passed twice with it.
	Proof *Proof
	// LacksName is the name for want of which the patch's tests fail without it, if that is all they show.
	LacksName string
	// Unnamed are red tests of the suite that turn green, and are no proof since the issue does not name them.
	Unnamed []string
	// Signs are those of a patch that answers its test.
	Signs []contract.Doubt
	// Unchecked are files of tests that no command runs, where there is no suite.
	Unchecked []string
	// SetupFailure says why the project's dependencies could not be installed.
	SetupFailure  string
	TrustExitCode bool
}

// unloadedTests finds a file of tests that never ran and may hold the proof: the patch extends it, or no test passes at all.
func (f Facts) unloadedTests() (lang.Case, bool) {
	for _, check := range f.Checks {
		final, before := check.Final(), byID(check.Before)
		for _, c := range final.Cases {
			if c.Status == lang.Errored && before[c.ID].Status == lang.Errored && (slices.Contains(f.Patch.Extended, c.File) || final.Count(lang.Passed) == 0) {
				return c, true
			}
		}
	}
	return lang.Case{}, false
}

// targetPassesOnBase is true if the user has named a test that cannot show the bug.
func (f Facts) targetPassesOnBase() bool {
	return slices.ContainsFunc(f.Checks, func(c *Check) bool {
		return c.IsTarget && c.Before.ExitCode == 0 && c.Before.Problem == "" && !slices.ContainsFunc(c.Before.Cases, lang.Case.Broken)
	})
}

// Check is one command, run on the base and on the fix with the base's own tests, hooks and runner settings.
type Check struct {
	Command string
	// IsTarget and IsSuite are both set where one command serves for both.
	IsTarget, IsSuite bool
	Trial
	// Exact is its result on the whole patch. It is nil if that is no more than the fix, or if it did not run.
	Exact *testreport.Report
	// Narrowed means that the suite could not finish, and Command runs only a part of it.
	Narrowed bool
	// Distant are tests of the target that stay red, and have nothing in common with those that the patch fixes.
	Distant []string
}

// Final is the result on the tree that is delivered.
func (c *Check) Final() testreport.Report {
	if c.Exact != nil {
		return *c.Exact
	}
	return c.After
}

// Together compares the fix alone with the whole patch.
func (c *Check) Together() Trial { return Trial{Before: c.After, After: c.Final(), Flaky: c.Flaky} }

// Proof is the tests that show the bug, with what a closer look at them found.
type Proof struct {
	// Kind is one of the contract's.
	Kind string
	// Tests are as they failed without the fix. A proof by exit code has none, and Output in their place.
	Tests  []lang.Case
	Output string
	// RanPatch is false if they are known to have run no changed line.
	RanPatch bool
	// Hollow are the planted tests that did not fail.
	Hollow []string
}
