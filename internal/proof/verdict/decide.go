package verdict

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"hydranet/internal/contract"
	"hydranet/internal/proof/testreport"
)

// Facts are the test runs behind a verdict. A run that was not made is nil.
type Facts struct {
	Patch Patch
	// Target and Suite ran the fix against the tests, hooks and runner settings of the base.
	Target, Suite *Trial
	// Added ran the patch's own tests, without and with the fix.
	Added *Trial
	// Together ran the suite without and with the patch's own tests, both times with the fix.
	Together *Trial
	// Proposed holds the results with the altered tests in their new form.
	Proposed *testreport.Report
	// Unchecked says why a suite that exists could not be run.
	Unchecked     string
	TrustExitCode bool
}

// Decision is a verdict with what the model needs to do better.
type Decision struct {
	contract.Proof
	// Runs are the test runs that had the fix. Whoever gathered the facts fills them in.
	Runs []Run
	// Curable means that each reason for an unverified verdict is within the model's power.
	Curable bool
	Failing []testreport.Case
	// Output is console output that explains a failure which names no test.
	Output string

	failed, beyondModel bool
}

const maxListed = 20

// Decide gives the verdict. In doubt it is the lower one.
func Decide(f Facts) Decision {
	var d Decision
	if len(f.Patch.Source) == 0 {
		if len(f.Patch.NewTests)+len(f.Patch.Altered)+len(f.Patch.Hooks) == 0 {
			d.fail("the patch is empty")
		} else {
			d.fail("the patch changes only tests or their set-up, and none of the code under test")
		}
	}
	d.judgeTarget(f)
	d.judgeSuite(f)
	d.judgeAdded(f)
	d.judgeTogether(f.Together)
	if d.TestChanges = slices.Concat(f.Patch.Altered, f.Patch.Hooks); len(d.TestChanges) > 0 {
		d.doubt(true, "it changes existing tests or their set-up (%s); --allow-test-change PATH accepts that", list(d.TestChanges))
	}
	if data := f.Patch.MaybeData; len(data) > 0 {
		d.TestChanges = append(d.TestChanges, data...)
		d.doubt(true, "it changes data that may be what the tests expect (%s); --allow-test-change PATH accepts that", list(data))
	}
	if d.Kind == "" && !d.failed && !d.beyondModel {
		d.doubt(true, "no test fails without the fix and passes with it")
	}
	for _, trial := range []*Trial{f.Target, f.Suite, f.Added, f.Together} {
		if trial != nil {
			d.Flaky = append(d.Flaky, trial.Flaky...)
		}
	}
	slices.Sort(d.Flaky)
	d.Flaky, d.Fixed, d.Broken, d.TestChanges = first(slices.Compact(d.Flaky)), first(d.Fixed), first(d.Broken), first(d.TestChanges)
	switch {
	case d.failed:
		d.Verdict = contract.Failed
	case len(d.Reasons) > 0:
		d.Verdict, d.Curable = contract.Unverified, !d.beyondModel
	default:
		d.Verdict = contract.Verified
	}
	return d
}

func (d *Decision) fail(format string, args ...any) {
	d.failed, d.Reasons = true, append(d.Reasons, fmt.Sprintf(format, args...))
}

func (d *Decision) doubt(curable bool, format string, args ...any) {
	d.beyondModel, d.Reasons = d.beyondModel || !curable, append(d.Reasons, fmt.Sprintf(format, args...))
}

func (d *Decision) blame(cases []testreport.Case, format string) {
	if len(cases) == 0 {
		return
	}
	d.fail(format, list(ids(cases)))
	for _, c := range cases {
		if !slices.ContainsFunc(d.Failing, func(known testreport.Case) bool { return known.ID == c.ID }) && len(d.Failing) < 10*maxListed {
			d.Failing = append(d.Failing, c)
		}
	}
}

func (d *Decision) judgeTarget(f Facts) {
	t := f.Target
	if t == nil {
		return
	}
	unfixed, broken := f.withoutProposed(t.Unfixed(), false), f.withoutProposed(t.Broken(), true)
	d.blame(unfixed, "the target tests do not pass: %s")
	d.blame(broken, "target tests that passed before no longer do: %s")
	switch fixed := t.Fixed(); {
	case len(unfixed)+len(broken) > 0:
		d.Output = outputIfMissing(t.After, d.Failing)
	case t.ExitFails():
		d.fail("the test command exits with %d", t.After.ExitCode)
		d.Output = t.After.Output
	case t.After.Problem != "":
		d.doubt(false, "the target's results are incomplete: %s", t.After.Problem)
	case len(fixed) > 0:
		d.credit(contract.ProofTarget, *t, fixed)
	case t.Before.ExitCode == 0 || t.After.ExitCode != 0 || len(t.Flaky) > 0:
	case f.TrustExitCode:
		d.credit(contract.ProofExitCode, *t, nil)
	case f.Added == nil || len(f.Added.Fixed()) == 0:
		d.doubt(false, "the test command passes now, but gives only an exit code; --trust-exit-code accepts that")
	}
}

func (d *Decision) judgeSuite(f Facts) {
	if f.Unchecked != "" {
		d.doubt(false, "%s", f.Unchecked)
	}
	t := f.Suite
	if t == nil {
		return
	}
	all := t.Broken()
	broken := f.withoutProposed(all, true)
	d.Broken, d.CouldNotRun = ids(broken), t.Before.Count(testreport.Errored)
	d.StillPass = max(0, t.Before.Count(testreport.Passed)-len(all)-len(t.Flaky))
	before := byID(t.Before)
	d.StillFailing = first(ids(slices.DeleteFunc(f.withoutProposed(t.After.Cases, false), func(c testreport.Case) bool {
		return c.Status != testreport.Failed || before[c.ID].Status == testreport.Passed
	})))
	if d.regressed(t, broken, "tests that passed before no longer do: %s", "the suite passed before, and now exits with %d") {
		return
	}
	switch {
	case t.Before.Problem != "" && (t.After.Problem != "" || t.After.ExitCode != 0):
		d.doubt(false, "the baseline is incomplete: %s", t.Before.Problem)
	case t.After.Problem != "":
		d.doubt(false, "the suite's results are incomplete: %s", t.After.Problem)
	case t.After.Source == testreport.SourceExitCode && t.After.ExitCode != 0:
		d.doubt(false, "the suite fails with and without the patch, and names no tests")
	case t.After.Source == testreport.SourceExitCode && !f.TrustExitCode:
		d.doubt(false, "the suite passes, but gives only an exit code; --trust-exit-code accepts that")
	}
}

func (d *Decision) judgeAdded(f Facts) {
	t := f.Added
	if t == nil {
		return
	}
	known := map[string]testreport.Case{}
	var flaky []string
	for _, original := range []*Trial{f.Suite, f.Target} {
		if original != nil {
			maps.Copy(known, byID(original.After))
			if flaky = append(flaky, original.Flaky...); len(original.Flaky) > 0 {
				for _, c := range original.appeared() {
					delete(known, c.ID) // its id may be new in every run
				}
			}
		}
	}
	// An old test must fare in the new file as it did in the old one, and a new test must not fail.
	failing := slices.DeleteFunc(slices.Clone(t.After.Cases), func(c testreport.Case) bool {
		was, old := known[c.ID]
		if old {
			return c.Status == testreport.Passed || was.Status != testreport.Passed || slices.Contains(flaky, c.ID)
		}
		return !c.Broken()
	})
	d.blame(failing, "tests in the files that the patch adds or changes do not pass: %s")
	now := byID(t.After)
	for _, c := range known {
		if _, ran := now[c.ID]; !ran && c.Status == testreport.Passed && slices.Contains(f.Patch.NewTests, c.File) {
			d.fail("the patch keeps existing tests in %s from running", c.File)
			break
		}
	}
	switch fixed := t.Fixed(); {
	case len(failing) > 0:
	case t.After.Problem != "":
		d.doubt(true, "the results of the tests that the patch adds are incomplete: %s", t.After.Problem)
	case d.Kind != "":
	case len(fixed) > 0:
		d.credit(contract.ProofAddedTest, *t, fixed)
	case f.TrustExitCode && t.Before.ExitCode != 0 && t.After.ExitCode == 0:
		d.credit(contract.ProofExitCode, *t, nil)
	}
}

// judgeTogether catches added tests that disturb the others, as by leaking state or ending the runner.
func (d *Decision) judgeTogether(t *Trial) {
	if t == nil {
		return
	}
	broken := t.Broken()
	d.Broken = append(d.Broken, ids(broken)...)
	if d.regressed(t, broken, "tests pass without those that the patch adds, but not beside them: %s", "with the tests that the patch adds, the suite exits with %d") {
		return
	}
	if t.After.Problem != "" {
		d.doubt(true, "with the tests that the patch adds, the suite's results are incomplete: %s", t.After.Problem)
	}
}

// regressed fails a run of the suite that broke tests or, without naming any, its exit code.
func (d *Decision) regressed(t *Trial, broken []testreport.Case, testsFormat, exitFormat string) bool {
	switch {
	case len(broken) > 0:
		d.blame(broken, testsFormat)
		d.Output += outputIfMissing(t.After, broken)
	case t.Before.ExitCode == 0 && t.ExitFails():
		d.fail(exitFormat, t.After.ExitCode)
		d.Output += t.After.Output
	default:
		return false
	}
	return true
}

func (d *Decision) credit(kind string, t Trial, fixed []string) {
	d.Kind, d.Fixed = kind, fixed
	failure := t.Before.Output
	if i := slices.IndexFunc(t.Before.Cases, func(c testreport.Case) bool { return c.Broken() && slices.Contains(fixed, c.ID) }); i >= 0 {
		failure = t.Before.Cases[i].Message
	} else if i := slices.IndexFunc(t.Before.Cases, testreport.Case.Broken); i >= 0 {
		failure = t.Before.Cases[i].Message
	}
	d.BaseFailure = Headline(failure)
}

// withoutProposed drops the failures that a change to the tests explains: the test passes in its new
// form, or, where mayGo, it was removed from a file that the patch openly changes.
func (f Facts) withoutProposed(cases []testreport.Case, mayGo bool) []testreport.Case {
	var proposed map[string]testreport.Case
	if f.Proposed != nil {
		proposed = byID(*f.Proposed)
	}
	return slices.DeleteFunc(slices.Clone(cases), func(c testreport.Case) bool {
		now, still := proposed[c.ID]
		removed := f.Proposed != nil && !still && slices.Contains(f.Patch.Altered, c.File) ||
			c.Status == Missing && slices.Contains(f.Patch.Allowed, c.File)
		return now.Status == testreport.Passed || mayGo && removed
	})
}

func outputIfMissing(r testreport.Report, cases []testreport.Case) string {
	if slices.ContainsFunc(cases, func(c testreport.Case) bool { return c.Status == Missing }) {
		return r.Output
	}
	return ""
}

func ids(cases []testreport.Case) []string {
	var names []string
	for _, c := range cases {
		names = append(names, c.ID)
	}
	return names
}

func first(items []string) []string {
	var kept []string
	for _, item := range items[:min(len(items), maxListed)] {
		kept = append(kept, shorten(item))
	}
	return kept
}

func list(items []string) string {
	if len(items) > 3 {
		return fmt.Sprintf("%s and %d more", list(items[:3]), len(items)-3)
	}
	return strings.Join(first(items), ", ")
}
