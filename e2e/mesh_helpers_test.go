package e2e

import (
	"encoding/json"
	"fmt"
	"io"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"hydranet/internal/cluster/mesh"
	"hydranet/internal/contract"
	"hydranet/internal/runs/store"
)

// team is a user whose home is a coordinator's. Only its inference nodes can reach the model.
type team struct {
	*user
	serving *process
	// join is the join command: the token's assignment, "hydra", and the arguments.
	join     []string
	address  string
	modelEnv []string
	nodes    []*machine
}

// machine is a node with a home of its own.
type machine struct {
	*user
	running *process
	name    string
	role    contract.Role
	args    []string
}

func newTeam(u *user, serveFlags ...string) *team {
	c := &team{user: u, modelEnv: u.server.Env()}
	if !slices.Contains(serveFlags, "--roles") {
		nowhere := "http://" + deadAddress(u)
		u.env = append(u.env, "OLLAMA_HOST="+nowhere, "OPENAI_BASE_URL="+nowhere, "ANTHROPIC_BASE_URL="+nowhere, "OPENAI_API_KEY=", "ANTHROPIC_API_KEY=",
			"GOOGLE_GEMINI_BASE_URL="+nowhere, "AZURE_OPENAI_ENDPOINT="+nowhere, "GEMINI_API_KEY=", "AZURE_OPENAI_API_KEY=")
	}
	c.Init("--listen", "127.0.0.1:"+lowPort(u))
	c.Serve(serveFlags...)
	return c
}

var lowPorts atomic.Int32

// lowPort finds a free port below those that the kernel hands out, so no connection takes it before its server listens.
// It also fits the signed 16 bits in which Temporal's Postgres schema keeps a member's.
func lowPort(t testing.TB) string {
	for {
		port := fmt.Sprint(10000 + os.Getpid()%100*200 + int(lowPorts.Add(1)))
		require.Less(t, lowPorts.Load(), int32(2000), "no port is free")
		if listener, err := net.Listen("tcp", "127.0.0.1:"+port); err == nil {
			require.NoError(t, listener.Close())
			return port
		}
	}
}

func (c *team) Init(flags ...string) {
	var made struct {
		Join   string `json:"join_command"`
		Listen string
	}
	require.NoError(c, json.Unmarshal([]byte(c.OK(append([]string{"cluster", "init", "--json"}, flags...)...)), &made))
	c.join, c.address = strings.Fields(made.Join), made.Listen
}

func (c *team) Serve(flags ...string) {
	c.serving = c.Start(append([]string{"serve", "--json"}, flags...)...)
	c.serving.Prints(`"url"`)
}

// Prints waits for text on standard output, from a process that must not end before.
func (p *process) Prints(text string) {
	p.Helper()
	p.Until("it prints "+text, func() bool {
		select {
		case <-p.exited:
			require.Contains(p, p.stdout.String(), text, p.stderr.String())
		default:
		}
		return strings.Contains(p.stdout.String(), text)
	})
}

func (p *process) Signal(signal syscall.Signal) { require.NoError(p, p.cmd.Process.Signal(signal)) }

// Machine prepares a node. It cannot see the user's checkout under its name, nor anything of the coordinator's.
func (c *team) Machine(name string, role contract.Role, flags ...string) *machine {
	dir := c.TempDir()
	u := &user{TB: c.TB, home: filepath.Join(dir, "home"), repo: filepath.Join(dir, "none")}
	u.env = append(slices.Clone(c.env), "HOME="+dir, "HYDRA_HOME="+u.home, "HYDRA_MODEL=", c.join[0],
		"HYDRA_TEMPORAL_ADDRESS=", "HYDRA_DATABASE_URL=", "AWS_ACCESS_KEY_ID=", "AWS_SECRET_ACCESS_KEY=")
	if role == contract.RoleInference {
		u.env = append(u.env, c.modelEnv...)
	}
	return &machine{user: u, name: name, role: role, args: slices.Concat(c.join[2:], []string{"--role", string(role), "--name", name}, flags)}
}

func (m *machine) Boot() { m.running = m.Start(m.args...) }

// Join starts nodes, and waits until all are ready.
func (c *team) Join(machines ...*machine) {
	for _, m := range machines {
		m.Boot()
	}
	for _, m := range machines {
		m.running.Prints("joined as " + m.name)
		c.Becomes(m.name, contract.NodeReady)
	}
	c.nodes = append(c.nodes, machines...)
}

// JoinThree adds the inference node "mind" and the sandbox nodes "one" and "two".
func (c *team) JoinThree(sandboxFlags ...string) {
	c.Join(c.Machine("mind", contract.RoleInference), c.Machine("one", contract.RoleSandbox, sandboxFlags...), c.Machine("two", contract.RoleSandbox, sandboxFlags...))
}

func (c *team) Named(name string) *machine {
	return c.nodes[slices.IndexFunc(c.nodes, func(m *machine) bool { return m.name == name })]
}

// Node reads what `hydra cluster status` would, without the cost of a process.
func (c *team) Node(name string) contract.Node {
	home, err := store.OpenHome(c.home)
	require.NoError(c, err)
	cluster, err := mesh.Open(home)
	require.NoError(c, err)
	node, _ := cluster.Node(name)
	return node
}

func (c *team) Becomes(name string, state contract.NodeState) {
	c.Helper()
	c.Until(fmt.Sprintf("%s is %s", name, state), func() bool { return c.Node(name).State == state })
}

// Wrote lists the files of this name in the node's working folders.
func (m *machine) Wrote(file string) []string {
	found, _ := filepath.Glob(filepath.Join(m.home, "node", "*", "work", "*", "*", "work", "*", "files", file))
	return found
}

// During waits until a command on some node has written a file, and returns that node.
func (c *team) During(file string) (busy *machine) {
	c.Helper()
	c.Until(file+" is written on a node", func() bool {
		i := slices.IndexFunc(c.nodes, func(m *machine) bool { return len(m.Wrote(file)) > 0 })
		if i >= 0 {
			busy = c.nodes[i]
		}
		return i >= 0
	})
	return busy
}

func (m *machine) leftovers() []string {
	left, _ := filepath.Glob(filepath.Join(m.home, "node", "*", "work", "*", "*"))
	for _, box := range m.Sandboxes() {
		left = append(left, box.ID)
	}
	return left
}

// Placements lists the nodes that a run was given for a role, in order.
func placements(events []contract.Event, role contract.Role) []string {
	var nodes []string
	for _, e := range events {
		if e.Type == contract.ToolResult && e.Tool == contract.Claim && strings.HasPrefix(e.Summary, string(role)+" on ") {
			nodes = append(nodes, e.Node)
		}
	}
	return nodes
}

// wire is a TCP relay that counts the bytes at the socket, and may delay them.
type wire struct {
	address     string
	bytes, open atomic.Int64
}

func newWire(t testing.TB, to string, delay time.Duration) *wire {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	require.NoError(t, err)
	return relay(t, listener, to, delay)
}

// relay delays each direction by delay.
func relay(t testing.TB, listener net.Listener, to string, delay time.Duration) *wire {
	w := &wire{address: listener.Addr().String()}
	t.Cleanup(func() { _ = listener.Close() })
	go func() {
		for near, err := listener.Accept(); err == nil; near, err = listener.Accept() {
			w.open.Add(1)
			go func() {
				defer w.open.Add(-1)
				defer near.Close()
				far, err := net.Dial(map[bool]string{true: "unix", false: "tcp"}[filepath.IsAbs(to)], to)
				if err != nil {
					return
				}
				var both sync.WaitGroup
				both.Go(func() { w.carry(near, far, delay) })
				both.Go(func() { w.carry(far, near, delay) })
				both.Wait()
			}()
		}
	}()
	return w
}

func (w *wire) carry(from io.ReadCloser, to io.WriteCloser, delay time.Duration) {
	type packet struct {
		data []byte
		due  time.Time
	}
	inFlight := make(chan packet, 256)
	go func() {
		defer close(inFlight)
		buffer := make([]byte, 64<<10)
		for n, err := from.Read(buffer); err == nil; n, err = from.Read(buffer) {
			w.bytes.Add(int64(n))
			inFlight <- packet{slices.Clone(buffer[:n]), time.Now().Add(delay)}
		}
	}()
	for p := range inFlight {
		time.Sleep(time.Until(p.due))
		if _, err := to.Write(p.data); err != nil {
			_ = from.Close()
		}
	}
	_ = to.Close()
}

// sockets counts the TCP sockets of this machine that are open to or from a port.
func sockets(t testing.TB, address string) int {
	table, err := os.ReadFile("/proc/net/tcp")
	require.NoError(t, err)
	_, port, _ := net.SplitHostPort(address)
	var number, count int
	_, _ = fmt.Sscan(port, &number)
	for line := range strings.Lines(string(table)) {
		// A socket that waits out its close belongs to no process, and has the inode 0.
		if fields := strings.Fields(line); strings.Contains(line, fmt.Sprintf("0100007F:%04X ", number)) && fields[9] != "0" {
			count++
		}
	}
	return count
}

func mustRun(t testing.TB, line ...string) {
	t.Helper()
	out, err := exec.Command(line[0], line[1:]...).CombinedOutput()
	require.NoError(t, err, "%v: %s", line, out)
}
