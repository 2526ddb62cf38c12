package mesh

import (
	"cmp"
	"context"
	"errors"
	"io/fs"
	"log/slog"
	"net"
	"os"
	"path/filepath"
	"runtime"
	"sync/atomic"
	"time"

	"go.temporal.io/sdk/client"
	"go.temporal.io/sdk/log"
	"google.golang.org/grpc"

	"hydranet/internal/cache"
	"hydranet/internal/cluster/meshv1"
	"hydranet/internal/contract"
	"hydranet/internal/disk"
	"hydranet/internal/fault"
	"hydranet/internal/pki"
	"hydranet/internal/runs/store"
	"hydranet/internal/sandbox"
)

// NodeOptions say what a node does, and for whom.
type NodeOptions struct {
	Home       *store.Home
	Getenv     func(string) string
	Logger     *slog.Logger
	Role       contract.Role
	Invitation Invitation
	// Name is asked for at enrolment. Listen is the node's own port.
	Name, Listen string
	// Capacity is how many attempts a sandbox node takes; zero for one for each processor.
	Capacity int
	// Backend, Image and Model apply to runs that name none.
	Backend, Image, Model string
}

// Node is this process's part in a cluster.
type Node struct {
	NodeOptions
	Seats *Seats
	Tasks Tasks

	dir       string
	identity  identity
	conn      *grpc.ClientConn
	listener  net.Listener
	work      *workFolder
	slices    sliceCache
	vitals    vitals
	inspected inspections
	unlock    func()
}

func nodeDir(home *store.Home, role contract.Role) string {
	return filepath.Join(home.Dir, "node", string(role))
}

// Join takes up a home's enrolment for a role, or makes it, and waits until the coordinator has heard from the node.
func Join(ctx context.Context, o NodeOptions) (_ *Node, err error) {
	if o.Invitation.Host, err = withPort("--host", o.Invitation.Host, DefaultPort); err != nil {
		return nil, err
	}
	if o.Listen, err = withPort("--listen", cmp.Or(o.Listen, "127.0.0.1"), "0"); err != nil {
		return nil, err
	}
	if err := checkName(cmp.Or(o.Name, "any")); err != nil {
		return nil, err
	}
	if o.Capacity = cmp.Or(o.Capacity, runtime.NumCPU()); o.Role == contract.RoleInference {
		o.Capacity = 0
	}
	n := &Node{
		NodeOptions: o, Seats: newSeats(o.Capacity), dir: nodeDir(o.Home, o.Role),
		slices: sliceCache{dir: o.Home.Cache(cache.Slices)},
	}
	n.vitals.model, n.vitals.problem, n.vitals.meter.Home = o.Model, "it is starting", o.Home.ID
	if err := os.MkdirAll(n.dir, 0o700); err != nil {
		return nil, err
	}
	if n.unlock, err = store.Lock(filepath.Join(n.dir, "lock")); errors.Is(err, store.ErrBusy) {
		return nil, fault.New("%s is a %s node already", o.Home.Dir, o.Role).Remedy("raise that one's --capacity, or give this one a HYDRA_HOME of its own")
	} else if err != nil {
		return nil, err
	}
	defer func() {
		if err != nil {
			n.Close()
		}
	}()
	if n.listener, err = net.Listen("tcp", o.Listen); err != nil {
		return nil, fault.New("cannot open the node's port: %w", err).Remedy("pass another address with --listen")
	}
	sandbox.Sweep(ctx, o.Home.ID, sandbox.Owner.Gone)
	if n.work, err = newWorkFolder(filepath.Join(n.dir, "work")); err != nil {
		return nil, err
	}
	return n, n.identify(ctx)
}

// identify prefers the enrolment that the node has, and makes a new one only if an invitation can replace one that fails.
func (n *Node) identify(ctx context.Context) error {
	if err := finishRenewal(n.dir); err != nil {
		return err
	}
	id, err := loadIdentity(n.dir)
	switch to := n.Invitation; {
	case errors.Is(err, fs.ErrNotExist):
	case err != nil:
		return err
	case to.Pin != "" && to.Pin != pki.Fingerprint(id.link.authority):
		return fault.New("this HYDRA_HOME is the node %s of another cluster", id.Name).Remedy("check --pin; to leave that cluster, remove %s", n.dir)
	default:
		moved := to.Host != "" && to.Host != id.Host
		id.Host = cmp.Or(to.Host, id.Host)
		if err = n.connect(ctx, id); err == nil && n.Name != "" && n.Name != id.Name {
			n.Logger.Warn("the node keeps the name that it enrolled with", "name", id.Name)
		}
		if err == nil && moved {
			err = disk.WriteJSON(filepath.Join(n.dir, "node.json"), id)
		}
		if !needsEnrolment(err) || to.Token == "" || to.Pin == "" {
			return err
		}
		n.Logger.Warn("enrolling again", "error", err)
		if n.Invitation.Host = id.Host; time.Now().After(id.link.own.Cert.NotAfter) {
			n.Name = cmp.Or(n.Name, id.Name)
		}
	}
	if id, err = enrol(ctx, n.dir, n.NodeOptions); err != nil {
		return err
	}
	return n.connect(ctx, id)
}

func (n *Node) connect(ctx context.Context, id identity) (err error) {
	if n.conn != nil {
		_ = n.conn.Close()
	}
	id.link.renewed, id.link.unknownAuthority = new(atomic.Pointer[pki.Pair]), new(atomic.Bool)
	if n.conn, err = id.link.dial(id.Host, CoordinatorName); err != nil {
		return err
	}
	n.identity = id
	for err = n.beat(ctx, false); err != nil && !isRejection(err) && sleep(ctx, retryBeat); {
		err = n.beat(ctx, false)
	}
	if err == nil {
		n.renewIfDue(ctx)
	}
	return err
}

// Enrolled is the node's name in the cluster.
func (n *Node) Enrolled() string { return n.identity.Name }

// Path returns one of the node's files.
func (n *Node) Path(name string) string { return filepath.Join(n.dir, name) }

// Temporal returns a client whose calls go through the coordinator's port.
func (n *Node) Temporal(logger *slog.Logger) (client.Client, error) {
	return client.NewLazyClient(client.Options{
		HostPort: "passthrough:///" + n.identity.Host, Namespace: nodeNamespace, Identity: n.identity.Name,
		Logger: log.NewStructuredLogger(logger), WorkerHeartbeatInterval: -1,
		ConnectionOptions: client.ConnectionOptions{
			TLS: n.identity.link.tls(CoordinatorName), DisableKeepAliveCheck: true, // the link's own options set a stricter one
			DialOptions: append(n.identity.link.options(), grpc.WithDefaultCallOptions(waitForReady)),
		},
	})
}

// Copy gives a seat a folder for its run, in front of the coordinator's store. Call it once, from within a step.
func (n *Node) Copy(seat *Seat) (store.Run, *Remote) {
	remote := &Remote{ctx: seat.Life, store: meshv1.NewStoreServiceClient(n.conn), run: seat.Run}
	// A model call may fail and still refer to its prompt, so an inference node holds nothing back.
	if n.Role == contract.RoleSandbox {
		remote.room = maxHeld
	}
	dir, remove := n.work.lend()
	n.Seats.AtEnd(seat, remove)
	return store.Run{ID: seat.Run, Dir: dir, Upstream: remote}, remote
}

// Clone gives that folder the run's slice.
func (n *Node) Clone(run store.Run, manifest store.Manifest, remote *Remote) error {
	excludes, err := remote.read(meshv1.Item_ITEM_EXCLUDES, "")
	if err != nil {
		return err
	}
	return n.slices.clone(remote.ctx, run, manifest.Origin, excludes, remote.Objects())
}

// Close removes all that the node has made, but for its credentials and caches, and closes its connections.
func (n *Node) Close() {
	n.Seats.Close()
	if n.conn != nil {
		_ = n.conn.Close()
	}
	if n.listener != nil {
		_ = n.listener.Close()
	}
	if n.work != nil {
		n.work.close()
	}
	n.unlock()
}
