package sandbox_test

import (
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"

	"hydranet/internal/sandbox"
	"hydranet/internal/sandbox/sandboxtest"
)

// echoes is a gateway whose port 7001 sends back what it gets, and whose port 7002 cannot be reached.
var echoes = &sandbox.Gateway{Ports: []int{7001, 7002}, Dial: func(port int) (net.Conn, error) {
	if port != 7001 {
		return nil, errors.New("closed")
	}
	ours, theirs := net.Pipe()
	go func() { _, _ = io.Copy(ours, ours) }()
	return theirs, nil
}}

// Each connection sends all its data before any is read, so a relay that waits for one of them stalls the others.
const echoClient = `python3 - <<'END'
import random, socket
draw = random.Random(%d)
sent = [draw.randbytes(draw.choice([1, 7, 65536, 3_000_000])) for _ in range(12)]
links = [socket.create_connection(("127.0.0.1", 7001)) for _ in sent]
for link, data in zip(links, sent):
    link.sendall(data)
for link, data in reversed(list(zip(links, sent))):
    assert link.makefile("rb").read(len(data)) == data
assert socket.create_connection(("127.0.0.1", 7002)).recv(1) == b""
print("echoed")
END`

func TestAGatewayCarriesConnectionsOnBothBackends(t *testing.T) {
	onBothBackends(t, func(u *user) {
		u.spec.Gateway = echoes
		for seed := range 2 {
			result := u.run(fmt.Sprintf(echoClient, seed))
			require.Equal(u, "echoed\n", result.Stdout, result.Stderr)
		}
	})
}

func TestAnyOfThreeLanguagesCanBeTheRelay(t *testing.T) {
	node, err := exec.LookPath("node")
	require.NoError(t, err)
	node, err = filepath.EvalSymlinks(node)
	require.NoError(t, err)
	backend, err := sandbox.NewBubblewrap()
	require.NoError(t, err)
	start := func(t *testing.T, broken ...string) *user {
		u := &user{T: t, backend: backend, spec: sandbox.Spec{
			Dir: sandboxtest.Folder(t, nil), Gateway: echoes, Path: []string{"/workspace", "/opt/node"},
			Mounts: []sandbox.Mount{{Source: filepath.Dir(node), Target: "/opt/node"}},
		}}
		for _, name := range broken {
			sandboxtest.Write(t, u.spec.Dir, map[string]string{name: "#!/bin/sh\nexit 127"})
		}
		return u
	}
	for relay, broken := range map[string][]string{"perl": {"python3", "node"}, "python3": {"perl", "node"}, "node": {"perl", "python3"}} {
		t.Run(relay, func(t *testing.T) {
			u := start(t, broken...)
			u.start()
			_ = os.Remove(filepath.Join(u.spec.Dir, "python3"))
			result := u.run(fmt.Sprintf(echoClient, len(relay)))
			require.Equal(t, "echoed\n", result.Stdout, result.Stderr)
		})
	}
	_, err = backend.Start(t.Context(), start(t, "perl", "python3", "node").spec)
	require.ErrorIs(t, err, sandbox.ErrNoRelay)
}
