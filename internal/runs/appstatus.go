package runs

import (
	"cmp"
	"context"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"time"

	"hydranet/internal/contract"
	"hydranet/internal/fault"
	"hydranet/internal/runs/store"
	"hydranet/internal/sandbox/apps"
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
	// Summary is the latest thing that happened, or why the sandbox has stopped.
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

// List lists the app sandboxes, newest first, without their logs.
func (s Apps) List(ctx context.Context) ([]AppStatus, error) {
	all, _, err := s.Home.Apps()
	listed := []AppStatus{}
	for _, app := range slices.Backward(all) {
		status, err := s.Status(ctx, app)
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

// Status reads the state of an app sandbox, or of the app that a run watches.
func (s Apps) Status(ctx context.Context, app store.Run) (AppStatus, error) {
	manifest, err := app.Manifest()
	status := AppStatus{ID: app.ID, Repo: filepath.Join(manifest.Origin.Root, manifest.Input.Settings.App.Dir), Created: manifest.Created, State: AppStarting}
	if err != nil {
		return status, err
	}
	var last contract.Event
	visit := func(e contract.Event) error {
		switch {
		case e.App != nil && (app.IsApp() || e.App.DesktopURL != ""):
			last, status.State, status.Summary = e, "", e.Summary
		case e.Type == contract.RunComplete:
			status.State, status.Summary = AppStopped, whyEnded(manifest.Input, last)
		case e.State == contract.Suspended && app.IsApp():
			status.State, status.Summary = AppFailed, e.Summary
		case e.Type == contract.ToolCalled && app.IsApp():
			status.State, status.Summary = AppStarting, e.Summary
		}
		return nil
	}
	if app.IsApp() && app.HasWorker() {
		err = s.history.newestEvents(ctx, app, visit)
	} else {
		err = s.history.Events(ctx, app, false, visit)
	}
	// A sandbox dies with its worker, and then its last check says nothing of the present.
	outdated := !app.HasWorker() || last.Time.Before(app.WorkerSince())
	if why := s.whyIdle(app, outdated); why != "" && status.State != AppStopped {
		status.State, status.Summary = AppStopped, why
	} else if outdated && status.State == "" {
		status.State, status.Summary = AppStarting, "it ended with the process that ran it, and is being started again"
	}
	if err == nil && last.App != nil {
		err = s.describe(app, last, &status)
	}
	if outdated || status.State == AppStopped {
		status.Healthy, status.URL, status.DesktopURL = false, "", ""
	}
	return status, err
}

// whyEnded explains a workflow that has closed, given its last check.
func whyEnded(in contract.FixInput, last contract.Event) string {
	switch {
	case !in.AppOnly:
		return "its run has ended"
	case last.App != nil && !last.App.Healthy:
		return "it has ended after a failure: " + last.Summary
	case last.App != nil && in.Settings.App.Mode == contract.AppValidate:
		return "the app passed its validation, and the sandbox was removed"
	default:
		return "it was told to end, as by Ctrl-C"
	}
}

// whyIdle says why no process runs an app, or is about to. It is empty if one does.
func (s Apps) whyIdle(app store.Run, outdated bool) string {
	_, serving := s.Home.Server()
	enabled, _, _ := s.Home.Sandboxes(s.Getenv)
	switch assigned := s.Home.IsAssigned(app); {
	case assigned && serving && app.IsApp() && outdated && !enabled:
		return "it comes back once sandboxes are switched on in the dashboard's settings"
	case app.HasWorker() || assigned && serving:
		return ""
	case assigned:
		return "its server is not running; `hydra serve` starts it again"
	default:
		return "the process that ran it is gone"
	}
}

// describe fills a status in from a check's event. A State that is set already stays.
func (s Apps) describe(app store.Run, e contract.Event, status *AppStatus) (err error) {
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
func (s History) newestEvents(ctx context.Context, app store.Run, visit func(contract.Event) error) error {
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
	r := &reader{Base: s.Base, run: app, visit: visit, execution: described.GetWorkflowExecutionInfo().GetExecution().GetRunId()}
	_, err = r.read(ctx, conn)
	return err
}

// AppCheck is one check of an app, as `hydra app --json` prints it.
type AppCheck struct {
	Type contract.EventType `json:"type"`
	AppStatus
	// Action is what came before it: started, restarted or reloaded.
	Action     string `json:"action,omitempty"`
	Screenshot string `json:"screenshot,omitempty"`
}

// Checks returns a visitor of an app's events that gives show each check. A picture is written to the file
// screenshot, or by default into the app's folder.
func (s Apps) Checks(app store.Run, screenshot string, progress func(string), show func(AppCheck) error) func(contract.Event) error {
	status := AppStatus{ID: app.ID}
	return func(e contract.Event) error {
		switch {
		case e.State == contract.Suspended:
			return errors.New(e.Summary)
		case e.Task != nil:
			status.Repo, status.Created = e.Task.Repo, e.Time
			return nil
		case e.App == nil:
			progress(e.Summary)
			return nil
		}
		now := AppCheck{Type: e.Type, Action: e.App.Action, AppStatus: status}
		now.Summary = e.Summary
		if err := s.describe(app, e, &now.AppStatus); err != nil {
			return err
		}
		if e.App.Screenshot != "" {
			now.Screenshot = cmp.Or(screenshot, app.ScreenshotPath())
			picture, err := app.Get(e.App.Screenshot)
			if err = errors.Join(err, os.WriteFile(now.Screenshot, picture, 0o644)); err != nil {
				return fault.New("cannot write the screenshot: %w", err).Remedy("give --screenshot a file that you can write")
			}
		}
		return show(now)
	}
}
