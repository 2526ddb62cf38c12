package verdict

import (
	"path"
	"regexp"
	"slices"
	"strconv"

	"hydranet/internal/lang"
	"hydranet/internal/proof/testreport"
)

// Missing is the status of a test that a report should hold and does not.
const Missing lang.Status = "missing"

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
	// Unrelated tests failed before for a reason that is not the bug's. They may stay red.
	Unrelated []string
}

func byID(r testreport.Report) map[string]lang.Case {
	cases := make(map[string]lang.Case, len(r.Cases))
	for _, c := range r.Cases {
		cases[c.ID] = c
	}
	return cases
}

// notPassing returns what became of those tests that pick selects and that do not pass now.
func (t Trial) notPassing(pick func(lang.Case) bool) []lang.Case {
	after := byID(t.After)
	var cases []lang.Case
	for _, was := range t.Before.Cases {
		now, found := after[was.ID]
		if !found && was.Parent != "" {
			continue // a subtest is listed only while its parent fails, and a parent speaks for itself
		} else if !found {
			now = lang.Case{ID: was.ID, File: was.File, Status: Missing}
		}
		if pick(was) && now.Status != lang.Passed && !slices.Contains(t.Flaky, was.ID) {
			cases = append(cases, now)
		}
	}
	return cases
}

// Broken are the tests that passed and no longer do. Skipped and missing ones count.
func (t Trial) Broken() []lang.Case {
	return t.notPassing(func(c lang.Case) bool { return c.Status == lang.Passed })
}

// Unfixed are the tests that failed and still do not pass, and those that fail now that they can run.
func (t Trial) Unfixed() []lang.Case {
	appeared := t.appeared()
	// A file that could not be loaded has no entry once it loads; the tests that appear stand for it.
	before := byID(t.Before)
	unfixed := slices.DeleteFunc(t.notPassing(lang.Case.Broken), func(c lang.Case) bool {
		return c.Status == Missing && before[c.ID].Status == lang.Errored &&
			slices.ContainsFunc(appeared, func(a lang.Case) bool {
				return a.Status != lang.Skipped && (c.File == "" || a.File == c.File)
			})
	})
	unfixed = append(unfixed, slices.DeleteFunc(appeared, func(c lang.Case) bool { return !c.Broken() })...)
	return slices.DeleteFunc(unfixed, func(c lang.Case) bool { return c.Parent != "" || slices.Contains(t.Unrelated, c.ID) })
}

// Fixed are the tests that pass now, and that failed before or were kept from running by a failure.
func (t Trial) Fixed() []string {
	before := byID(t.Before)
	cutShort := t.Before.ExitCode != 0 && (t.Before.Problem != "" || len(before) == 0 || t.Before.Count(lang.Errored) > 0)
	var fixed []string
	for _, now := range t.After.Cases {
		was, found := before[now.ID]
		if now.Status == lang.Passed && (was.Broken() || !found && cutShort) && !slices.Contains(t.Flaky, now.ID) {
			fixed = append(fixed, now.ID)
		}
	}
	return fixed
}

// Arisen are the failures that had no counterpart before, in a file or a package where nothing failed: a package
// without tests that no longer compiles, or a case made from the product's data.
func (t Trial) Arisen() []lang.Case {
	redFiles := map[string]bool{}
	for _, c := range t.Before.Cases {
		redFiles[c.File] = redFiles[c.File] || c.Broken()
	}
	return slices.DeleteFunc(t.appeared(), func(c lang.Case) bool {
		wasRed := redFiles[c.File] && (c.File != "" || c.Status != lang.Errored) || redFiles[""] && c.File != ""
		return !c.Broken() || c.Parent != "" || wasRed || t.Before.Problem != "" || slices.Contains(t.Flaky, c.ID)
	})
}

// Worse are the tests that were red already, and now fail at a line that they used to get past. The lines of the
// edited files have moved, so their tests are left out.
func (t Trial) Worse(edited []string) (ids []string) {
	before := byID(t.Before)
	for _, now := range t.After.Cases {
		was := before[now.ID]
		if was.Status != lang.Failed || !now.Broken() || now.File == "" || slices.Contains(edited, now.File) || slices.Contains(t.Flaky, now.ID) {
			continue
		}
		place := regexp.MustCompile(regexp.QuoteMeta(path.Base(now.File)) + `(?::|", line )(\d+)`)
		lines := func(message string) (numbers []int) {
			for _, match := range place.FindAllStringSubmatch(message, -1) {
				n, _ := strconv.Atoi(match[1])
				numbers = append(numbers, n)
			}
			return numbers
		}
		old, fresh := lines(was.Message), lines(now.Message)
		// Where a failure does not end a test, as in Go, a new one may also come after the old ones.
		keepsOld := !slices.ContainsFunc(old, func(n int) bool { return !slices.Contains(fresh, n) })
		if len(old) > 0 && slices.ContainsFunc(fresh, func(n int) bool { return !slices.Contains(old, n) && (keepsOld || n < slices.Min(old)) }) {
			ids = append(ids, now.ID)
		}
	}
	return ids
}

// Failing are all the tests that keep a target from passing.
func (t Trial) Failing() []lang.Case { return append(t.Unfixed(), t.Broken()...) }

// ExitFails reports a failing exit code that no failing test accounts for, and no coverage floor or lint step.
func (t Trial) ExitFails() bool {
	return t.After.ExitCode != 0 && !t.After.Policy && !slices.ContainsFunc(t.After.Cases, lang.Case.Broken)
}

func (t Trial) appeared() []lang.Case {
	before := byID(t.Before)
	return slices.DeleteFunc(slices.Clone(t.After.Cases), func(c lang.Case) bool {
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
			if _, found := known[c.ID]; !found && c.Status == lang.Passed {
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

// FailsAgain reports whether each of some tests fails in a second trial too, and fares without the patch as it did.
func (t Trial) FailsAgain(second Trial, tests []Test) bool {
	was, without, with := byID(t.Before), byID(second.Before), byID(second.After)
	return !slices.ContainsFunc(tests, func(test Test) bool { return !with[test.ID].Broken() || without[test.ID].Status != was[test.ID].Status })
}

// Confirms reports whether a second run has each test of the first, with the same result.
func Confirms(second, first testreport.Report) bool {
	again := byID(second)
	return len(first.Cases) > 0 && !slices.ContainsFunc(first.Cases, func(c lang.Case) bool { return again[c.ID].Status != c.Status })
}

// Unstable names the tests that pass in one of two runs on the same tree and fail in the other.
func Unstable(a, b testreport.Report) []string {
	second := byID(b)
	var ids []string
	for _, c := range a.Cases {
		if other, found := second[c.ID]; found && (c.Status == lang.Passed) != (other.Status == lang.Passed) {
			ids = append(ids, c.ID)
		}
	}
	return ids
}
