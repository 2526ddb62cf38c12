package e2e

import (
	"net/http"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/stretchr/testify/require"

	"hydranet/internal/contract"
	"hydranet/internal/runs"
	"hydranet/internal/runs/store"
	"hydranet/internal/sandbox/sandboxtest"
	"hydranet/internal/ui/api"
)

// Switch sets enableSandboxes.
func (c caller) Switch(on bool) api.ServerSettings {
	return ask[api.ServerSettings](c, "changeSettings", api.NewSettings{EnableSandboxes: &on})
}

// HidesSandboxes checks that each of their routes is as good as absent.
func (c caller) HidesSandboxes() {
	c.Helper()
	require.Empty(c, ask[[]string](c, "listPreviews", nil))
	for _, name := range []string{"listSandboxes", "checkSandboxes", "createSandbox", "showSandbox", "deleteSandbox"} {
		c.Refused(http.StatusNotFound, "there is no route", name, api.NewSandbox{Repo: c.repo}, "last")
	}
}

// Opens waits until a sandbox is healthy and its link leads to the app, and returns the page.
func (c caller) Opens(id string) (status runs.AppStatus, page string) {
	c.Until("the app opens", func() bool {
		status = ask[runs.AppStatus](c, "showSandbox", nil, id)
		require.NotEqual(c, runs.AppFailed, status.State, "%s\n%s", status.Error, status.Logs)
		return status.State == runs.AppHealthy
	})
	_, page = fetch(c, status.URL)
	return status, page
}

func TestASandboxThroughTheAPIFromTheSwitchToAnEmptyInventory(t *testing.T) {
	u := newAppUser(t, "python", nil)
	admin := u.ServeAPI()
	operator, viewer := admin.As("--role", "operator"), admin.As("--role", "viewer")
	admin.HidesSandboxes()
	viewer.HidesSandboxes()
	operator.Refused(http.StatusForbidden, "may not", "showSettings", nil)
	operator.Refused(http.StatusForbidden, "may not", "changeSettings", api.NewSettings{})
	admin.Refused(http.StatusBadRequest, "changes nothing", "changeSettings", api.NewSettings{})

	require.True(t, admin.Switch(true).EnableSandboxes)
	require.Equal(t, api.Readiness{MissingImages: []string{}}, ask[api.Readiness](operator, "checkSandboxes", nil))
	operator.Refused(http.StatusUnprocessableEntity, "has no image", "createSandbox", api.NewSandbox{Repo: u.repo, Image: "hydranet-test/absent"})
	operator.Refused(http.StatusUnprocessableEntity, "not a git repository", "createSandbox", api.NewSandbox{Repo: t.TempDir()})
	id := ask[runs.AppStatus](operator, "createSandbox", api.NewSandbox{Repo: u.repo}).ID
	healthy, page := operator.Opens(id)
	require.Contains(t, page, "Corner shop")
	require.False(t, strings.HasPrefix(healthy.URL, admin.url+"/"), "the app has an origin of its own")
	_, desktop := fetch(t, healthy.DesktopURL)
	require.Contains(t, desktop, "noVNC")
	seen := ask[[]runs.AppStatus](viewer, "listSandboxes", nil)[0]
	require.Equal(t, []any{true, "", ""}, []any{seen.Healthy, seen.URL, seen.DesktopURL})

	admin.Switch(false)
	admin.HidesSandboxes()
	admin.Switch(true)
	again, _ := operator.Opens(id)
	require.Equal(t, healthy.URL, again.URL, "the switch has left it alone")

	home, err := store.OpenHome(u.home)
	require.NoError(t, err)
	server, _ := home.Server()
	require.NoError(t, syscall.Kill(server.PID, syscall.SIGKILL))
	u.Until("the server and its sandbox are gone", func() bool { _, up := home.Server(); return !up && len(u.Sandboxes()) == 0 })
	admin = u.ServeAPI()
	u.Until("the new server has checked the app", func() bool { return ask[runs.AppStatus](admin, "showSandbox", nil, id).URL != healthy.URL })
	_, page = admin.Opens(id)
	require.Contains(t, page, "Corner shop")

	require.Equal(t, id, ask[api.Removed](admin, "deleteSandbox", nil, id).ID)
	require.Empty(t, ask[[]runs.AppStatus](admin, "listSandboxes", nil))
	admin.Refused(http.StatusNotFound, "there is no app sandbox", "showSandbox", nil, id)
	require.Empty(t, u.Sandboxes())
	require.NoDirExists(t, filepath.Join(u.home, "apps", id))
}

func TestTheVariableOverridesTheSwitchAndNoFixIsGated(t *testing.T) {
	u := newUser(t, "median", replies(fixMedian))
	u.env = append(u.env, "HYDRA_SANDBOXES=0")
	admin := u.ServeAPI()
	require.Equal(t, api.ServerSettings{OverriddenBy: "HYDRA_SANDBOXES"}, admin.Switch(true))
	admin.HidesSandboxes()
	run := ask[api.Started](admin, "startRun", api.NewRun{Repo: u.repo, Issue: "The median is wrong", Settings: keyed{"sandbox": "docker", "image": sandboxtest.Image}}).Run
	admin.Follow(run, 0)
	require.Equal(t, contract.Verified, ask[api.Run](admin, "showRun", nil, run).Verdict)
}

func TestSandboxesInChromium(t *testing.T) {
	u := newAppUser(t, "vite", nil)
	u.Browse(map[string]any{"spareHomes": keyed{"empty": newSerialUser(t, "median", nil).home}}, "--project=sandboxes", "--output="+t.TempDir())
}
