package activities

import (
	"cmp"
	"context"

	"hydranet/internal/contract"
	"hydranet/internal/proof"
	"hydranet/internal/proof/testreport"
	"hydranet/internal/proof/verdict"
	"hydranet/internal/propose/conversation"
	"hydranet/internal/sandbox"
	"hydranet/internal/sandbox/executor"
)

// test gives the model quick feedback. It proves nothing: the sandbox is the one that the model works in.
func (s *proofSteps) test(ctx context.Context, key string, in contract.TestInput) (contract.TestResult, error) {
	var b proof.Baseline
	if err := cmp.Or(s.run.GetJSON(in.Baseline, &b), s.fetch(in.Tree)); err != nil {
		return contract.TestResult{}, err
	}
	options := s.prover.Options(s.settings.Test)
	options.Timeout = min(options.Timeout, s.settings.CommandTimeout)
	var report testreport.Report
	err := s.executor.InPlace(ctx, executor.Step{Attempt: in.Attempt, Key: key, Tree: in.Tree}, func(box sandbox.Sandbox) (_ bool, err error) {
		report, err = testreport.Run(ctx, box, options)
		return report.Lost, err
	})
	if err != nil {
		return contract.TestResult{}, err
	}
	failing, failure := failures(b.Trial(report))
	result := contract.TestResult{Failing: failing, ExitCode: report.ExitCode, Summary: tally(report)}
	if failing > 0 {
		result.Summary += ": " + verdict.Headline(failure)
	}
	result.Summary = conversation.OneLine(s.redact(result.Summary))
	result.Output, err = s.keep(conversation.Tested(s.settings.Test, failure))
	return result, err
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
