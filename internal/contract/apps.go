package contract

import "time"

// The workflow of an app sandbox, and the activities that it shares with a run.
const (
	AppWorkflow = "App"

	AppInstall = "AppInstall"
	AppAwait   = "AppAwait"
	AppCheck   = "AppCheck"
)

// The events of an app's health.
const (
	SandboxTestPassed EventType = "SANDBOX_TEST_PASSED"
	SandboxTestFailed EventType = "SANDBOX_TEST_FAILED"
)

// How an app is checked: once in a fresh sandbox, or also after every change.
const (
	AppValidate = "validate"
	AppWatch    = "watch"
)

// App says how to run a project's app. Empty fields are detected, or have their defaults.
type App struct {
	Mode string `json:"mode,omitempty"`
	// Dir is the folder that the user named, from the repository's root. No app outside it is detected.
	Dir   string `json:"dir,omitempty"`
	Start string `json:"start,omitempty"`
	Port  int    `json:"port,omitempty"`
	// Health is a path that must answer with success. Without one, / must answer with anything but a server error.
	Health string `json:"health,omitempty"`
	E2E    string `json:"e2e,omitempty"`
	// IgnoreLog matches errors in the logs that are not fatal.
	IgnoreLog    string        `json:"ignore_log,omitempty"`
	StartTimeout time.Duration `json:"start_timeout,omitempty"`
	// Listen is the proxy's address. Only with Public may it be beyond loopback.
	Listen string `json:"listen,omitempty"`
	Public bool   `json:"public,omitempty"`

	// Interval is the time between two checks of a watched app, and Restart restarts it before each.
	Interval time.Duration `json:"interval,omitempty"`
	Restart  bool          `json:"restart,omitempty"`
	// Keep delays the teardown of a validated app.
	Keep time.Duration `json:"keep,omitempty"`
}

// AppStage names where an app failed.
type AppStage string

// The stages, in order. Those from AppContainer to AppLogs, but for AppBuild, are its health.
const (
	AppDependencies AppStage = "install"
	AppContainer    AppStage = "container"
	AppBuild        AppStage = "build"
	AppPort         AppStage = "port"
	AppHTTP         AppStage = "http"
	AppWindow       AppStage = "window"
	AppLogs         AppStage = "logs"
	AppE2E          AppStage = "e2e"
)

// AppResult is one check of an app. Its addresses lack the token that opens them.
type AppResult struct {
	Healthy bool     `json:"healthy"`
	Kind    string   `json:"kind,omitempty"`
	Command string   `json:"command,omitempty"`
	Stage   AppStage `json:"stage,omitempty"`
	Error   string   `json:"error,omitempty"`
	// Action is what came before the check: started, restarted, reloaded, or nothing.
	Action     string `json:"action,omitempty"`
	URL        string `json:"url,omitempty"`
	DesktopURL string `json:"desktop_url,omitempty"`
	Logs       Text   `json:"logs,omitzero"`
	Screenshot Ref    `json:"screenshot,omitempty"`
	// Feedback tells a model of the failure.
	Feedback Text `json:"feedback,omitzero"`
}

// Failure names the stage and the error.
func (r AppResult) Failure() string {
	return "the app fails at the stage " + string(r.Stage) + ": " + r.Error
}

// AppCheckInput asks for an app's health at a tree.
type AppCheckInput struct {
	Tree string `json:"tree"`
	// Stage numbers the sandbox to use, which stays for the next check. Zero is a new one, which goes afterwards.
	Stage int `json:"stage,omitempty"`
	// Validate builds the app first, and ends with the end-to-end tests and a screenshot.
	Validate bool `json:"validate,omitempty"`
}

// AppAwaitResult is the checkout after a change, or after a quiet interval.
type AppAwaitResult struct {
	Tree    string `json:"tree"`
	Summary string `json:"summary,omitempty"`
	// Reinstall says that a manifest or a lock file has changed.
	Reinstall bool `json:"reinstall,omitempty"`
}
