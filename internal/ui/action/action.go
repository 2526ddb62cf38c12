// Package action is the door for GitHub Actions: it turns a workflow's event into a run, and the run into a check, a
// pull request or an answer to a review. It works in a clone of its own, whatever the job has checked out.
package action

import (
	"context"
	"errors"
	"os"
	"path/filepath"

	"hydranet/internal/code/workspace"
	"hydranet/internal/config"
	"hydranet/internal/fault"
	"hydranet/internal/forge/github"
	"hydranet/internal/runs"
	"hydranet/internal/runs/store"
)

// Job is one use of the action.
type Job struct {
	Service *runs.Service
	Runner  *Runner
	Flags   *config.Flags
	// Attend works on a run that has just been prepared, for as long as it can.
	Attend func(store.Run, func(), error) (*runs.Report, error)

	// Directory is a package's folder in the repository.
	Directory string
	// Label asks for the fix of an issue. JUnit and Log are patterns, one on each line, for a failed build's files.
	Label, JUnit, Log string
}

// Ignored is the error of an event that asks for nothing. The job has then succeeded.
type Ignored string

func (i Ignored) Error() string { return "nothing to do: " + string(i) }

func (j Job) workflow() (github.Workflow, error) {
	event, err := os.ReadFile(j.Runner.Getenv("GITHUB_EVENT_PATH"))
	if err != nil {
		err = fault.New("there is no event at GITHUB_EVENT_PATH").Remedy("run this in a workflow of GitHub Actions; elsewhere, use `hydra verify` or `hydra fix`")
	}
	return github.Workflow{Getenv: j.Runner.Getenv, Event: event}, err
}

// clone leaves its folder to the runner, which empties RUNNER_TEMP after the job.
func (j Job) clone(ctx context.Context, w github.Workflow, branch string) (workspace.Origin, error) {
	parent, err := os.MkdirTemp(j.Runner.Getenv("RUNNER_TEMP"), "hydra-")
	if err != nil {
		return workspace.Origin{}, err
	}
	root := filepath.Join(parent, filepath.Base(w.Address()))
	if err := workspace.CloneHosted(ctx, w.Address(), branch, root); errors.Is(err, workspace.ErrNoBranch) {
		return workspace.Origin{}, Ignored("there is no branch " + branch)
	} else if err != nil {
		return workspace.Origin{}, err
	}
	dir := filepath.Join(root, j.Directory)
	if info, err := os.Stat(dir); err != nil || !info.IsDir() || j.Directory != "" && !filepath.IsLocal(j.Directory) {
		return workspace.Origin{}, fault.New("the branch %s has no folder %s", branch, j.Directory).Remedy("give `directory` a path from the repository's root")
	}
	return workspace.Inspect(ctx, dir)
}

// Verify gives the verdict on the very commit that the event names. Its files are never checked out.
func (j Job) Verify(ctx context.Context) (*runs.Report, error) {
	w, err := j.workflow()
	if err != nil {
		return nil, err
	}
	t, err := w.ToVerify()
	if err != nil {
		return nil, err
	}
	origin, err := j.clone(ctx, w, t.Branch)
	// A check that passes says that something was verified.
	if ignored, is := errors.AsType[Ignored](err); is {
		return nil, fault.New("%s", string(ignored)).Remedy("give the pull request another base")
	} else if err != nil {
		return nil, err
	}
	return j.verify(ctx, runs.Verification{Origin: origin, Head: t.Commit, Flags: j.Flags})
}

// verify judges a commit against the branch that is checked out.
func (j Job) verify(ctx context.Context, v runs.Verification) (*runs.Report, error) {
	if err := v.Origin.Fetch(ctx, v.Head); err != nil {
		return nil, fault.New("cannot fetch the pull request: %w", err).Remedy("run the job again")
	}
	v.Base, v.Progress = v.Origin.Head, j.Runner.Say
	return j.Attend(j.Service.Intake.PrepareVerification(ctx, v))
}
