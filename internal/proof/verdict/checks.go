package verdict

import (
	"cmp"
	"slices"

	"hydranet/internal/contract"
	"hydranet/internal/lang"
	"hydranet/internal/proof/testreport"
)

// judge asks of one command whether the target passes, and whether all that passed still does.
func (d *Decision) judge(f Facts, c *Check) {
	d.Flaky = append(d.Flaky, c.Flaky...)
	final := c.Final()
	if final.Problem == testreport.Unprepared {
		if c.Before.Problem == testreport.Unprepared && !c.IsTarget {
			d.doubt(contract.DoubtIncomplete, incurable, "the build or a service fails with and without the patch, so `%s` did not run: %s", c.Command, Headline(final.Output))
		} else {
			d.fail(contract.DoubtBuildFails, "the build or a service fails with the patch, so no test ran: %s", Headline(final.Output))
			d.Output = final.Output
		}
		return
	}
	d.excused = append(d.excused, f.Patch.Excused(c)...)
	blamed := c.IsTarget && d.judgeTarget(f.Patch, c)
	broken := f.Patch.Broken(c)
	disturbed, failing := f.Patch.Disturbed(c), f.Patch.NewlyFailing(c)
	unreachable := slices.DeleteFunc(slices.Clone(failing), func(c lang.Case) bool { return !testreport.LacksService(c.Message) })
	if len(unreachable) == len(failing) && len(failing) > 0 {
		failing = nil
		d.remedied(contract.DoubtIncomplete, curable, "have them start their own, or use {services}", "new tests need a network or a server, which the sandbox lacks (%s)", list(ids(unreachable)))
	}
	blamed = slices.Contains([]bool{
		blamed,
		d.blame(contract.DoubtTestBroke, broken, "tests that passed before no longer do: %s"),
		d.blame(contract.DoubtTestBroke, disturbed, "tests pass without the patch's changes to tests, but not beside them: %s"),
		d.blame(contract.DoubtNewTestFails, failing, "tests that the patch adds do not pass: %s"),
	}, true)
	if c.IsSuite {
		d.count(c, slices.Concat(broken, disturbed))
	}
	if worse := c.Worse(f.Patch.Source); !blamed && len(worse) > 0 {
		d.doubt(contract.DoubtRedTestWorse, curable, "tests that were red already now fail at a line that they used to get past (%s); check whether the patch breaks that", list(worse))
	}
	if !blamed {
		d.judgeCompleteness(f, c)
	} else if slices.ContainsFunc(d.Failing, func(c lang.Case) bool { return c.Status == Missing }) {
		d.Output = cmp.Or(d.Output, final.Output)
	}
}

// judgeTarget reports whether the target still fails.
func (d *Decision) judgeTarget(p Patch, c *Check) bool {
	unfixed := p.Unfixed(c)
	if len(c.Distant) > 0 {
		d.remedied(contract.DoubtStillRed, curable, "fix them too, or give {test} only the tests that show this bug",
			"other tests of the target stay red, and the patch may have nothing to do with them (%s)", list(c.Distant))
	}
	if d.blame(contract.DoubtTargetFails, unfixed, "the target tests do not pass: %s") {
		return true
	}
	if final := c.Final(); (Trial{After: final}).ExitFails() && len(c.Fixed()) == 0 && (c.ExitFails() || final.CannotStart) {
		d.fail(contract.DoubtTargetFails, "the test command exits with %d: %s", final.ExitCode, Headline(final.Output))
		d.Output = final.Output
		return true
	}
	return false
}

func (d *Decision) count(c *Check, broken []lang.Case) {
	d.Broken, d.CouldNotRun = append(d.Broken, ids(broken)...), d.CouldNotRun+c.Before.Count(lang.Errored)
	before := byID(c.Before)
	for _, now := range c.Final().Cases {
		switch passed := before[now.ID].Status == lang.Passed; {
		case now.Parent != "":
		case passed && now.Status == lang.Passed:
			d.StillPass++
		case !passed && now.Status == lang.Failed:
			d.StillFailing = append(d.StillFailing, now.ID)
		}
	}
}

// judgeCompleteness asks whether a command that names no broken test could have hidden one.
func (d *Decision) judgeCompleteness(f Facts, c *Check) {
	final := c.Final()
	stepFails := func(r testreport.Report) bool { return Trial{After: r}.ExitFails() }
	newChecks := slices.DeleteFunc(slices.Clone(final.FailedChecks), func(name string) bool { return slices.Contains(c.Before.FailedChecks, name) })
	switch {
	case c.IsSuite && c.Before.ExitCode == 0 && final.ExitCode != 0 && final.Source == testreport.SourceExitCode:
		d.fail(contract.DoubtTestBroke, "`%s` passed before, and now exits with %d", c.Command, final.ExitCode)
		d.Output = final.Output
	case c.Narrowed:
		d.remedied(contract.DoubtIncomplete, incurable, "raise {suite_timeout}", "the suite could not finish, so only the tests near the patch ran")
	case c.IsSuite && f.SetupFailure != "" && (final.CannotStart || len(final.Missing) > 0):
		d.doubt(contract.DoubtIncomplete, incurable, "tests of `%s` cannot run, since %s", c.Command, shorten(f.SetupFailure))
	case c.IsSuite && isEmpty(c.Before) && isEmpty(final):
		// A project that has a test command and no test yet has nothing to break.
	case c.IsSuite && c.Before.Problem != "" && !isEmpty(c.Before) && (final.Problem != "" || final.ExitCode != 0):
		d.remedied(contract.DoubtIncomplete, incurable, "mend that, or name another with {suite}", "`%s` does not finish on the base, so a regression could hide: %s", c.Command, c.Before.Problem)
	case final.Problem != "":
		d.doubt(contract.DoubtIncomplete, c.After.Problem == "", "the results of `%s` are incomplete: %s", c.Command, final.Problem)
	case final.Source == testreport.SourceExitCode && c.IsSuite && final.ExitCode != 0:
		d.remedied(contract.DoubtIncomplete, incurable, "if a step ahead of the tests fails, name the runner itself with {suite}, and otherwise have it write TAP or JUnit XML",
			"`%s` fails with and without the patch, and names no tests (%s)", c.Command, Headline(final.Output))
	case final.Source == testreport.SourceExitCode && c.IsSuite && !f.TrustExitCode:
		d.remedied(contract.DoubtExitCodeOnly, incurable, "{trust_exit_code} accepts that", "`%s` passes, but gives only an exit code", c.Command)
	case len(newChecks) > 0:
		d.doubt(contract.DoubtStepFails, curable, "the tests pass, but %s in `%s` fails since the patch; mend the types", list(newChecks), c.Command)
		d.Output = final.Output
	case stepFails(final) && (!stepFails(c.Before) || c.Before.ExitCode != final.ExitCode):
		d.doubt(contract.DoubtStepFails, curable, "the tests pass, but another step of `%s` exits with %d: %s; check whether the patch breaks it", c.Command, final.ExitCode, Headline(final.Output))
		d.Output = final.Output
	}
}

// isEmpty is true of a runner that started and found nothing to run. pytest and unittest then exit with 5.
func isEmpty(r testreport.Report) bool {
	return r.Problem == testreport.NoTests && len(r.Cases) == 0 && r.Source != testreport.SourceExitCode && (r.ExitCode == 0 || r.ExitCode == 5)
}

// Unfixed are the target's tests that the patch leaves red, or keeps from running.
func (p Patch) Unfixed(c *Check) []lang.Case {
	unfixed, _ := p.sortOut(c, c.Unfixed(), false)
	return slices.DeleteFunc(unfixed, func(test lang.Case) bool { return slices.Contains(c.Distant, test.ID) })
}

// Broken are the tests that passed on the base, and that the fix breaks.
func (p Patch) Broken(c *Check) []lang.Case {
	broken, _ := p.sortOut(c, c.Broken(), true)
	final := byID(c.Final())
	// The patch's own tests are judged apart, and old ones may fail only for their old form.
	return append(broken, slices.DeleteFunc(c.Arisen(), func(test lang.Case) bool { return !final[test.ID].Broken() || slices.Contains(p.Allowed, test.File) })...)
}

// Excused are the tests that do not pass with the fix alone, where the patch's changes to tests explain that.
func (p Patch) Excused(c *Check) []lang.Case {
	_, excused := p.sortOut(c, c.Broken(), true)
	if c.IsTarget {
		_, more := p.sortOut(c, c.Unfixed(), false)
		excused = append(excused, more...)
	}
	return excused
}

// sortOut excuses a failure if the test passes in its new form or, where mayGo, if the patch openly removes it.
func (p Patch) sortOut(c *Check, cases []lang.Case, mayGo bool) (blamed, excused []lang.Case) {
	final := byID(c.Final())
	changesOld := c.Exact != nil && len(p.Altered)+len(p.Extended)+len(p.Data) > 0
	for _, test := range cases {
		now, present := final[test.ID]
		switch {
		case mayGo && test.Status == Missing && slices.Contains(p.Allowed, test.File):
		case changesOld && (now.Status == lang.Passed || !present && (test.Parent != "" || mayGo && p.mayRemove(test))):
			excused = append(excused, test)
		default:
			blamed = append(blamed, test)
		}
	}
	return blamed, excused
}

// mayRemove is true of a test whose file the patch alters, or whose file is not known while it alters any.
func (p Patch) mayRemove(test lang.Case) bool {
	return slices.Contains(p.Altered, test.File) || test.File == "" && len(p.Altered) > 0
}

// Disturbed are the old tests that pass with the fix, and not once the patch's own tests are there too. A new row
// may give the old ones other ids, so in an extended file a test may go missing for each new one that passes.
func (p Patch) Disturbed(c *Check) []lang.Case {
	together, gained := c.Together(), map[string]int{}
	for _, test := range together.appeared() {
		if test.Status == lang.Passed && (test.File == "" || slices.Contains(p.Extended, test.File)) {
			gained[test.File]++
		}
	}
	return slices.DeleteFunc(together.Broken(), func(test lang.Case) bool {
		if test.Broken() {
			return false
		}
		if test.Status == Missing && gained[test.File] > 0 {
			gained[test.File]--
			return true
		}
		return p.mayRemove(test)
	})
}

// NewlyFailing are the patch's own tests that do not pass.
func (p Patch) NewlyFailing(c *Check) []lang.Case {
	changed := slices.Concat(p.NewTests, p.Altered, p.Allowed)
	before, fix := byID(c.Before), byID(c.After)
	return slices.DeleteFunc(slices.Clone(c.Final().Cases), func(test lang.Case) bool {
		_, old := before[test.ID]
		_, loadsNow := fix[test.ID]
		own := slices.Contains(changed, test.File) || test.File == "" && len(changed) > 0
		return !test.Broken() || test.Parent != "" || old || loadsNow && !slices.Contains(p.Allowed, test.File) || !own || slices.Contains(c.Flaky, test.ID)
	})
}
