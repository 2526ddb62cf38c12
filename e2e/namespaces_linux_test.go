package e2e

import (
	"crypto/rand"
	"fmt"
	"net"
	"os"
	"os/exec"
	"runtime"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"golang.org/x/sys/unix"
)

// namespace is a network namespace that a test has made. Nothing here changes the machine's own network.
type namespace struct {
	testing.TB
	name string
}

func sbin(name string) string {
	if path, err := exec.LookPath(name); err == nil {
		return path
	}
	return "/usr/sbin/" + name
}

func newNamespace(t testing.TB) namespace {
	n := namespace{t, "hydra-test-" + strings.ToLower(rand.Text()[:8])}
	mustRun(t, sbin("ip"), "netns", "add", n.name)
	t.Cleanup(func() { mustRun(t, sbin("ip"), "netns", "delete", n.name) })
	n.ip("link set lo up")
	return n
}

func (n namespace) ip(args string) {
	mustRun(n, append([]string{sbin("ip"), "-n", n.name}, strings.Fields(args)...)...)
}

func (n namespace) enter() []string { return []string{sbin("ip"), "netns", "exec", n.name} }

// link joins two namespaces by a veth pair, as the n-th of far's, and returns far's address on it.
func (n namespace) link(far namespace, number int) string {
	n.ip(fmt.Sprintf("link add uplink type veth peer name down%d netns %s", number, far.name))
	n.ip(fmt.Sprintf("address add 10.77.%d.2/24 dev uplink", number))
	n.ip("link set uplink up")
	far.ip(fmt.Sprintf("address add 10.77.%d.1/24 dev down%[1]d", number))
	far.ip(fmt.Sprintf("link set down%d up", number))
	return fmt.Sprintf("10.77.%d.1", number)
}

// Partition drops every packet on the link, in silence and both ways.
func (n namespace) Partition() (heal func()) {
	mustRun(n, append(n.enter(), sbin("nft"), `table inet cut {
		chain in { type filter hook input priority 0; iifname "uplink" drop; }
		chain out { type filter hook output priority 0; oifname "uplink" drop; }
	}`)...)
	return func() { mustRun(n, append(n.enter(), sbin("nft"), "delete table inet cut")...) }
}

// listen opens a port inside the namespace, for this process.
func (n namespace) listen(host string) net.Listener {
	var listener net.Listener
	failed := make(chan error)
	go func() {
		runtime.LockOSThread() // never unlocked, so the thread ends with this goroutine
		file, err := os.Open("/run/netns/" + n.name)
		if err == nil {
			defer file.Close()
			err = unix.Setns(int(file.Fd()), unix.CLONE_NEWNET)
		}
		if err == nil {
			listener, err = net.Listen("tcp", host+":0")
		}
		failed <- err
	}()
	require.NoError(n, <-failed)
	return listener
}

// ranAsRoot runs the calling test again through sudo, unless this is root already, who alone can make namespaces.
func ranAsRoot(t *testing.T) bool {
	if os.Geteuid() == 0 {
		return false
	}
	line := []string{"sudo", "--non-interactive", "env", "PATH=" + os.Getenv("PATH"), "HYDRA_TEST_BINARY=" + binary}
	mustRun(t, append(append(line, os.Args...), "-test.run=^"+t.Name()+"$", "-test.testlogfile=")...)
	return true
}
