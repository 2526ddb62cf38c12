package egress

import (
	"context"
	"math/rand/v2"
	"net"
	"net/netip"
	"net/url"
	"testing"

	"github.com/stretchr/testify/require"

	"hydranet/internal/fault"
)

// These tests only ask the filter. None of them connects to an address that it names.

var names = map[string][]string{
	"localhost": {"127.0.0.1", "::1"}, "public.example": {"198.51.100.7"}, "mixed.example": {"198.51.100.7", "10.0.0.9"},
	"rebound.example": {"127.0.0.1"}, "mirror.example": {"10.0.0.5"}, "files.example": {"10.0.0.5"}, "db.corp.example": {"10.0.0.6"},
	"git.corp.example": {"10.0.0.7"}, "meta.corp.example": {"169.254.169.254"}, "default.example": {"172.16.0.1"},
}

func lookUp(_ context.Context, host string) (addrs []netip.Addr, err error) {
	if addr, err := netip.ParseAddr(host); err == nil {
		return []netip.Addr{addr.Unmap()}, nil
	}
	for _, text := range names[host] {
		addrs = append(addrs, netip.MustParseAddr(text))
	}
	if addrs == nil {
		err = &net.DNSError{Name: host, IsNotFound: true}
	}
	return addrs, err
}

// asked returns a proxy that resolves by names, on a machine with two public addresses, and that can connect to nothing.
func asked(t *testing.T, c Config) *Proxy {
	p, err := New(c)
	require.NoError(t, err)
	t.Cleanup(p.Close)
	p.dial, p.filter.resolve = nil, lookUp
	p.filter.own = func() ([]netip.Prefix, error) { return prefixes("192.0.2.2/24", "2001:db8:1::2/64"), nil }
	return p
}

func requireOpen(t *testing.T, p *Proxy, want map[string]bool) {
	t.Helper()
	for address, open := range want {
		_, err := p.plan(t.Context(), &url.URL{Scheme: "https", Host: address})
		require.Equal(t, open, err == nil, "%s: %v", address, err)
	}
}

func TestOnlyPublicAddressesAreOpen(t *testing.T) {
	p := asked(t, Config{})
	requireOpen(t, p, map[string]bool{
		"public.example": true, "PUBLIC.example.:22": true, "198.51.100.7:80": true, "[2001:db8:2::1]": true, "[64:ff9b::c633:6407]": true,
		"localhost:5432": false, "127.8.9.1": false, "[::1]": false, "0.0.0.0": false, "[::]": false, "[::ffff:127.0.0.1]": false,
		"169.254.169.254:80": false, "[fe80::1]": false, "[fe80::1%eth0]": false, "168.63.129.16": false, "[fd00:ec2::254]": false,
		"10.1.2.3": false, "172.31.0.1": false, "192.168.1.1": false, "100.64.0.1": false, "[fd12::1]": false, "224.0.0.251": false,
		"192.0.2.2": false, "192.0.2.99": false, "[2001:db8:1::99]": false, "[64:ff9b::a00:1]": false, "[2002:7f00:1::]": false,
		"rebound.example": false, "mixed.example": false, "2130706433": false, "0x7f.1": false, "public.example:0": false, "": false,
	})
	p = asked(t, Config{})
	requireOpen(t, p, map[string]bool{"rebound.example:11434": false})
	require.Equal(t, []fault.Fault{{
		Cause:  "set-up may not connect to rebound.example:11434, which is on this machine (127.0.0.1)",
		Remedy: "if the project needs it, pass {allow_host} rebound.example:11434",
	}}, p.Refusals())
}

func TestNoWayOfWritingAnAddressChangesItsZone(t *testing.T) {
	draw := rand.New(rand.NewPCG(1, 2))
	for range 2000 {
		b := [4]byte{[]byte{10, 127, 169, 172, 192, 100, 0, 8}[draw.IntN(8)], []byte{254, 168, 16, 64, 3}[draw.IntN(5)], byte(draw.Uint32()), byte(draw.Uint32())}
		want := zoneOf(netip.AddrFrom4(b), nil)
		require.Equal(t, want, zoneOf(netip.AddrFrom16([16]byte{0, 0x64, 0xff, 0x9b, 12: b[0], b[1], b[2], b[3]}), nil), b)
		require.Equal(t, want, zoneOf(netip.AddrFrom16([16]byte{0x20, 2, b[0], b[1], b[2], b[3], 15: 1}), nil), b)
	}
}

func TestARegistryOpensItsOwnAddressAndPortsAlone(t *testing.T) {
	requireOpen(t, asked(t, Config{
		Registries:        []string{"https://me:secret@mirror.example/simple", "http://localhost:4873/", "*.corp.example", "/srv/wheels"},
		DefaultRegistries: func() []string { return []string{"https://default.example"} },
	}), map[string]bool{
		"mirror.example": true, "files.example": true, "10.0.0.5:80": true, "mirror.example:5432": false, "default.example": true,
		"localhost:4873": true, "127.0.0.1:4873": true, "localhost:5432": false, "localhost": false,
		"git.corp.example": true, "db.corp.example:5432": false, "meta.corp.example:80": false, "10.0.0.6": false,
	})
}

func TestTheUserCanAllowMore(t *testing.T) {
	requireOpen(t, asked(t, Config{Allowed: []string{"localhost:8080", "Git.corp.example", "192.168.0.0/16", "fd12::1", "http://mirror.example:81/x"}}), map[string]bool{
		"127.0.0.1:8080": true, "localhost:8081": false, "git.corp.example:22": true, "db.corp.example": false,
		"192.168.4.4:9": true, "[fd12::1]:9": true, "mirror.example:81": true, "mirror.example": false,
	})
	for _, entry := range []string{"", "*", "a b", "host:port", "host:99999", "10.0.0.0/99", "me@host", "a,b"} {
		require.ErrorContains(t, CheckAllowed([]string{entry}), "names no host", entry)
	}
}

func TestARedirectLeadsNoNearerThanItsRegistry(t *testing.T) {
	p := asked(t, Config{Registries: []string{"https://mirror.example"}})
	redirect := func(from string, to ...string) {
		w, err := p.plan(t.Context(), &url.URL{Scheme: "https", Host: from})
		require.NoError(t, err)
		for _, host := range to {
			p.filter.follow(w.route, &url.URL{Scheme: "https", Host: host})
		}
	}
	redirect("public.example", "db.corp.example")
	redirect("mirror.example", "git.corp.example", "localhost", "169.254.169.254")
	requireOpen(t, p, map[string]bool{"git.corp.example": true, "git.corp.example:22": false, "db.corp.example": false, "localhost": false, "169.254.169.254": false})
}

func TestBehindAProxyNamesThatAreNeverPublicStayClosed(t *testing.T) {
	c := Config{Registries: []string{"https://nexus.corp"}}
	c.Upstream.HTTPSProxy = "http://10.0.0.1:3128"
	requireOpen(t, asked(t, c), map[string]bool{
		"unknown.example": true, "nexus.corp": true, "wiki": false, "vault.internal": false, "a.localhost": false,
		"db.corp.example": false, "10.0.0.1:3128": false, "localhost": false,
	})
}

func TestAHostIsLookedUpOnceForManyRequests(t *testing.T) {
	p, lookups := asked(t, Config{}), 0
	p.filter.resolve = cached(func(ctx context.Context, host string) ([]netip.Addr, error) {
		lookups++
		return lookUp(ctx, host)
	})
	for range 20 {
		requireOpen(t, p, map[string]bool{"public.example": true, "rebound.example": false})
	}
	require.Equal(t, 2, lookups)
}
