package mesh

import (
	"context"
	"crypto/x509"
	"os"
	"sync"
	"time"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"hydranet/internal/cluster/meshv1"
	"hydranet/internal/contract"
)

// retryBeat is the pause after a heartbeat that failed, and the least between any two.
const retryBeat = 250 * time.Millisecond

// gate admits only the coordinator, so a node needs no list of those that are revoked.
func (n *Node) gate() *gate {
	return &gate{
		own: n.identity.link.current, authority: n.identity.link.authority, token: n.identity.link.token,
		log: &securityLog{path: n.Path("security.log"), logger: n.Logger},
		permit: func(caller *x509.Certificate, _ string) error {
			if caller.Subject.CommonName != CoordinatorName {
				return refusal{notAllowed, "only the coordinator may call a node"}
			}
			if endless(caller) && !endless(n.identity.link.current().Cert) {
				return expired(caller, n.identity.link.current().Cert.NotAfter.Add(-certificateLife)) // the coordinator has a newer one
			}
			return expired(caller, caller.NotAfter)
		},
	}
}

// Serve answers on the node's port and keeps its heartbeat, until ctx ends or the coordinator turns the node away.
func (n *Node) Serve(ctx context.Context) error {
	pulsing, err := n.identity.link.dial(n.identity.Host, CoordinatorName)
	if err != nil {
		return err
	}
	defer pulsing.Close()
	server, health := n.gate().server()
	if n.Role == contract.RoleSandbox {
		meshv1.RegisterSandboxServiceServer(server, sandboxService{node: n})
	}
	var background sync.WaitGroup
	defer background.Wait()
	defer server.Stop()
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	repeat := func(first, pause time.Duration, do func(context.Context)) {
		for wait := first; sleep(ctx, wait); wait = pause {
			do(ctx)
		}
	}
	background.Go(func() { _ = server.Serve(n.listener) })
	background.Go(func() { n.Tasks.keepPulsing(ctx, meshv1.NewNodeServiceClient(pulsing)) })
	background.Go(func() { n.watchFitness(ctx, health) })
	background.Go(func() { repeat(0, contract.HeartbeatInterval/2, n.measure) })
	background.Go(func() { repeat(pulseInterval, pulseInterval, func(context.Context) { n.Seats.expire(nil) }) })
	background.Go(func() { repeat(renewalCheck, renewalCheck, n.renewIfDue) })
	return n.keepBeating(ctx)
}

// keepBeating also beats when a seat is taken or freed, so that the coordinator's view is fresh.
func (n *Node) keepBeating(ctx context.Context) error {
	for {
		_, _, changed := n.Seats.snapshot()
		due := time.After(contract.HeartbeatInterval)
		err := n.beat(ctx, false)
		if isRejection(err) {
			return err
		}
		if sleep(ctx, retryBeat) && err == nil {
			select {
			case <-due:
			case <-changed:
			case <-ctx.Done():
			}
		}
		if ctx.Err() != nil {
			return nil
		}
	}
}

// Leave tells the coordinator that the node is down, if it can within a moment.
func (n *Node) Leave() {
	ctx, cancel := context.WithTimeout(context.Background(), time.Second)
	defer cancel()
	_ = n.beat(ctx, true)
}

func (n *Node) beat(ctx context.Context, leaving bool) error {
	limited, cancel := context.WithTimeout(ctx, contract.HeartbeatInterval)
	defer cancel()
	runs, draining, _ := n.Seats.snapshot()
	response, err := meshv1.NewNodeServiceClient(n.conn).Heartbeat(limited, &meshv1.HeartbeatRequest{
		Version: ownVersion(), Address: n.listener.Addr().String(), Telemetry: toWire(n.telemetry()), Runs: runs, Leaving: leaving, Draining: draining,
	})
	if err != nil && n.identity.link.unknownAuthority.Load() {
		err = status.Errorf(codes.FailedPrecondition, "the coordinator at %s has another authority than the one that enrolled this node\n"+
			"  if its cluster was made anew, remove %s, and %s", n.identity.Host, n.dir, getCommand)
	}
	if err = fromStatus(err); ctx.Err() == nil && !isRejection(err) {
		n.noteContact(err)
	}
	if err != nil {
		return err
	}
	if response.GetDrain() != draining && !leaving {
		n.Logger.Info("the coordinator has changed the node's state", "draining", response.GetDrain())
		n.Seats.update(func() { n.Seats.draining = response.GetDrain() })
	}
	n.Seats.expire(response.GetIdleRuns())
	// A supervisor on the node has no credentials for its port, so it looks at the age of this file.
	if leaving || n.telemetry().Problem != "" {
		_ = os.Remove(n.Path("healthy"))
	} else {
		_ = os.WriteFile(n.Path("healthy"), []byte(n.identity.Name+"\n"), 0o600)
	}
	return nil
}

// noteContact logs when the coordinator goes and when it is back, and nothing in between.
func (n *Node) noteContact(err error) {
	switch was := n.vitals.cutOff.Swap(err != nil); {
	case err != nil && !was:
		n.Logger.Warn("waiting for the coordinator", "address", n.identity.Host, "error", err)
	case err == nil && was:
		n.Logger.Info("the coordinator answers")
	}
}
