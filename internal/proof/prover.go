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
	"runtime"
	"sync"
	"sync/atomic"

	"golang.org/x/sync/errgroup"

	"hydranet/internal/cache"
	"hydranet/internal/contract"
	"hydranet/internal/disk"
	"hydranet/internal/proof/testreport"
	"hydranet/internal/sandbox"
	"hydranet/internal/sandbox/executor"
)

// reportFormat is raised when the same tests would give another report. Older ones are then made again.
const reportFormat = 2

// Prover tests the trees of one run.
type Prover struct {
	Executor *executor.Executor
	Settings contract.Settings
	// Issue is the user's report of the bug. It is empty if they gave only a test or a patch.
	Issue string
	// Given is the tree of a patch that exists before the baseline. The target may then be a test that only it has.
	Given string
	// CacheDir holds suite results on untouched code, by tree, environment and command.
	CacheDir string

	own atomic.Pointer[Baseline]
	// holders has, by a text, the base's files of code that hold it.
	holders sync.Map
}

func (p *Prover) base() string { return p.Executor.Origin.Base.Tree }

// Options are the limits that every test run has.
func (p *Prover) Options(command string) testreport.Options {
	return testreport.Options{Command: command, Timeout: p.Settings.SuiteTimeout, PerTest: p.Settings.TestTimeout}
}

// TestFresh runs tests on a tree, in a sandbox that nothing else has touched.
func (p *Prover) TestFresh(ctx context.Context, tree string, options testreport.Options) (report testreport.Report, err error) {
	err = p.Executor.Fresh(ctx, tree, func(box sandbox.Sandbox) error {
		report, err = testreport.Run(ctx, box, options)
		return err
	})
	return report, err
}

// job is one test run.
type job struct {
	tree, command string
	only          testreport.Selection
	// cached takes the result from an earlier run of the same command on the same tree, if there was one.
	cached bool
	into   *testreport.Report
}

// atOnce is how many test runs go side by side. Their sandboxes share no file and no port.
var atOnce = min(runtime.NumCPU(), 2)

// ahead gives a job that is sure to be wanted the second core, if there is one. Otherwise it runs at the first wait.
func (p *Prover) ahead(ctx context.Context, j job, sure bool) (wait func() (testreport.Report, error), stop func()) {
	ctx, cancel := context.WithCancel(ctx)
	wait = sync.OnceValues(func() (report testreport.Report, err error) {
		if j.into, err = &report, ctx.Err(); err == nil {
			err = p.run(ctx, j)
		}
		return report, err
	})
	if sure && atOnce > 1 {
		go func() { _, _ = wait() }()
	}
	return wait, func() { cancel(); _, _ = wait() }
}

func (p *Prover) run(ctx context.Context, jobs ...job) error {
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(atOnce)
	for _, j := range jobs {
		group.Go(func() (err error) {
			options := p.Options(j.command)
			if options.Only = j.only; j.cached {
				*j.into, err = p.runCached(ctx, j.tree, options)
			} else {
				*j.into, err = p.TestFresh(ctx, j.tree, options)
			}
			return err
		})
	}
	return group.Wait()
}

func (p *Prover) runCached(ctx context.Context, tree string, options testreport.Options) (testreport.Report, error) {
	key := sha256.Sum256(fmt.Appendf(nil, "%d %s %s %+v", reportFormat, tree, p.Executor.Environment.ID, options))
	path := filepath.Join(p.CacheDir, fmt.Sprintf("%x.json", key))
	var report testreport.Report
	if data, err := os.ReadFile(path); err == nil && json.Unmarshal(data, &report) == nil {
		cache.Touch(path)
		return report, nil
	}
	report, err := p.TestFresh(ctx, tree, options)
	// What the user is about to repair, such as a missing package, must not be remembered.
	if err != nil || report.CannotStart || len(report.Missing) > 0 || lacksDependencies(report).Cause != "" || report.Problem != "" && !report.TimedOut {
		return report, err
	}
	data, err := json.Marshal(report)
	if err != nil {
		return report, err
	}
	return report, disk.Write(path, data)
}
