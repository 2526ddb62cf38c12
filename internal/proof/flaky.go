package proof

import (
	"context"
	"slices"

	"hydranet/internal/lang"
	"hydranet/internal/proof/testreport"
	"hydranet/internal/proof/verdict"
)

// excuseFlaky reruns before it blames: a test is flaky if it now passes with the patch, or fails without it.
func (v *verification) excuseFlaky(ctx context.Context, c *verdict.Check) error {
	if c.Final().Problem == testreport.Unprepared {
		return nil
	}
	if err := v.rerun(ctx, c, c.Trial, slices.Concat(v.patch.Broken(c), v.patch.Excused(c)), v.base(), v.fix); err != nil || len(v.patch.Broken(c)) > 0 {
		return err
	}
	return v.rerun(ctx, c, c.Together(), slices.Concat(v.patch.Disturbed(c), v.patch.NewlyFailing(c)), v.fix, v.exact)
}

// rerun tries the suspects alone first, which is enough to confirm a failure. It is not enough to excuse one, since
// a patch may break a test only beside others.
func (v *verification) rerun(ctx context.Context, c *verdict.Check, first verdict.Trial, suspects []lang.Case, before, after string) error {
	if len(suspects) == 0 {
		return nil
	}
	var again verdict.Trial
	run := func(command string, only testreport.Selection) error {
		return v.run(ctx, job{tree: before, command: command, only: only, into: &again.Before}, job{tree: after, command: command, only: only, into: &again.After})
	}
	failing := v.describe(after, suspects[:min(len(suspects), maxConfirmed)])
	if only := selecting(failing); only.Names != "" && len(failing) == min(len(suspects), maxConfirmed) {
		if err := run(narrowedTo(c.Command, failing), only); err != nil || first.FailsAgain(again, failing) {
			return err
		}
	}
	if err := run(c.Command, testreport.Selection{}); err != nil {
		return err
	}
	unstable := slices.Concat(verdict.Unstable(first.After, again.After), verdict.Unstable(first.Before, again.Before), first.Renamed(again.Before))
	for _, suspect := range suspects {
		if slices.Contains(unstable, suspect.ID) {
			c.Flaky = append(slices.Clip(c.Flaky), suspect.ID)
		}
	}
	return nil
}
