package activities

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"time"

	"hydranet/internal/code/workspace"
	"hydranet/internal/contract"
	"hydranet/internal/propose/conversation"
	"hydranet/internal/sandbox"
	"hydranet/internal/sandbox/apps"
	"hydranet/internal/sandbox/executor"
	"hydranet/internal/secret"
)

// appSteps install, run and watch the project's app.
type appSteps struct {
	*files
	// stages holds the running apps by number, each an *apps.Stage. A check takes its stage out, so no two executions share one.
	stages   sync.Map
	follower *workspace.Follower
}

// closeStages stops every app. Call it once no step is running.
func (s *appSteps) closeStages() {
	for number := range s.stages.Range {
		if stage, taken := s.stages.LoadAndDelete(number); taken {
			stage.(*apps.Stage).Close()
		}
	}
}

// appInstall is for the App workflow alone, whose trees are the user's. Set-up never runs on a model's output.
func (s *appSteps) appInstall(ctx context.Context, _ string, tree string) (contract.AppResult, error) {
	if stage, running := s.stages.LoadAndDelete(1); running {
		stage.(*apps.Stage).Discard()
		s.stages.Store(1, stage)
	}
	origin := s.manifest.Origin
	origin.Base.Tree = tree
	env, err := s.home.Site(s.getenv).Prepare(ctx, &s.executor.Holds, s.run, origin, s.settings, nil)
	if err != nil {
		failed := apps.Result{AppResult: contract.AppResult{Stage: contract.AppDependencies}, Log: err.Error()}
		failed.Error, _, _ = strings.Cut(err.Error(), "\n")
		result, err := s.keepApp(failed)
		return result, cmp.Or(ctx.Err(), err)
	}
	s.manifest.Environment, s.executor.Environment = env, env
	return contract.AppResult{}, s.run.Publish(s.manifest)
}

func (s *appSteps) appCheck(ctx context.Context, _ string, in contract.AppCheckInput) (contract.AppResult, error) {
	if err := s.fetch(in.Tree); err != nil {
		return contract.AppResult{}, err
	}
	// A model may change the app, but not which command counts as the app.
	alone, source := s.manifest.Input.AppOnly, s.base()
	if alone {
		source = in.Tree
	}
	plan, err := apps.Detect(s.repo.FS(source), s.settings.App)
	if err != nil {
		return s.keepApp(apps.Result{AppResult: contract.AppResult{Stage: contract.AppBuild, Error: err.Error()}})
	}
	stage, err := s.takeStage(in.Stage)
	if err != nil {
		return contract.AppResult{}, err
	}
	result, err := stage.Check(ctx, plan, in.Tree, in.Validate)
	if in.Stage == 0 {
		stage.Close()
	} else if other, replaced := s.stages.Swap(in.Stage, stage); replaced {
		other.(*apps.Stage).Close()
	}
	if result.Broken != nil && !alone {
		err = cmp.Or(err, fmt.Errorf("%w: %w", executor.ErrSandbox, result.Broken))
	}
	if err != nil {
		return contract.AppResult{}, err
	}
	return s.keepApp(result)
}

func (s *appSteps) takeStage(number int) (*apps.Stage, error) {
	e, stage := s.executor, &apps.Stage{}
	idle, running := s.stages.LoadAndDelete(number)
	if running {
		stage = idle.(*apps.Stage)
	}
	stage.Setup = apps.Setup{Repo: e.Repo, Rules: e.Rules, Environment: e.Environment, Owner: e.Owner, Dir: e.Dir, Settings: s.settings}
	// A preview is served once for each kept app, and never on a node, whose loopback no user can reach.
	if running || number == 0 || s.remote != nil {
		return stage, nil
	}
	if number > 1 {
		stage.Settings.App.Listen = apps.AnyPort(s.settings.App)
	}
	return stage, stage.Share(func() string { return apps.Token(s.home.LinkKey(), s.run.ID) })
}

// maxAppError keeps a result inside what history may hold of any text.
const maxAppError = 400

func (s *appSteps) keepApp(checked apps.Result) (contract.AppResult, error) {
	result := checked.AppResult
	result.Error = conversation.Clip(s.redact(result.Error), maxAppError)
	var errs [3]error
	result.Logs, errs[0] = s.keep(checked.Log)
	if checked.Picture != nil {
		result.Screenshot, errs[1] = s.run.Put(checked.Picture)
	}
	if !result.Healthy && !s.manifest.Input.AppOnly {
		result.Feedback, errs[2] = s.keep(conversation.Crashed(result.Failure(), result.Command, sandbox.Clip(s.redact(checked.Log), 4<<10)))
	}
	return result, errors.Join(errs[:]...)
}

// appAwait returns when the checkout differs from a tree and has come to rest, or at the end of the interval.
func (s *appSteps) appAwait(ctx context.Context, _ string, tree string) (contract.AppAwaitResult, error) {
	deadline := time.Now().Add(cmp.Or(s.settings.App.Interval, apps.DefaultInterval))
	if s.follower == nil {
		s.follower = &workspace.Follower{Repo: s.repo, Origin: s.manifest.Origin}
		s.follower.Origin.HoldsSecret = secret.Detector(s.getenv, s.settings.Secrets...)
		if _, running := s.stages.Load(1); s.manifest.Environment.ID != "" && !running {
			deadline = time.Now() // the last worker's sandbox died with it
		}
	}
	now, err := s.follower.Await(ctx, tree, deadline)
	if err != nil {
		return contract.AppAwaitResult{}, err
	}
	changes, err := s.repo.Changes(tree, now)
	names := workspace.Paths(changes)
	for i, change := range changes {
		if !change.After.Exists() {
			names[i] += " (deleted)"
		}
	}
	return contract.AppAwaitResult{
		Tree: now, Summary: conversation.OneLine("sync " + strings.Join(names, ", ")),
		Reinstall: slices.ContainsFunc(workspace.Paths(changes), apps.NamesDependencies),
	}, err
}
