package runs

import (
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"time"

	"hydranet/internal/code/workspace"
	"hydranet/internal/contract"
	"hydranet/internal/disk"
	"hydranet/internal/runs/engine"
	"hydranet/internal/runs/store"
	"hydranet/internal/sandbox"
	"hydranet/internal/sandbox/apps"
	"hydranet/internal/sandbox/environment"
)

// AppState is how an app sandbox is doing.
type AppState string

// The states.
const (
	AppStarting AppState = "starting"
	AppHealthy  AppState = "healthy"
	AppFailed   AppState = "failed"
	AppStopped  AppState = "stopped"
)

// AppStatus is an app sandbox as its history tells it.
type AppStatus struct {
	ID      string    `json:"id"`
	Repo    string    `json:"repo"`
	Created time.Time `json:"created"`
	State   AppState  `json:"state"`
	// Summary is the latest thing that happened.
	Summary string            `json:"summary"`
	Checked time.Time         `json:"checked,omitzero"`
	Healthy bool              `json:"healthy"`
	Kind    string            `json:"kind,omitempty"`
	Command string            `json:"command,omitempty"`
	Stage   contract.AppStage `json:"stage,omitempty"`
	Error   string            `json:"error,omitempty"`
	Logs    string            `json:"logs,omitempty"`
	// URL and DesktopURL hold the token that opens them.
	URL        string `json:"url,omitempty"`
	DesktopURL string `json:"desktop_url,omitempty"`
}

// PrepareApp checks all that can be checked at once, copies the repository and records a new app sandbox.
// It returns holding its lock.
func (s *Service) PrepareApp(ctx context.Context, origin workspace.Origin, settings contract.Settings, progress func(string)) (app store.Run, unlock func(), err error) {
	if err := errors.Join(disk.Require(s.Home.Dir, MinFreeToStart), environment.CanRunApps(ctx, settings.Sandbox)); err != nil {
		return app, nil, err
	}
	s.sweep(ctx)
	go func() { _, _ = s.Engine(ctx) }() // it starts during the copy, and an error comes again
	if app, err = s.Home.NewApp(); err != nil {
		return app, nil, err
	}
	release, err := app.Lock()
	if err != nil {
		return app, nil, err
	}
	if err = s.recordApp(ctx, app, origin, settings, progress); err != nil {
		release()
		return app, nil, errors.Join(err, app.Remove())
	}
	return app, release, nil
}

func (s *Service) recordApp(ctx context.Context, app store.Run, origin workspace.Origin, settings contract.Settings, progress func(string)) error {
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

// Apps lists the app sandboxes, newest first, without their logs.
func (s *Service) Apps(ctx context.Context) ([]AppStatus, error) {
	all, _, err := s.Home.Apps()
	listed := []AppStatus{}
	for _, app := range slices.Backward(all) {
		status, err := s.App(ctx, app)
		if errors.Is(err, os.ErrNotExist) {
			continue // removed meanwhile
		} else if err != nil {
			status.State, status.Summary = AppFailed, err.Error()
		}
		status.Logs = ""
		listed = append(listed, status)
	}
	return listed, err
}

// App reads the state of an app sandbox, or of the app that a run watches.
func (s *Service) App(ctx context.Context, app store.Run) (AppStatus, error) {
	manifest, err := app.Manifest()
	status := AppStatus{ID: app.ID, Repo: manifest.Origin.Root, Created: manifest.Created, State: AppStarting}
	if err != nil {
		return status, err
	}
	var last contract.Event
	visit := func(e contract.Event) error {
		switch {
		case e.App != nil && (app.IsApp() || e.App.DesktopURL != ""):
			last, status.State, status.Summary = e, "", e.Summary
		case e.Type == contract.RunComplete:
			status.State = AppStopped
		case e.Type == contract.ToolCalled && app.IsApp():
			status.State, status.Summary = AppStarting, e.Summary
		}
		return nil
	}
	if app.IsApp() && app.HasWorker() {
		err = s.newestEvents(ctx, app, visit)
	} else {
		err = s.Events(ctx, app, false, visit)
	}
	if !app.HasWorker() && !s.isEntrusted(app) {
		status.State = AppStopped
	}
	if err == nil && last.App != nil {
		err = s.DescribeApp(app, last, &status)
	}
	return status, err
}

// DescribeApp fills a status in from a check's event. A State that is set already stays.
func (s *Service) DescribeApp(app store.Run, e contract.Event, status *AppStatus) (err error) {
	result := *e.App
	status.Checked, status.Healthy, status.Kind, status.Command, status.Stage, status.Error = e.Time, result.Healthy, result.Kind, result.Command, result.Stage, result.Error
	if status.State == "" {
		status.State = map[bool]AppState{true: AppHealthy, false: AppFailed}[result.Healthy]
	}
	if status.State != AppStopped {
		status.URL, status.DesktopURL = apps.Links(result, apps.Token(s.Home.LinkKey(), app.ID))
	}
	status.Logs, err = app.Text(result.Logs)
	return err
}

// newestEvents reads only the open segment, so that an app that has been watched for days is read as fast as a new one.
func (s *Service) newestEvents(ctx context.Context, app store.Run, visit func(contract.Event) error) error {
	conn, _, err := s.engineOf(ctx, app)
	if err != nil {
		return err
	}
	described, err := conn.DescribeWorkflowExecution(ctx, contract.WorkflowID(app.ID), "")
	if isNotFound(err) {
		return nil
	} else if err != nil {
		return err
	}
	r := &reader{Service: s, run: app, visit: visit, execution: described.GetWorkflowExecutionInfo().GetExecution().GetRunId()}
	_, err = r.read(ctx, conn)
	return err
}

func (s *Service) isEntrusted(app store.Run) bool {
	return slices.ContainsFunc(s.Home.Entrusted(), func(other store.Run) bool { return other.ID == app.ID })
}

// RemoveApp ends an app sandbox, whichever process runs it, and deletes its record.
func (s *Service) RemoveApp(ctx context.Context, app store.Run) error {
	ctx, cancel := context.WithTimeout(ctx, 2*time.Minute)
	defer cancel()
	s.Home.Discharge(app)
	unlock, err := app.Lock()
	// Its worker may be about to start the workflow, so one request to stop is not enough.
	for ; errors.Is(err, store.ErrBusy); unlock, err = app.Lock() {
		if err := s.Cancel(ctx, app); err != nil {
			return fmt.Errorf("the app sandbox %s does not stop: %w\n  end the hydra that runs it, and try again", app.ID, err)
		}
	}
	if err != nil {
		return err
	}
	defer unlock()
	sandbox.Sweep(ctx, s.Home.ID, func(owner sandbox.Owner) bool { return owner.Run == app.ID })
	if !s.Closed(app) {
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
func (s *Service) abandonedApps() []store.Run {
	all, _, _ := s.Home.Apps()
	return slices.DeleteFunc(all, func(app store.Run) bool { return s.isEntrusted(app) || app.HasWorker() })
}

// BuildDesktops builds the images that apps run in.
func (s *Service) BuildDesktops(ctx context.Context, progress func(string)) (images []environment.Image, err error) {
	err = s.scratch(ctx, func(run store.Run) (err error) {
		images, err = environment.BuildDesktops(ctx, s.imageOptions(run, progress))
		return err
	})
	return images, err
}
