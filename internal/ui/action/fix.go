package action

import (
	"context"
	"encoding/json"
	"fmt"
	"strings"

	"hydranet/internal/code/workspace"
	"hydranet/internal/fault"
	"hydranet/internal/forge/github"
	"hydranet/internal/runs"
	"hydranet/internal/sandbox"
	"hydranet/internal/ui/view"
)

// maxNotedIssue keeps a pull request's note well within the size of a body.
const maxNotedIssue = 6_000

// fixing is a job that fixes, once its event has asked for that.
type fixing struct {
	Job
	github.Trigger
	workflow github.Workflow
	project  github.Project
}

// Fix answers a red build, a label or a review.
func (j Job) Fix(ctx context.Context) (_ *runs.Report, err error) {
	f := fixing{Job: j}
	if f.workflow, err = j.workflow(); err != nil {
		return nil, err
	}
	if f.Trigger, err = f.workflow.ToFix(j.Label); err != nil {
		return nil, err
	}
	if f.project, err = f.Connect(j.Runner.Getenv); err != nil {
		return nil, err
	}
	switch f.Occasion {
	case github.Labelled:
		return f.issue(ctx)
	case github.BuildFailed:
		return f.build(ctx)
	case github.Reviewed:
		return f.review(ctx)
	default:
		return nil, Ignored(f.Ignored)
	}
}

// issue takes the issue as the labeller saw it, since its author can edit it afterwards.
func (f fixing) issue(ctx context.Context) (*runs.Report, error) {
	if may, err := f.project.MayWrite(ctx, f.Labeller); err != nil {
		return nil, err
	} else if !may {
		return nil, Ignored(f.Labeller + " set the label, and may not write to the repository")
	}
	note := github.Note{Cause: fmt.Sprint("issue ", f.Number)}
	origin, err := f.begin(ctx, note.Cause)
	if err != nil {
		return nil, err
	}
	discussion, err := f.project.Discussion(ctx, f.Number, f.At)
	if err != nil {
		return nil, err
	}
	request := runs.Request{Origin: origin, Issue: strings.TrimSpace(strings.ReplaceAll(f.Text+"\n"+discussion, "\r\n", "\n"))}
	if request.Settings, err = f.Service.Intake.Settings(origin, f.Flags, f.Runner.Say); err != nil {
		return nil, err
	}
	note.Issue = strings.ToValidUTF8(sandbox.Clip(request.Issue, maxNotedIssue), "")
	report, err := f.propose(ctx, request, note, fmt.Sprintf("%s/issues/%d", f.workflow.Address(), f.Number))
	if err == nil && report.PullRequest == "" {
		f.comment(ctx, "HydraNet has opened no pull request.", report)
	}
	return report, err
}

// begin clones the branch, unless its fix waits for a review already.
func (f fixing) begin(ctx context.Context, cause string) (workspace.Origin, error) {
	if open, err := f.project.OpenFix(ctx, cause); err != nil {
		return workspace.Origin{}, err
	} else if open != "" {
		return workspace.Origin{}, Ignored("a fix is open already: " + open)
	}
	return f.cloneToPush(ctx)
}

func (f fixing) cloneToPush(ctx context.Context) (workspace.Origin, error) {
	origin, err := f.clone(ctx, f.workflow, f.Branch)
	if err != nil {
		return origin, err
	}
	if err := origin.TryPush(ctx, "origin"); err != nil {
		return origin, fault.New("the job may not push: %w", err).Remedy("give it the permissions `contents: write` and `pull-requests: write`")
	}
	return origin, nil
}

// propose runs a fix that ends in a pull request. That closes the issue at link, if there is one.
func (f fixing) propose(ctx context.Context, request runs.Request, note github.Note, link string) (*runs.Report, error) {
	if err := f.Service.Intake.TargetPullRequest(ctx, &request.Origin, link, f.Runner.Say); err != nil {
		return nil, err
	}
	var target github.Target
	err := json.Unmarshal(request.Origin.PullRequest, &target)
	if target.Note = &note; err == nil {
		request.Origin.PullRequest, err = json.Marshal(target)
	}
	if err != nil {
		return nil, err
	}
	request.Local, request.Progress = true, f.Runner.Say
	return f.Attend(f.Service.Intake.Prepare(ctx, request))
}

// comment only warns if it fails, since the job's summary says the same.
func (f fixing) comment(ctx context.Context, lead string, report *runs.Report) {
	if err := f.project.Comment(ctx, f.Number, lead+"\n\n"+view.Brief(report)); err != nil {
		f.Runner.annotate("warning", nil, err.Error())
	}
}
