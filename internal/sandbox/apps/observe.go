package apps

import (
	"context"
	"encoding/hex"
	"net/netip"
	"slices"
	"strconv"
	"strings"
)

// observation is the state of the app in its sandbox at one moment.
type observation struct {
	// exit is the app's exit code once none of its processes is left, and otherwise empty.
	exit      string
	windows   int
	listening []netip.AddrPort
	log       string
}

func (s *Stage) observe(ctx context.Context) (observation, error) {
	wanted := "port"
	if s.plan.Kind == Electron {
		wanted = "window"
	}
	result, err := s.call(ctx, "observe", wanted)
	parts := append(strings.SplitN(result.Stdout, "\x00", 4), "", "", "")
	seen := observation{strings.TrimSpace(parts[0]), len(strings.Fields(parts[1])), listeners(parts[2]), plain(parts[3])}
	if err == nil {
		s.log = seen.log
	}
	return seen, err
}

// listeners reads /proc/net/tcp and tcp6, by port. A socket on every address is given as loopback.
func listeners(table string) []netip.AddrPort {
	const listen = "0A"
	var found []netip.AddrPort
	for line := range strings.Lines(table) {
		fields := strings.Fields(line)
		if len(fields) < 4 || fields[3] != listen {
			continue
		}
		host, port, _ := strings.Cut(fields[1], ":")
		raw, _ := hex.DecodeString(host)
		for word := range slices.Chunk(raw, 4) {
			slices.Reverse(word)
		}
		address, valid := netip.AddrFromSlice(raw)
		number, err := strconv.ParseUint(port, 16, 16)
		if !valid || err != nil {
			continue
		}
		if address = address.Unmap(); address.IsUnspecified() {
			address = netip.AddrFrom4([4]byte{127, 0, 0, 1})
		}
		found = append(found, netip.AddrPortFrom(address, uint16(number)))
	}
	slices.SortStableFunc(found, func(a, b netip.AddrPort) int { return int(a.Port()) - int(b.Port()) })
	return found
}
