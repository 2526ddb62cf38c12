package runs

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"hydranet/internal/code/workspace"
	"hydranet/internal/contract"
	"hydranet/internal/disk"
	"hydranet/internal/fault"
	"hydranet/internal/runs/engine"
	"hydranet/internal/runs/store"
	"hydranet/internal/sandbox"
	"hydranet/internal/sandbox/apps"
	"hydranet/internal/sandbox/environment"
)

// Apps makes, reads and removes the sandboxes in which an app runs.
type Apps struct {
	*Base
	history History
	control Control
}

// Prepare checks all that can be checked at once, copies the repository and records a new app sandbox.
// It returns holding its lock.
func (s Apps) Prepare(ctx context.Context, origin workspace.Origin, settings contract.Settings, progress func(string)) (app store.Run, unlock func(), err error) {
	if err := errors.Join(apps.CheckFree(settings.App), disk.Require(s.Home.Dir, MinFreeToStart), environment.CanRunApps(ctx, settings.Sandbox)); err != nil {
		return app, nil, err
	}
	s.beforeWork(ctx)
	go func() { _, _ = s.Engine(ctx) }() // it starts during the copy, and an error comes again
	if app, err = s.Home.NewApp(); err != nil {
		return app, nil, err
	}
	release, err := app.Lock()
	if err != nil {
		return app, nil, err
	}
	if err = s.record(ctx, app, origin, settings, progress); err != nil {
		release()
		return app, nil, errors.Join(err, app.Remove())
	}
	return app, release, nil
}

func (s Apps) record(ctx context.Context, app store.Run, origin workspace.Origin, settings contract.Settings, progress func(string)) error {
	if err := s.copyRepository(ctx, &origin, app, settings, progress); err != nil {
		return err
	}
	title, err := findApp(app, origin, settings.App)
	if err != nil {
		return err
	}
	progress(title)
	if _, err := s.Engine(ctx); err != nil {
		return err
	}
	return app.Publish(store.Manifest{
		Created: time.Now().UTC(), Cluster: engine.Cluster(s.Getenv), Origin: origin,
		Input: contract.FixInput{
			Version: contract.Version, Run: app.ID, AppOnly: true, Settings: settings, Start: origin.Base,
			Task: contract.Task{Repo: origin.Root, Title: title},
		},
	})
}

// findApp says which app a copy holds, or why none can be run.
func findApp(run store.Run, origin workspace.Origin, choice contract.App) (string, error) {
	repo, err := workspace.Open(run.RepoDir())
	if err != nil {
		return "", err
	}
	defer repo.Close()
	plan, err := apps.Detect(repo.FS(origin.Base.Tree), choice)
	if err == nil {
		_, err = apps.ListenAddress(choice)
	}
	return fmt.Sprintf("app: %s, started with `%s`", plan.Kind, plan.Start), err
}

// FindShown returns the app sandbox, or else the run, that a name stands for. A live app comes before a run.
func (s Apps) FindShown(name string) (store.Run, error) {
	app, err := s.Home.FindApp(name)
	if run, noRun := s.Home.Find(name); noRun == nil && (err != nil || !app.HasWorker()) {
		return run, nil
	}
	return app, err
}

// Remove ends an app sandbox, whichever process runs it, and deletes its record.
func (s Apps) Remove(ctx context.Context, app store.Run) error {
	ctx, cancel := context.WithTimeout(ctx, 2*time.Minute)
	defer cancel()
	s.Home.Unassign(app)
	unlock, err := app.Lock()
	// Its worker may be about to start the workflow, so one request to stop is not enough.
	for ; errors.Is(err, store.ErrBusy); unlock, err = app.Lock() {
		if err := s.control.Cancel(ctx, app); err != nil {
			return fault.New("the app sandbox %s does not stop: %w", app.ID, err).Remedy("end the hydra that runs it, and try again")
		}
	}
	if err != nil {
		return err
	}
	defer unlock()
	sandbox.Sweep(ctx, s.Home.ID, func(owner sandbox.Owner) bool { return owner.Run == app.ID })
	if !Closed(app) {
		conn, _, err := s.engineOf(ctx, app)
		if err != nil {
			return err
		}
		if err := conn.TerminateWorkflow(ctx, contract.WorkflowID(app.ID), "", "removed"); err != nil && !isNotFound(err) {
			return err
		}
	}
	return s.remove(ctx, app)
}

// abandonedApps are those that no process runs, and that no server will take up again.
func (s *Base) abandonedApps() []store.Run {
	all, _, _ := s.Home.Apps()
	return slices.DeleteFunc(all, func(app store.Run) bool { return s.Home.IsAssigned(app) || app.HasWorker() })
}
