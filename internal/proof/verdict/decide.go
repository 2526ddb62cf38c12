package verdict

import (
	"fmt"
	"slices"
	"strings"

	"hydranet/internal/contract"
	"hydranet/internal/fault"
	"hydranet/internal/lang"
)

// Decision is a verdict with what the model needs to do better.
type Decision struct {
	contract.Proof
	// Runs are the test runs that had the fix. Whoever gathered the facts fills them in.
	Runs []Run
	// Curable means that each reason for an unverified verdict is within the model's power.
	Curable bool
	Failing []lang.Case
	// Output is console output that explains a failure which names no test.
	Output string

	failed, beyondModel bool
	// excused are tests that fail with the fix, and pass only as the patch has changed them or their data.
	excused []lang.Case
}

const maxListed = 20

// Whether the model could remove a doubt.
const curable, incurable = true, false

// Decide gives the verdict. In doubt it is the lower one.
func Decide(f Facts) Decision {
	var d Decision
	if p := f.Patch; len(p.Source)+len(p.Tests()) == 0 {
		d.fail(contract.DoubtNoFix, "the patch is empty")
	} else if len(p.Source)+len(p.Data) == 0 {
		d.fail(contract.DoubtNoFix, "the patch changes only tests or their set-up, and none of the code under test")
	}
	for _, check := range f.Checks {
		d.judge(f, check)
	}
	d.judgeChanges(f.Patch)
	if !d.failed {
		d.judgeProof(f)
	}
	slices.Sort(d.Flaky)
	d.Flaky, d.Broken, d.StillFailing, d.TestChanges = first(slices.Compact(d.Flaky)), first(d.Broken), first(d.StillFailing), first(d.TestChanges)
	switch {
	case d.failed:
		d.Verdict = contract.Failed
	case len(d.Doubts) > 0:
		d.Verdict, d.Curable = contract.Unverified, !d.beyondModel
	default:
		d.Verdict = contract.Verified
	}
	return d
}

func (d *Decision) fail(code contract.DoubtCode, format string, args ...any) {
	d.failed = true
	d.doubt(code, curable, format, args...)
}

func (d *Decision) doubt(code contract.DoubtCode, canCure bool, format string, args ...any) {
	d.add(contract.Doubt{Code: code, Detail: fmt.Sprintf(format, args...)}, canCure)
}

// remedied is doubt for one whose way out names a setting.
func (d *Decision) remedied(code contract.DoubtCode, canCure bool, remedy fault.Remedy, format string, args ...any) {
	cause := fmt.Sprintf(format, args...)
	d.add(contract.Doubt{Code: code, Detail: cause + "; " + remedy.String(), Fault: fault.Fault{Cause: cause, Remedy: remedy}}, canCure)
}

func (d *Decision) add(doubt contract.Doubt, canCure bool) {
	if !slices.Contains(d.Reasons, doubt.Detail) {
		d.Add(doubt)
	}
	d.beyondModel = d.beyondModel || !canCure
}

// blame fails the patch for the tests that it has not been blamed for yet, and reports whether there are any at all.
func (d *Decision) blame(code contract.DoubtCode, cases []lang.Case, format string) bool {
	fresh := slices.DeleteFunc(slices.Clone(cases), func(c lang.Case) bool { return slices.Contains(ids(d.Failing), c.ID) })
	if len(fresh) > 0 {
		d.fail(code, format, list(ids(fresh)))
		d.Failing = append(d.Failing, fresh[:min(len(fresh), 10*maxListed)]...)
	}
	return len(cases) > 0
}

// judgeChanges asks whether the tests are still those of the base. An addition counts as a change if an old test needs it.
func (d *Decision) judgeChanges(p Patch) {
	allow := func(files []string) fault.Remedy {
		return fault.Advise("if that is meant, {allow_test_change} %s accepts it", files[0])
	}
	var needed string
	if len(d.excused) > 0 {
		needed = ", and with the fix these pass only in their new form: " + list(slices.Compact(ids(d.excused)))
	}
	altered, data := p.Altered, []string(nil)
	if len(d.excused) > 0 && len(altered) == 0 {
		for _, c := range d.excused {
			if slices.Contains(p.Extended, c.File) && !slices.Contains(altered, c.File) {
				altered = append(altered, c.File)
			}
		}
		if len(altered) == 0 {
			altered, data = p.Extended, p.Data
		}
	}
	if len(p.Source) == 0 {
		data = p.Data
	}
	if len(altered) > 0 {
		d.remedied(contract.DoubtTestChanged, curable, allow(altered), "it changes existing tests (%s)%s", list(altered), needed)
	}
	if len(p.Hooks) > 0 {
		d.remedied(contract.DoubtRunnerChanged, curable, allow(p.Hooks), "it changes how the tests are run (%s)", list(p.Hooks))
	}
	if len(data) > 0 {
		d.remedied(contract.DoubtDataChanged, curable, allow(data), "it changes data that may be what the tests expect (%s)%s", list(data), needed)
	}
	d.TestChanges = slices.Concat(altered, p.Hooks, data)
}

func (d *Decision) judgeProof(f Facts) {
	if len(f.Unchecked) > 0 {
		d.remedied(contract.DoubtNoSuite, incurable, "name the command that runs them with {suite}", "no suite was found, so the tests in %s did not run", list(f.Unchecked))
	}
	proof := f.Proof
	switch {
	case proof == nil && f.LacksName != "":
		d.doubt(contract.DoubtMissingName, curable, "the added tests fail without the patch only because %s is missing, which shows no bug; "+
			"add a test that shows the wrong behaviour through code that exists already", f.LacksName)
		return
	case proof == nil && d.beyondModel:
		return
	case proof == nil:
		if unloaded, found := f.unloadedTests(); found {
			d.doubt(contract.DoubtNoProof, curable, "no test shows the bug, since %s cannot run, with the patch or without: %s", unloaded.ID, Headline(unloaded.Message))
		} else if len(f.Unnamed) > 0 {
			d.remedied(contract.DoubtNoProof, curable, "add a test that shows the bug, or give {test} one of those if it does",
				"the issue names none of the tests that now pass (%s), so they may be about another bug", list(f.Unnamed))
		} else if f.targetPassesOnBase() {
			d.remedied(contract.DoubtNoProof, curable, "add a test that shows the bug, or give {test} one that fails",
				"the test command passes without the fix too, and no other test fails without it")
		} else {
			d.doubt(contract.DoubtNoProof, curable, "no test fails without the fix and passes with it; add one that shows the bug")
		}
		return
	case proof.Kind == contract.ProofExitCode && !f.TrustExitCode:
		d.remedied(contract.DoubtExitCodeOnly, incurable, "{trust_exit_code} accepts that", "the test command passes now, but gives only an exit code")
		return
	}
	d.Kind, d.Fixed, d.BaseFailure = proof.Kind, first(ids(proof.Tests)), Headline(proof.Output)
	d.MoreFixed = len(proof.Tests) - len(d.Fixed)
	if !proof.RanPatch {
		d.doubt(contract.DoubtPatchNotRun, curable, "the tests that now pass run none of the changed lines; add one that calls the changed code")
	}
	if len(proof.Hollow) > 0 {
		d.doubt(contract.DoubtCannotFail, curable, "a test that must fail was planted in %s, and no failure was reported; "+
			"look for code that replaces the assertions or the runner", list(proof.Hollow))
	}
	for _, sign := range f.Signs {
		d.doubt(sign.Code, curable, "%s", sign.Detail)
	}
}

func ids(cases []lang.Case) []string {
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
