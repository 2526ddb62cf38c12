package verdict

import (
	"fmt"
	"slices"
	"strings"

	"hydranet/internal/contract"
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
	if detail := fmt.Sprintf(format, args...); !slices.Contains(d.Reasons, detail) {
		d.Doubt(code, detail)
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
	remedy := func(files []string) string {
		text := "; if that is meant, --allow-test-change " + files[0] + " accepts it"
		if len(d.excused) > 0 {
			return ", and with the fix these pass only in their new form: " + list(slices.Compact(ids(d.excused))) + text
		}
		return text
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
		d.doubt(contract.DoubtTestChanged, curable, "it changes existing tests (%s)%s", list(altered), remedy(altered))
	}
	if len(p.Hooks) > 0 {
		d.doubt(contract.DoubtRunnerChanged, curable, "it changes how the tests are run (%s); if that is meant, --allow-test-change %s accepts it", list(p.Hooks), p.Hooks[0])
	}
	if len(data) > 0 {
		d.doubt(contract.DoubtDataChanged, curable, "it changes data that may be what the tests expect (%s)%s", list(data), remedy(data))
	}
	d.TestChanges = slices.Concat(altered, p.Hooks, data)
}

func (d *Decision) judgeProof(f Facts) {
	if len(f.Unchecked) > 0 {
		d.doubt(contract.DoubtNoSuite, incurable, "no suite was found, so the tests in %s did not run; name the command that runs them with --suite", list(f.Unchecked))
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
		} else {
			d.doubt(contract.DoubtNoProof, curable, "no test fails without the fix and passes with it; add one that shows the bug")
		}
		return
	case proof.Kind == contract.ProofExitCode && !f.TrustExitCode:
		d.doubt(contract.DoubtExitCodeOnly, incurable, "the test command passes now, but gives only an exit code; --trust-exit-code accepts that")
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
