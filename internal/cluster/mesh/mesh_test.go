package mesh

import (
	"context"
	"encoding/json"
	"log/slog"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/require"
	"go.temporal.io/sdk/client"
	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"hydranet/internal/cluster/meshv1"
	"hydranet/internal/code/workspace"
	"hydranet/internal/contract"
	"hydranet/internal/propose/demo"
	"hydranet/internal/runs/engine"
	"hydranet/internal/runs/store"
	"hydranet/internal/sandbox"
)

var quiet = slog.New(slog.DiscardHandler)

func newHome(t *testing.T) *store.Home {
	home, err := store.OpenHome(t.TempDir())
	require.NoError(t, err)
	return home
}

// newCluster serves a coordinator's port. No test here calls Temporal, so its client never connects.
func newCluster(t *testing.T) *Cluster {
	home := newHome(t)
	c, err := Init(home, "127.0.0.1:0", "")
	require.NoError(t, err)
	temporal, err := client.NewLazyClient(client.Options{HostPort: "unix:" + filepath.Join(home.Dir, "none"), WorkerHeartbeatInterval: -1})
	require.NoError(t, err)
	var serving sync.WaitGroup
	ready := make(chan struct{})
	serving.Go(func() {
		require.NoError(t, Coordinator{Home: home, Engine: &engine.Connection{Client: temporal}, Logger: quiet}.Serve(t.Context(), func() { close(ready) }))
	})
	t.Cleanup(serving.Wait)
	<-ready
	return c
}

func options(t *testing.T, c *Cluster) NodeOptions {
	invitation, err := c.OwnInvitation(contract.RoleSandbox)
	require.NoError(t, err)
	return NodeOptions{Home: newHome(t), Getenv: os.Getenv, Logger: quiet, Role: contract.RoleSandbox, Backend: sandbox.BackendBubblewrap, Invitation: invitation}
}

func join(t *testing.T, o NodeOptions) *Node {
	n, err := Join(t.Context(), o)
	require.NoError(t, err)
	t.Cleanup(n.Close)
	return n
}

func newRun(t *testing.T, home *store.Home, mesh bool) (store.Run, workspace.Origin) {
	dir := t.TempDir()
	require.NoError(t, demo.Create(t.Context(), "median", dir))
	origin, err := workspace.Inspect(t.Context(), dir)
	require.NoError(t, err)
	run, err := home.NewRun()
	require.NoError(t, err)
	require.NoError(t, workspace.Copy(t.Context(), &origin, run.RepoDir()))
	require.NoError(t, run.Publish(store.Manifest{Origin: origin, Input: contract.FixInput{Mesh: mesh}}))
	return run, origin
}

func TestAJoinThatCannotWorkSaysWhyAndEnrolsNobody(t *testing.T) {
	c := newCluster(t)
	taken := options(t, c)
	taken.Name = "taken"
	join(t, taken)
	for want, spoil := range map[string]func(*NodeOptions){
		"not the pinned one":           func(o *NodeOptions) { o.Invitation.Pin = "sha256:" + strings.Repeat("0", 64) },
		"--pin is missing":             func(o *NodeOptions) { o.Invitation.Pin = o.Invitation.Pin[:30] },
		"refuses the join token":       func(o *NodeOptions) { o.Invitation.Token = "guess" },
		"HYDRA_JOIN_TOKEN is not set":  func(o *NodeOptions) { o.Invitation.Token = "" },
		"has not joined a cluster":     func(o *NodeOptions) { o.Invitation = Invitation{} },
		"--host cannot be":             func(o *NodeOptions) { o.Invitation.Host = "https://" + o.Invitation.Host },
		"cannot be named":              func(o *NodeOptions) { o.Name = "../up" },
		"a node named taken already":   func(o *NodeOptions) { o.Name = "taken" },
		"is a sandbox node already":    func(o *NodeOptions) { o.Home = taken.Home },
		"cannot open the node's port:": func(o *NodeOptions) { o.Listen = o.Invitation.Host },
	} {
		o := options(t, c)
		spoil(&o)
		_, err := Join(t.Context(), o)
		require.ErrorContains(t, err, want)
		require.ErrorContains(t, err, "\n  ", "a remedy")
	}
	nodes, err := c.Nodes()
	require.NoError(t, err)
	require.Len(t, nodes, 1)
}

func TestANodeKeepsItsKeyToItselfAndItsNameAcrossRestarts(t *testing.T) {
	c := newCluster(t)
	o := options(t, c)
	first, err := Join(t.Context(), o)
	require.NoError(t, err)
	first.Close()
	require.Equal(t, first.Enrolled()+"-2", join(t, options(t, c)).Enrolled(), "a second machine of the same name")
	o.Invitation = Invitation{}
	require.Equal(t, first.Enrolled(), join(t, o).Enrolled())

	key, err := os.ReadFile(first.Path("node.key"))
	require.NoError(t, err)
	require.NoError(t, filepath.Walk(c.home.Dir, func(path string, info os.FileInfo, err error) error {
		content, _ := os.ReadFile(path)
		require.NotContains(t, string(content), strings.Split(string(key), "\n")[2], path)
		require.Zero(t, info.Mode().Perm()&0o077, path)
		return err
	}))
	o = options(t, newCluster(t))
	o.Home, o.Role = first.Home, contract.RoleInference
	join(t, o) // each role has an enrolment of its own
}

func TestANodeOfAnotherProtocolIsToldWhichSideToUpgrade(t *testing.T) {
	c := newCluster(t)
	o := options(t, c)
	n := join(t, o)
	joiner, err := joinerOf(n.identity.link.own.Key, o.Invitation.Token)
	require.NoError(t, err)
	for version, side := range map[uint32]string{protocol - 1: "node", protocol + 1: "coordinator"} {
		v := &meshv1.Version{Protocol: version, Release: "v9.9"}
		_, enrolling := callEnrol(t.Context(), o.Invitation, joiner, &meshv1.EnrolRequest{Version: v, Role: "sandbox", Name: "other"})
		_, beating := meshv1.NewNodeServiceClient(n.conn).Heartbeat(t.Context(), &meshv1.HeartbeatRequest{Version: v})
		for _, err := range []error{enrolling, fromStatus(beating)} {
			require.ErrorContains(t, err, "the node (hydra v9.9) speaks protocol")
			require.ErrorContains(t, err, "upgrade hydra on the "+side)
			require.True(t, isRejection(err), "a running node stops")
		}
	}
}

func TestTheFirstResultOfAKeyWinsOnEveryNode(t *testing.T) {
	c := newCluster(t)
	run, _ := newRun(t, c.home, true)
	var copies [2]store.Run
	for i := range copies {
		copies[i], _ = join(t, options(t, c)).Copy(&Seat{Run: run.ID, Life: t.Context()})
	}
	key, long := string(store.RefOf(nil)), strings.Repeat("a long output\n", 1<<19)
	got, err := store.Once(copies[0], key, func() (contract.Text, error) {
		_, err := store.Once(copies[1], key, func() (contract.Text, error) { return copies[1].Keep(long) })
		return contract.Text{Inline: "the slower one"}, err
	})
	require.NoError(t, err)
	for _, each := range []store.Run{copies[0], run} {
		text, err := each.Text(got)
		require.NoError(t, err)
		require.True(t, text == long)
	}
}

func TestTheStoreRefusesPathsOversizedMessagesWrongHashesAndLocalRuns(t *testing.T) {
	c := newCluster(t)
	run, _ := newRun(t, c.home, true)
	local, _ := newRun(t, c.home, false)
	n := join(t, options(t, c))
	remote := func(id string) *Remote { _, r := n.Copy(&Seat{Run: id, Life: t.Context()}); return r }
	failure := func(_ any, err error) error { return err }
	key := string(store.RefOf(nil))
	for want, err := range map[string]error{
		"is no run's id":         failure(remote("../cluster").Manifest()),
		"the cluster has no run": failure(remote(local.ID).Manifest()),
		`"../run.json" is no`:    failure(remote(run.ID).Blob("../run.json")),
		`"../../x" is no`:        failure(remote(run.ID).PublishStep("../../x", []byte("{}"))),
		"leads out":              failure(remote(run.ID).BaseFile("../run.json")),
		"larger than max":        failure(remote(run.ID).PublishStep(key, []byte(`"`+strings.Repeat("x", maxMessage)+`"`))),
		"does not match":         remote(run.ID).PublishBlob(contract.Ref(key), make([]byte, maxHeld+1)),
	} {
		require.ErrorContains(t, err, want)
	}
	_, err := run.Step(key)
	require.ErrorIs(t, err, os.ErrNotExist)
	logged, _ := os.ReadFile(c.Path("security.log"))
	require.Equal(t, 5, strings.Count(string(logged), notAllowed))
}

// panicking is a stream whose handler meets a panic once its folder is full.
type panicking struct {
	grpc.ServerStream
	t    *testing.T
	node *Node
}

func (p panicking) SendMsg(message any) error {
	if message.(*meshv1.RunResponse).GetNotice() == "" {
		return p.ServerStream.SendMsg(message)
	}
	require.True(p.t, p.node.work.inUse())
	panic("deliberately")
}

type breakable struct {
	sandboxService
	t *testing.T
}

func (b breakable) Run(stream meshv1.SandboxService_RunServer) error {
	return b.sandboxService.Run(&grpc.GenericServerStream[meshv1.RunRequest, meshv1.RunResponse]{ServerStream: panicking{stream, b.t, b.node}})
}

func TestAHandlerThatPanicsLeavesNoFolderAndTheNodeGoesOn(t *testing.T) {
	c := newCluster(t)
	run, origin := newRun(t, c.home, false)
	n := join(t, options(t, c))
	server, _ := n.gate().server()
	meshv1.RegisterSandboxServiceServer(server, breakable{sandboxService{node: n}, t})
	go func() { _ = server.Serve(n.listener) }()
	defer server.Stop()
	remote, err := Dial(c.home, n.Enrolled())
	require.NoError(t, err)
	defer remote.Close()

	_, err = remote.RunOnce(t.Context(), run, origin, contract.Settings{}, sandbox.Command{Script: "true"}, func(string) {})
	require.ErrorContains(t, err, "panicked: deliberately")
	require.False(t, n.work.inUse())

	settings, _ := json.Marshal(contract.Settings{Test: strings.Repeat("x", maxMessage)})
	stream, err := remote.client.Run(t.Context())
	require.NoError(t, err)
	_ = stream.Send(&meshv1.RunRequest{Part: &meshv1.RunRequest_Start{Start: &meshv1.Start{Settings: settings}}})
	_, err = stream.Recv()
	require.Equal(t, codes.ResourceExhausted, status.Code(err))
}

func TestSeatsHoldTheCapacityUntilTheirCleanUpIsOver(t *testing.T) {
	seats := newSeats(1)
	_, err := seats.Grant("a")
	require.ErrorIs(t, err, ErrUnseated, "a node is unfit until it has been checked")
	seats.unfit = false
	id, err := seats.Grant("a")
	require.NoError(t, err)
	seat, leave, err := seats.Enter(id)
	require.NoError(t, err)
	cleaned := false
	seats.AtEnd(seat, func() { cleaned = true })

	seats.expire([]string{"a"})
	require.NoError(t, seat.Life.Err(), "a step in flight finishes")
	go seats.Release(id)
	<-seat.Life.Done()
	_, err = seats.Grant("b")
	require.ErrorIs(t, err, ErrUnseated)
	leave()
	require.NoError(t, seats.AwaitRoom(t.Context()))
	require.True(t, cleaned)
	require.ErrorIs(t, seats.Hold(context.Background(), id), ErrUnseated)
	require.ErrorIs(t, newSeats(1).Hold(context.Background(), id), ErrRestarted)
}

func TestTheCoordinatorNeverDialsItsOwnLoopbackForAnotherMachine(t *testing.T) {
	for given, want := range map[[2]string]string{
		{"127.0.0.1:9", "127.0.0.1:1"}: "127.0.0.1:9", {"127.0.0.1:9", "10.0.0.2:1"}: "", {"[::]:9", "10.0.0.2:1"}: "10.0.0.2:9",
		{"10.0.0.3:9", "10.0.0.2:1"}: "10.0.0.3:9", {"nonsense", "10.0.0.2:1"}: "",
	} {
		require.Equal(t, want, reachable(given[0], given[1]), given)
	}
}
