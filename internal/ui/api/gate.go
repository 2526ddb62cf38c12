package api

import (
	"net/http"
	"net/netip"
	"net/url"
	"os"
	"slices"
	"strings"

	"hydranet/internal/fault"
)

// hostsVariable lists further names that the server is reached by, such as a proxy's.
const hostsVariable = "HYDRA_DASHBOARD_HOSTS"

// policy admits the page's own files, and in a frame a sandbox's desktop. With Trusted Types, no string can become markup.
const policy = "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; " +
	"frame-src http://127.0.0.1:*; base-uri 'none'; form-action 'none'; frame-ancestors 'none'; require-trusted-types-for 'script'; trusted-types 'none'"

// gate keeps other sites out: those that call this server, and those that point a name of theirs at it.
type gate struct {
	names []string
	// anyAddress admits every IP address as Host. Only a name can be rebound.
	anyAddress bool
}

func newGate(listen, hosts string) gate {
	g := gate{names: []string{"localhost"}}
	for name := range strings.SplitSeq(hosts, ",") {
		if name = hostname(strings.TrimSpace(name)); name != "" {
			g.names = append(g.names, name)
		}
	}
	if bound, err := netip.ParseAddrPort(listen); err == nil && !bound.Addr().IsLoopback() {
		g.anyAddress = true
		if name, err := os.Hostname(); err == nil {
			g.names = append(g.names, strings.ToLower(name))
		}
	}
	return g
}

func hostname(host string) string { return strings.ToLower((&url.URL{Host: host}).Hostname()) }

func (g gate) check(r *http.Request) error {
	name := hostname(r.Host)
	if address, err := netip.ParseAddr(name); !slices.Contains(g.names, name) && (err != nil || !address.IsLoopback() && !g.anyAddress) {
		return fault.New("this server does not answer to the name %q", name).Remedy("use its own address, or add the name to %s and restart it", hostsVariable)
	}
	if origin := r.Header.Get("Origin"); origin != "" {
		if from, err := url.Parse(origin); err != nil || !strings.EqualFold(from.Host, r.Host) {
			return fault.New("a page at %s may not call this server", origin).Remedy("open the server's own page; a proxy must pass the Host header on")
		}
	}
	return nil
}

func (g gate) guard(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		header := w.Header()
		header.Set("Content-Security-Policy", policy)
		header.Set("X-Content-Type-Options", "nosniff")
		header.Set("Referrer-Policy", "no-referrer")
		header.Set("Cross-Origin-Resource-Policy", "same-origin")
		header.Set("Cache-Control", "no-store")
		if err := g.check(r); err != nil {
			respond(w, http.StatusForbidden, problemOf(err, strings.Clone))
			return
		}
		next.ServeHTTP(w, r)
	})
}
