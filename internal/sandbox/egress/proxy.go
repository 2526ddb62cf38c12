package egress

import (
	"bufio"
	"context"
	"crypto/x509"
	"errors"
	"io"
	"log"
	"net"
	"net/http"
	"net/http/httputil"
	"net/netip"
	"net/url"
	"slices"
	"sync"

	"golang.org/x/net/http/httpproxy"
	"golang.org/x/net/netutil"

	"hydranet/internal/fault"
	"hydranet/internal/pki"
	"hydranet/internal/sandbox"
)

// Port is where a sandbox finds the proxy on its own loopback, and URL its address.
const (
	Port = 31028
	URL  = "http://127.0.0.1:31028"
)

const maxRefusals = 10

// Config is what the user has set. Nothing in it may come from a repository.
type Config struct {
	// Allowed holds entries of the kinds that CheckAllowed accepts.
	Allowed []string
	// Registries are the URLs or hosts that the user's package managers are set to use.
	Registries []string
	// DefaultRegistries, if set, is called at most once, when a connection would otherwise be refused.
	DefaultRegistries func() []string
	// Upstream is the user's own proxy. Connections pass through it once they are judged, and its password stays here.
	Upstream httpproxy.Config
	// Authorities are the certificates that the user trusts, in PEM. Without any, no redirect inside TLS is seen.
	Authorities []byte
}

// Proxy serves one sandbox. It listens on no port of the host.
type Proxy struct {
	filter    *filter
	upstream  func(*url.URL) (*url.URL, error)
	dial      func(ctx context.Context, network, address string) (net.Conn, error)
	roots     *x509.CertPool
	transport *http.Transport
	// authority signs the certificates under which the proxy answers for the registries, which are kept by target.
	authority    pki.Pair
	certificates sync.Map

	ctx  context.Context
	stop context.CancelFunc

	mu       sync.Mutex
	refusals []fault.Fault
}

// New returns a proxy, which must be closed.
func New(c Config) (*Proxy, error) {
	allowed, err := parseAllowed(c.Allowed)
	if err != nil {
		return nil, err
	}
	p := &Proxy{upstream: c.Upstream.ProxyFunc(), dial: (&net.Dialer{Timeout: connectTimeout}).DialContext, filter: &filter{
		allowed: allowed, registries: registryGrants(c.Registries), resolve: cached(resolve), own: ownAddresses,
		defaults: sync.OnceValue(func() []grant {
			if c.DefaultRegistries == nil {
				return nil
			}
			return registryGrants(c.DefaultRegistries())
		}),
	}}
	if roots := x509.NewCertPool(); roots.AppendCertsFromPEM(c.Authorities) {
		p.roots = roots
	}
	p.transport = p.newTransport()
	p.ctx, p.stop = context.WithCancel(context.Background())
	p.authority, err = pki.NewAuthority("hydra set-up")
	return p, err
}

// Close ends every connection.
func (p *Proxy) Close() {
	p.stop()
	p.transport.CloseIdleConnections()
}

// Refusals explains each of the first few targets that were refused.
func (p *Proxy) Refusals() []fault.Fault {
	p.mu.Lock()
	defer p.mu.Unlock()
	return slices.Clone(p.refusals)
}

// Gateway leads a sandbox to the proxy. Some tools never use a proxy for localhost, so each port that is open on
// the host's loopback leads there from the same port in the sandbox.
func (p *Proxy) Gateway() *sandbox.Gateway {
	hosts := map[int]string{}
	gateway := &sandbox.Gateway{Ports: []int{Port}}
	for _, g := range slices.Concat(p.filter.allowed, p.filter.registries) {
		if addr, _ := netip.ParseAddr(g.host); len(g.ports) == 1 && (g.host == "localhost" || addr.IsLoopback()) {
			hosts[g.ports[0]], gateway.Ports = g.host, append(gateway.Ports, g.ports[0])
		}
	}
	gateway.Dial = func(port int) (net.Conn, error) {
		ours, theirs, err := socketPair()
		if err == nil {
			go func() {
				defer ours.Close()
				defer context.AfterFunc(p.ctx, func() { _ = ours.Close() })()
				p.serve(ours, target{hosts[port], port})
			}()
		}
		return theirs, err
	}
	return gateway
}

// serve answers a connection to the proxy, or, if fixed has a host, one that was made to that target's own port.
// A client that knows no proxy names its target in the TLS greeting or in the Host header.
func (p *Proxy) serve(conn net.Conn, fixed target) {
	reader := bufio.NewReaderSize(conn, maxGreeting)
	conn = readAhead{conn, reader}
	if fixed.host == "" {
		if !startsTLS(reader) {
			p.serveHTTP(conn, "http", target{})
			return
		}
		fixed = target{serverName(reader), 443}
	}
	if w, err := p.plan(p.ctx, &url.URL{Scheme: "https", Host: fixed.String()}); err == nil {
		_ = p.tunnel(w, func() net.Conn { return conn })
	}
}

// serveHTTP returns when the connection has ended.
func (p *Proxy) serveHTTP(conn net.Conn, scheme string, fixed target) {
	server := &http.Server{ErrorLog: quiet, Handler: http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		u := &url.URL{Scheme: scheme, Host: r.Host}
		switch {
		case fixed.host != "":
			u.Host = fixed.String()
		case r.Method == http.MethodConnect || r.URL.Scheme == "https":
			u.Scheme = "https"
		}
		way, err := p.plan(r.Context(), u)
		if err == nil && r.Method == http.MethodConnect {
			err = p.tunnel(way, func() net.Conn { return hijack(w, conn) })
		} else if err == nil {
			p.forward(w, r, u, way)
		}
		if err != nil {
			fail(w, r, err)
		}
	})}
	// The limit holds back the second Accept, which ends Serve, until the connection is closed.
	_ = server.Serve(netutil.LimitListener(&oneConnection{conn: conn}, 1))
}

var quiet = log.New(io.Discard, "", 0)

func fail(w http.ResponseWriter, _ *http.Request, err error) {
	status := http.StatusBadGateway
	if _, refused := errors.AsType[*Refusal](err); refused {
		status = http.StatusForbidden
	}
	http.Error(w, "hydra: "+err.Error(), status)
}

func (p *Proxy) forward(w http.ResponseWriter, r *http.Request, to *url.URL, way way) {
	(&httputil.ReverseProxy{
		Transport: p.transport, ErrorLog: quiet, ErrorHandler: fail,
		Rewrite: func(r *httputil.ProxyRequest) {
			r.Out.URL.Scheme, r.Out.URL.Host, r.Out.URL.RawQuery = to.Scheme, to.Host, r.In.URL.RawQuery
			// A proxy is sent the Host header as the target, so it must be the one that was judged.
			if named, _ := targetOf(&url.URL{Scheme: to.Scheme, Host: r.In.Host}); named != way.target {
				r.Out.Host = ""
			}
		},
		ModifyResponse: func(response *http.Response) error {
			if next, err := response.Location(); err == nil && response.StatusCode/100 == 3 {
				p.filter.follow(way.route, next)
			}
			return nil
		},
	}).ServeHTTP(w, r.WithContext(context.WithValue(r.Context(), wayKey{}, way)))
}

// tunnel joins a client to its target. Established tells the client so, and returns its connection.
func (p *Proxy) tunnel(w way, established func() net.Conn) error {
	if w.registry {
		p.intercept(established(), w)
		return nil
	}
	server, err := p.open(p.ctx, w)
	if err != nil {
		return err
	}
	join(established(), server)
	return nil
}

func join(client, server net.Conn) {
	go func() {
		_, _ = io.Copy(server, client)
		_ = server.Close()
	}()
	_, _ = io.Copy(client, server)
	_ = client.Close()
}

func hijack(w http.ResponseWriter, client net.Conn) net.Conn {
	conn, buffered, err := http.NewResponseController(w).Hijack()
	if err != nil {
		_ = client.Close()
		return client
	}
	_, _ = io.WriteString(conn, "HTTP/1.1 200 Connection established\r\n\r\n")
	return readAhead{conn, buffered.Reader}
}
