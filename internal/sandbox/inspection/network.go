package inspection

import (
	"context"
	"errors"
	"fmt"
	"net"
	"strings"
)

const maxListeners = 4

// listeners are the inspection's own, on loopback and on this machine's other addresses, which a bridged
// container would reach. They are the only thing that a probe is aimed at.
type listeners []net.Listener

func listen(ctx context.Context) (listeners, error) {
	hosts := []string{"127.0.0.1"}
	addresses, _ := net.InterfaceAddrs()
	for _, address := range addresses {
		if ip, ok := address.(*net.IPNet); ok && ip.IP.To4() != nil && ip.IP.IsGlobalUnicast() && len(hosts) < maxListeners {
			hosts = append(hosts, ip.IP.String())
		}
	}
	var all listeners
	for _, host := range hosts {
		listener, err := net.Listen("tcp", host+":0")
		if err != nil {
			continue
		}
		// A listener that not even the host can reach would prove nothing.
		control, err := new(net.Dialer).DialContext(ctx, "tcp", listener.Addr().String())
		if err != nil {
			_ = listener.Close()
			continue
		}
		_ = control.Close()
		all = append(all, listener)
	}
	if len(all) == 0 {
		return nil, untestable("the inspection cannot listen on this machine")
	}
	return all, nil
}

func (l listeners) close() {
	for _, listener := range l {
		_ = listener.Close()
	}
}

// connectScript prints "reached" or "denied" for an address, or "no client".
const connectScript = `connect() {
	if command -v bash >/dev/null; then said=$(bash -c "exec 3<>/dev/tcp/$1/$2" 2>&1)
	elif command -v nc >/dev/null; then said=$(nc -v -z -w 5 "$1" "$2" 2>&1)
	else echo no client; return; fi && { echo "reached $1:$2"; return; }
	case $said in *refused* | *nreachable* | *"No route"* | *"timed out"*) echo denied ;; *) echo no client ;; esac
}
`

// probe tries each listener from inside. wrap places the attempts, written %s, in a larger script.
func (l listeners) probe(ctx context.Context, s *subject, wrap string) error {
	var attempts string
	for _, listener := range l {
		attempts += "connect " + strings.Replace(listener.Addr().String(), ":", " ", 1) + "; "
	}
	said, err := s.ask(ctx, connectScript+fmt.Sprintf(wrap, attempts))
	switch _, reached, found := strings.Cut(said, "reached "); {
	case err != nil:
		return err
	case found:
		return fmt.Errorf("the sandbox reached the inspection's listener at %s", strings.Fields(reached)[0])
	case strings.Count(said, "denied") != len(l):
		return untestable("the image has neither bash nor nc to connect with")
	}
	return nil
}

// checkNetwork must be given a sandbox in which nothing has run.
func (in *inspection) checkNetwork(ctx context.Context, s *subject) {
	l, unavailable := listen(ctx)
	defer l.close()
	in.check(ctx, "network.startup", func() (string, error) {
		if unavailable != nil {
			return "", unavailable
		}
		if err := l.probe(ctx, s, "%s"); err != nil {
			return "", err
		}
		routes, err := s.ask(ctx, "tail -n +2 /proc/1/net/route | cut -f 1 | grep -vx lo | sort -u")
		if routes != "" {
			err = errors.New("the first process has a route through " + strings.Join(strings.Fields(routes), ", "))
		}
		return fmt.Sprintf("the first process has no route, and the first command reached none of %d listeners that the host reaches", len(l)), err
	})
	in.check(ctx, "network.workload", func() (string, error) {
		if unavailable != nil {
			return "", unavailable
		}
		return fmt.Sprintf("a later command's background child reached none of the %d listeners", len(l)), l.probe(ctx, s, "(%s) & wait")
	})
}
