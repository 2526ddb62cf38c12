package environment

import (
	"encoding/json"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"hydranet/internal/sandbox"
	"hydranet/internal/sandbox/sandboxtest"
)

func prepare(t *testing.T, o Options, tree files) Environment {
	t.Helper()
	o.Dir = sandboxtest.Folder(t, tree)
	env, err := Prepare(t.Context(), o)
	require.NoError(t, err)
	return env
}

// runIn starts the environment as another process would, from its stored form.
func runIn(t *testing.T, env Environment, dir, script string) sandbox.Result {
	t.Helper()
	stored, err := json.Marshal(env)
	require.NoError(t, err)
	var loaded Environment
	require.NoError(t, json.Unmarshal(stored, &loaded))
	box, err := loaded.Start(t.Context(), dir, sandbox.Owner{})
	require.NoError(t, err)
	defer func() { require.NoError(t, box.Close()) }()
	result, err := box.Exec(t.Context(), sandbox.Command{Script: script})
	require.NoError(t, err)
	return result
}

func onHost(t *testing.T, name string, args ...string) {
	t.Helper()
	output, err := exec.Command(name, args...).CombinedOutput()
	require.NoError(t, err, "%s", output)
}

func withoutDocker(t *testing.T) string {
	address := "unix://" + filepath.Join(t.TempDir(), "none")
	t.Setenv("DOCKER_HOST", address)
	return address
}

func TestAnEditableInstallOfTheCheckoutImportsTheWorkspace(t *testing.T) {
	repo := sandboxtest.Folder(t, files{"code/shop.py": "origin = 'checkout'", "secret.env": "x"})
	onHost(t, "python3", "-m", "venv", "--without-pip", repo+"/.venv")
	sites, _ := filepath.Glob(repo + "/.venv/lib/python3*/site-packages")
	sandboxtest.Write(t, sites[0], files{"shop.pth": repo + "/code\n"})
	sandboxtest.Write(t, repo, files{".venv/bin/tool": "#!" + repo + "/.venv/bin/python\nimport shop; print(shop.origin)"})

	tree := files{"code/shop.py": "origin = 'workspace'"}
	var notices []string
	env := prepare(t, Options{Repo: repo, Progress: func(line string) { notices = append(notices, line) }}, tree)
	require.Equal(t, sandbox.BackendBubblewrap, env.Backend)
	require.Contains(t, strings.Join(notices, "\n"), "virtual environment")
	require.Equal(t, []string{".venv"}, env.Layer())

	result := runIn(t, env, sandboxtest.Folder(t, tree), "tool; touch .venv/x; cat "+repo+"/secret.env")
	require.Equal(t, "workspace\n", result.Stdout, result.Stderr)
	require.Regexp(t, "(?s)Read-only.*No such file", result.Stderr)

	require.Equal(t, env.ID, prepare(t, Options{Repo: repo}, tree).ID)
	sandboxtest.Write(t, sites[0], files{"new_package.py": ""})
	require.NotEqual(t, env.ID, prepare(t, Options{Repo: repo}, tree).ID)
}

func TestToolchainsInTheHomeFolderAreVisibleAndTheRestIsNot(t *testing.T) {
	const tool = "#!/bin/sh\ncat \"$(dirname \"$(readlink -f \"$0\")\")/../lib/data\"\n"
	home := sandboxtest.Folder(t, files{
		".nvm/versions/node/v1/bin/node": tool, ".nvm/versions/node/v1/lib/data": "nvm\n",
		".local/pipx/poetry/bin/poetry": tool, ".local/pipx/poetry/lib/data": "pipx\n", ".local/bin/other": "",
		".local/share/private": "", ".local/lib/private": "", "bin/private": "", ".ssh/private": "", "private": "", "make": "",
	})
	require.NoError(t, os.Symlink(home+"/.local/pipx/poetry/bin/poetry", home+"/.local/bin/poetry"))
	t.Setenv("HOME", home)
	t.Setenv("PATH", strings.Join([]string{home + "/.nvm/versions/node/v1/bin", home + "/.local/bin", home + "/bin", home, ".", "/usr/bin:/bin"}, ":"))

	env := prepare(t, Options{Backend: sandbox.BackendBubblewrap}, nil)
	result := runIn(t, env, sandboxtest.Folder(t, nil), "node; poetry; find "+home+" -name private")
	require.Equal(t, "nvm\npipx\n", result.Stdout, result.Stderr)
}

func TestALinkInTheRepositoryCannotMountAHostFolder(t *testing.T) {
	outside := sandboxtest.Folder(t, files{"pyvenv.cfg": "", "bin/python": "", "lib/private": ""})
	tree := files{"package.json": "{}"}
	repo := sandboxtest.Folder(t, files{"package.json": "{}", "venv/pyvenv.cfg": "", "venv/bin/activate": ""})
	for name, target := range map[string]string{"node_modules": outside, ".venv": outside, "venv/bin/python": outside + "/bin/python"} {
		require.NoError(t, os.Symlink(target, filepath.Join(repo, name)))
	}
	env := prepare(t, Options{Backend: sandbox.BackendBubblewrap, Repo: repo}, tree)
	require.Equal(t, []string{"venv"}, env.Layer())
	require.NotZero(t, runIn(t, env, sandboxtest.Folder(t, tree), "ls "+outside).ExitCode)
}

func TestGitAndTheProjectsNodeModulesWorkOnBothBackends(t *testing.T) {
	tree := files{"package.json": "{}"}
	repo := sandboxtest.Folder(t, files{"node_modules/.bin/greet": "#!/bin/sh\necho hello\n"})
	for _, o := range []Options{{Backend: sandbox.BackendBubblewrap, Repo: repo}, {Image: sandboxtest.Image, Repo: repo}} {
		o.CacheDir = t.TempDir()
		env := prepare(t, o, tree)
		require.Equal(t, []string{"node_modules"}, env.Layer())
		result := runIn(t, env, sandboxtest.Folder(t, tree), "greet && git init -q 2>&- && git add package.json && git commit -qm x && git log --format=%an")
		require.Equal(t, sandbox.Result{Stdout: "hello\nhydra\n"}, result)
	}
}

func TestWithoutDockerBubblewrapIsChosen(t *testing.T) {
	address := withoutDocker(t)
	env := prepare(t, Options{}, files{"a.py": ""})
	require.Regexp(t, `^bubblewrap with this machine's tools, Python 3\.`, env.Describe())

	findings := Diagnose(t.Context(), "")
	require.True(t, findings[0].OK && findings[1].OK)
	require.Contains(t, findings[0].Detail, "not used: no Docker engine answers at "+address)
	require.Contains(t, findings[1].Detail, "memory is checked ten times a second")
	require.False(t, Diagnose(t.Context(), sandbox.BackendDocker)[0].OK)
}

func TestWithNeitherBackendBothRemediesAreNamed(t *testing.T) {
	address := withoutDocker(t)
	t.Setenv("PATH", t.TempDir())
	_, err := Prepare(t.Context(), Options{Dir: t.TempDir()})
	require.EqualError(t, err, "no sandbox is available: no Docker engine answers at "+address+", and bwrap is not on PATH\n"+
		"  start Docker, or install bubblewrap (apt install bubblewrap)")
	for _, finding := range Diagnose(t.Context(), "") {
		require.False(t, finding.OK)
		require.NotEmpty(t, finding.Remedy)
	}
}

func TestBadOptionsAreRefusedWithARemedy(t *testing.T) {
	for want, o := range map[string]Options{
		`no sandbox called "podman"`:  {Backend: "podman"},
		"cannot run the image x":      {Backend: sandbox.BackendBubblewrap, Image: "x"},
		"in 512 bytes of memory":      {Limits: sandbox.Limits{Memory: 512}},
		`no service called "mongo"`:   {Services: []string{"mongo"}},
		"not the name of a Debian":    {SystemPackages: []string{"a; b"}},
		"cannot set the variable":     {Env: []string{"NAME"}},
		"lacks no-such-package":       {Backend: sandbox.BackendBubblewrap, SystemPackages: []string{"no-such-package"}, Dir: t.TempDir()},
		"cannot open the copy of the": {Dir: filepath.Join(t.TempDir(), "absent")},
	} {
		_, err := Prepare(t.Context(), o)
		require.ErrorContains(t, err, want)
		require.ErrorContains(t, err, "\n  ")
	}
	_, err := Environment{Version: version + 1}.Start(t.Context(), t.TempDir(), sandbox.Owner{})
	require.ErrorContains(t, err, "resume it with the hydra that started it")
}

func TestAnEnvironmentStoredWithReadOnlyPackagesStillStarts(t *testing.T) {
	modules := sandboxtest.Folder(t, files{"a/index": "a\n", ".cache/old": ""})
	var env Environment
	require.NoError(t, json.Unmarshal([]byte(`{"version": 1, "id": "x", "backend": "bubblewrap", "limits": {}, "build": "echo built", "env": ["HYDRA_BEFORE_TESTS=echo built"],
"mounts": [{"source": "`+modules+`", "target": "/workspace/node_modules"}, {"source": "", "target": "/workspace/node_modules/.cache"}]}`), &env))
	require.Equal(t, []string{"node_modules"}, env.Layer())
	result := runIn(t, env, sandboxtest.Folder(t, nil), env.BeforeTests("exit")+"touch node_modules/.cache/x && cat node_modules/a/index")
	require.Equal(t, sandbox.Result{Stdout: "a\n", Stderr: "built\n"}, result)
}
