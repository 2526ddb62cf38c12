package egress

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"encoding/pem"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"net/url"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/require"

	"hydranet/internal/pki"
)

// world stands in for a network: every address that the proxy dials leads to one of the test's own servers, or nowhere.
type world struct {
	*testing.T
	authority pki.Pair
	servers   map[string]string
	// connections counts those that clients have made to the proxy.
	connections atomic.Int32
}

func newWorld(t *testing.T) *world {
	authority, err := pki.NewAuthority("test")
	require.NoError(t, err)
	return &world{T: t, authority: authority, servers: map[string]string{}}
}

// serve answers at an address, with TLS if it is given a name.
func (w *world) serve(address, name string, handler http.HandlerFunc) {
	server := httptest.NewUnstartedServer(handler)
	server.Config.ErrorLog = quiet
	if name == "" {
		server.Start()
	} else {
		pair, err := w.authority.Issue(pki.Template(name, name))
		require.NoError(w, err)
		server.TLS = &tls.Config{Certificates: []tls.Certificate{pair.TLS()}}
		server.StartTLS()
	}
	w.Cleanup(server.Close)
	w.servers[address] = server.Listener.Addr().String()
}

func (w *world) dial(_ context.Context, _, address string) (net.Conn, error) {
	if w.servers[address] == "" {
		return nil, fmt.Errorf("nothing answers at %s", address)
	}
	return net.Dial("tcp", w.servers[address])
}

func (w *world) trusted() []byte {
	return pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: w.authority.Cert.Raw})
}

// client returns a function that fetches as a program in the sandbox would, which may or may not know of the proxy.
func (w *world) client(c Config, knowsProxy bool) (get func(address string) string) {
	p := asked(w.T, c)
	p.dial = w.dial
	roots := x509.NewCertPool()
	roots.AppendCertsFromPEM(append(w.trusted(), p.Authority()...))
	transport := &http.Transport{
		TLSClientConfig: &tls.Config{RootCAs: roots},
		DialContext: func(context.Context, string, string) (net.Conn, error) {
			w.connections.Add(1)
			return p.Gateway().Dial(Port)
		},
	}
	if knowsProxy {
		transport.Proxy = func(*http.Request) (*url.URL, error) { return url.Parse(URL) }
	}
	return func(address string) string {
		response, err := (&http.Client{Transport: transport}).Get(address)
		if err != nil {
			return "error: " + err.Error()
		}
		defer response.Body.Close()
		body, _ := io.ReadAll(response.Body)
		return string(body)
	}
}

func say(text string) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) { fmt.Fprint(w, text, " ", r.Host, r.RequestURI) }
}

func redirectTo(address string) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) { http.Redirect(w, r, address, http.StatusFound) }
}

func TestPublicHostsAreReachedWithOrWithoutKnowingTheProxy(t *testing.T) {
	w := newWorld(t)
	w.serve("198.51.100.7:443", "public.example", say("secure"))
	w.serve("198.51.100.7:80", "", say("plain"))
	w.serve("10.0.0.6:443", "db.corp.example", say("private"))
	w.serve("10.0.0.6:80", "", say("private"))
	for _, knowsProxy := range []bool{true, false} {
		get := w.client(Config{}, knowsProxy)
		require.Equal(t, "secure public.example/a", get("https://public.example/a"))
		require.Equal(t, "plain public.example/@a%2fb?c;d", get("http://public.example/@a%2fb?c;d"))
		require.Contains(t, get("https://db.corp.example/"), "error: ")
		require.Contains(t, get("http://db.corp.example/"), "pass --allow-host db.corp.example:80")
	}
}

func TestOnlyARegistrysRedirectIsFollowedIntoAPrivateNetwork(t *testing.T) {
	w := newWorld(t)
	w.serve("10.0.0.5:443", "mirror.example", redirectTo("https://git.corp.example/file"))
	w.serve("198.51.100.7:443", "public.example", redirectTo("https://git.corp.example/file"))
	w.serve("10.0.0.7:443", "git.corp.example", say("stored"))
	get := w.client(Config{Registries: []string{"https://mirror.example"}, Authorities: w.trusted()}, true)
	require.Contains(t, get("https://public.example/"), "Forbidden")
	require.Equal(t, "stored git.corp.example/file", get("https://mirror.example/"))
}

func TestOneConnectionToARegistryServesManyRequests(t *testing.T) {
	w := newWorld(t)
	w.serve("10.0.0.5:443", "mirror.example", say("package"))
	get := w.client(Config{Registries: []string{"https://mirror.example"}, Authorities: w.trusted()}, true)
	for range 50 {
		require.Equal(t, "package mirror.example/", get("https://mirror.example/"))
	}
	require.Less(t, w.connections.Load(), int32(10))
}

func TestTheProxyNeverVouchesForARegistryThatTheUserDoesNotTrust(t *testing.T) {
	w, stranger := newWorld(t), newWorld(t)
	stranger.servers = w.servers
	stranger.serve("10.0.0.5:443", "mirror.example", say("forged"))
	get := w.client(Config{Registries: []string{"https://mirror.example"}, Authorities: w.trusted()}, true)
	require.Contains(t, get("https://mirror.example/"), "unknown authority")
}

func TestJudgedConnectionsLeaveThroughTheUsersProxyWithItsPassword(t *testing.T) {
	w := newWorld(t)
	w.serve("unknown.example:443", "unknown.example", say("tunnelled"))
	w.serve("10.0.0.5:80", "", say("direct"))
	w.serve("10.0.0.1:3128", "", func(out http.ResponseWriter, r *http.Request) {
		switch {
		case r.Header.Get("Proxy-Authorization") != "Basic bWU6c2VjcmV0":
			out.WriteHeader(http.StatusProxyAuthRequired)
		case r.Method == http.MethodConnect:
			server, _ := w.dial(r.Context(), "tcp", r.Host)
			join(hijack(out, nil), server)
		default:
			say("relayed")(out, r)
		}
	})
	c := Config{Registries: []string{"http://mirror.example"}}
	c.Upstream.HTTPProxy, c.Upstream.HTTPSProxy, c.Upstream.NoProxy = "http://me:secret@10.0.0.1:3128", "me:secret@10.0.0.1:3128", "mirror.example"
	get := w.client(c, true)
	require.Equal(t, "tunnelled unknown.example/", get("https://unknown.example/"))
	require.Equal(t, "relayed public.examplehttp://public.example/", get("http://public.example/"))
	require.Equal(t, "direct mirror.example/", get("http://mirror.example/"))
	require.Contains(t, get("http://db.corp.example/"), "--allow-host")
}
