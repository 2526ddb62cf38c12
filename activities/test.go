package activities

import (
	"cmp"
	"context"
	"slices"
	"time"

	"hydranet/internal/code/workspace"
	"hydranet/internal/contract"
	"hydranet/internal/proof"
	"hydranet/internal/proof/testreport"
	"hydranet/internal/proof/verdict"
	"hydranet/internal/propose/conversation"
	"hydranet/internal/sandbox"
	"hydranet/internal/sandbox/executor"
	"hydranet/internal/search/reaper"
)

// The least time that one test of a sample gets, and all of them with their build. Samples often loop for ever, and
// not every runner can end a single test.
const hurriedTest, hurriedRun = 10 * time.Second, time.Minute

// test gives the model quick feedback. It proves nothing: the sandbox is the one that the model works in.
func (s *proofSteps) test(ctx context.Context, key string, in contract.TestInput) (contract.TestResult, error) {
	var b proof.Baseline
	if err := cmp.Or(s.run.GetJSON(in.Baseline, &b), s.fetch(in.Tree)); err != nil {
		return contract.TestResult{}, err
	}
	options := s.prover.Options(s.settings.Test)
	options.Timeout = min(options.Timeout, s.settings.CommandTimeout)
	if in.Hurried {
		options.PerTest = min(options.PerTest, max(hurriedTest, 5*b.Took))
		options.Timeout = min(options.Timeout, max(hurriedRun, 10*b.Took))
	}
	var report testreport.Report
	err := s.executor.InPlace(ctx, executor.Step{Attempt: in.Attempt, Key: key, Tree: in.Tree}, func(box sandbox.Sandbox) (_ bool, err error) {
		report, err = testreport.Run(ctx, box, options)
		return report.Lost, err
	})
	if err != nil {
		return contract.TestResult{}, err
	}
	failing, failure := failures(b.Trial(report))
	result := contract.TestResult{Failing: failing, ExitCode: report.ExitCode, Summary: tally(report), Outcome: reaper.Outcome(tally(report) + verdict.Gist(failure))}
	if failing > 0 {
		result.Summary += ": " + verdict.Headline(failure)
	}
	result.Summary = conversation.OneLine(s.redact(result.Summary))
	if failing > 0 && len(report.Cases) > 0 && !in.Hurried && s.addsPrints(ctx, in.Tree) {
		failure += "\n\nAll that the run printed:\n" + report.Output
	}
	result.Output, err = s.keep(conversation.Tested(s.settings.Test, failure))
	return result, err
}

// addsPrints reports whether a tree has prints that the base lacks, whose output a runner's report leaves out.
func (s *files) addsPrints(ctx context.Context, tree string) (prints bool) {
	_ = s.eachChange(s.base(), tree, func(change workspace.Change, before, after []byte) { // damage shows in any case
		prints = prints || slices.ContainsFunc(reaper.Hunks(ctx, change.Path, before, after), reaper.Hunk.OnlyPrints)
	})
	return prints
}

// failures counts and explains what keeps the target from passing.
func failures(trial verdict.Trial) (int, string) {
	switch cases := trial.Failing(); {
	case len(cases) > 0 && len(trial.After.Cases) > 0:
		return len(cases), verdict.Explain(cases, "")
	case len(cases) > 0 || trial.ExitFails():
		return max(1, len(cases)), cmp.Or(verdict.Explain(cases, trial.After.Output), tally(trial.After))
	default:
		return 0, ""
	}
}
