package mesh

import (
	"context"
	"crypto/x509"
	"errors"
	"fmt"
	"io/fs"
	"log/slog"
	"net"
	"os"
	"slices"
	"strings"
	"sync"
	"time"

	"go.temporal.io/api/workflowservice/v1"

	"hydranet/internal/cluster/meshv1"
	"hydranet/internal/fault"
	"hydranet/internal/pki"
	"hydranet/internal/runs/engine"
	"hydranet/internal/runs/store"
)

// Coordinator is the cluster's side of `hydra serve`.
type Coordinator struct {
	Home   *store.Home
	Engine *engine.Connection
	Logger *slog.Logger
	// Refused hears the reason of each refusal.
	Refused func(reason string)
}

// Serve answers nodes until ctx ends. It follows `hydra cluster init`, so a cluster that is made or moved meanwhile
// needs no restart. ready is called once: when the port is open, or at once if there is no cluster yet.
func (c Coordinator) Serve(ctx context.Context, ready func()) error {
	opened := sync.OnceFunc(ready)
	for first := true; ctx.Err() == nil; first = false {
		cluster, err := Open(c.Home)
		if errors.Is(err, ErrNoCluster) {
			opened()
			sleep(ctx, 200*time.Millisecond)
			continue
		}
		if err == nil {
			err = c.serve(ctx, cluster, opened)
		}
		if err != nil && first {
			return err
		} else if err != nil {
			c.Logger.Error("nodes cannot connect", "error", err)
			sleep(ctx, 2*time.Second)
		}
	}
	return nil
}

// serve returns when the address or the credentials change.
func (c Coordinator) serve(ctx context.Context, cluster *Cluster, opened func()) error {
	settings, err := cluster.Settings()
	if err != nil {
		return err
	}
	listener, err := net.Listen("tcp", settings.Listen)
	if err != nil {
		return fault.New("cannot open the cluster's port: %w", err).Remedy("free it, or move it with `hydra cluster init --listen ADDRESS`")
	}
	server, _ := cluster.gate(&securityLog{path: cluster.Path("security.log"), logger: c.Logger, count: c.Refused}).server()
	watching, stop := context.WithCancel(ctx)
	w, watched := &warden{cluster: cluster, engine: c.Engine, logger: c.Logger}, make(chan struct{})
	w.inherit(watching)
	go func() { w.watch(watching); close(watched) }()
	defer func() { stop(); <-watched }()
	meshv1.RegisterNodeServiceServer(server, nodeService{cluster: cluster, lives: &w.lives, logger: c.Logger})
	meshv1.RegisterStoreServiceServer(server, storeService{home: c.Home, cluster: cluster})
	workflowservice.RegisterWorkflowServiceServer(server, gateway{cluster: cluster, lives: &w.lives, engine: c.Engine.WorkflowService(), namespace: c.Engine.Namespace})
	defer server.Stop()
	failed := make(chan error, 1)
	go func() { failed <- server.Serve(listener) }()
	c.Logger.Info("nodes can join", "address", settings.Listen)
	for opened(); sleep(ctx, time.Second); {
		if len(failed) > 0 {
			return <-failed
		}
		if now, err := Open(c.Home); err != nil || !now.coordinator.Cert.Equal(cluster.coordinator.Cert) || now.token != cluster.token {
			break
		}
		if now, err := cluster.Settings(); err != nil || now.Listen != settings.Listen {
			break
		}
	}
	return nil
}

func (c *Cluster) gate(log *securityLog) *gate {
	return &gate{
		own: func() pki.Pair { return c.coordinator }, authority: c.authority.Cert, token: c.token, log: log, permit: c.permit,
		joinToken: func() string { s, _ := c.Settings(); return s.JoinToken },
	}
}

func (c *Cluster) permit(caller *x509.Certificate, method string) error {
	if caller.Subject.CommonName != CoordinatorName {
		if _, err := c.recognise(caller); err != nil {
			return err
		}
	}
	if err := expired(caller, c.expiry(caller)); err != nil {
		return err
	}
	name, isTemporal := strings.CutPrefix(method, "/"+workflowservice.WorkflowService_ServiceDesc.ServiceName+"/")
	if isTemporal && !slices.Contains(gatewayMethods, name) || method == meshv1.NodeService_Enrol_FullMethodName {
		return refusal{notAllowed, "a node may not call " + method}
	}
	return nil
}

// recognise reads the roster for every call, so a revocation holds from the moment that it is written.
func (c *Cluster) recognise(caller *x509.Certificate) (member, error) {
	name, isNode := strings.CutSuffix(caller.Subject.CommonName, nodeSuffix)
	if !isNode {
		return member{}, refusal{notAllowed, "only a node may make this call"}
	}
	m, err := c.member(name)
	if err != nil {
		if _, missing := os.Stat(c.memberPath(name)); !errors.Is(missing, fs.ErrNotExist) {
			return m, fmt.Errorf("%w: %w", ErrUnreachable, err) // a passing fault of the coordinator must not end its nodes
		}
	}
	if err != nil || m.Revoked || !m.owns(caller) {
		return m, refusal{revokedNode, fmt.Sprintf("the node %s has been revoked\n  to enrol it again, use the command that `hydra cluster init` prints now", name)}
	}
	return m, nil
}
