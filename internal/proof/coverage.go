package proof

import (
	"context"
	"path"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"hydranet/internal/lang"
	"hydranet/internal/lang/languages"
	"hydranet/internal/lang/syntax"
	"hydranet/internal/proof/testreport"
	"hydranet/internal/proof/verdict"
)

// Bounds on the tests whose coverage is taken.
const maxCovered, maxNeighbours = 5, 40

// maxProbings bounds the tries to find probes that compile.
const maxProbings = 3

// Coverage is which statements some failing tests run, by file and line.
type Coverage struct {
	// Tests are those that fail. There are none for a command that gives only an exit code, but its Output.
	Tests  []verdict.Test
	Output string
	// Failing is empty if the probes did not work. Passing is of passing tests in the same files, and Loading of no
	// test at all.
	Failing, Passing, Loading map[string][]int
	// Common is what two halves of the failing tests both run. It is empty for a single test.
	Common map[string][]int
}

// FailingTests describes what keeps a run of the target from passing on a tree.
func (p *Prover) FailingTests(tree string, b Baseline, report testreport.Report) []verdict.Test {
	failing := b.Trial(report).Failing()
	return p.describe(tree, failing[:min(len(failing), maxCovered)])
}

// Cover runs the target's failing tests with a probe before each statement in the functions of some files.
func (p *Prover) Cover(ctx context.Context, tree string, b Baseline, files []string) (c Coverage, err error) {
	report := *b.Target
	if tree != p.base() {
		if err := p.run(ctx, job{tree: tree, command: p.Settings.Test, into: &report}); err != nil {
			return c, err
		}
	}
	c.Tests, c.Output = p.FailingTests(tree, b, report), report.Output
	everywhere := p.probesIn(tree, files)
	for try := 0; try < maxProbings && len(everywhere.files) > 0; try++ {
		probed, err := p.measure(ctx, tree, b, report, everywhere, &c)
		if err != nil || len(c.Failing) > 0 || !everywhere.avoid(printed(probed), printed(report)) {
			return c, err
		}
	}
	return c, nil
}

// probesIn has a probe for each statement in the functions of some files, apart from their tests.
func (p *Prover) probesIn(tree string, files []string) *probes {
	everywhere, count := &probes{}, 0
	for _, name := range files {
		if language, content := languages.Of(name), p.read(tree, name); language != nil && content != nil && !verdict.IsTest(name) {
			inTest := languages.InTestCode(name, content)
			if sites := slices.DeleteFunc(language.Grammar(name).Statements(content), func(s syntax.Site) bool { return inTest(s.Statement.Line) }); len(sites) > 0 {
				everywhere.files, count = append(everywhere.files, probedFile{name, content, sites, count}), count+len(sites)
			}
		}
	}
	return everywhere
}

// measure fills in the lines of a coverage, and returns how its failing tests ran with the probes.
func (p *Prover) measure(ctx context.Context, tree string, b Baseline, report testreport.Report, everywhere *probes, c *Coverage) (failing testreport.Report, err error) {
	probed, err := p.with(tree, everywhere.contents())
	if err != nil {
		return failing, err
	}
	var others, passing, loading testreport.Report
	jobs := []job{{tree: probed, command: p.Settings.Test, only: selecting(c.Tests), into: &failing}}
	if jobs[0].only.Names != "" {
		half := len(c.Tests) / 2
		if first, second := selecting(c.Tests[:half]), selecting(c.Tests[half:]); first.Names != "" && first != jobs[0].only && second != jobs[0].only {
			jobs[0].only = first
			jobs = append(jobs, job{tree: probed, command: p.Settings.Test, only: second, into: &others})
		}
		jobs = append(jobs, job{tree: probed, command: p.Settings.Test, only: testreport.Select("hydraNoSuchTest"), into: &loading})
		if command, only := p.neighbours(b, report, c.Tests); only.Names != "" {
			jobs = append(jobs, job{tree: probed, command: command, only: only, into: &passing})
		}
	}
	err = p.run(ctx, jobs...)
	// A runner that cannot leave tests out has shown nothing about loading them.
	if slices.ContainsFunc(loading.Cases, func(k lang.Case) bool { return k.Status == lang.Failed && k.ID == c.Tests[0].ID }) {
		loading.Ran = nil
	}
	c.Failing, c.Passing, c.Loading = everywhere.lines(slices.Concat(failing.Ran, others.Ran)), everywhere.lines(passing.Ran), everywhere.lines(loading.Ran)
	c.Common = everywhere.lines(slices.DeleteFunc(others.Ran, func(probe int) bool { return !slices.Contains(failing.Ran, probe) }))
	return failing, err
}

func printed(report testreport.Report) string {
	texts := []string{report.Output}
	for _, c := range report.Cases {
		texts = append(texts, c.Message)
	}
	return strings.Join(texts, "\n")
}

// avoid takes away the probes that a compiler may have refused, and reports whether there were any. Those are in the
// functions of which only the run with probes names a line, or in the whole file if no function holds such a line.
func (p *probes) avoid(with, without string) (found bool) {
	for i, f := range p.files {
		known := linesNamed(f.name, without)
		named := slices.DeleteFunc(linesNamed(f.name, with), func(line int) bool { return slices.Contains(known, line) })
		if len(named) == 0 {
			continue
		}
		functions := languages.Of(f.name).Grammar(f.name).Functions
		found, p.files[i].sites = true, slices.DeleteFunc(f.sites, func(s syntax.Site) bool {
			function := s.Statement.Inside(functions...)
			return slices.ContainsFunc(named, func(line int) bool { return function.Line <= line && line <= function.EndLine })
		})
		if len(p.files[i].sites) == len(f.sites) {
			p.files[i].sites = nil
		}
	}
	p.files = slices.DeleteFunc(p.files, func(f probedFile) bool { return len(f.sites) == 0 })
	return found
}

// linesNamed finds a file's lines in what a compiler printed, in the forms of most compilers, Maven, tsc and Python.
func linesNamed(name, output string) (lines []int) {
	place := regexp.MustCompile(`(?:^|[^\w.-])` + regexp.QuoteMeta(path.Base(name)) + `(?::\[?|\(|", line )(\d{1,9})`)
	for _, match := range place.FindAllStringSubmatch(output, -1) {
		line, _ := strconv.Atoi(match[1])
		lines = append(lines, line)
	}
	return lines
}

// neighbours selects tests that pass in the files of the failing ones, the nearest first.
func (p *Prover) neighbours(b Baseline, target testreport.Report, failing []verdict.Test) (command string, only testreport.Selection) {
	command, cases := p.Settings.Test, target.Cases
	if b.Whole != nil && b.Suite != command {
		command, cases = narrowedTo(b.Suite, failing), b.Whole.Cases
	}
	cases = slices.DeleteFunc(slices.Clone(cases), func(c lang.Case) bool { return c.File != failing[0].File || c.Parent != "" })
	at := max(0, slices.IndexFunc(cases, func(c lang.Case) bool { return c.ID == failing[0].ID }))
	// The rows of one table share a name, which selects the failing row too.
	var passing []verdict.Test
	red := map[string]bool{}
	for _, c := range slices.Concat(target.Cases, cases) {
		red[testName(c)] = red[testName(c)] || c.Broken()
	}
	for _, c := range cases[max(0, at-maxNeighbours/2):min(len(cases), at+maxNeighbours/2)] {
		if name := testName(c); c.Status == lang.Passed && !red[name] && name != "" {
			passing = append(passing, verdict.Test{Name: name})
		}
	}
	return command, selecting(passing)
}

// lines returns where the probes stand that were passed.
func (p *probes) lines(passed []int) map[string][]int {
	ran, lines := slices.Compact(slices.Sorted(slices.Values(passed))), map[string][]int{}
	for _, f := range p.files {
		for ; len(ran) > 0 && ran[0] < f.first+len(f.sites); ran = ran[1:] {
			if ran[0] >= f.first {
				lines[f.name] = append(lines[f.name], f.sites[ran[0]-f.first].Statement.Line)
			}
		}
	}
	return lines
}
