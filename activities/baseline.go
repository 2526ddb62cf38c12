package activities

import (
	"context"
	"fmt"
	"strings"

	"hydranet/internal/contract"
	"hydranet/internal/fault"
	"hydranet/internal/lang"
	"hydranet/internal/proof/testreport"
)

func (s *proofSteps) baseline(ctx context.Context, _ string, _ contract.Nothing) (contract.BaselineResult, error) {
	b, err := s.prover.Baseline(ctx)
	result := contract.BaselineResult{Unusable: s.redact(b.Unusable.Cause), Remedy: fault.Remedy(s.redact(string(b.Unusable.Remedy))), Suite: b.Suite, Quick: b.Quick}
	if s.remote != nil {
		result.Sandbox, result.Layer = s.executor.Environment.Describe(), s.executor.Environment.Layer()
	}
	if err != nil || result.Unusable != "" {
		return result, err
	}
	author := "model"
	if s.prover.Given != "" {
		author = "change"
	}
	target := "no test shows the bug, so the " + author + " must add one"
	if b.Target != nil {
		var failure string
		if result.Failing, failure = failures(b.Trial(*b.Target)); result.Failing == 0 {
			target = "the test does not fail, or not every time, so the " + author + " must add one"
		} else {
			target = "target: " + tally(*b.Target)
		}
		if result.Failure, err = s.keep(failure); err != nil {
			return result, err
		}
	}
	switch {
	case b.Whole != nil:
		result.Summary = fmt.Sprintf("%s; suite `%s`: %s", target, b.Suite, tally(*b.Whole))
	case b.Suite != "":
		result.Summary = fmt.Sprintf("%s; suite `%s` is large, and will run once there is a fix", target, b.Suite)
	default:
		result.Summary = target + "; no regression suite was found"
	}
	result.Reports, err = s.putRedacted(b)
	return result, err
}

func tally(report testreport.Report) string {
	var parts []string
	for _, status := range []lang.Status{lang.Failed, lang.Errored, lang.Passed, lang.Skipped} {
		if n := report.Count(status); n > 0 {
			parts = append(parts, fmt.Sprintf("%d %s", n, status))
		}
	}
	if len(parts) == 0 {
		parts = append(parts, fmt.Sprintf("exit code %d", report.ExitCode))
	}
	if report.Problem != "" {
		parts = append(parts, "incomplete: "+report.Problem)
	}
	return strings.Join(parts, ", ")
}
