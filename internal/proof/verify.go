package proof

import (
	"context"
	"slices"
	"strings"

	"hydranet/internal/code/workspace"
	"hydranet/internal/contract"
	"hydranet/internal/lang"
	"hydranet/internal/lang/languages"
	"hydranet/internal/proof/testreport"
	"hydranet/internal/proof/verdict"
)

// verification gathers the facts about one tree.
type verification struct {
	*Prover
	baseline Baseline
	patch    patch
	// exact is the tree to judge. fix is the base with its source changes only, and so with the original tests and
	// hooks. unfixed is the base with all the rest.
	exact, fix, unfixed string
	suites              []string
	narrowedTo, notRun  []string
	facts               verdict.Facts
	// suiteAhead waits for the main suite's run on the tree, if that has begun beside the target's.
	suiteAhead func() (testreport.Report, error)
}

// Verify gives the verdict on a tree. approved are test changes that a person accepted during the run.
func (p *Prover) Verify(ctx context.Context, tree string, b Baseline, approved []string) (verdict.Decision, error) {
	b, err := p.comparable(ctx, b)
	if err != nil {
		return verdict.Decision{}, err
	}
	v := &verification{Prover: p, baseline: b, exact: tree}
	if err := v.sort(approved); err != nil {
		return verdict.Decision{}, err
	}
	defer v.startSuiteAhead(ctx)()
	// Once the patch has failed, more runs could only cost time.
	for i, gather := range []func(context.Context) error{v.target, v.regressions, v.prove} {
		if i > 0 && verdict.Decide(v.facts).Verdict == contract.Failed {
			break
		}
		if err := gather(ctx); err != nil {
			return verdict.Decision{}, err
		}
	}
	decision := verdict.Decide(v.facts)
	decision.NarrowedTo, decision.NotRun = v.narrowedTo, v.notRun
	var suites []string
	for _, check := range v.facts.Checks {
		decision.Runs = append(decision.Runs, verdict.Run{Command: check.Command, Report: check.Final(), Exact: check.Exact != nil || v.fix == v.exact})
		if check.IsSuite {
			suites = append(suites, check.Command)
		}
	}
	decision.Suite = strings.Join(suites, "; ")
	v.explainDependencies(&decision)
	return decision, nil
}

// sort finds the suites that the patch can reach, and takes the patch apart.
func (v *verification) sort(approved []string) error {
	changes, err := v.Executor.Repo.Changes(v.base(), v.exact)
	if err != nil {
		return err
	}
	for _, project := range v.reachable(v.projects(v.base()), workspace.Paths(changes)) {
		if project.Suite != "" && !slices.Contains(v.suites, project.Suite) {
			v.suites = append(v.suites, project.Suite)
		}
	}
	var cases []lang.Case
	for _, report := range []*testreport.Report{v.baseline.Target, v.baseline.Whole} {
		if report != nil {
			cases = append(cases, report.Cases...)
		}
	}
	if v.patch, err = v.classify(v.exact, append([]string{v.Settings.Test}, v.suites...), cases, approved); err != nil {
		return err
	}
	v.facts = verdict.Facts{Patch: v.patch.Patch, TrustExitCode: v.Settings.TrustExitCode, SetupFailure: v.Executor.Environment.SetupFailure}
	if v.fix, err = v.tree(v.patch, v.patch.Source, func(h verdict.Halves) []byte { return h.Fix }); err != nil {
		return err
	}
	v.unfixed, err = v.tree(v.patch, v.patch.Tests(), func(h verdict.Halves) []byte { return h.Tests })
	return err
}

// startSuiteAhead gives the second core the main suite, if the target needs only one. A patch that fails the target
// does not wait for it.
func (v *verification) startSuiteAhead(ctx context.Context) (stop func()) {
	b := v.baseline
	needed := b.Target != nil && b.Whole != nil && !b.Whole.TimedOut && b.Suite != v.Settings.Test && slices.Contains(v.suites, b.Suite)
	if !needed || v.fix != v.exact || len(v.patch.Source) == 0 {
		return func() {}
	}
	v.suiteAhead, stop = v.ahead(ctx, job{tree: v.exact, command: b.Suite}, true)
	return stop
}

// jobs are a check's runs with the patch: with the base's tests, and as it is.
func (v *verification) jobs(c *verdict.Check) []job {
	jobs := []job{{tree: v.fix, command: c.Command, into: &c.After}}
	if v.exact != v.fix {
		c.Exact = &testreport.Report{}
		jobs = append(jobs, job{tree: v.exact, command: c.Command, into: c.Exact})
	}
	return jobs
}

func (v *verification) target(ctx context.Context) error {
	if v.baseline.Target == nil {
		return nil
	}
	command := v.Settings.Test
	check := &verdict.Check{Command: command, IsTarget: true, IsSuite: slices.Contains(v.suites, command), Trial: v.baseline.Trial(*v.baseline.Target)}
	if v.facts.Checks = append(v.facts.Checks, check); len(v.patch.Source)+len(v.patch.Data) == 0 {
		return nil
	}
	if err := v.run(ctx, v.jobs(check)...); err != nil {
		return err
	}
	check.Unrelated = check.StillUnrelated()
	check.Distant = verdict.Distant(v.describe(v.base(), check.Before.Cases), check.Trial, v.Issue, command)
	if len(v.patch.Unfixed(check)) > 0 {
		return nil
	}
	return v.excuseFlaky(ctx, check)
}

// regressions runs the whole of every suite. A repository's first tests come with a suite that its base lacks.
func (v *verification) regressions(ctx context.Context) error {
	commands := v.suites
	if own := v.projects(v.exact); len(commands) == 0 && len(own) > 0 && own[0].Suite != "" && len(v.patch.NewTests) > 0 {
		commands = []string{own[0].Suite}
	}
	var checks []*verdict.Check
	var jobs []job
	for _, command := range commands {
		if command == v.Settings.Test {
			continue
		}
		check := &verdict.Check{Command: command, IsSuite: len(v.suites) > 0}
		if checks = append(checks, check); command == v.baseline.Suite && v.baseline.Whole != nil {
			check.Before = *v.baseline.Whole
		} else {
			jobs = append(jobs, job{tree: v.base(), command: command, cached: true, into: &check.Before})
		}
	}
	if err := v.run(ctx, jobs...); err != nil {
		return err
	}
	jobs = nil
	for _, check := range checks {
		if check.Before.TimedOut {
			if err := v.narrow(ctx, check); err != nil {
				return err
			}
		}
		if check.Before.TimedOut {
			check.After = check.Before // it would only time out again
		} else if v.suiteAhead != nil && check.Command == v.baseline.Suite {
			var err error
			if check.After, err = v.suiteAhead(); err != nil {
				return err
			}
		} else {
			jobs = append(jobs, v.jobs(check)...)
		}
	}
	if err := v.run(ctx, jobs...); err != nil {
		return err
	}
	v.facts.Checks = append(v.facts.Checks, checks...)
	for _, check := range checks {
		if err := v.excuseFlaky(ctx, check); err != nil {
			return err
		}
	}
	return v.findUnchecked()
}

// narrow limits a suite that cannot finish to the tests near the patch. They may still show a regression.
func (v *verification) narrow(ctx context.Context, check *verdict.Check) error {
	names, err := v.files(v.base(), languages.HoldsTests)
	tests := map[string][]byte{}
	for _, name := range names {
		tests[name] = v.read(v.base(), name)
	}
	related := verdict.Related(workspace.Paths(v.patch.changes), tests)
	narrowed, possible := testreport.Narrow(check.Command, related)
	if err != nil || !possible {
		return err
	}
	check.Command, check.Narrowed, v.narrowedTo = narrowed, true, append(v.narrowedTo, related...)
	return v.run(ctx, job{tree: v.base(), command: narrowed, cached: true, into: &check.Before})
}

// findUnchecked lists the files of tests that nothing has run, in a repository without a suite.
func (v *verification) findUnchecked() (err error) {
	if len(v.suites) > 0 {
		return nil
	}
	ran := map[string]bool{}
	for _, check := range v.facts.Checks {
		for _, c := range check.Before.Cases {
			ran[c.File] = true
		}
	}
	// A runner that names no files may have run them all.
	v.facts.Unchecked, err = v.files(v.base(), func(name string) bool {
		return languages.HoldsTests(name) && !ran[name] && !ran[""] && !strings.Contains(v.Settings.Test, name)
	})
	return err
}
