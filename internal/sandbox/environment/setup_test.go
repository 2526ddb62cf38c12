package environment

import (
	"archive/zip"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/require"

	"hydranet/internal/lang"
	"hydranet/internal/proof/testreport"
	"hydranet/internal/sandbox"
	"hydranet/internal/sandbox/sandboxtest"
)

// index is a Python package index with one package, "tiny", in any version.
type index struct {
	*httptest.Server
	requests atomic.Int32
}

func serveIndex(t *testing.T) *index {
	served := &index{}
	served.Server = httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		served.requests.Add(1)
		version := lang.FirstGroup(`tiny-(\d)-`, r.URL.Path)
		switch {
		case r.URL.Path == "/tiny/":
			w.Header().Set("Content-Type", "text/html")
			fmt.Fprint(w, `<a href="tiny-1-py3-none-any.whl">1</a><a href="tiny-2-py3-none-any.whl">2</a>`)
		case version != "":
			wheel, info := zip.NewWriter(w), "tiny-"+version+".dist-info/"
			_ = wheel.AddFS(treeOf(files{
				"tiny.py": "version = " + version, info + "RECORD": "",
				info + "METADATA": "Metadata-Version: 2.1\nName: tiny\nVersion: " + version + "\n",
				info + "WHEEL":    "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n",
			}))
			_ = wheel.Close()
		default:
			http.NotFound(w, r)
		}
	}))
	t.Cleanup(served.Close)
	t.Setenv("PIP_INDEX_URL", served.URL)
	return served
}

func onBothBackends(t *testing.T, test func(*testing.T, Options)) {
	for _, backend := range sandboxtest.Backends {
		t.Run(backend, func(t *testing.T) {
			o := Options{Backend: backend, BaseImage: sandboxtest.BaseImage("python"), CacheDir: t.TempDir()}
			prepare(t, o, nil) // builds the image while the real index is still the one in use
			// A virtual environment on the developer's PATH would count as the project's own.
			t.Setenv("PATH", "/usr/local/bin:/usr/bin:/bin")
			test(t, o)
		})
	}
}

func TestDependenciesAreInstalledOnceAndOnlySetUpHasANetwork(t *testing.T) {
	onBothBackends(t, func(t *testing.T, o Options) {
		served := serveIndex(t)
		tree := files{"requirements.txt": "tiny==1\n", "app.py": ""}
		env := prepare(t, o, tree)
		installing := served.requests.Load()
		result := runIn(t, env, sandboxtest.Folder(t, tree), fmt.Sprintf(`python3 -c 'import tiny; print(tiny.version)'
touch "$VIRTUAL_ENV/x" || echo read-only
python3 -c 'import urllib.request as r; r.urlopen("%s/tiny/")' || echo no network`, served.URL))
		require.Equal(t, "1\nread-only\nno network\n", result.Stdout, result.Stderr)

		tree["app.py"], o.Offline = "changed = True", true
		require.Equal(t, env.ID, prepare(t, o, tree).ID)
		o.Env = []string{"DEBUG=1"}
		require.Equal(t, env.Mounts, prepare(t, o, tree).Mounts, "a plain variable keeps the cache")
		tree["requirements.txt"] = "tiny==2\n"
		var notices string
		o.Progress = func(line string) { notices += line + "\n" }
		prepare(t, o, tree)
		require.Contains(t, notices, "not installed yet, which needs a network")
		require.Equal(t, installing, served.requests.Load())

		o.Offline = false
		require.Equal(t, "2\n", runIn(t, prepare(t, o, tree), sandboxtest.Folder(t, tree), "python3 -c 'import tiny; print(tiny.version)'").Stdout)
	})
}

func TestWhatSetUpGeneratesIsInEveryNewSandbox(t *testing.T) {
	onBothBackends(t, func(t *testing.T, o Options) {
		o.Setup = "echo 7 >pkg/_version; ln -s /etc/passwd link; mkdir -p node_modules/a pkg/__pycache__; echo a >node_modules/a/index"
		tree := files{"pkg/code": ""}
		env := prepare(t, o, tree)
		require.Equal(t, []string{"node_modules", "link", "pkg/_version"}, env.Layer())
		for range 2 {
			result := runIn(t, env, sandboxtest.Folder(t, tree),
				"cat pkg/_version node_modules/a/index; readlink link; echo 8 >pkg/_version && echo b >node_modules/a/index")
			require.Equal(t, "7\na\n/etc/passwd\n", result.Stdout)
			require.Zero(t, result.ExitCode, result.Stderr)
		}
		tree["pkg/_version"] = "tracked by now"
		require.Equal(t, []string{"node_modules", "link"}, prepare(t, o, tree).Layer())
	})
}

func TestRegistryCredentialsReachSetUpOnlyOnRequestAndAreNeverStored(t *testing.T) {
	t.Setenv("HOME", sandboxtest.Folder(t, files{".npmrc": "_authToken=hunter2\n"}))
	t.Setenv("PIP_INDEX_URL", "https://me:hunter2@index.example/simple")
	for allowed, want := range map[bool]string{false: "0\n", true: "2\n"} {
		env := prepare(t, Options{
			Backend: sandbox.BackendBubblewrap, CacheDir: t.TempDir(), RegistryCredentials: allowed,
			Setup: `echo "$PIP_INDEX_URL" | cat - ~/.npmrc | grep -c 'hunter[2]' >seen || true`,
		}, nil)
		require.Equal(t, want, runIn(t, env, sandboxtest.Folder(t, nil), "cat seen ~/.npmrc; env | grep hunter").Stdout)
		require.NotContains(t, fmt.Sprint(env), "hunter2")
	}
	require.Equal(t, "https://a.example,direct", withoutCredentials("https://me:x@a.example,direct"))
	require.Empty(t, withoutCredentials("me:x@proxy.example:8080"))
}

func TestAFailedSetUpShowsItsOutputAndLeavesNoLayer(t *testing.T) {
	o := Options{Backend: sandbox.BackendBubblewrap, CacheDir: t.TempDir(), Dir: sandboxtest.Folder(t, nil), Setup: "echo no compiler >&2; exit 3"}
	_, err := Prepare(t.Context(), o)
	require.Regexp(t, "(?s)^set-up failed with exit code 3\n  .*no compiler$", err)
	left, err := os.ReadDir(o.CacheDir)
	require.NoError(t, err)
	require.Len(t, left, 1)
	require.Equal(t, ".lock", filepath.Ext(left[0].Name()))
}

func TestServicesAreFreshForEachTestRun(t *testing.T) {
	env := prepare(t, Options{
		Backend: sandbox.BackendBubblewrap, Env: []string{"PGDATABASE=postgres"},
		Services: []string{"postgres", "redis", "8000:exec python3 -m http.server --bind 127.0.0.1 8000"},
	}, nil)
	box, err := env.Start(t.Context(), sandboxtest.Folder(t, nil), sandbox.Owner{})
	require.NoError(t, err)
	defer box.Close()
	for range 2 {
		report, err := testreport.Run(t.Context(), box, testreport.Options{Command: `psql "$DATABASE_URL" -c 'create table once ()' &&
redis-cli incr visits && exec 3<>/dev/tcp/127.0.0.1/8000`})
		require.NoError(t, err)
		require.Equal(t, []string{"CREATE", "TABLE", "1"}, strings.Fields(report.Output))
		require.Zero(t, report.ExitCode)
	}

	broken := prepare(t, Options{Backend: sandbox.BackendBubblewrap, Services: []string{"9000:echo bad settings"}}, nil)
	result := runIn(t, broken, sandboxtest.Folder(t, nil), broken.BeforeTests("exit")+"echo ran")
	require.Equal(t, sandbox.Result{ExitCode: 1, Stderr: "bad settings\nthe service for port 9000 has exited\n"}, result)
}
