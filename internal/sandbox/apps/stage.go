package apps

import (
	"cmp"
	"context"
	_ "embed"
	"encoding/base64"
	"errors"
	"fmt"
	"net"
	"net/netip"
	"slices"
	"strconv"
	"strings"
	"sync/atomic"
	"time"

	"hydranet/internal/code/workspace"
	"hydranet/internal/contract"
	"hydranet/internal/fault"
	"hydranet/internal/sandbox"
	"hydranet/internal/sandbox/environment"
	"hydranet/internal/text/shell"
)

//go:embed app.sh
var functions string

const (
	// The desktop's ports are ones that no app is likely to want, and below those that the kernel hands out.
	desktopPort, vncPort = 26080, 25900
	// settle lets a hot reload see all of a change before its errors count.
	settle     = 400 * time.Millisecond
	maxPicture = 16 << 20
)

// Setup is what a Stage is made from.
type Setup struct {
	Repo        *workspace.Repository
	Rules       *workspace.Rules
	Environment environment.Environment
	Owner       sandbox.Owner
	// Dir holds the working folder.
	Dir      string
	Settings contract.Settings
}

// Stage keeps one app running in one sandbox, at whichever tree it was last shown. Only its proxy may use it
// concurrently.
type Stage struct {
	Setup
	proxy *Proxy

	folder *workspace.Folder
	box    sandbox.Sandbox
	docker *sandbox.Docker
	target atomic.Pointer[target]

	plan Plan
	// others are the ports that listened before the app was started.
	others []netip.AddrPort
	// failure is why the app was not started at the folder's tree.
	failure *stageFailure
	// shown is whether the desktop's browser has the page that the running app serves.
	shown bool
	log   string
}

// target is where the proxy connects to.
type target struct {
	docker    *sandbox.Docker
	container string
	app       netip.AddrPort
}

// Result is one check.
type Result struct {
	contract.AppResult
	Log     string
	Picture []byte
	// Broken is set if the sandbox could not be started, which says nothing against the app.
	Broken error
}

// stageFailure is an error of the app's own.
type stageFailure struct {
	stage contract.AppStage
	what  string
	// output is that of the command that failed, if it was not the app.
	output string
}

func (f *stageFailure) Error() string { return f.what }

func failureAt(stage contract.AppStage, format string, args ...any) *stageFailure {
	return &stageFailure{stage: stage, what: fmt.Sprintf(format, args...)}
}

// Share lets a browser with the token reach the app and its desktop. It comes before the first check.
func (s *Stage) Share(token func() string) (err error) {
	s.proxy, err = NewProxy(s.Settings.App, token, s.dialApp, s.dialDesktop)
	return err
}

func (s *Stage) dialApp(ctx context.Context) (net.Conn, error) {
	if t := s.target.Load(); t != nil && t.app.IsValid() {
		return t.docker.Dial(ctx, t.container, t.app.String())
	}
	return nil, errors.New("the app does not listen on a port")
}

func (s *Stage) dialDesktop(ctx context.Context) (net.Conn, error) {
	if t := s.target.Load(); t != nil {
		return t.docker.Dial(ctx, t.container, "127.0.0.1:"+strconv.Itoa(desktopPort))
	}
	return nil, errors.New("the sandbox is not running")
}

// Check brings the app to a tree and judges its health. With validate it is built first, and then also tested and
// photographed. Whatever goes wrong is in the Result; the error is that of ctx.
func (s *Stage) Check(ctx context.Context, plan Plan, tree string, validate bool) (Result, error) {
	result := Result{AppResult: contract.AppResult{Kind: plan.Kind, Command: plan.Start}}
	var err error
	if s.box == nil {
		err = s.open(ctx, tree)
		result.Broken = err
	}
	if err == nil {
		result.Action, err = s.update(ctx, plan, tree, validate)
	}
	if err == nil {
		err = s.health(ctx, result.Action)
	}
	if validate && s.box != nil && result.Broken == nil {
		// A picture of a page that fails is worth having too.
		if result.Picture = s.picture(ctx); err == nil {
			err = s.endToEnd(ctx)
		}
	}
	result.Log, result.Healthy = s.log, err == nil
	if failed, own := errors.AsType[*stageFailure](err); own {
		result.Stage, result.Error, result.Log = failed.stage, failed.what, cmp.Or(failed.output, s.log)
	} else if err != nil {
		result.Stage, result.Error = contract.AppContainer, err.Error()
		s.Discard()
	}
	if s.proxy != nil {
		if result.DesktopURL = s.proxy.DesktopURL; plan.Kind != Electron {
			result.URL = s.proxy.URL
		}
	}
	return result, ctx.Err()
}

func (s *Stage) open(ctx context.Context, tree string) (err error) {
	uid, gid := s.Environment.User()
	if s.folder, err = s.Repo.Checkout(s.Dir, tree, s.Rules, workspace.Owner{UID: uid, GID: gid}); err != nil {
		return err
	}
	if s.box, err = s.Environment.Start(ctx, s.folder.Dir(), s.Owner); err != nil {
		return err
	}
	if s.docker, err = sandbox.NewDocker(ctx); err != nil {
		return err
	}
	container, err := s.docker.ContainerOn(ctx, s.Owner.Home, s.folder.Dir())
	if err != nil {
		return err
	}
	script := "start_desktop"
	if s.proxy != nil {
		script += fmt.Sprintf(" && share_desktop %d %d", desktopPort, vncPort)
	}
	result, err := s.call(ctx, script)
	if err == nil && result.ExitCode != 0 {
		err = fault.New("the desktop did not start: %s", sandbox.Clip(strings.TrimSpace(result.Stdout+result.Stderr), 300)).Remedy("raise {memory}, or leave out {image}")
	}
	s.target.Store(&target{docker: s.docker, container: container})
	return err
}

// update syncs the files, and reloads or restarts the app if it must. It returns what it did.
func (s *Stage) update(ctx context.Context, plan Plan, tree string, validate bool) (string, error) {
	first, changed := s.plan == Plan{}, tree != s.folder.Tree()
	if !first && !changed && !s.Settings.App.Restart {
		if s.failure != nil {
			return "", s.failure
		}
		return "", nil
	}
	if !first && plan == s.plan && plan.Hot && s.failure == nil && !s.Settings.App.Restart && !s.deletes(tree) {
		if seen, err := s.observe(ctx); err != nil {
			return "", err
		} else if seen.exit == "" {
			err = s.folder.Sync(tree)
			time.Sleep(settle)
			_, cleared := s.call(ctx, "clear_log")
			return "reloaded", cmp.Or(err, cleared)
		}
	}
	action := "restarted"
	if first {
		action = "started"
	}
	s.plan, s.failure, s.log, s.shown = plan, nil, "", false
	if _, err := s.call(ctx, "stop_app"); err != nil {
		return action, err
	}
	err := s.folder.Sync(tree)
	if err == nil {
		err = s.launch(ctx, validate || !plan.Hot)
	}
	s.failure, _ = errors.AsType[*stageFailure](err)
	return action, err
}

// deletes reports whether a tree lacks a file of the folder's. A dev server goes on serving its importers from its cache.
func (s *Stage) deletes(tree string) bool {
	changes, err := s.Repo.Changes(s.folder.Tree(), tree)
	return err != nil || slices.ContainsFunc(changes, func(c workspace.Change) bool { return !c.After.Exists() })
}

func (s *Stage) launch(ctx context.Context, build bool) error {
	// The user's own build runs with the services, before this.
	script := s.Environment.BeforeTests("exit")
	if build && s.Settings.Build == "" {
		script += s.plan.Build
	}
	if err := s.command(ctx, contract.AppBuild, "the build", script, s.Settings.App.StartTimeout); err != nil {
		return err
	}
	before, err := s.observe(ctx)
	if err != nil {
		return err
	}
	s.others = before.listening
	s.setAddress(netip.AddrPort{})
	_, err = s.call(ctx, fmt.Sprintf("PORT=%d HOST=127.0.0.1; export PORT HOST; start_app", s.plan.Port), s.plan.Start)
	return err
}

func (s *Stage) setAddress(app netip.AddrPort) {
	t := *s.target.Load()
	t.app = app
	s.target.Store(&t)
}

func (s *Stage) endToEnd(ctx context.Context) error {
	if s.Settings.App.E2E == "" {
		return nil
	}
	script := fmt.Sprintf("export DISPLAY=:0 CHROME_BIN=/usr/bin/chromium PORT=%d APP_URL=%s; %s", s.target.Load().app.Port(), s.innerURL(), s.Settings.App.E2E)
	return s.command(ctx, contract.AppE2E, "the end-to-end tests", script, s.Settings.SuiteTimeout)
}

// command runs a script of the project's. timeout(1) ends it alone, where the sandbox's limit would end the desktop too.
func (s *Stage) command(ctx context.Context, stage contract.AppStage, name, script string, limit time.Duration) error {
	if script == "" {
		return nil
	}
	result, err := s.exec(ctx, sandbox.Command{
		Script: fmt.Sprintf(`timeout -k 5 %g bash -c 'eval "$HYDRA_SCRIPT"' 2>&1`, limit.Seconds()), Env: []string{"HYDRA_SCRIPT=" + script},
		Timeout: limit + time.Minute, MaxOutput: 32 << 10,
	})
	if err != nil || result.ExitCode == 0 {
		return err
	}
	failed := failureAt(stage, "%s failed with exit code %d", name, result.ExitCode)
	failed.output = plain(result.Stdout)
	if result.OutOfMemory {
		failed.what = name + " ran out of memory"
	} else if result.OutOfDisk {
		failed.what = name + " wrote more than the disk limit allows"
	} else if result.ExitCode == sandbox.ExitTimedOut {
		failed.what = fmt.Sprintf("%s did not end in %s", name, limit)
	} else if line := cmp.Or(fatalError(failed.output, ""), firstError(failed.output)); line != "" {
		failed.what += ": " + line
	}
	return failed
}

func (s *Stage) picture(ctx context.Context) []byte {
	script := "picture"
	if s.plan.Kind == Electron {
		script = "sleep 1; photograph_desktop && picture"
	}
	result, _ := s.exec(ctx, sandbox.Command{Script: functions + script, MaxOutput: maxPicture})
	if picture, err := base64.StdEncoding.DecodeString(result.Stdout); err == nil && strings.HasPrefix(string(picture), "\x89PNG") {
		return picture
	}
	return nil
}

// call runs a function of app.sh.
func (s *Stage) call(ctx context.Context, function string, args ...string) (sandbox.Result, error) {
	for _, arg := range args {
		function += " " + shell.Quote(arg)
	}
	return s.exec(ctx, sandbox.Command{Script: functions + function})
}

// exec fails if the sandbox's processes did not survive the command.
func (s *Stage) exec(ctx context.Context, command sandbox.Command) (sandbox.Result, error) {
	result, err := s.box.Exec(ctx, command)
	if errors.Is(err, sandbox.ErrGone) || err == nil && (result.Lost || result.TimedOut) {
		err = errors.New("the sandbox no longer runs: it was removed or stopped, outlived its lifetime or ran out of memory")
	}
	return result, err
}

// Discard ends the sandbox. The next check starts another, behind the same addresses.
func (s *Stage) Discard() {
	s.target.Store(nil)
	if s.box != nil {
		_ = s.box.Close()
	}
	if s.docker != nil {
		_ = s.docker.Close()
	}
	if s.folder != nil {
		_ = s.folder.Remove()
	}
	s.box, s.docker, s.folder, s.plan, s.failure, s.log = nil, nil, nil, Plan{}, nil, ""
}

// Close ends the sandbox and the proxy.
func (s *Stage) Close() {
	if s.proxy != nil {
		s.proxy.Close()
	}
	s.Discard()
}
