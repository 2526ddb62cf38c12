package proof

import (
	"cmp"
	"context"
	"slices"

	"hydranet/internal/contract"
	"hydranet/internal/lang"
	"hydranet/internal/proof/testreport"
	"hydranet/internal/proof/verdict"
)

// candidate is a set of tests that have failed once without the fix, and passed once with it.
type candidate struct {
	kind string
	// check is where they passed, and without the tree on which they failed.
	check   *verdict.Check
	without string
	// tests are as they failed. A command that gives only an exit code has none, but its output.
	tests  []verdict.Test
	output string
}

// candidates yields what might prove the patch, best first: the target, the patch's own tests, tests of the base
// that it turns green, and exit codes.
func (v *verification) candidates(ctx context.Context, try func(candidate) (bool, error)) error {
	finders := []func(context.Context, *verdict.Check) (candidate, error){v.fixedTarget, v.addedTests, v.fixedSuite, v.fixedExitCode}
	for _, find := range finders {
		for _, check := range v.facts.Checks {
			c, err := find(ctx, check)
			if err == nil && c.kind != "" {
				var holds bool
				if holds, err = try(c); holds {
					return err
				}
			}
			if err != nil {
				return err
			}
		}
	}
	return nil
}

// turned describes the tests that a tree fails, or keeps from loading, and that pass in the check.
func (v *verification) turned(check *verdict.Check, failing testreport.Report) []verdict.Test {
	before := map[string]lang.Case{}
	for _, c := range failing.Cases {
		if _, seen := before[c.File]; c.Status == lang.Errored && !seen && (c.ID == c.File || c.File == "") {
			before[c.File] = c
		}
		before[c.ID] = c
	}
	if len(failing.Cases) == 0 && failing.ExitCode != 0 && !failing.CannotStart {
		before[""] = lang.Case{Status: lang.Errored, Message: failing.Output}
	}
	var cases []lang.Case
	for _, now := range check.Final().Cases {
		was := cmp.Or(before[now.ID], before[now.File], before[""])
		if now.Status == lang.Passed && was.Broken() && !slices.Contains(check.Flaky, now.ID) {
			now.Status, now.Message = was.Status, was.Message
			cases = append(cases, now)
		}
	}
	return v.describe(v.exact, cases)
}

// fixedOld are the base's own tests that pass with the fix, in their old form and their new.
func (v *verification) fixedOld(check *verdict.Check) []verdict.Test {
	fixed := check.Fixed()
	return slices.DeleteFunc(v.turned(check, check.Before), func(t verdict.Test) bool { return !slices.Contains(fixed, t.ID) })
}

func (v *verification) oldCandidate(check *verdict.Check, tests []verdict.Test) (candidate, error) {
	if len(tests) == 0 {
		return candidate{}, nil
	}
	return candidate{kind: contract.ProofTarget, check: check, without: v.base(), tests: tests}, nil
}

func (v *verification) fixedTarget(_ context.Context, check *verdict.Check) (candidate, error) {
	if !check.IsTarget {
		return candidate{}, nil
	}
	return v.oldCandidate(check, v.fixedOld(check))
}

// fixedSuite takes a test of the suite that turns green, unless the user's target or issue is about something else.
func (v *verification) fixedSuite(_ context.Context, check *verdict.Check) (candidate, error) {
	if v.Settings.Test != "" {
		return candidate{}, nil
	}
	var named []verdict.Test
	for _, t := range v.fixedOld(check) {
		if v.Issue == "" || t.NamedBy(v.Issue) {
			named = append(named, t)
		} else {
			v.facts.Unnamed = append(v.facts.Unnamed, t.ID)
		}
	}
	return v.oldCandidate(check, named)
}

func (v *verification) fixedExitCode(ctx context.Context, check *verdict.Check) (candidate, error) {
	before, without := check.Before, v.base()
	if check.Final().ExitCode != 0 || check.After.ExitCode != 0 && !check.After.CannotStart || len(check.Flaky) > 0 {
		return candidate{}, nil
	}
	var err error
	if !check.IsTarget || !(verdict.Trial{After: before}).ExitFails() || before.CannotStart {
		if check.Final().Source != testreport.SourceExitCode || v.unfixed == v.base() {
			return candidate{}, nil
		}
		without = v.unfixed
		err = v.run(ctx, job{tree: without, command: check.Command, into: &before})
	}
	if before.ExitCode == 0 {
		return candidate{}, err
	}
	return candidate{kind: contract.ProofExitCode, check: check, without: without, output: before.Output}, err
}

// addedTests runs the patch's tests without its fix. A test that needs a new name gets that name, and must fail all
// the same: first where it can do without, then on a tree that has the new definitions and none of the changed ones.
func (v *verification) addedTests(ctx context.Context, check *verdict.Check) (candidate, error) {
	withOwnTests := v.newFileWithTests()
	if v.unfixed == v.base() && withOwnTests == "" || check.Final().Source == testreport.SourceExitCode {
		return candidate{}, nil
	}
	names := v.newNames()
	tests, err := v.failingOn(ctx, check, v.unfixed, func(t verdict.Test) string {
		return cmp.Or(names.missingIn(t.Message, names.inTests), names.usedBy(t.Text), names.keepsFromLoading(t))
	})
	if err != nil || len(tests) > 0 {
		return candidate{kind: contract.ProofAddedTest, check: check, without: v.unfixed, tests: v.withoutBystanders(check, tests)}, err
	}
	lacked := cmp.Or(v.facts.LacksName, withOwnTests)
	if lacked == "" {
		return candidate{}, nil
	}
	scaffold, err := v.scaffold()
	if err != nil || scaffold == v.unfixed {
		return candidate{}, err
	}
	tests, err = v.failingOn(ctx, check, scaffold, func(t verdict.Test) string {
		if t.Status != lang.Failed {
			return lacked // the new definitions may not load among the old ones
		}
		return names.missingIn(t.Message, func(string) bool { return true })
	})
	if len(tests) == 0 {
		return candidate{}, err
	}
	return candidate{kind: contract.ProofAddedTest, check: check, without: scaffold, tests: tests}, err
}

// newFileWithTests names a source file that the patch adds with tests inside. Those run only where the file is.
func (v *verification) newFileWithTests() string {
	for _, name := range v.patch.Source {
		if c := v.patch.files[name]; c.Before == nil && withoutTests(name, c.After) != string(c.After) {
			return name
		}
	}
	return ""
}

// withoutBystanders drops the old, unchanged tests that only went down with another, if any other is left.
func (v *verification) withoutBystanders(check *verdict.Check, tests []verdict.Test) []verdict.Test {
	var old []lang.Case
	for _, t := range tests {
		if t.Status == lang.Errored && slices.ContainsFunc(check.Before.Cases, func(c lang.Case) bool { return c.ID == t.ID && c.Status == lang.Passed }) {
			old = append(old, t.Case)
		}
	}
	described := v.describe(v.base(), old)
	rest := slices.DeleteFunc(slices.Clone(tests), func(t verdict.Test) bool {
		return slices.ContainsFunc(described, func(was verdict.Test) bool { return was.ID == t.ID && was.Text == t.Text })
	})
	if len(rest) == 0 {
		return tests
	}
	return rest
}

// failingOn returns the tests that a tree without the fix fails, but for those that only lack a name. It runs the
// changed files of tests first, and all of them only if those show nothing.
func (v *verification) failingOn(ctx context.Context, check *verdict.Check, tree string, lacks func(verdict.Test) string) ([]verdict.Test, error) {
	commands := []string{check.Command}
	changed := slices.Concat(v.patch.NewTests, v.patch.Altered, v.patch.Allowed)
	changed = slices.DeleteFunc(changed, func(name string) bool {
		return !slices.ContainsFunc(check.Final().Cases, func(c lang.Case) bool { return c.File == name })
	})
	if narrowed, possible := testreport.Narrow(check.Command, changed); possible && !check.IsTarget {
		commands = []string{narrowed, check.Command}
	}
	redBefore := map[string]bool{}
	for _, t := range check.Before.Cases {
		redBefore[t.ID] = t.Broken() && !slices.Contains(changed, t.File)
	}
	for _, command := range commands {
		var report testreport.Report
		if err := v.run(ctx, job{tree: tree, command: command, into: &report}); err != nil {
			return nil, err
		}
		turned := slices.DeleteFunc(v.turned(check, report), func(t verdict.Test) bool { return redBefore[t.ID] })
		if len(turned) == 0 {
			continue
		}
		return slices.DeleteFunc(turned, func(t verdict.Test) bool {
			name := lacks(t)
			v.facts.LacksName = cmp.Or(v.facts.LacksName, name)
			return name != ""
		}), nil
	}
	return nil, nil
}
