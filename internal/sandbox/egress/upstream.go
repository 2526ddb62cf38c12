package egress

import (
	"bufio"
	"context"
	"crypto/tls"
	"encoding/base64"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/netip"
	"net/url"
	"slices"
	"strings"
	"time"

	"golang.org/x/net/proxy"
)

const connectTimeout = 30 * time.Second

// way is how a judged connection leaves: through the user's own proxy, or else straight to the route's addresses.
type way struct {
	route
	target target
	via    *url.URL
}

// plan judges where a URL leads, and notes a refusal.
func (p *Proxy) plan(ctx context.Context, u *url.URL) (w way, err error) {
	var ok bool
	if w.target, ok = targetOf(u); !ok || w.target.port == 0 {
		return w, fmt.Errorf("%.80q is no host", u.Host)
	}
	if w.via, err = p.upstream(u); err != nil {
		return w, errors.New("the address of the user's proxy cannot be read") // the cause would quote its password
	}
	w.route, err = p.filter.judge(ctx, w.target)
	if errors.Is(err, errUnresolved) && w.via != nil {
		w.route, err = p.filter.judgeName(w.target)
	}
	if refusal, refused := errors.AsType[*Refusal](err); refused {
		p.mu.Lock()
		defer p.mu.Unlock()
		if len(p.refusals) < maxRefusals && !slices.Contains(p.refusals, refusal.explain()) {
			p.refusals = append(p.refusals, refusal.explain())
		}
	}
	return w, err
}

// open returns a connection to the way's target.
func (p *Proxy) open(ctx context.Context, w way) (conn net.Conn, err error) {
	ctx, cancel := context.WithTimeout(ctx, connectTimeout)
	defer cancel()
	switch {
	case w.via == nil:
		return p.openDirect(ctx, w)
	case strings.HasPrefix(w.via.Scheme, "socks5"):
		socks, err := proxy.FromURL(w.via, &net.Dialer{})
		if err != nil {
			return nil, err
		}
		return socks.(proxy.ContextDialer).DialContext(ctx, "tcp", w.target.String())
	default:
		return p.openTunnel(ctx, w)
	}
}

// openDirect gives each address its share of the time, since a machine may have IPv6 addresses that lead nowhere.
func (p *Proxy) openDirect(ctx context.Context, w way) (conn net.Conn, err error) {
	for _, addr := range w.addrs {
		attempt, cancel := context.WithTimeout(ctx, max(2*time.Second, connectTimeout/time.Duration(len(w.addrs))))
		conn, err = p.dial(attempt, "tcp", netip.AddrPortFrom(addr, uint16(w.target.port)).String())
		if cancel(); err == nil {
			break
		}
	}
	return conn, err
}

func (p *Proxy) openTunnel(ctx context.Context, w way) (net.Conn, error) {
	at, _ := targetOf(w.via)
	conn, err := p.dial(ctx, "tcp", at.String())
	if err != nil {
		return nil, fmt.Errorf("the user's proxy does not answer: %w", err)
	}
	if w.via.Scheme == "https" {
		conn = tls.Client(conn, &tls.Config{ServerName: at.host, RootCAs: p.roots})
	}
	defer context.AfterFunc(ctx, func() { _ = conn.Close() })()
	request := &http.Request{Method: http.MethodConnect, URL: &url.URL{Opaque: w.target.String()}, Host: w.target.String(), Header: http.Header{}}
	if user := w.via.User; user != nil {
		password, _ := user.Password()
		request.Header.Set("Proxy-Authorization", "Basic "+base64.StdEncoding.EncodeToString([]byte(user.Username()+":"+password)))
	}
	_ = request.Write(conn) // a failure shows in the reading
	reader := bufio.NewReader(conn)
	response, err := http.ReadResponse(reader, request) //nolint:bodyclose // the body is the tunnel
	if err == nil && response.StatusCode != http.StatusOK {
		err = fmt.Errorf("the user's proxy answered %s", response.Status)
	}
	if err != nil {
		return nil, errors.Join(err, conn.Close())
	}
	return readAhead{conn, reader}, nil
}

type wayKey struct{}

// newTransport sends requests whose context holds their way. Plain HTTP goes to the user's proxy as a request and
// not in a tunnel, which many proxies allow only to port 443.
func (p *Proxy) newTransport() *http.Transport {
	return &http.Transport{
		Proxy: func(r *http.Request) (*url.URL, error) { return r.Context().Value(wayKey{}).(way).via, nil },
		DialContext: func(ctx context.Context, network, address string) (net.Conn, error) {
			if w := ctx.Value(wayKey{}).(way); w.via == nil {
				return p.open(ctx, w)
			}
			return p.dial(ctx, network, address)
		},
		TLSClientConfig: &tls.Config{RootCAs: p.roots}, TLSHandshakeTimeout: connectTimeout,
		DisableCompression: true, MaxIdleConnsPerHost: 32,
	}
}
