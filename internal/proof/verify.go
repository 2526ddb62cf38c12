package proof

import (
	"cmp"
	"context"
	"slices"

	"hydranet/internal/contract"
	"hydranet/internal/environment"
	"hydranet/internal/proof/testreport"
	"hydranet/internal/proof/verdict"
	"hydranet/internal/workspace"
)

// verification gathers the facts about one tree.
type verification struct {
	*Prover
	baseline Baseline
	patch    patch
	// exact is the tree to judge. fix is the base with its source changes only, and so with the original tests and hooks.
	exact, fix string
	// suite is the command that ran, narrowed to the files in narrowedTo if there are any.
	suite      string
	narrowedTo []string
	facts      verdict.Facts
	runs       []verdict.Run
}

// Verify gives the verdict on a tree. approved are test changes that a person accepted during the run.
func (p *Prover) Verify(ctx context.Context, tree string, b Baseline, approved []string) (verdict.Decision, error) {
	b, err := p.comparable(ctx, b)
	if err != nil {
		return verdict.Decision{}, err
	}
	sorted, err := p.classify(ctx, tree, b, approved)
	if err != nil {
		return verdict.Decision{}, err
	}
	v := &verification{Prover: p, baseline: b, patch: sorted, exact: tree, facts: verdict.Facts{Patch: sorted.Patch, TrustExitCode: p.Settings.TrustExitCode}}
	if v.fix, err = p.tree(sorted, sorted.Source); err != nil {
		return verdict.Decision{}, err
	}
	if len(sorted.Source) == 0 {
		if b.Target != nil {
			trial := b.Trial(*b.Target)
			v.facts.Target = &trial
		}
		return verdict.Decide(v.facts), nil
	}
	if err := v.target(ctx); err != nil {
		return verdict.Decision{}, err
	}
	// While the target fails, the suite could only cost time.
	if t := v.facts.Target; t == nil || len(sorted.Altered) > 0 || len(t.Unfixed()) == 0 && !t.ExitFails() {
		for _, gather := range []func(context.Context) error{v.regressions, v.proposed, v.added, v.together} {
			if err := gather(ctx); err != nil {
				return verdict.Decision{}, err
			}
		}
	}
	decision := verdict.Decide(v.facts)
	if v.facts.Suite != nil {
		decision.Suite, decision.NarrowedTo = b.Suite, v.narrowedTo
	}
	// Where a command ran on the exact tree too, that is what the delivered commit does.
	decision.Runs = slices.DeleteFunc(slices.Clone(v.runs), func(run verdict.Run) bool {
		return !run.Exact && slices.ContainsFunc(v.runs, func(other verdict.Run) bool { return other.Exact && other.Command == run.Command })
	})
	err = v.explainDependencies(&decision)
	return decision, err
}

// run remembers what ran with the fix in place.
func (v *verification) run(ctx context.Context, tree, command string) (testreport.Report, error) {
	report, err := v.Prover.run(ctx, tree, command)
	if tree == v.exact || tree == v.fix {
		v.runs = append(v.runs, verdict.Run{Command: command, Report: report, Exact: tree == v.exact})
	}
	return report, err
}

func (v *verification) target(ctx context.Context) error {
	if v.baseline.Target == nil {
		return nil
	}
	report, err := v.run(ctx, v.fix, v.Settings.Test)
	trial := v.baseline.Trial(report)
	v.facts.Target = &trial
	if err != nil || len(trial.Unfixed()) > 0 {
		return err
	}
	if len(trial.Broken()) > 0 {
		return v.excuseFlaky(ctx, &trial, v.Settings.Test, v.base(), v.fix)
	}
	if !v.baseline.Quick {
		return nil
	}
	// One pass may be luck. The second run has to pass too.
	again, err := v.run(ctx, v.fix, v.Settings.Test)
	if second := v.baseline.Trial(again); len(second.Unfixed()) > 0 || second.ExitFails() {
		trial = second
	}
	return err
}

func (v *verification) regressions(ctx context.Context) (err error) {
	v.suite = v.baseline.Suite
	var trial verdict.Trial
	switch {
	case v.suite == "":
		return nil
	case v.suite == v.Settings.Test:
		v.facts.Suite = v.facts.Target
		return nil
	case v.baseline.Whole != nil:
		trial.Before = *v.baseline.Whole
	default:
		if err := v.narrow(); err != nil || v.facts.Unchecked != "" {
			return err
		}
		if trial.Before, err = v.onBase(ctx, v.suite); err != nil {
			return err
		}
	}
	if trial.After, err = v.run(ctx, v.fix, v.suite); err != nil {
		return err
	}
	v.facts.Suite = &trial
	// A test that the patch openly changes is expected to break in its old form.
	if !slices.ContainsFunc(trial.Broken(), func(c testreport.Case) bool { return !slices.Contains(v.patch.Altered, c.File) }) {
		return nil
	}
	return v.excuseFlaky(ctx, &trial, v.suite, v.base(), v.fix)
}

func (v *verification) narrow() error {
	files, err := v.Executor.Repo.Files(v.base())
	if err != nil {
		return err
	}
	tests := map[string][]byte{}
	for _, file := range files {
		if verdict.IsRunnable(file.Path) {
			if tests[file.Path], err = v.Executor.Repo.Content(file.Entry); err != nil {
				return err
			}
		}
	}
	v.narrowedTo = verdict.Related(workspace.Paths(v.patch.changes), tests)
	narrowed, possible := testreport.Narrow(v.suite, v.narrowedTo)
	if v.suite = narrowed; !possible {
		v.facts.Unchecked = "the suite is too slow to run whole, and no test file seems related to the patch; name one with --suite"
	}
	return nil
}

// excuseFlaky reruns before it blames: a test is flaky if it now passes with the patch, or fails without it.
func (v *verification) excuseFlaky(ctx context.Context, trial *verdict.Trial, command, before, after string) error {
	for _, rerun := range []struct {
		tree  string
		first testreport.Report
	}{{after, trial.After}, {before, trial.Before}} {
		broken := trial.Broken()
		if len(broken) == 0 {
			return nil
		}
		again, err := v.run(ctx, rerun.tree, command)
		if err != nil {
			return err
		}
		unstable := verdict.Unstable(rerun.first, again)
		if rerun.tree == before {
			unstable = append(unstable, trial.Renamed(again)...)
		}
		for _, id := range unstable {
			if slices.ContainsFunc(broken, func(c testreport.Case) bool { return c.ID == id }) {
				trial.Flaky = append(slices.Clip(trial.Flaky), id)
			}
		}
	}
	return nil
}

// proposed learns whether the altered tests, in their new form, explain what fails.
func (v *verification) proposed(ctx context.Context) error {
	if len(v.patch.Altered) == 0 {
		return nil
	}
	tree, err := v.tree(v.patch, v.patch.Source, v.patch.NewTests, v.patch.Altered)
	if err != nil {
		return err
	}
	var commands []string
	if t := v.facts.Target; t != nil && len(t.Failing()) > 0 {
		commands = append(commands, v.Settings.Test)
	}
	if t := v.facts.Suite; t != nil && len(t.Broken()) > 0 {
		commands = append(commands, v.suite)
	}
	v.facts.Proposed = &testreport.Report{}
	for _, command := range slices.Compact(commands) {
		report, err := v.run(ctx, tree, command)
		if err != nil {
			return err
		}
		v.facts.Proposed.Cases = append(v.facts.Proposed.Cases, report.Cases...)
	}
	return nil
}

// added runs the patch's own tests apart from the original ones: on the exact tree, and without the fix.
func (v *verification) added(ctx context.Context) error {
	tree, tests := v.exact, slices.Concat(v.patch.NewTests, v.patch.Altered, v.patch.Allowed)
	command := cmp.Or(v.baseline.Suite, environment.DetectSuite(v.Executor.Repo.FS(tree)), v.Settings.Test)
	if len(tests) == 0 || command == "" {
		return nil
	}
	if narrowed, possible := testreport.Narrow(command, v.runnable(tests)); possible {
		command = narrowed
	} else if len(v.narrowedTo) > 0 {
		command = v.suite
	}
	unfixed, err := v.tree(v.patch, tests, v.patch.Hooks)
	if err != nil {
		return err
	}
	var trial verdict.Trial
	if trial.Before, err = v.run(ctx, unfixed, command); err != nil {
		return err
	}
	if trial.After, err = v.run(ctx, tree, command); err != nil {
		return err
	}
	v.facts.Added = &trial
	if t := v.facts.Target; len(trial.Fixed()) == 0 || t != nil && len(t.Fixed()) > 0 {
		return nil
	}
	// These tests are the only proof, so they must give the same results twice.
	for tree, first := range map[string]testreport.Report{unfixed: trial.Before, tree: trial.After} {
		again, err := v.run(ctx, tree, command)
		if err != nil {
			return err
		}
		trial.Flaky = append(trial.Flaky, verdict.Unstable(first, again)...)
	}
	return nil
}

// runnable keeps the files that a runner would collect from the exact tree.
func (v *verification) runnable(names []string) []string {
	return slices.DeleteFunc(slices.Clone(names), func(name string) bool {
		entry, _ := v.Executor.Repo.Lookup(v.exact, name)
		return !verdict.IsRunnable(name) || !entry.Exists()
	})
}

// together runs the suite on the exact tree, as the user will. It costs a whole run, so it comes last.
func (v *verification) together(ctx context.Context) (err error) {
	if v.facts.Suite == nil || len(v.patch.NewTests) == 0 || verdict.Decide(v.facts).Verdict != contract.Verified {
		return nil
	}
	command := v.suite
	if len(v.narrowedTo) > 0 {
		files := slices.Sorted(slices.Values(v.runnable(slices.Concat(v.narrowedTo, v.patch.NewTests))))
		command, _ = testreport.Narrow(v.baseline.Suite, slices.Compact(files))
	}
	trial := verdict.Trial{Before: v.facts.Suite.After, Flaky: v.facts.Suite.Flaky}
	if trial.After, err = v.run(ctx, v.exact, command); err != nil {
		return err
	}
	v.facts.Together = &trial
	return v.excuseFlaky(ctx, &trial, command, v.fix, v.exact)
}
