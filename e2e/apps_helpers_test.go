package e2e

import (
	"bytes"
	"encoding/json"
	"fmt"
	"image/png"
	"io"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/require"

	"hydranet/internal/code/workspace"
	"hydranet/internal/contract"
	"hydranet/internal/runs"
	"hydranet/internal/sandbox/environment"
	"hydranet/internal/sandbox/sandboxtest"
)

// registryEnv is how this machine reaches its package registries.
var registryEnv = sync.OnceValue(func() []string {
	registry, _ := exec.Command("npm", "config", "get", "registry").Output()
	return append(slices.DeleteFunc(os.Environ(), func(pair string) bool {
		name, _, _ := strings.Cut(strings.ToUpper(pair), "=")
		return name != "SSL_CERT_FILE" && name != "PIP_INDEX_URL" && !strings.HasSuffix(name, "_PROXY")
	}), "npm_config_registry="+strings.TrimSpace(string(registry)))
})

// desktops builds the images once, and outside the patience of any one command.
var desktops = sync.OnceValues(func() ([]environment.Image, error) {
	home, err := os.MkdirTemp("", "hydra-images-")
	if err != nil {
		return nil, err
	}
	defer os.RemoveAll(home)
	build := exec.Command(binary, "sandbox", "build", "desktop", "--json")
	build.Env = append(os.Environ(), "HYDRA_HOME="+home, "HYDRA_BASE_IMAGE="+appBase())
	var progress strings.Builder
	build.Stderr = &progress
	out, err := build.Output()
	if err != nil {
		return nil, fmt.Errorf("%w: %s", err, &progress)
	}
	var built struct{ Images []environment.Image }
	err = json.Unmarshal(out, &built)
	return built.Images, err
})

// appBase has both Node and Python's venv, or is empty where the public images can be had.
var appBase = sync.OnceValue(func() string {
	if exec.Command("docker", "image", "inspect", sandboxtest.BaseImage("debian")).Run() != nil {
		return ""
	}
	return sandboxtest.BaseImage("node")
})

// newAppUser has one of examples/apps as its repository, and Docker as its sandbox.
func newAppUser(t *testing.T, example string, script script) *user {
	u := newUser(t, "median", script)
	_, err := desktops()
	require.NoError(t, err)
	u.env = append(append(u.env, registryEnv()...), "HYDRA_SANDBOX=docker", "HYDRA_BASE_IMAGE="+appBase())
	require.NoError(t, os.RemoveAll(u.repo))
	require.NoError(t, os.CopyFS(u.repo, os.DirFS(filepath.Join("..", "examples", "apps", example))))
	require.NoError(t, workspace.Init(t.Context(), u.repo, "Add the app"))
	return u
}

type appCheck struct {
	runs.AppStatus
	Type               contract.EventType
	Action, Screenshot string
}

// Validate runs `hydra app run`, and checks that its exit code fits its event.
func (u *user) Validate(flags ...string) appCheck {
	u.Helper()
	r := u.Hydra(append([]string{"app", "run", "--json", "--repo", u.repo}, flags...)...)
	require.NotEmpty(u, r.Stdout, r.Stderr)
	check := decode[appCheck](u, r.Stdout)
	require.Equal(u, map[int]contract.EventType{0: contract.SandboxTestPassed, 1: contract.SandboxTestFailed}[r.Code], check.Type, r.Stderr)
	require.Empty(u, u.Sandboxes())
	return check
}

// watcher is a running `hydra app watch`.
type watcher struct {
	*process
	read int
}

func (u *user) Watch(flags ...string) *watcher {
	return &watcher{process: u.Start(append([]string{"app", "watch", "--json", "--repo", u.repo}, flags...)...)}
}

// Next returns the next check that is wanted.
func (w *watcher) Next(wanted func(appCheck) bool) (check appCheck) {
	w.Helper()
	w.Until("the app is checked", func() bool {
		select {
		case <-w.exited:
			w.Fatalf("the watch has ended:\n%s\n%s", w.stdout.String(), w.stderr.String())
		default:
		}
		line, _, whole := strings.Cut(w.stdout.String()[w.read:], "\n")
		if whole {
			check, w.read = decode[appCheck](w, line), w.read+len(line)+1
		}
		return whole && wanted(check)
	})
	return check
}

func afterAChange(check appCheck) bool { return check.Action != "" }

// Save writes a file in one step, as an editor does.
func (u *user) Save(name, content string) {
	draft := filepath.Join(filepath.Dir(u.repo), "draft")
	require.NoError(u, os.WriteFile(draft, []byte(content), 0o644))
	require.NoError(u, os.Rename(draft, filepath.Join(u.repo, name)))
}

func fetch(t testing.TB, url string) (int, string) {
	t.Helper()
	response, err := http.Get(url)
	require.NoError(t, err)
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	require.NoError(t, err)
	return response.StatusCode, string(body)
}

// centre is the colour in the middle of a picture.
func centre(t testing.TB, file string) string {
	content, err := os.ReadFile(file)
	require.NoError(t, err)
	picture, err := png.Decode(bytes.NewReader(content))
	require.NoError(t, err)
	r, g, b, _ := picture.At(picture.Bounds().Dx()/2, picture.Bounds().Dy()/2).RGBA()
	return fmt.Sprintf("#%02x%02x%02x", r>>8, g>>8, b>>8)
}
