package apps

import (
	"cmp"
	"context"
	"crypto/hmac"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"io"
	"log"
	"net"
	"net/http"
	"net/http/httputil"
	"net/netip"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"time"

	"hydranet/internal/contract"
	"hydranet/internal/fault"
)

const (
	tokenParameter = "hydra_token"
	cookiePrefix   = "hydra_app_"
)

// Token opens one app and its desktop. It is derived from a home's key, so it is stored nowhere.
func Token(key []byte, id string) string {
	mac := hmac.New(sha256.New, key)
	mac.Write([]byte("app " + id))
	return hex.EncodeToString(mac.Sum(nil)[:16])
}

// Links returns the addresses of a result with the token in them. Either may be empty.
func Links(r contract.AppResult, token string) (app, desktop string) {
	if r.URL != "" {
		app = r.URL + "/?" + tokenParameter + "=" + token
	}
	if r.DesktopURL != "" {
		desktop = fmt.Sprintf("%s/%s/vnc.html?autoconnect=1&reconnect=1&resize=scale&path=%[2]s/websockify", r.DesktopURL, token)
	}
	return app, desktop
}

// Dialer connects to one port of a sandbox.
type Dialer func(context.Context) (net.Conn, error)

// Proxy is the only way into an app's sandbox. The app and the desktop each have a port, and so an origin, of their own.
type Proxy struct {
	URL, DesktopURL string
	token           func() string
	servers         []*http.Server
	stop            context.CancelFunc
}

// ListenAddress returns where the proxy of an app will listen.
func ListenAddress(settings contract.App) (netip.AddrPort, error) {
	text := strings.Replace(cmp.Or(settings.Listen, "127.0.0.1"), "localhost", "127.0.0.1", 1)
	if strings.HasPrefix(text, ":") && !strings.HasPrefix(text, "::") {
		text = "0.0.0.0" + text
	}
	address, err := netip.ParseAddrPort(text)
	if host, alone := netip.ParseAddr(text); alone == nil {
		address, err = netip.AddrPortFrom(host, 0), nil
	}
	switch {
	case err != nil:
		return address, fault.New("%q is no address to listen on", settings.Listen).Remedy("give an IP address, with a port if you like, as in 127.0.0.1:8080")
	case !address.Addr().IsLoopback() && !settings.Public:
		return address, fault.New("listening on %s would let other machines reach the app, without encryption", settings.Listen).
			Remedy("allow that with --public (the setting app_public), or forward the port with ssh -L")
	}
	return address, nil
}

// AnyPort is the same address with a free port, for a second app beside the first.
func AnyPort(settings contract.App) string {
	address, _ := ListenAddress(settings) // NewProxy reports a wrong one
	return address.Addr().String()
}

// CheckFree finds a taken port before anything is installed.
func CheckFree(settings contract.App) error {
	address, err := ListenAddress(settings)
	if err != nil {
		return err
	}
	listener, err := net.Listen("tcp", address.String())
	if err != nil {
		return fault.With(err, "name another address with --listen")
	}
	return listener.Close()
}

// NewProxy starts listening. token returns the one that is valid now.
func NewProxy(settings contract.App, token func() string, app, desktop Dialer) (*Proxy, error) {
	address, err := ListenAddress(settings)
	if err != nil {
		return nil, err
	}
	life, stop := context.WithCancel(context.Background())
	p := &Proxy{token: token, stop: stop}
	if p.URL, err = p.serve(life, address, p.admitToApp(forward(life, app))); err == nil {
		p.DesktopURL, err = p.serve(life, netip.AddrPortFrom(address.Addr(), 0), p.admitToDesktop(forward(life, desktop)))
	}
	if err != nil {
		p.Close()
		return nil, fault.With(err, "name another address with --listen")
	}
	return p, nil
}

func (p *Proxy) serve(life context.Context, address netip.AddrPort, handler http.Handler) (string, error) {
	listener, err := net.Listen("tcp", address.String())
	if err != nil {
		return "", err
	}
	server := &http.Server{Handler: p.whileValid(handler), ReadHeaderTimeout: 10 * time.Second, BaseContext: func(net.Listener) context.Context { return life }}
	p.servers = append(p.servers, server)
	go func() { _ = server.Serve(listener) }()
	host := address.Addr()
	if host.IsUnspecified() {
		host = netip.AddrFrom4([4]byte{127, 0, 0, 1})
	}
	return "http://" + netip.AddrPortFrom(host, listener.Addr().(*net.TCPAddr).AddrPort().Port()).String(), nil
}

// Close also ends the WebSockets.
func (p *Proxy) Close() {
	p.stop()
	for _, server := range p.servers {
		_ = server.Close()
	}
}

func (p *Proxy) opens(given string) bool { return hmac.Equal([]byte(given), []byte(p.token())) }

// whileValid ends a request that outlasts the token which admitted it, as a WebSocket would.
func (p *Proxy) whileValid(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		ctx, cancel := context.WithCancel(r.Context())
		defer cancel()
		admitted := p.token()
		go func() {
			defer cancel()
			for ctx.Err() == nil && p.opens(admitted) {
				time.Sleep(250 * time.Millisecond)
			}
		}()
		next.ServeHTTP(w, r.WithContext(ctx))
	})
}

func refuse(w http.ResponseWriter) {
	http.Error(w, "this address needs its token\n  `hydra app open` prints the whole link", http.StatusUnauthorized)
}

// admitToApp trades the link's token for a cookie, since an app's pages name their files by absolute paths.
func (p *Proxy) admitToApp(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		name := cookiePrefix + strconv.Itoa(r.Context().Value(http.LocalAddrContextKey).(*net.TCPAddr).Port)
		cookie, _ := r.Cookie(name)
		bearer, _ := strings.CutPrefix(r.Header.Get("Authorization"), "Bearer ")
		switch query := r.URL.Query(); {
		case p.opens(query.Get(tokenParameter)):
			http.SetCookie(w, &http.Cookie{Name: name, Value: query.Get(tokenParameter), Path: "/", HttpOnly: true, SameSite: http.SameSiteLaxMode})
			query.Del(tokenParameter)
			if r.URL.RawQuery = query.Encode(); r.Header.Get("Sec-Fetch-Mode") == "navigate" {
				w.Header().Set("Location", "/"+strings.TrimLeft(r.URL.RequestURI(), `/\`))
				w.WriteHeader(http.StatusSeeOther)
				return
			}
		case p.opens(bearer):
			r.Header.Del("Authorization")
		// A browser sends the cookie on behalf of every other port of this host too, such as another app's.
		case cookie == nil || !p.opens(cookie.Value) || isForeign(r):
			refuse(w)
			return
		}
		next.ServeHTTP(w, r)
	})
}

func isForeign(r *http.Request) bool {
	origin, site := r.Header.Get("Origin"), r.Header.Get("Sec-Fetch-Site")
	return origin != "" && origin != "http://"+r.Host || strings.HasSuffix(site, "-site") && r.Header.Get("Sec-Fetch-Mode") != "navigate"
}

// admitToDesktop takes the token from the path, since a page that embeds the desktop may be denied cookies.
func (p *Proxy) admitToDesktop(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		given, rest, _ := strings.Cut(strings.TrimPrefix(r.URL.Path, "/"), "/")
		if !p.opens(given) {
			refuse(w)
			return
		}
		r.URL.Path, r.URL.RawPath, r.URL.RawQuery = "/"+rest, "", ""
		w.Header().Set("Referrer-Policy", "no-referrer")
		next.ServeHTTP(w, r)
	})
}

// forward keeps the browser's Host, so that an app's redirects and origin checks fit the address that it is seen at.
func forward(life context.Context, dial Dialer) http.Handler {
	transport := &http.Transport{
		DialContext:         func(ctx context.Context, _, _ string) (net.Conn, error) { return dial(ctx) },
		MaxIdleConnsPerHost: 8, MaxConnsPerHost: 64, IdleConnTimeout: time.Minute, DisableCompression: true,
	}
	context.AfterFunc(life, transport.CloseIdleConnections)
	isOurs := func(cookie string) bool { return strings.HasPrefix(strings.TrimSpace(cookie), cookiePrefix) }
	return &httputil.ReverseProxy{
		Transport: transport, ErrorLog: log.New(io.Discard, "", 0),
		Rewrite: func(r *httputil.ProxyRequest) {
			r.SetURL(&url.URL{Scheme: "http", Host: "sandbox"})
			r.Out.Host = r.In.Host
			cookies := slices.DeleteFunc(strings.Split(strings.Join(r.In.Header.Values("Cookie"), "; "), ";"), isOurs)
			if r.Out.Header.Del("Cookie"); strings.Join(cookies, "") != "" {
				r.Out.Header.Set("Cookie", strings.TrimSpace(strings.Join(cookies, ";")))
			}
		},
		ModifyResponse: func(r *http.Response) error {
			r.Header["Set-Cookie"] = slices.DeleteFunc(r.Header["Set-Cookie"], isOurs)
			return nil
		},
		ErrorHandler: func(w http.ResponseWriter, _ *http.Request, err error) {
			http.Error(w, fmt.Sprintf("the sandbox does not answer: %s\n  it may be starting; otherwise its logs say why", err), http.StatusBadGateway)
		},
	}
}
