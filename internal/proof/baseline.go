// Package proof runs the tests that a verdict needs: the baseline on the untouched code, and
// afterwards the same tests on a patch. Every run has a fresh folder and a fresh sandbox.
package proof

import (
	"context"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	"hydranet/internal/contract"
	"hydranet/internal/disk"
	"hydranet/internal/environment"
	"hydranet/internal/executor"
	"hydranet/internal/proof/testreport"
	"hydranet/internal/proof/verdict"
	"hydranet/internal/sandbox"
)

const (
	// quickTarget is how long the target may take and still run after every change.
	quickTarget = time.Minute
	// maxSuiteFiles is the size above which a detected suite is not even tried whole.
	maxSuiteFiles = 150
	cacheFormat   = 1
)

// Prover tests the trees of one run.
type Prover struct {
	Executor *executor.Executor
	Settings contract.Settings
	// Issue is the user's report of the bug. It is empty if they gave only a test or a patch.
	Issue string
	// CacheDir holds suite results on untouched code, by tree, environment and command.
	CacheDir string

	own atomic.Pointer[Baseline]
}

// Baseline is how the tests do before any change.
type Baseline struct {
	Target *testreport.Report `json:"target,omitempty"`
	Quick  bool               `json:"quick,omitempty"`
	Flaky  []string           `json:"flaky,omitempty"`
	// Suite is the command. Whole is its result, and nil for a suite that is narrowed for each patch.
	Suite string             `json:"suite,omitempty"`
	Whole *testreport.Report `json:"whole,omitempty"`
	// Environment is the id of the one that the tests ran in.
	Environment string `json:"environment,omitempty"`
	// Unusable says why these tests cannot judge a patch, and what to do.
	Unusable string `json:"unusable,omitempty"`
}

// Trial compares a run of the target with the baseline.
func (b Baseline) Trial(after testreport.Report) verdict.Trial {
	return verdict.Trial{Before: *b.Target, After: after, Flaky: b.Flaky}
}

func (p *Prover) base() string { return p.Executor.Origin.Base.Tree }

// Options are the limits that every test run has.
func (p *Prover) Options(command string) testreport.Options {
	return testreport.Options{Command: command, Timeout: p.Settings.SuiteTimeout, PerTest: p.Settings.TestTimeout}
}

func (p *Prover) run(ctx context.Context, tree, command string) (testreport.Report, error) {
	return p.Executor.TestFresh(ctx, tree, p.Options(command))
}

// Baseline runs the target and the suite on the base.
func (p *Prover) Baseline(ctx context.Context) (Baseline, error) {
	b := Baseline{Suite: p.Settings.Suite, Environment: p.Executor.Environment.ID}
	if b.Suite == "" {
		b.Suite = environment.DetectSuite(p.Executor.Repo.FS(p.base()))
	}
	if err := p.baselineTarget(ctx, &b); err != nil || b.Unusable != "" || b.Suite == "" {
		return b, err
	}
	if b.Suite == p.Settings.Test {
		b.Whole, b.Unusable = b.Target, lacksDependencies(*b.Target)
		return b, nil
	}
	tests, err := p.testFiles()
	if err != nil {
		return b, err
	}
	command := b.Suite
	sample, narrows := testreport.Narrow(b.Suite, spread(tests, 3))
	large := narrows && p.Settings.Suite == "" && len(tests) > maxSuiteFiles
	if large && b.Target != nil && len(b.Target.Cases) > b.Target.MissingDependency {
		return b, nil
	} else if large {
		command = sample // only to learn whether tests can run here at all
	}
	report, err := p.onBase(ctx, command)
	if !large && (!report.TimedOut || !narrows) {
		b.Whole = &report
	}
	if b.Unusable = cannotStart("suite", command, report); b.Unusable == "" {
		b.Unusable = lacksDependencies(report)
	}
	return b, err
}

// comparable runs the baseline again if b is another machine's: a test that failed only there would prove any patch here.
func (p *Prover) comparable(ctx context.Context, b Baseline) (Baseline, error) {
	if b.Environment == "" || b.Environment == p.Executor.Environment.ID {
		return b, nil
	}
	if own := p.own.Load(); own != nil {
		return *own, nil
	}
	b, err := p.Baseline(ctx)
	if err == nil && b.Unusable != "" {
		err = fmt.Errorf("%w: %s", executor.ErrSandbox, b.Unusable)
	}
	if err == nil {
		p.own.Store(&b)
	}
	return b, err
}

func (p *Prover) baselineTarget(ctx context.Context, b *Baseline) error {
	if p.Settings.Test == "" {
		return nil
	}
	started := time.Now()
	report, err := p.run(ctx, p.base(), p.Settings.Test)
	b.Target, b.Quick, b.Unusable = &report, time.Since(started) < quickTarget, cannotStart("test", p.Settings.Test, report)
	if b.Unusable == "" && report.Source != testreport.SourceExitCode && len(report.Cases) == 0 && !report.TimedOut && !report.OutOfMemory && slices.Contains([]int{0, 5}, report.ExitCode) {
		b.Unusable = fmt.Sprintf("the test command runs no test: %s\n  check the file and the test names in --test", p.Settings.Test)
	}
	if err != nil || b.Unusable != "" || !b.Quick {
		return err
	}
	// A test that fails here by chance would otherwise "prove" any patch.
	again, err := p.run(ctx, p.base(), p.Settings.Test)
	if b.Flaky = verdict.Unstable(report, again); len(report.Cases) == 0 && (report.ExitCode == 0) != (again.ExitCode == 0) {
		b.Flaky = []string{p.Settings.Test}
	}
	return err
}

func cannotStart(flag, command string, report testreport.Report) string {
	if !report.CannotStart {
		return ""
	}
	output := strings.ReplaceAll(sandbox.Clip(strings.TrimSpace(report.Output), 1200), "\n", "\n    ")
	return fmt.Sprintf("the %s command cannot start: %s\n    %s\n  give --%s a command that works in the repository's root; if its runner is missing, install it with --setup CMD",
		flag, command, output, flag)
}

func lacksDependencies(report testreport.Report) string {
	if report.MissingDependency*2 <= len(report.Cases) {
		return ""
	}
	wanted := "a service"
	if len(report.Missing) > 0 {
		wanted = strings.Join(report.Missing[:min(len(report.Missing), 8)], ", ")
	}
	return fmt.Sprintf("%d of %d tests cannot run for want of %s\n  install them with --setup CMD, start what they need with --services, or pass an --image that has them",
		report.MissingDependency, len(report.Cases), wanted)
}

// onBase runs a command on the base, or finds its result from an earlier run.
func (p *Prover) onBase(ctx context.Context, command string) (testreport.Report, error) {
	key := sha256.Sum256(fmt.Appendf(nil, "%d %s %s %+v", cacheFormat, p.base(), p.Executor.Environment.ID, p.Options(command)))
	path := filepath.Join(p.CacheDir, fmt.Sprintf("%x.json", key))
	var report testreport.Report
	if data, err := os.ReadFile(path); err == nil && json.Unmarshal(data, &report) == nil {
		return report, nil
	}
	report, err := p.run(ctx, p.base(), command)
	// What the user is about to repair, such as a missing package, must not be remembered.
	if err != nil || report.CannotStart || report.MissingDependency > 0 || report.Problem != "" && !report.TimedOut {
		return report, err
	}
	data, err := json.Marshal(report)
	if err != nil {
		return report, err
	}
	return report, disk.Write(path, data)
}

func (p *Prover) testFiles() ([]string, error) {
	files, err := p.Executor.Repo.Files(p.base())
	var tests []string
	for _, file := range files {
		if verdict.IsRunnable(file.Path) {
			tests = append(tests, file.Path)
		}
	}
	return tests, err
}

// spread picks n items at even distances.
func spread(items []string, n int) []string {
	var picked []string
	for i := range min(n, len(items)) {
		picked = append(picked, items[(2*i+1)*len(items)/(2*n)])
	}
	return slices.Compact(picked)
}
