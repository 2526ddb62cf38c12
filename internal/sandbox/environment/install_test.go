package environment

import (
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"hydranet/internal/sandbox"
	"hydranet/internal/sandbox/sandboxtest"
)

func TestAFailedInstallIsTheStatedCauseAndTakesNothingElseWithIt(t *testing.T) {
	tree := files{
		"requirements.txt": "# a pin that is gone\ntiny==9 ; python_version >= '3'\n", "test_a.py": unittestCase,
		"web/package.json":     `{"dependencies": {"dep": "file:dep"}, "scripts": {"test": "x", "postinstall": "echo no browser for $((6 * 7)); exit 1"}}`,
		"web/dep/package.json": `{"name": "dep", "version": "1.0.0"}`,
	}
	o := Options{Backend: sandbox.BackendDocker, BaseImage: sandboxtest.CommonBase(), CacheDir: t.TempDir()}
	prepare(t, o, files{"a.py": ""}) // builds the image while the real index is still the one in use
	serveIndex(t)
	env := prepare(t, o, tree)
	require.Regexp(t, `(?s)^set-up \(cd web && npm install\) failed with exit code 1\n.*no browser for 42`, env.SetupFailure)
	result := runIn(t, env, sandboxtest.Folder(t, tree), "python3 -c 'import tiny; print(tiny.version)'; ls web/node_modules")
	require.Equal(t, "2\ndep\n", result.Stdout, result.Stderr)
}

func TestAStaleLockFileAndPeersThatDisagreeStillInstall(t *testing.T) {
	tree := files{
		"package.json":        `{"dependencies": {"host": "file:host", "plugin": "file:plugin"}}`,
		"package-lock.json":   `{"lockfileVersion": 3, "packages": {"": {}}}`,
		"host/package.json":   `{"name": "host", "version": "2.0.0"}`,
		"plugin/package.json": `{"name": "plugin", "version": "1.0.0", "peerDependencies": {"host": "1"}}`,
	}
	env := prepare(t, Options{Backend: sandbox.BackendBubblewrap, CacheDir: t.TempDir(), Env: []string{"npm_config_install_links=true"}}, tree)
	require.Empty(t, env.SetupFailure)
	require.Equal(t, "host\nplugin\n", runIn(t, env, sandboxtest.Folder(t, tree), "ls node_modules").Stdout)
}

func TestBubblewrapPicksAnInstalledRuntimeThatTheProjectAllows(t *testing.T) {
	installed := files{}
	for _, version := range []string{"v97.1.0", "v98.2.0", "v99.0.0"} {
		dir := "versions/node/" + version
		installed[dir+"/bin/node"], installed[dir+"/lib/file"] = "#!/bin/sh\necho "+version+"\n", ""
	}
	t.Setenv("NVM_DIR", sandboxtest.Folder(t, installed))
	env := prepare(t, Options{Backend: sandbox.BackendBubblewrap}, files{"package.json": `{"engines": {"node": ">=97 <99"}}`})
	require.Equal(t, []string{"Node 98.2.0"}, env.Tools)
}

func TestNodeIsFetchedWhenNoneAtHandFits(t *testing.T) {
	tree := files{"package.json": `{"engines": {"node": "^16"}, "scripts": {"test": "node --version"}}`}
	env := prepare(t, Options{Backend: sandbox.BackendBubblewrap, CacheDir: t.TempDir()}, tree)
	require.Regexp(t, `^Node 16\.`, env.Tools[0], env.SetupFailure)
	require.Regexp(t, `^v16\.`, runIn(t, env, sandboxtest.Folder(t, tree), "npm test --silent").Stdout)
}

func TestToolsThatMakeEnvironmentsRunTheWorkspacesCodeWithoutANetwork(t *testing.T) {
	commands := []string{"tox -e py", "tox", "python3 -m tox -e py38", "nox", "hatch test", "uv run pytest", "coverage run -m pytest"}
	tree := files{
		"pyproject.toml": "[project]\nname = 'shop'\nversion = '1'\n", "src/shop.py": "origin = 'base'",
		"tox.ini": "[tox]\nrequires = tox-uv\nenvlist = lint, py3{9,10}\n[testenv]\nrunner = uv-venv-lock-runner\ndeps = pytest\nsetenv = PYTHONPATH = {toxinidir}\n" +
			"commands = {envpython} -m pytest\n[testenv:lint]\ncommands = false\n",
		"noxfile.py":         "import nox\n@nox.session(python=['3.9', '3.10'])\ndef tests(session):\n    session.install('.', 'pytest')\n    session.run('pytest')\n",
		"tests/test_shop.py": "import os, shop\ndef test():\n    with open('/tmp/seen', 'a') as seen:\n        print(shop.origin, os.environ['HYDRA_MARK'], file=seen)\n",
	}
	env := prepare(t, Options{Backend: sandbox.BackendDocker, BaseImage: sandboxtest.BaseImage("python"), CacheDir: t.TempDir(), Commands: commands}, tree)
	require.Empty(t, env.SetupFailure)
	for _, command := range commands {
		result := runPatched(t, env, tree, files{"src/shop.py": "origin = 'patch'"}, "HYDRA_MARK=passed "+command+" >&2 && cat /tmp/seen")
		require.Equal(t, "patch passed", strings.TrimSpace(result.Stdout), "%s\n%s", command, result.Stderr)
	}
}

func TestAnOldCommitGetsTheReleasesOfItsDay(t *testing.T) {
	tree := files{
		"requirements.txt": "idna", ".python-version": "3.11", ".nvmrc": "18", "test_a.py": unittestCase,
		"web/package.json": `{"dependencies": {"picocolors": "1"}, "scripts": {"test": "x"}}`,
	}
	// Both have had later releases since, and both runtimes were out by then.
	committed := time.Date(2024, time.May, 15, 0, 0, 0, 0, time.UTC).Unix()
	env := prepare(t, Options{Backend: sandbox.BackendDocker, BaseImage: sandboxtest.CommonBase(), CacheDir: t.TempDir(), Committed: committed}, tree)
	result := runIn(t, env, sandboxtest.Folder(t, tree), `python3 -c 'import idna; print(idna.__version__)'; node -p 'require("./web/node_modules/picocolors/package.json").version'`)
	require.Equal(t, "3.7\n1.0.1\n", result.Stdout, env.SetupFailure)
}
