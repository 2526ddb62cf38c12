package verdict

import (
	"slices"

	"hydranet/internal/proof/testreport"
)

// Missing is the status of a test that a report should hold and does not.
const Missing testreport.Status = "missing"

// Run is one test run with a patch. Unless it is Exact, the patch's changes to tests were left out.
type Run struct {
	Command string
	Report  testreport.Report
	Exact   bool
}

// Trial is one command's results without and with a patch.
type Trial struct {
	Before, After testreport.Report
	// Flaky tests gave different results on one tree. They neither blame nor credit a patch.
	Flaky []string
}

func byID(r testreport.Report) map[string]testreport.Case {
	cases := make(map[string]testreport.Case, len(r.Cases))
	for _, c := range r.Cases {
		cases[c.ID] = c
	}
	return cases
}

// notPassing returns what became of those tests that pick selects and that do not pass now.
func (t Trial) notPassing(pick func(testreport.Case) bool) []testreport.Case {
	after := byID(t.After)
	var cases []testreport.Case
	for _, was := range t.Before.Cases {
		now, found := after[was.ID]
		if !found {
			now = testreport.Case{ID: was.ID, File: was.File, Status: Missing}
		}
		if pick(was) && now.Status != testreport.Passed && !slices.Contains(t.Flaky, was.ID) {
			cases = append(cases, now)
		}
	}
	return cases
}

// Broken are the tests that passed and no longer do. Skipped and missing ones count.
func (t Trial) Broken() []testreport.Case {
	return t.notPassing(func(c testreport.Case) bool { return c.Status == testreport.Passed })
}

// Unfixed are the tests that failed and still do not pass, and those that fail now that they can run.
func (t Trial) Unfixed() []testreport.Case {
	appeared := t.appeared()
	// A file that could not be loaded has no entry once it loads; the tests that appear stand for it.
	unfixed := slices.DeleteFunc(t.notPassing(testreport.Case.Broken), func(c testreport.Case) bool {
		return c.Status == Missing && byID(t.Before)[c.ID].Status == testreport.Errored &&
			slices.ContainsFunc(appeared, func(a testreport.Case) bool {
				return a.Status != testreport.Skipped && (c.File == "" || a.File == c.File)
			})
	})
	return append(unfixed, slices.DeleteFunc(appeared, func(c testreport.Case) bool { return !c.Broken() })...)
}

// Fixed are the tests that pass now, and that failed before or were kept from running by a failure.
func (t Trial) Fixed() []string {
	before := byID(t.Before)
	cutShort := t.Before.ExitCode != 0 && (t.Before.Problem != "" || len(before) == 0 || t.Before.Count(testreport.Errored) > 0)
	var fixed []string
	for _, now := range t.After.Cases {
		was, found := before[now.ID]
		if now.Status == testreport.Passed && (was.Broken() || !found && cutShort) && !slices.Contains(t.Flaky, now.ID) {
			fixed = append(fixed, now.ID)
		}
	}
	return fixed
}

// Failing are all the tests that keep a target from passing.
func (t Trial) Failing() []testreport.Case { return append(t.Unfixed(), t.Broken()...) }

// ExitFails reports a failing exit code that no failing test accounts for.
func (t Trial) ExitFails() bool {
	return t.After.ExitCode != 0 && !slices.ContainsFunc(t.After.Cases, testreport.Case.Broken)
}

func (t Trial) appeared() []testreport.Case {
	before := byID(t.Before)
	return slices.DeleteFunc(slices.Clone(t.After.Cases), func(c testreport.Case) bool {
		_, known := before[c.ID]
		return known
	})
}

// Renamed names the tests whose ids differ in every run, as with a random parameter, given a second run without
// the patch. A file's are named only if as many pass under new ids in that run, and with the patch.
func (t Trial) Renamed(again testreport.Report) []string {
	onlyIn := func(a, b testreport.Report) map[string][]string {
		known, byFile := byID(b), map[string][]string{}
		for _, c := range a.Cases {
			if _, found := known[c.ID]; !found && c.Status == testreport.Passed {
				byFile[c.File] = append(byFile[c.File], c.ID)
			}
		}
		return byFile
	}
	var renamed []string
	without, with := onlyIn(again, t.Before), onlyIn(t.After, t.Before)
	for file, gone := range onlyIn(t.Before, again) {
		if len(without[file]) == len(gone) && len(with[file]) >= len(gone) {
			renamed = append(renamed, gone...)
		}
	}
	return renamed
}

// Unstable names the tests that pass in one of two runs on the same tree and fail in the other.
func Unstable(a, b testreport.Report) []string {
	second := byID(b)
	var ids []string
	for _, c := range a.Cases {
		if other, found := second[c.ID]; found && (c.Status == testreport.Passed) != (other.Status == testreport.Passed) {
			ids = append(ids, c.ID)
		}
	}
	return ids
}
