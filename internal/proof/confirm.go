package proof

import (
	"context"
	"crypto/rand"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/aymanbagabas/go-udiff"

	"hydranet/internal/contract"
	"hydranet/internal/lang"
	"hydranet/internal/lang/languages"
	"hydranet/internal/proof/signs"
	"hydranet/internal/proof/testreport"
	"hydranet/internal/proof/verdict"
)

// maxConfirmed bounds the tests that are run a second time.
const maxConfirmed = 30

// prove looks for tests that show the bug, and then for the changed lines that no test runs.
func (v *verification) prove(ctx context.Context) error {
	probes := v.probes()
	err := v.candidates(ctx, func(c candidate) (bool, error) { return v.confirm(ctx, c, probes) })
	if err != nil || v.facts.Proof == nil {
		return err
	}
	return v.findUnrun(ctx, probes)
}

// confirm runs a candidate's tests a second time, without the fix and with it, under one and the same command.
// The run with the fix is a closer look: the changed statements have probes, and tests that must fail stand beside
// the candidate's. Tests that need their neighbours get them in a second try, and those that probes upset, a third.
func (v *verification) confirm(ctx context.Context, c candidate, probes *probes) (bool, error) {
	tests := c.tests[:min(len(c.tests), maxConfirmed)]
	if len(tests) == 0 && !v.Settings.TrustExitCode {
		v.credit(c, true, nil) // it can be no more than a doubt
		return true, nil
	}
	// Nothing in the name of a planted test tells it from a real one.
	label := "a" + strings.ToLower(rand.Text()[:9])
	contents := probes.contents()
	planted, plantedNames := v.plant(contents, tests, label)
	probed, err := v.with(v.exact, contents)
	if err != nil {
		return false, err
	}
	// The target's own command may select its tests, and so leave the planted ones out.
	suite := v.suiteOf(c)
	command := suite.Command
	if suite.IsSuite {
		command = narrowedTo(command, tests)
	}
	tries := []job{{tree: probed, command: command}, {tree: v.exact, command: c.check.Command}}
	if only := selecting(tests); only.Names != "" {
		tries = slices.Insert(tries, 0, job{tree: probed, command: command, only: only.With(`\w*`+label+`\d+`, plantedNames)})
	}
	hollow := map[string]bool{}
	for _, try := range tries {
		var trial verdict.Trial
		without := job{tree: c.without, command: try.command, only: try.only, into: &trial.Before}
		try.into = &trial.After
		if err := v.run(ctx, try, without); err != nil {
			return false, err
		}
		repeats := repeats(tests, trial)
		if try.tree == probed {
			probes.record(trial.After)
			markHollow(hollow, planted, label, trial.After, repeats && suite.IsSuite && v.Settings.Suite == "")
		}
		if repeats {
			v.credit(c, probes.showsPatchRan(), slices.Sorted(maps.Keys(hollow)))
			return true, nil
		}
	}
	for _, t := range tests {
		c.check.Flaky = append(slices.Clip(c.check.Flaky), t.ID)
	}
	return false, nil
}

// plant adds to contents the files of some tests, each with tests that must fail. It returns their names, and says of
// each file whether its runner names it in reports.
func (v *verification) plant(contents map[string][]byte, tests []verdict.Test, label string) (planted map[string]bool, names []string) {
	planted = map[string]bool{}
	for _, t := range tests {
		language := languages.Of(t.Place)
		if _, done := planted[t.Place]; done || language == nil || !verdict.IsTest(t.Place) && !languages.MixesTests(t.Place) {
			continue
		}
		content := contents[t.Place]
		if content == nil {
			content = v.read(v.exact, t.Place)
		}
		// The files of a Go package share one scope, so each gets its own label.
		if content = language.Plant(t.Place, content, fmt.Sprintf("%s%02d", label, len(planted))); content != nil {
			contents[t.Place], planted[t.Place] = content, t.File != ""
			names = append(names, regexp.MustCompile(`\w*`+label+`\d+`).FindAllString(string(content), -1)...)
		}
	}
	return planted, names
}

// selecting selects some tests. It is empty if it cannot.
func selecting(tests []verdict.Test) testreport.Selection {
	var names []string
	for _, t := range tests {
		names = append(names, t.Name)
	}
	return testreport.Select(names...)
}

// narrowedTo limits a command to the files of some tests, if it can.
func narrowedTo(command string, tests []verdict.Test) string {
	var files []string
	for _, t := range tests {
		files = append(files, t.File)
	}
	slices.Sort(files)
	if narrowed, possible := testreport.Narrow(command, slices.Compact(files)); possible && files[0] != "" {
		return narrowed
	}
	return command
}

// suiteOf returns the suite that holds a candidate's tests, or else the check in which they passed.
func (v *verification) suiteOf(c candidate) *verdict.Check {
	for _, check := range v.facts.Checks {
		if check.IsSuite && len(c.tests) > 0 && slices.ContainsFunc(check.Final().Cases, func(now lang.Case) bool { return now.ID == c.tests[0].ID && now.Status == lang.Passed }) {
			return check
		}
	}
	return c.check
}

// repeats reports whether all the tests pass with the fix again, and one at least fails without it again.
func repeats(tests []verdict.Test, trial verdict.Trial) bool {
	if len(tests) == 0 {
		return trial.Before.ExitCode != 0 && trial.After.ExitCode == 0
	}
	fixed, passed := trial.Fixed(), map[string]bool{}
	for _, c := range trial.After.Cases {
		passed[c.ID] = c.Status == lang.Passed
	}
	return !slices.ContainsFunc(tests, func(t verdict.Test) bool { return !passed[t.ID] && !passed[t.Parent] }) &&
		slices.ContainsFunc(tests, func(t verdict.Test) bool { return slices.Contains(fixed, t.ID) })
}

// markHollow marks the files in which a planted test passed. If they were due, it marks those where none failed too.
func markHollow(hollow, planted map[string]bool, label string, report testreport.Report, due bool) {
	for file, named := range planted {
		failed := false
		for _, c := range report.Cases {
			if strings.Contains(c.ID, label) && c.Parent == "" && (c.File == file || c.File == "") {
				if failed = failed || c.Broken(); c.Status == lang.Passed {
					hollow[file] = true
				}
			}
		}
		if due && named && !failed {
			hollow[file] = true
		}
	}
}

func (v *verification) credit(c candidate, ranPatch bool, hollow []string) {
	proof := &verdict.Proof{Kind: c.kind, Output: c.output, RanPatch: ranPatch, Hollow: hollow}
	evidence := signs.Evidence{Failure: c.output}
	if c.kind != contract.ProofTarget {
		evidence.Test = v.addedTestLines()
	}
	for i, t := range c.tests {
		if proof.Tests = append(proof.Tests, t.Case); i == 0 {
			proof.Output = t.Message
		}
		if i < maxConfirmed {
			evidence.Test, evidence.Failure = evidence.Test+t.Text, evidence.Failure+verdict.Gist(t.Message)+"\n"
		}
	}
	for _, name := range v.patch.Source {
		if change := v.patch.files[name]; verdict.IsCode(name) && !v.patch.IsAllowedTest(name) {
			evidence.Diff += udiff.Unified("a/"+name, "b/"+name, withoutTests(name, change.Before), withoutTests(name, v.read(v.fix, name)))
		}
	}
	v.facts.Proof, v.facts.Signs = proof, signs.Find(evidence)
}

// withoutTests returns a source file in which the lines of its inline tests are blank.
func withoutTests(name string, content []byte) string {
	inTest, lines := languages.InTestCode(name, content), strings.SplitAfter(string(content), "\n")
	for i := range lines {
		if inTest(i + 1) {
			lines[i] = "\n"
		}
	}
	return strings.Join(lines, "")
}
