package e2e

import (
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/stretchr/testify/require"

	"hydranet/internal/contract"
	"hydranet/internal/proof/evidence"
	"hydranet/internal/runs"
	"hydranet/internal/sandbox/inspection"
)

func TestAViteAppPassesAndABrokenImportFailsItsBuild(t *testing.T) {
	u := newAppUser(t, "vite", nil)
	passed := u.Validate("--port", "4100", "--e2e", `node -e 'fetch(process.env.APP_URL).then(r => r.text()).then(t => process.exit(t.includes("Greeter") ? 0 : 1))'`)
	require.True(t, passed.Healthy, "%s\n%s", passed.Error, passed.Logs)
	require.Equal(t, "vite", passed.Kind)
	require.Contains(t, passed.Logs, "localhost:4100")
	require.Regexp(t, `^http://127\.0\.0\.1:\d+/\?hydra_token=`, passed.URL)
	require.Equal(t, "#ffcc00", centre(t, passed.Screenshot))

	u.Save("src/main.ts", `import "./absent";`)
	broken := u.Validate()
	require.Equal(t, contract.AppBuild, broken.Stage)
	require.Contains(t, broken.Error, `Could not resolve "./absent"`)
	require.Equal(t, "M src/main.ts", u.Git("status", "--porcelain", "--ignored"))
}

func TestAPythonServerPassesAndEachFailureNamesItsStage(t *testing.T) {
	u := newAppUser(t, "python", nil)
	passed := u.Validate()
	require.True(t, passed.Healthy, "%s\n%s", passed.Error, passed.Logs)
	require.Contains(t, passed.Logs, `"GET / HTTP/1.1" 200`)
	for _, c := range []struct {
		flags      []string
		stage      contract.AppStage
		error, log string
	}{
		{[]string{"--setup", "echo no such package; false"}, contract.AppDependencies, "set-up failed", "no such package"},
		{[]string{"--start", "python3 -c 'import absent'"}, contract.AppPort, "exited with code 1: ModuleNotFoundError", "No module named 'absent'"},
		{[]string{"--start", "echo stuck; sleep 600", "--start-timeout", "2s"}, contract.AppPort, "no port listens after", "stuck"},
		{[]string{"--start", "python3 -m http.server 9001", "--health", "/absent"}, contract.AppHTTP, "GET /absent answers 404", "GET /absent"},
		{[]string{"--start", "python3 -c '{}[1]'; python3 server.py"}, contract.AppLogs, "KeyError: 1", "Traceback"},
		{[]string{"--e2e", "echo checkout is broken; exit 4"}, contract.AppE2E, "exit code 4", "checkout is broken"},
	} {
		failed := u.Validate(c.flags...)
		require.Equal(t, c.stage, failed.Stage, failed.Error)
		require.Contains(t, failed.Error, c.error)
		require.Contains(t, failed.Logs, c.log)
	}
	require.Contains(t, u.OK("gc", "--older-than", "1ms"), "app "+passed.ID)
	require.Equal(t, "[]\n", u.OK("app", "ls", "--json"))
}

func TestAValidatedAppCanBeKeptUpInAnImageOfOnesOwn(t *testing.T) {
	u := newAppUser(t, "python", nil)
	images, _ := desktops()
	run := u.Start("app", "run", "--json", "--repo", u.repo, "--keep", "1h", "--offline", "--image", images[1].Name)
	_, page := fetch(t, (&watcher{process: run}).Next(afterAChange).URL)
	require.Contains(t, page, "Corner shop")
	box, err := exec.Command("docker", "inspect", "--format", "{{.HostConfig.NetworkMode}} {{.HostConfig.Memory}} {{.Image}}", u.Sandboxes()[0].ID).Output()
	require.NoError(t, err)
	require.Equal(t, "none 2147483648 "+images[1].ID+"\n", string(box))
	run.Signal(syscall.SIGINT)
	require.Zero(t, run.Wait().Code)
	require.Empty(t, u.Sandboxes())
}

func TestWhatKeepsAnAppFromStartingIsSaidAtOnce(t *testing.T) {
	u := newUser(t, "median", nil)
	for remedy, args := range map[string][]string{
		"use --sandbox docker": {"app", "run"},
		"no Electron, Vite":    {"app", "watch", "--sandbox", "docker"},
		"with --app-start":     {"fix", "--issue", "x", "--app", "validate", "--sandbox", "docker"},
		"with --public":        {"app", "run", "--sandbox", "docker", "--start", "true", "--listen", "0.0.0.0"},
	} {
		r := u.Hydra(append(args, "--repo", u.repo)...)
		require.Equal(t, 2, r.Code)
		require.Contains(t, r.Stderr, remedy)
	}
	require.Equal(t, "[]\n", u.OK("app", "ls", "--json"))
}

func TestAWatchedViteAppShowsEditsAndNoticesDeletedFiles(t *testing.T) {
	u := newAppUser(t, "vite", nil)
	w := u.Watch()
	started := w.Next(afterAChange)
	require.True(t, started.Healthy, "%s\n%s", started.Error, started.Logs)
	module := strings.Replace(started.URL, "/?", "/src/greeting.ts?", 1)
	bare, _, _ := strings.Cut(module, "?")
	status, _ := fetch(t, bare)
	require.Equal(t, http.StatusUnauthorized, status)

	u.Save("src/greeting.ts", `export const greeting = "Edited", colour = "red";`)
	edited := w.Next(afterAChange)
	require.Equal(t, []any{true, "reloaded"}, []any{edited.Healthy, edited.Action}, edited.Error)
	_, served := fetch(t, module)
	require.Contains(t, served, "Edited")

	u.Save("src/greeting.ts", `export const greeting = "No colour";`)
	crashed := w.Next(afterAChange)
	require.Equal(t, contract.AppLogs, crashed.Stage)
	require.Contains(t, crashed.Error, "does not provide an export named 'colour'")

	require.NoError(t, os.Remove(filepath.Join(u.repo, "src", "greeting.ts")))
	deleted := w.Next(afterAChange)
	require.Equal(t, contract.AppLogs, deleted.Stage)
	require.Contains(t, deleted.Error, `Failed to resolve import "./greeting"`)

	u.Save("src/main.ts", `document.title = "Mended";`)
	mended := w.Next(afterAChange)
	require.True(t, mended.Healthy, "%s\n%s", mended.Error, mended.Logs)
	require.Equal(t, started.URL, decode[runs.AppStatus](t, u.OK("app", "open", "last", "--json")).URL)

	w.Signal(syscall.SIGINT)
	require.Zero(t, w.Wait().Code)
	require.Empty(t, u.Sandboxes())
	_, token, _ := strings.Cut(started.URL, "=")
	require.NotContains(t, filesBelow(t, filepath.Join(u.home, "engine"))+filesBelow(t, filepath.Join(u.home, "apps")), token)
}

func TestAWatchedServerIsRestartedAndOutlivesItsSandbox(t *testing.T) {
	u := newAppUser(t, "python", nil)
	u.env = append(u.env, "HYDRA_HISTORY_LIMIT=20")
	w := u.Watch("--interval", "1s")
	url := w.Next(afterAChange).URL
	quiet := w.Next(func(appCheck) bool { return true })
	require.Equal(t, []any{true, ""}, []any{quiet.Healthy, quiet.Action}, "it is checked again without a change")

	u.Save("prices.py", "TITLE = 'Edited'\ntotal = sum\n")
	require.Equal(t, "restarted", w.Next(afterAChange).Action)
	_, page := fetch(t, url)
	require.Equal(t, "<h1>Edited</h1><p>Total: 7</p>", page)

	u.OK("sandbox", "rm", u.Sandboxes()[0].ID)
	w.Next(func(c appCheck) bool { return c.Stage == contract.AppContainer })
	require.True(t, w.Next(afterAChange).Healthy)
	_, again := fetch(t, url)
	require.Equal(t, page, again)

	u.OK("app", "rm", "last")
	require.Zero(t, w.Wait().Code)
	require.Empty(t, u.Sandboxes())

	w = u.Watch("--interval", "1s", "--restart")
	w.Next(afterAChange)
	require.Equal(t, "restarted", w.Next(afterAChange).Action)
	w.Kill()
	u.Until("the sandbox has followed its killed owner", func() bool { return len(u.Sandboxes()) == 0 })
}

// Electron's own binary comes from GitHub's releases, which a test cannot count on. In its place is a program
// that opens a real window, so everything is real but Electron.
func TestAnElectronAppIsHealthyOnceAWindowShows(t *testing.T) {
	u := newAppUser(t, "vite", nil)
	u.Commit(map[string]string{
		"package.json":          `{"main": "main.js", "devDependencies": {"electron": "file:stand-in"}}`,
		"stand-in/package.json": `{"name": "electron", "version": "1.0.0", "bin": {"electron": "run"}}`,
		"stand-in/run":          "#!/bin/sh\n[ \"$ELECTRON_DISABLE_SANDBOX$1\" = 1. ] && . ./main.js\n",
		"main.js":               "exec xev -rv\n",
	})
	require.NoError(t, os.Chmod(filepath.Join(u.repo, "stand-in", "run"), 0o755))
	shown := u.Validate()
	require.True(t, shown.Healthy, "%s\n%s", shown.Error, shown.Logs)
	require.Equal(t, []string{"electron", "electron .", ""}, []string{shown.Kind, shown.Command, shown.URL})
	require.FileExists(t, shown.Screenshot)

	u.Save("main.js", "echo App threw an error during load; sleep 600\n")
	hidden := u.Validate("--start-timeout", "3s")
	require.Equal(t, contract.AppWindow, hidden.Stage)
	require.Contains(t, hidden.Error, "App threw an error during load")
}

var (
	fixTotal    = edit("prices.py", "    return sum(prices[1:])", "    return sum(prices)")
	breakImport = edit("prices.py", `TITLE = "Corner shop"`, `NAME = "Corner shop"`)
	mendImport  = edit("prices.py", `NAME = "Corner shop"`, `TITLE = "The corner shop"`)
)

const importError = "ImportError: cannot import name 'TITLE'"

func TestAFixThatCrashesTheAppGoesBackToTheModel(t *testing.T) {
	u := newAppUser(t, "python", replies(fixTotal+breakImport, "Done.", mendImport))
	r := u.Fix("--app", "validate")
	u.Is(r, contract.Verified)
	require.Contains(t, lastMessage(u.server.Requests()[2]), importError)
	checks := u.Events(contract.SandboxTestFailed, contract.SandboxTestPassed)
	require.Len(t, checks, 2)
	require.Equal(t, contract.AppPort, checks[0].App.Stage)
	require.Empty(t, u.Gate(r.Evidence, u.Git("rev-parse", r.Branch), "--require", "python3 -m pytest", "--require", "hydra app run"))
	require.FileExists(t, filepath.Join(filepath.Dir(r.Evidence), "evidence.artifacts", "screenshot.png"))
	u.LeftNothing()
}

func TestPassingTestsDoNotVerifyAFixWhoseAppCrashes(t *testing.T) {
	u := newAppUser(t, "python", replies(fixTotal+breakImport))
	r := u.Fix("--app", "validate", "--max-steps", "3")
	u.Is(r, contract.Failed)
	require.Contains(t, r.Proof.Reasons[0], importError)
	require.Equal(t, []evidence.Code{evidence.CommandFailed}, u.Gate(r.Evidence, u.Git("rev-parse", "HEAD")))
}

func TestWatchingStartsBeforeTheFirstEditAndFollowsEachCheckpoint(t *testing.T) {
	u := newAppUser(t, "python", replies(fixTotal+breakImport, mendImport))
	run := u.StartFix("--app", "watch", "--approve", "final")
	run.Sees("for approval")
	_, page := fetch(t, decode[runs.AppStatus](t, u.OK("app", "open", "last", "--json")).URL)
	require.Equal(t, "<h1>The corner shop</h1><p>Total: 7</p>", page)
	u.OK("approve", "last")
	u.Is(run.Wait(), contract.Verified)

	require.Contains(t, lastMessage(u.server.Requests()[1]), importError)
	var story []string
	for _, e := range u.Events(contract.SandboxTestFailed, contract.SandboxTestPassed, contract.ToolCalled) {
		if e.App != nil {
			story = append(story, e.App.Action+":"+string(e.App.Stage))
		} else if e.Tool == contract.Edit {
			story = append(story, "edit")
		}
	}
	require.Equal(t, []string{"started:", "edit", "restarted:port", "edit", "restarted:", "started:"}, story)
	u.Record("fix-app")
	u.LeftNothing()
}

func TestAnInspectedNodeValidatesTheAppAndTheCoordinatorWritesTheEvidence(t *testing.T) {
	u := newAppUser(t, "python", replies(fixTotal))
	c := newTeam(u)
	c.Join(c.Machine("mind", contract.RoleInference), c.Machine("one", contract.RoleSandbox))
	inspected := decode[inspection.Report](t, u.OK("sandbox", "inspect", "--node", "one", "--json"))
	require.Equal(t, []any{"one", true}, []any{inspected.Node, inspected.Passed})
	r := u.Fix("--app", "watch")
	u.Is(r, contract.Verified)
	require.NotEmpty(t, placements(u.Events(), contract.RoleSandbox))
	require.Empty(t, u.Gate(r.Evidence, u.Git("rev-parse", r.Branch), "--require", "hydra app run"))
}
