package needed

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"hydranet/internal/contract"
	"hydranet/internal/lang"
	"hydranet/internal/proof/testreport"
)

func TestSpareLeavesOutAllThatNoTestNeeds(t *testing.T) {
	files := []string{"notes.txt", "lib.py"}
	for i := range 500 {
		files = append(files, fmt.Sprintf("data/%03d.csv", i))
	}
	for name, c := range map[string]struct {
		needs, known []string
		flukes, most int
	}{
		"none":                      {most: 1},
		"the proof's own test":      {needs: files[1:2], known: files[1:2], most: 1},
		"two":                       {needs: []string{"lib.py", "data/123.csv"}, most: 28},
		"a whole folder":            {needs: files[2:], most: maxTrials},
		"tests that fail by chance": {flukes: 5, most: 12},
	} {
		var last []string
		trials := 0
		spare, err := Spare(files, c.known, func(without []string) (bool, error) {
			trials++
			held := trials > c.flukes && !slices.ContainsFunc(without, func(name string) bool { return slices.Contains(c.needs, name) })
			if held {
				last = without
			}
			return held, nil
		})
		require.NoError(t, err)
		require.ElementsMatch(t, files, slices.Concat(spare, c.needs), name)
		require.Equal(t, last, spare, name)
		require.LessOrEqual(t, trials, c.most, name)
	}
}

// report reads cases such as "a+ b-", each in a file of its name.
func report(exit int, cases string) testreport.Report {
	r := testreport.Report{ExitCode: exit}
	for c := range strings.FieldsSeq(cases) {
		status := map[byte]lang.Status{'+': lang.Passed, '-': lang.Failed, '~': lang.Skipped}[c[len(c)-1]]
		r.Cases = append(r.Cases, lang.Case{ID: c[:len(c)-1], File: c[:len(c)-1], Status: status})
	}
	return r
}

func TestHoldsOnlyIfNothingButTheLeftOutTestsIsMissed(t *testing.T) {
	proof := contract.Proof{Fixed: []string{"fixed"}, Flaky: []string{"flaky"}}
	for name, c := range map[string]struct {
		with, without testreport.Report
		want          bool
	}{
		"the same":                   {report(1, "fixed+ a-"), report(1, "fixed+ a-"), true},
		"a scratch test is gone":     {report(0, "fixed+ scratch+"), report(0, "fixed+"), true},
		"a flaky test fails":         {report(0, "fixed+ flaky+"), report(1, "fixed+ flaky-"), true},
		"the suite is empty":         {report(0, "scratch+"), testreport.Report{ExitCode: 5, Problem: testreport.NoTests}, true},
		"the proof is gone":          {report(0, "fixed+ a+"), report(0, "a+"), false},
		"a tracked test is gone":     {report(0, "fixed+ a+"), report(0, "fixed+"), false},
		"a test skips itself":        {report(0, "fixed+ a+"), report(0, "fixed+ a~"), false},
		"a file no longer loads":     {report(1, "fixed+ a-"), report(1, "fixed+ b-"), false},
		"only an exit code is known": {report(0, ""), report(1, ""), false},
	} {
		require.Equal(t, c.want, Holds(proof, c.with, c.without, []string{"scratch", "fixed"}), name)
	}
}
