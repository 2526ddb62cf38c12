package apps

import (
	"context"
	"flag"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/cookiejar"
	"net/http/httptest"
	"net/netip"
	"os"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"hydranet/internal/contract"
	"hydranet/internal/runs/store"
)

func TestMain(m *testing.M) {
	_ = flag.Set("rapid.seed", "1")
	os.Exit(m.Run())
}

func project(files ...string) fstest.MapFS {
	fsys := fstest.MapFS{}
	for i := 0; i < len(files); i += 2 {
		fsys[files[i]] = &fstest.MapFile{Data: []byte(files[i+1])}
	}
	return fsys
}

func TestAppsAreDetected(t *testing.T) {
	const vite = `{"scripts": {"dev": "vite", "build": "tsc && vite build"}, "devDependencies": {"vite": "6"}}`
	for name, c := range map[string]struct {
		files  fstest.MapFS
		choice contract.App
		want   Plan
	}{
		"Vite":                 {project("package.json", vite), contract.App{}, Plan{Vite, "npm run build", "npm run dev", 5173, true}},
		"Vite, from Windows":   {project("package.json", "\ufeff"+vite+"\r\n"), contract.App{}, Plan{Vite, "npm run build", "npm run dev", 5173, true}},
		"Vite on a given port": {project("package.json", vite), contract.App{Port: 4000}, Plan{Vite, "npm run build", `npm run dev -- --port "$PORT" --strictPort`, 4000, true}},
		"Vite's preview":       {project("package.json", vite), contract.App{Start: "npx vite preview"}, Plan{Vite, "npm run build", "npx vite preview", 5173, false}},
		"Vite in a package": {
			project("package.json", `{"workspaces": ["apps/*"]}`, "apps/web/package.json", vite), contract.App{},
			Plan{Vite, "cd 'apps/web' && npm run build", "cd 'apps/web' && npm run dev", 5173, true},
		},
		"the package that is named": {
			project("package.json", vite, "apps/a/package.json", vite, "apps/b/package.json", vite), contract.App{Dir: "apps/b"},
			Plan{Vite, "cd 'apps/b' && npm run build", "cd 'apps/b' && npm run dev", 5173, true},
		},
		"a server beside the front end": {
			project("package.json", vite, "api/server.py", "serve()"), contract.App{Dir: "api"}, Plan{Python, "", "cd 'api' && python3 server.py", 8000, false},
		},
		"Vite only for tests": {
			project("package.json", `{"scripts": {"start": "node s.js", "test": "vitest"}, "devDependencies": {"vite": "6"}}`), contract.App{},
			Plan{Node, "", "npm run start", 3000, false},
		},
		"Electron": {project("package.json", `{"devDependencies": {"electron": "33", "vite": "6"}}`), contract.App{}, Plan{Electron, "", "electron .", 8000, false}},
		"Electron with a packager": {
			project("package.json", `{"scripts": {"start": "electron .", "build": "electron-builder"}, "devDependencies": {"electron": "33"}}`), contract.App{},
			Plan{Electron, "", "npm run start", 8000, false},
		},
		"Node's main": {project("package.json", `{"main": "./lib/web.js"}`, "lib/web.js", "listen()"), contract.App{}, Plan{Node, "", "node 'lib/web.js'", 3000, false}},
		"Django":      {project("manage.py", ""), contract.App{}, Plan{Python, "", `python3 manage.py runserver --noreload "$PORT"`, 8000, false}},
		"Flask":       {project("shop/__init__.py", "def create_app(): return Flask(__name__)"), contract.App{}, Plan{Python, "", `python3 -m flask --app 'shop' run --port "$PORT"`, 8000, false}},
		"FastAPI":     {project("src/shop/main.py", "api = FastAPI()"), contract.App{}, Plan{Python, "", `python3 -m uvicorn 'shop.main:api' --port "$PORT"`, 8000, false}},
		"a script":    {project("server.py", "serve()", "tests/app.py", "Flask()"), contract.App{}, Plan{Python, "", "python3 server.py", 8000, false}},
		"a Procfile":  {project("go.mod", "module x", "Procfile", "web: go run .\r\n"), contract.App{}, Plan{Other, "", "go run .", 8000, false}},
		"overridden":  {project("server.py", "serve()"), contract.App{Start: "./run", Port: 81}, Plan{Python, "", "./run", 81, false}},
	} {
		plan, err := Detect(c.files, c.choice)
		require.NoError(t, err, name)
		require.Equal(t, c.want, plan, name)
	}
	for cause, c := range map[string]struct {
		files  fstest.MapFS
		choice contract.App
	}{
		"no Electron, Vite, Node or Python app": {project("stats.py", "def mean(): ..."), contract.App{}},
		"app was found in docs":                 {project("package.json", vite, "docs/index.md", ""), contract.App{Dir: "docs"}},
		"package.json is not valid":             {project("package.json", "{"), contract.App{}},
		"lines to ignore cannot be read":        {project("app.py", "x"), contract.App{IgnoreLog: "("}},
		"is no path":                            {project("app.py", "x"), contract.App{Health: "health"}},
	} {
		_, err := Detect(c.files, c.choice)
		require.ErrorContains(t, err, cause)
	}
}

func TestOnlyACrashInTheLogIsFatal(t *testing.T) {
	const traceback = "Traceback (most recent call last):\n  File \"app.py\", line 1\n    log(FATAL)\n"
	for log, want := range map[string]string{
		"GET /error 404\nwarning: Error: slow\n0 errors\n":                                "",
		traceback + "BrokenPipeError: [Errno 32]\n":                                       "",
		traceback + "KeyError: 'id'\n":                                                    "KeyError: 'id'",
		traceback + "KeyError: 'known'\n":                                                 "",
		`browser: "Uncaught (in promise) TypeError: Failed to fetch"`:                     "",
		`"Uncaught TypeError: Failed to fetch dynamically imported module: /a.js"`:        `"Uncaught TypeError: Failed to fetch dynamically imported module: /a.js"`,
		"Uncaught ReferenceError: NetworkErrorBanner":                                     "Uncaught ReferenceError: NetworkErrorBanner",
		`"GET /absent.js HTTP/1.1" 404 -`:                                                 `"GET /absent.js HTTP/1.1" 404 -`,
		`"GET /app.js.map HTTP/1.1" 404 -`:                                                "",
		"ready\n" + `browser: "Uncaught SyntaxError: no export named 'x'"`:                `browser: "Uncaught SyntaxError: no export named 'x'"`,
		"1:00 [vite] Internal server error: Failed to resolve import \"./x\"\r\n  at y\n": `1:00 [vite] Internal server error: Failed to resolve import "./x"`,
		"Error: Cannot find module './db'\n":                                              "Error: Cannot find module './db'",
	} {
		require.Equal(t, want, fatalError(log, "'known'"), log)
	}
}

func TestListenersAreReadFromTheKernelsTables(t *testing.T) {
	const table = "  sl  local_address rem_address   st\n 0: 0100007F:1F90 00000000:0000 0A\n 1: 0100007F:0016 0100007F:9C40 01\n" +
		" 0: 00000000000000000000000001000000:1435 0:0000 0A\n 1: 00000000000000000000000000000000:0BB8 0:0000 0A\n"
	require.Equal(t, "[127.0.0.1:3000 [::1]:5173 127.0.0.1:8080]", fmt.Sprint(listeners(table)))
	rapid.Check(t, func(r *rapid.T) {
		from := rapid.IntRange(0, len(table)).Draw(r, "from")
		to := rapid.IntRange(from, len(table)).Draw(r, "to")
		for _, address := range listeners(table[:from] + rapid.StringN(0, 3, -1).Draw(r, "patch") + table[to:]) {
			require.True(r, address.IsValid() && !address.Addr().IsUnspecified())
		}
	})
}

func TestTheProxyAdmitsOnlyItsTokenAndKeepsItFromTheApp(t *testing.T) {
	backend := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		w.Header()["Set-Cookie"] = []string{"hydra_app_1=planted", "session=own"}
		fmt.Fprintf(w, "%s|%s|%s", r.RequestURI, r.Header.Get("Cookie"), r.Header.Get("Authorization"))
	}))
	defer backend.Close()
	dial := func(context.Context) (net.Conn, error) { return net.Dial("tcp", backend.Listener.Addr().String()) }
	token := Token([]byte("key"), "one")
	proxy, err := NewProxy(contract.App{}, func() string { return token }, dial, dial)
	require.NoError(t, err)
	defer proxy.Close()
	require.Regexp(t, `^http://127\.0\.0\.1:\d+$`, proxy.URL)
	require.NotEqual(t, proxy.URL, proxy.DesktopURL)
	get := func(url string, headers ...string) (int, string, http.Header) {
		request, _ := http.NewRequestWithContext(t.Context(), http.MethodGet, url, nil)
		for i := 0; i < len(headers); i += 2 {
			request.Header.Set(headers[i], headers[i+1])
		}
		response, err := http.DefaultTransport.RoundTrip(request)
		require.NoError(t, err)
		defer response.Body.Close()
		body, _ := io.ReadAll(response.Body)
		return response.StatusCode, string(body), response.Header
	}

	link, desktop := Links(contract.AppResult{URL: proxy.URL, DesktopURL: proxy.DesktopURL}, token)
	status, _, header := get(link+"&a=1", "Sec-Fetch-Mode", "navigate")
	require.Equal(t, []any{http.StatusSeeOther, "/?a=1"}, []any{status, header.Get("Location")})
	cookie, _, _ := strings.Cut(header.Get("Set-Cookie"), ";")
	_, seen, header := get(proxy.URL+"/page", "Cookie", cookie+"; session=own; hydra_app_2=another", "Authorization", "Basic b3du")
	require.Equal(t, "/page|session=own|Basic b3du", seen)
	require.Equal(t, []string{"session=own"}, header.Values("Set-Cookie"))
	_, seen, _ = get(proxy.URL, "Authorization", "Bearer "+token)
	require.Equal(t, "/||", seen)
	_, seen, _ = get(desktop, "Cookie", cookie)
	require.Equal(t, "/vnc.html||", seen)

	other := Token([]byte("key"), "two")
	for _, refused := range [][]string{
		{proxy.URL}, {proxy.URL + "/?hydra_token=" + other}, {proxy.URL, "Authorization", "Bearer "},
		{proxy.URL, "Cookie", cookie, "Origin", proxy.DesktopURL},
		{proxy.URL, "Cookie", cookie, "Sec-Fetch-Site", "same-site", "Sec-Fetch-Mode", "no-cors"},
		{proxy.DesktopURL + "/vnc.html", "Cookie", cookie}, {proxy.DesktopURL + "/" + other + "/websockify"},
	} {
		status, _, _ := get(refused[0], refused[1:]...)
		require.Equal(t, http.StatusUnauthorized, status, refused)
	}
}

func TestRevokingLinksShutsOutTheirCookiesAndEndsOpenConnections(t *testing.T) {
	backend := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		w.(http.Flusher).Flush()
		<-r.Context().Done()
	}))
	defer backend.Close()
	home, err := store.OpenHome(t.TempDir())
	require.NoError(t, err)
	token := func() string { return Token(home.LinkKey(), "one") }
	dial := func(context.Context) (net.Conn, error) { return net.Dial("tcp", backend.Listener.Addr().String()) }
	proxy, err := NewProxy(contract.App{}, token, dial, dial)
	require.NoError(t, err)
	defer proxy.Close()
	jar, _ := cookiejar.New(nil)
	browser := &http.Client{Jar: jar}
	status := func(url string) int {
		response, err := browser.Get(url)
		require.NoError(t, err)
		defer response.Body.Close()
		return response.StatusCode
	}
	addresses := contract.AppResult{URL: proxy.URL, DesktopURL: proxy.DesktopURL}
	link, desktop := Links(addresses, token())
	open, err := browser.Get(link)
	require.NoError(t, err)
	defer open.Body.Close()
	require.Equal(t, http.StatusOK, status(proxy.URL))

	require.NoError(t, home.RevokeLinks())
	_, err = io.ReadAll(open.Body)
	require.Error(t, err)
	fresh, _ := Links(addresses, token())
	require.Equal(t, []int{401, 401, 401, 200}, []int{status(link), status(desktop), status(proxy.URL), status(fresh)})
}

func TestAnAddressBeyondLoopbackNeedsAnOptIn(t *testing.T) {
	for _, listen := range []string{"0.0.0.0", ":8080", "[::]:80", "192.0.2.1"} {
		_, err := ListenAddress(contract.App{Listen: listen})
		require.ErrorContains(t, err, "--public")
		_, err = ListenAddress(contract.App{Listen: listen, Public: true})
		require.NoError(t, err)
	}
	address, err := ListenAddress(contract.App{Listen: "localhost:8080"})
	require.NoError(t, err)
	require.Equal(t, netip.MustParseAddrPort("127.0.0.1:8080"), address)
}
