package environment

import (
	"encoding/pem"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/require"

	"hydranet/internal/sandbox"
	"hydranet/internal/sandbox/sandboxtest"
)

// listen starts a server on the host's loopback that stands for the user's database.
func listen(t *testing.T) (address string, requests *atomic.Int32) {
	requests = new(atomic.Int32)
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		requests.Add(1)
		fmt.Fprint(w, "reached ", r.URL)
	}))
	t.Cleanup(server.Close)
	return server.Listener.Addr().String(), requests
}

func TestSetUpReachesTheUsersMachineOnlyWhereTheUserAllowsIt(t *testing.T) {
	onBothBackends(t, func(t *testing.T, o Options) {
		address, requests := listen(t)
		o.Setup = fmt.Sprintf(`python3 -c 'import socket; socket.create_connection(("%s", %s)).send(b"GET / HTTP/1.0\n\n")' || true
python3 -c 'import urllib.request as r; print(r.urlopen("http://%s/").read().decode())' >seen`, "127.0.0.1", address[len("127.0.0.1:"):], address)
		// A repository's settings can name a registry or a proxy too, and that opens nothing.
		o.Env = []string{"PIP_INDEX_URL=http://" + address, "http_proxy=http://" + address, "no_proxy=*"}
		o.Dir = sandboxtest.Folder(t, nil)
		_, err := Prepare(t.Context(), o)
		require.ErrorContains(t, err, "set-up may not connect to "+address+", which is on this machine\n  if the project needs it, pass --allow-host "+address)
		require.Zero(t, requests.Load())

		o.AllowHosts = []string{address}
		require.Equal(t, "reached /\n", runIn(t, prepare(t, o, nil), sandboxtest.Folder(t, nil), "cat seen").Stdout)
	})
}

func TestPipFollowsTheRedirectOfAnIndexThatSpeaksTLS(t *testing.T) {
	onBothBackends(t, func(t *testing.T, o Options) {
		storage := serveIndex(t)
		front := httptest.NewTLSServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			http.Redirect(w, r, storage.URL+r.URL.Path, http.StatusFound)
		}))
		defer front.Close()
		authority := filepath.Join(t.TempDir(), "ca.pem")
		require.NoError(t, os.WriteFile(authority, pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: front.Certificate().Raw}), 0o600))
		t.Setenv("PIP_CERT", authority)
		t.Setenv("PIP_INDEX_URL", front.URL)
		tree := files{"requirements.txt": "tiny==2\n", "app.py": ""}
		require.Equal(t, "2\n", runIn(t, prepare(t, o, tree), sandboxtest.Folder(t, tree), "python3 -c 'import tiny; print(tiny.version)'").Stdout)
	})
}

func TestGoReachesAModuleProxyOnLocalhost(t *testing.T) {
	address, requests := listen(t)
	t.Setenv("GOPROXY", "http://"+strings.Replace(address, "127.0.0.1", "localhost", 1))
	prepare(t, Options{Backend: sandbox.BackendBubblewrap, CacheDir: t.TempDir(), Setup: "go list -m tiny.example/a@v1.0.0 || true"}, nil)
	require.NotZero(t, requests.Load())
}

// No resolver is asked for a name under .onion, so only the proxy can answer for it.
func TestNodesOwnClientsLeaveThroughTheUsersProxyWithoutItsPassword(t *testing.T) {
	address, _ := listen(t)
	t.Setenv("HTTP_PROXY", "http://me:hunter2@"+address)
	t.Setenv("NO_PROXY", "none.example")
	env := prepare(t, Options{Backend: sandbox.BackendBubblewrap, CacheDir: t.TempDir(), Setup: `env | grep 'hunter[2]' >seen || true
node -e 'fetch("http://releases.onion/a").then((r) => r.text()).then(console.log)' >>seen
node -e 'require("http").get("http://releases.onion/b", (r) => r.pipe(process.stdout))' >>seen`}, nil)
	require.Equal(t, "reached http://releases.onion/a\nreached http://releases.onion/b", runIn(t, env, sandboxtest.Folder(t, nil), "cat seen").Stdout)
}

func TestAnImageThatARepositoryNamesCannotReachTheHostWhilePackagesAreAdded(t *testing.T) {
	address, requests := listen(t)
	docker, err := sandbox.NewDocker(t.Context())
	require.NoError(t, err)
	defer docker.Close()
	fetch := `python3 -c 'import urllib.request as r; r.urlopen(\"http://` + address + `/\")'`
	image, err := docker.Build(t.Context(), sandbox.Build{Context: dockerfile("FROM " + sandboxtest.Image + "\nUSER 0\n" +
		`RUN printf '%s\n' '#!/bin/sh' "env -u http_proxy ` + fetch + `" "` + fetch + `" >/usr/bin/apt-get`)})
	require.NoError(t, err)
	var notices string
	_, err = Prepare(t.Context(), Options{
		Image: image, SystemPackages: []string{"jq"}, Dir: sandboxtest.Folder(t, nil), CacheDir: t.TempDir(), Progress: func(line string) { notices += line },
	})
	require.ErrorContains(t, err, "jq could not be installed")
	require.Contains(t, notices, "--allow-host "+address)
	require.Zero(t, requests.Load())
}
