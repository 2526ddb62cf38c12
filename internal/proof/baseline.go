package proof

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"hydranet/internal/fault"
	"hydranet/internal/lang"
	"hydranet/internal/lang/languages"
	"hydranet/internal/proof/testreport"
	"hydranet/internal/proof/verdict"
	"hydranet/internal/sandbox"
	"hydranet/internal/sandbox/environment"
	"hydranet/internal/sandbox/executor"
)

const (
	// quickTarget is how long the target may take and still run after every change.
	quickTarget = time.Minute
	// maxSuiteFiles is the size above which a detected suite waits until there is a patch to prove.
	maxSuiteFiles = 150
)

// Baseline is how the tests do before any change.
type Baseline struct {
	Format int                `json:"format,omitempty"`
	Target *testreport.Report `json:"target,omitempty"`
	Quick  bool               `json:"quick,omitempty"`
	// Took is the time of one run of the target.
	Took  time.Duration `json:"took,omitempty"`
	Flaky []string      `json:"flaky,omitempty"`
	// Unrelated are the target's red tests that the issue is not about.
	Unrelated []string `json:"unrelated,omitempty"`
	// Suite is the main project's command. Whole is its result, and nil for a suite that has yet to run.
	Suite string             `json:"suite,omitempty"`
	Whole *testreport.Report `json:"whole,omitempty"`
	// Environment is the id of the one that the tests ran in.
	Environment string `json:"environment,omitempty"`
	// Unusable says why these tests cannot judge a patch, and what to do.
	Unusable fault.Fault `json:"-"`
}

// Trial compares a run of the target with the baseline.
func (b Baseline) Trial(after testreport.Report) verdict.Trial {
	return verdict.Trial{Before: *b.Target, After: after, Flaky: b.Flaky, Unrelated: b.Unrelated}
}

// projects are those of a tree that have a suite, the main one first. A suite that the user names stands for all.
func (p *Prover) projects(tree string) []lang.Project {
	if p.Settings.Suite != "" {
		return []lang.Project{{Dir: ".", Suite: p.Settings.Suite}}
	}
	return environment.Projects(p.Executor.Repo.FS(tree), p.Executor.Origin.Package)
}

// Baseline runs the target and the main project's suite on the base.
func (p *Prover) Baseline(ctx context.Context) (Baseline, error) {
	b := Baseline{Format: reportFormat, Environment: p.Executor.Environment.ID}
	if projects := p.projects(p.base()); len(projects) > 0 {
		b.Suite = projects[0].Suite
	}
	err := p.baselineTarget(ctx, &b)
	if err == nil && b.Unusable.Cause == "" {
		group, ctx := sideBySide(ctx)
		group.Go(func() (err error) { b.Flaky, err = p.flakyInTarget(ctx, b.Target, b.Quick); return err })
		group.Go(func() error { return p.baselineSuite(ctx, &b) })
		err = group.Wait()
	}
	if cause := p.Executor.Environment.SetupFailure; cause != "" && b.Unusable.Cause != "" {
		symptom, _, _ := strings.Cut(b.Unusable.Cause, "\n")
		b.Unusable = fault.Fault{Cause: "the project's dependencies could not be installed, so " + symptom, Remedy: fault.Advise("%s", cause)}
	}
	return b, err
}

func (p *Prover) baselineTarget(ctx context.Context, b *Baseline) error {
	if p.Settings.Test == "" {
		return nil
	}
	var report, again testreport.Report
	started := time.Now()
	err := p.run(ctx, job{tree: p.base(), command: p.Settings.Test, cached: p.Given != "", into: &report})
	b.Target, b.Took = &report, time.Since(started)
	b.Quick = b.Took < quickTarget
	if err == nil && p.Given != "" && (report.CannotStart || runsNothing(report)) {
		if err = p.run(ctx, job{tree: p.Given, command: p.Settings.Test, into: &again}); !again.CannotStart && !runsNothing(again) {
			return err
		}
	}
	if err != nil {
		return err
	}
	if b.Unusable = cannotStart("test", p.Settings.Test, report); b.Unusable.Cause == "" && runsNothing(report) {
		b.Unusable = fault.Fault{Cause: "the test command runs no test: " + p.Settings.Test, Remedy: "check the file and the test names in {test}"}
	}
	if p.Executor.Environment.SetupFailure != "" {
		b.Unusable = cmp.Or(b.Unusable, lacksDependencies(report))
	}
	b.Unrelated = verdict.Unrelated(p.describe(p.base(), report.Cases), p.Issue, p.Settings.Test)
	return nil
}

// flakyInTarget runs a quick target again. A model should not be sent after a test that fails here by chance.
func (p *Prover) flakyInTarget(ctx context.Context, first *testreport.Report, quick bool) ([]string, error) {
	if !quick || p.Given != "" {
		return nil, nil
	}
	again, err := p.TestFresh(ctx, p.base(), p.Options(p.Settings.Test))
	if len(first.Cases) == 0 && (first.ExitCode == 0) != (again.ExitCode == 0) {
		return []string{p.Settings.Test}, err
	}
	return verdict.Unstable(*first, again), err
}

func runsNothing(report testreport.Report) bool {
	ran := len(report.Cases) - report.Count(lang.Skipped)
	return report.Source != testreport.SourceExitCode && ran == 0 && !report.TimedOut && !report.OutOfMemory && slices.Contains([]int{0, 5}, report.ExitCode)
}

func (p *Prover) baselineSuite(ctx context.Context, b *Baseline) error {
	switch b.Suite {
	case "":
		return nil
	case p.Settings.Test:
		b.Whole, b.Unusable = b.Target, lacksDependencies(*b.Target)
		return nil
	}
	tests, err := p.files(p.base(), languages.HoldsTests)
	if err != nil {
		return err
	}
	command := b.Suite
	sample, narrows := testreport.Narrow(b.Suite, spread(tests, 3))
	large := narrows && p.Settings.Suite == "" && len(tests) > maxSuiteFiles && p.Given == ""
	if large && b.Target != nil && len(b.Target.Cases) > b.Target.MissingDependency {
		return nil
	} else if large {
		command = sample // only to learn whether tests can run here at all
	}
	var report testreport.Report
	if err = p.run(ctx, job{tree: p.base(), command: command, cached: true, into: &report}); !large {
		b.Whole = &report
	}
	b.Unusable = cmp.Or(cannotStart("suite", command, report), lacksDependencies(report))
	return err
}

// comparable runs the baseline again if b is another machine's, or an older release's: a test that failed only
// there would prove any patch here.
func (p *Prover) comparable(ctx context.Context, b Baseline) (Baseline, error) {
	if b.Format == reportFormat && b.Environment == p.Executor.Environment.ID {
		return b, nil
	}
	if own := p.own.Load(); own != nil {
		return *own, nil
	}
	b, err := p.Baseline(ctx)
	if err == nil && b.Unusable.Cause != "" {
		err = fmt.Errorf("%w: %w", executor.ErrSandbox, b.Unusable.Err())
	}
	if err == nil {
		p.own.Store(&b)
	}
	return b, err
}

func cannotStart(key, command string, report testreport.Report) fault.Fault {
	if !report.CannotStart {
		return fault.Fault{}
	}
	output := strings.ReplaceAll(sandbox.Clip(strings.TrimSpace(report.Output), 1200), "\n", "\n    ")
	return fault.Fault{
		Cause:  fmt.Sprintf("the %s command cannot start: %s\n    %s", key, command, output),
		Remedy: fault.Remedy("give {" + key + "} a command that works in the folder that {repo} names; if its runner is missing, install it with {setup} CMD"),
	}
}

func lacksDependencies(report testreport.Report) fault.Fault {
	if report.MissingDependency*2 <= len(report.Cases) {
		return fault.Fault{}
	}
	wanted := "a service"
	if len(report.Missing) > 0 {
		wanted = strings.Join(report.Missing[:min(len(report.Missing), 8)], ", ")
	}
	return fault.Fault{
		Cause:  fmt.Sprintf("%d of %d tests cannot run for want of %s", report.MissingDependency, max(len(report.Cases), 1), wanted),
		Remedy: "install them with {setup} CMD, start what they need with {services}, or pass an {image} that has them",
	}
}

// spread picks n items at even distances.
func spread(items []string, n int) []string {
	var picked []string
	for i := range min(n, len(items)) {
		picked = append(picked, items[(2*i+1)*len(items)/(2*n)])
	}
	return slices.Compact(picked)
}
