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
	err := p.baselineRuns(ctx, &b)
	if cause := p.Executor.Environment.SetupFailure; cause != "" && b.Unusable.Cause != "" {
		symptom, _, _ := strings.Cut(b.Unusable.Cause, "\n")
		b.Unusable = fault.Fault{Cause: "the project's dependencies could not be installed, so " + symptom, Remedy: fault.Advise("%s", cause)}
	}
	return b, err
}

func (p *Prover) baselineRuns(ctx context.Context, b *Baseline) error {
	suite, whole, err := p.firstSuite(b.Suite)
	if err != nil {
		return err
	}
	waitForSuite, stop := p.ahead(ctx, job{tree: p.base(), command: suite, cached: true}, whole && suite != "" && suite != p.Settings.Test)
	defer stop()
	if err := p.baselineTarget(ctx, b); err != nil || b.Unusable.Cause != "" {
		return err
	}
	switch {
	case suite == "":
	case suite == p.Settings.Test:
		b.Whole, b.Unusable = b.Target, lacksDependencies(*b.Target)
	case whole || b.Target == nil || len(b.Target.Cases) <= b.Target.MissingDependency:
		report, err := waitForSuite()
		if err != nil {
			return err
		} else if whole {
			b.Whole = &report
		}
		b.Unusable = cmp.Or(cannotStart("suite", suite, report), lacksDependencies(report))
	}
	if b.Unusable.Cause == "" {
		b.Flaky, err = p.flakyInTarget(ctx, b)
	}
	return err
}

// firstSuite is what the baseline runs of a suite. Of a large one that is a sample, only to learn whether tests can run here at all.
func (p *Prover) firstSuite(suite string) (command string, whole bool, err error) {
	if suite == "" || suite == p.Settings.Test || p.Settings.Suite != "" || p.Given != "" {
		return suite, true, nil
	}
	tests, err := p.files(p.base(), languages.HoldsTests)
	if sample, narrows := testreport.Narrow(suite, spread(tests, 3)); narrows && len(tests) > maxSuiteFiles {
		return sample, false, err
	}
	return suite, true, err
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

// flakyInTarget wants a second result for each test of a quick target. A model should not be sent after a test that
// fails here by chance. The suite's results can only confirm the first, since a test may depend on its neighbours.
func (p *Prover) flakyInTarget(ctx context.Context, b *Baseline) (flaky []string, err error) {
	if !b.Quick || p.Given != "" {
		return nil, nil
	}
	first, again := *b.Target, make([]testreport.Report, 1)
	if b.Whole != nil && b.Whole != b.Target {
		if verdict.Confirms(*b.Whole, first) {
			return nil, nil
		} else if len(verdict.Unstable(first, *b.Whole)) > 0 {
			again = make([]testreport.Report, 2)
		}
	}
	var jobs []job
	for i := range again {
		jobs = append(jobs, job{tree: p.base(), command: p.Settings.Test, into: &again[i]})
	}
	if err := p.run(ctx, jobs...); len(first.Cases) == 0 && (first.ExitCode == 0) != (again[0].ExitCode == 0) {
		return []string{p.Settings.Test}, err
	} else if err != nil {
		return nil, err
	}
	for _, report := range again {
		flaky = append(flaky, verdict.Unstable(first, report)...)
	}
	return slices.Compact(slices.Sorted(slices.Values(flaky))), nil
}

func runsNothing(report testreport.Report) bool {
	ran := len(report.Cases) - report.Count(lang.Skipped)
	return report.Source != testreport.SourceExitCode && ran == 0 && !report.TimedOut && !report.OutOfMemory && slices.Contains([]int{0, 5}, report.ExitCode)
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
