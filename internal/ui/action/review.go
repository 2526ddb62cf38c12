package action

import (
	"context"
	"strings"

	"hydranet/internal/code/workspace"
	"hydranet/internal/config"
	"hydranet/internal/contract"
	"hydranet/internal/fault"
	"hydranet/internal/forge/github"
	"hydranet/internal/runs"
	"hydranet/internal/sandbox"
	"hydranet/internal/ui/view"
)

// review goes on from the pull request's head, as a fork with the review for its instruction. The proof is of the
// whole pull request against its base.
func (f fixing) review(ctx context.Context) (*runs.Report, error) {
	feedback, err := f.project.Feedback(ctx, f.Number)
	if err != nil {
		return nil, err
	} else if feedback.Ignored != "" {
		return nil, Ignored(feedback.Ignored)
	}
	origin, err := f.cloneToPush(ctx)
	if err != nil {
		return nil, err
	}
	report, err := f.goOn(ctx, origin, feedback)
	// After a fault, the review is still unheard when the job runs again.
	if err != nil || report.State != contract.Complete || report.Ending == contract.EndedUnusable || report.Ending == contract.EndedError && report.Branch == "" {
		return report, err
	}
	report.PullRequest = feedback.Address
	lead, commit := "HydraNet has found no change that answers the review and passes the tests, so the branch is as it was.", feedback.Head
	var description strings.Builder
	if report.Branch != "" {
		if commit, err = origin.Follow(ctx, feedback.Head, "refs/heads/"+report.Branch); err != nil {
			return report, err
		}
		lead = "HydraNet has read the review, and changed nothing."
	}
	if commit != feedback.Head {
		if err := origin.Push(ctx, "origin", commit, feedback.Branch); err != nil {
			return report, fault.New("the answer to the review was not pushed: %w", err).Remedy("if someone has pushed meanwhile, run the job again")
		}
		lead = "HydraNet has answered the review in " + commit + "."
		view.PullRequest(&description, report.Run, *report.Proof)
	}
	f.comment(ctx, lead, report)
	return report, f.project.Redescribe(ctx, f.Number, feedback.Note, description.String())
}

func (f fixing) goOn(ctx context.Context, origin workspace.Origin, feedback github.Feedback) (*runs.Report, error) {
	flags := f.Flags
	if test := feedback.Note.Test; test != "" {
		// The note's command starts at the root, and a flag's in the package.
		if origin.Package != "" {
			test = "cd " + contract.Workspace + " && " + test
		}
		noted, err := config.Given(map[string]string{"test": test})
		if err != nil {
			return nil, err
		}
		flags = flags.Under(noted)
	}
	report, err := f.verify(ctx, runs.Verification{Origin: origin, Head: feedback.Head, Issue: feedback.Note.Issue, Flags: flags})
	if err != nil || report.State != contract.Complete {
		return report, err
	}
	const lead = "The changes in the files are your pull request. Its reviewers ask for this:\n\n"
	instruction := lead + strings.ToValidUTF8(sandbox.Clip(feedback.Text, contract.MaxSignalText-2*len(lead)), "")
	return f.Attend(f.Service.Intake.Fork(ctx, f.Service.Home.Run(report.Run), "1", instruction, &config.Flags{}, f.Runner.Say))
}
