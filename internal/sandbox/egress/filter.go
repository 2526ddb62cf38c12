// Package egress is set-up's one way out: a proxy that judges each connection by the address that it resolves to.
//
// Public addresses are open. The user's machine and private networks are closed, except for the user's registries,
// the hosts that those redirect to, and what the user has allowed.
package egress

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/netip"
	"net/url"
	"path"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"hydranet/internal/fault"
)

// zone says how near an address is to the user. A nearer one takes more trust.
type zone int

const (
	public zone = iota
	private
	machine
	linkLocal
)

var zoneNames = map[zone]string{private: "on a private network", machine: "on this machine", linkLocal: "link-local, as a cloud's credentials are"}

// The ranges that netip has no test for.
var (
	privateRanges  = prefixes("100.64.0.0/10", "224.0.0.0/3", "fec0::/10", "ff00::/8", "64:ff9b:1::/48")
	machineRanges  = prefixes("0.0.0.0/8", "::/96")
	metadataRanges = prefixes("100.100.100.200/32", "168.63.129.16/32", "192.0.0.0/24", "fd00:ec2::/32", "fd20:ce::254/128")
	nat64          = netip.MustParsePrefix("64:ff9b::/96")
	sixToFour      = netip.MustParsePrefix("2002::/16")
)

func prefixes(texts ...string) (parsed []netip.Prefix) {
	for _, text := range texts {
		parsed = append(parsed, netip.MustParsePrefix(text))
	}
	return parsed
}

// zoneOf classifies an address. Own are the machine's addresses, each with the length of its network.
func zoneOf(addr netip.Addr, own []netip.Prefix) zone {
	switch bytes := addr.As16(); {
	case nat64.Contains(addr):
		addr = netip.AddrFrom4([4]byte(bytes[12:]))
	case sixToFour.Contains(addr):
		addr = netip.AddrFrom4([4]byte(bytes[2:6]))
	}
	in := func(ranges []netip.Prefix) bool {
		return slices.ContainsFunc(ranges, func(p netip.Prefix) bool { return p.Contains(addr) })
	}
	switch {
	case addr.IsLinkLocalUnicast() || in(metadataRanges):
		return linkLocal
	case addr.IsLoopback() || in(machineRanges) || slices.ContainsFunc(own, func(p netip.Prefix) bool { return p.Addr() == addr }):
		return machine
	case addr.IsPrivate() || in(privateRanges) || in(own):
		return private
	default:
		return public
	}
}

func ownAddresses() (own []netip.Prefix, err error) {
	addresses, err := net.InterfaceAddrs()
	for _, address := range addresses {
		if prefix, err := netip.ParsePrefix(address.String()); err == nil {
			own = append(own, prefix)
		}
	}
	return own, err
}

// target is where a connection wants to go. Its host is in lower case, and has no brackets.
type target struct {
	host string
	port int
}

func (t target) String() string { return net.JoinHostPort(t.host, strconv.Itoa(t.port)) }

// A name's last part starts with a letter, so that no resolver can take it for a number, as in "0x7f.1".
var hostName = regexp.MustCompile(`^(\*\.)?([\w-]+\.)*[a-z][\w-]*$`)

// targetOf reads a URL's host and port. Without a port, the scheme gives it, or else it is zero.
func targetOf(u *url.URL) (t target, ok bool) {
	t = target{strings.TrimSuffix(strings.ToLower(u.Hostname()), "."), map[string]int{"http": 80, "https": 443}[u.Scheme]}
	if u.Port() != "" {
		port, err := strconv.ParseUint(u.Port(), 10, 16)
		if t.port = int(port); err != nil || port == 0 {
			return t, false
		}
	}
	addr, err := netip.ParseAddr(t.host)
	return t, err == nil && addr.Zone() == "" || len(t.host) < 254 && hostName.MatchString(t.host)
}

// grant opens a host, or a network, up to a zone.
type grant struct {
	host    string
	network netip.Prefix
	// ports is empty for all.
	ports []int
	upTo  zone
}

func (g grant) hasPort(port int) bool { return len(g.ports) == 0 || slices.Contains(g.ports, port) }

func (g grant) names(t target) bool {
	matched, _ := path.Match(g.host, t.host)
	return matched && g.hasPort(t.port)
}

// parseAddress reads a URL, or a host with or without a port.
func parseAddress(text string) (u *url.URL, t target, ok bool) {
	if addr, err := netip.ParseAddr(text); err == nil && addr.Is6() {
		text = "[" + text + "]"
	}
	if !strings.Contains(text, "://") {
		text = "//" + text
	}
	u, err := url.Parse(text)
	if err != nil {
		return nil, t, false
	}
	t, ok = targetOf(u)
	return u, t, ok
}

func parseAllowed(entries []string) (grants []grant, err error) {
	for _, entry := range entries {
		g := grant{upTo: linkLocal}
		if g.network, err = netip.ParsePrefix(entry); err != nil {
			u, t, ok := parseAddress(entry)
			if !ok || u.User != nil || u.Scheme == "" && u.Path != "" {
				return nil, fault.New("%.80q names no host", entry).Remedy("write {allow_host} as git.example.com, localhost:8080, *.example.com or 10.1.0.0/16")
			}
			if g.host = t.host; t.port != 0 {
				g.ports = []int{t.port}
			}
		}
		grants = append(grants, g)
	}
	return grants, nil
}

// CheckAllowed tells whether each entry is a host, a host with a port, a pattern such as *.example.com, or a network.
func CheckAllowed(entries []string) error {
	_, err := parseAllowed(entries)
	return err
}

// registryGrants skips what is no address, such as a folder of packages.
func registryGrants(addresses []string) (grants []grant) {
	for _, address := range addresses {
		u, t, ok := parseAddress(address)
		if !ok {
			continue
		}
		g := grant{host: t.host, ports: []int{80, 443}, upTo: machine}
		if u.Port() != "" {
			g.ports = []int{t.port}
		}
		if strings.HasPrefix(t.host, "*") {
			g.upTo = private
		}
		grants = append(grants, g)
	}
	return grants
}

// Refusal is a connection that the filter did not let through.
type Refusal struct {
	target target
	addr   netip.Addr
	zone   zone
}

func (r *Refusal) Error() string { return r.explain().String() }

func (r *Refusal) explain() fault.Fault {
	where := zoneNames[r.zone]
	if r.addr.IsValid() && r.addr.String() != r.target.host {
		where += " (" + r.addr.String() + ")"
	}
	return fault.Fault{
		Cause:  fmt.Sprintf("set-up may not connect to %s, which is %s", r.target, where),
		Remedy: fault.Advise("if the project needs it, pass {allow_host} %s", r.target),
	}
}

// filter decides which addresses a connection may go to. It connects to nothing.
type filter struct {
	allowed, registries []grant
	// defaults are the registries that nobody configured. They take time to find, and are public as a rule.
	defaults func() []grant
	resolve  resolver
	own      func() ([]netip.Prefix, error)
	// redirects holds, for each target that a registry has redirected to, the zone that it may be in.
	redirects sync.Map
}

type resolver func(ctx context.Context, host string) ([]netip.Addr, error)

func resolve(ctx context.Context, host string) ([]netip.Addr, error) {
	addrs, err := net.DefaultResolver.LookupNetIP(ctx, "ip", host)
	for i, addr := range addrs {
		addrs[i] = addr.Unmap().WithZone("") // no prefix contains an address with a zone
	}
	return addrs, err
}

// cached keeps each answer for a minute. An install makes thousands of requests to one host, and a resolver that
// drops one query in ten would stall it for five seconds each time.
func cached(resolve resolver) resolver {
	type answer struct {
		once  sync.Once
		until time.Time
		addrs []netip.Addr
		err   error
	}
	var answers sync.Map
	return func(ctx context.Context, host string) ([]netip.Addr, error) {
		stored, _ := answers.LoadOrStore(host, &answer{until: time.Now().Add(time.Minute)})
		a := stored.(*answer)
		a.once.Do(func() { a.addrs, a.err = resolve(context.WithoutCancel(ctx), host) })
		if failure, _ := errors.AsType[*net.DNSError](a.err); time.Now().After(a.until) || failure != nil && failure.IsTimeout {
			answers.CompareAndDelete(host, a)
		}
		return a.addrs, a.err
	}
}

// route is a connection that the filter lets through.
type route struct {
	// addrs are the only addresses to connect to, so a name cannot resolve elsewhere a second time.
	addrs []netip.Addr
	zone  zone
	// registry is set if the target's redirects are to be followed.
	registry bool
}

var errUnresolved = errors.New("the host has no address")

// judge resolves a target. It returns a Refusal if any of its addresses is closed.
func (f *filter) judge(ctx context.Context, t target) (r route, err error) {
	own, err := f.own()
	if err != nil {
		return r, fmt.Errorf("cannot list this machine's addresses: %w", err)
	}
	if r.addrs, err = f.resolve(ctx, t.host); err != nil {
		return r, fmt.Errorf("%w: %w", errUnresolved, err)
	}
	for _, addr := range r.addrs {
		z := zoneOf(addr, own)
		if r.zone = max(r.zone, z); z != public && !f.opens(ctx, t, addr, z) {
			return r, &Refusal{t, addr, z}
		}
	}
	r.registry = named(f.registries, t) || r.zone != public && !named(f.allowed, t) && named(f.defaults(), t)
	return r, nil
}

func named(grants []grant, t target) bool {
	return slices.ContainsFunc(grants, func(g grant) bool { return g.names(t) })
}

// opens goes by address too, since one mirror often answers under the names of several registries.
func (f *filter) opens(ctx context.Context, t target, addr netip.Addr, z zone) bool {
	covers := func(g grant) bool {
		if z > g.upTo || !g.hasPort(t.port) {
			return false
		}
		if g.names(t) || g.network.Contains(addr) {
			return true
		}
		addrs, _ := f.resolve(ctx, g.host)
		return slices.Contains(addrs, addr)
	}
	if upTo, redirected := f.redirects.Load(t); redirected && z <= upTo.(zone) {
		return true
	}
	return slices.ContainsFunc(f.allowed, covers) || slices.ContainsFunc(f.registries, covers) || slices.ContainsFunc(f.defaults(), covers)
}

// follow opens the target of a registry's redirect. Only a registry on this machine can lead to this machine.
func (f *filter) follow(from route, to *url.URL) {
	if t, ok := targetOf(to); ok && from.registry {
		f.redirects.Store(t, min(max(private, from.zone), machine))
	}
}

var localName = regexp.MustCompile(`^[^.]*$|\.(localhost|local|localdomain|internal|intranet|corp|home|lan|arpa)$`)

// judgeName is for a host that only a company's proxy can resolve. Names that are never public stay closed.
func (f *filter) judgeName(t target) (route, error) {
	r := route{registry: named(f.registries, t)}
	if _, redirected := f.redirects.Load(t); localName.MatchString(t.host) && !r.registry && !redirected && !named(f.allowed, t) {
		return r, &Refusal{target: t, zone: private}
	}
	return r, nil
}
