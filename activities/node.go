package activities

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"sync"

	"go.temporal.io/sdk/activity"
	"go.temporal.io/sdk/temporal"
	"go.temporal.io/sdk/worker"

	"hydranet/internal/agent"
	"hydranet/internal/contract"
	"hydranet/internal/executor"
	"hydranet/internal/mesh"
	"hydranet/internal/secret"
)

// Node does the steps of any run on one node of a cluster. They are the steps that a run's own worker would do, in a
// Session whose store is the coordinator's.
type Node struct {
	node   *mesh.Node
	redact func(string) string
	// sessions holds a *lazySession for each seat that has had a step.
	sessions sync.Map
}

// OnNode returns a node's activities.
func OnNode(node *mesh.Node) *Node { return &Node{node: node, redact: secret.Redactor(node.Getenv)} }

// Register offers Claim on the queue of the node's role, and all else on the node's own.
func (n *Node) Register(shared, own worker.ActivityRegistry) {
	register(shared, map[string]any{contract.Claim: n.claim})
	register(own, map[string]any{contract.Hold: n.hold, contract.Release: n.release})
	if n.node.Role == contract.RoleInference {
		register(own, map[string]any{contract.CallModel: seated(n, (*Session).callModel)})
		return
	}
	register(own, map[string]any{
		contract.Baseline:    seated(n, (*Session).baseline),
		contract.SandboxExec: seated(n, (*Session).sandboxExec),
		contract.Test:        seated(n, (*Session).test),
		contract.Verify:      seated(n, (*Session).verify),
		contract.AppCheck:    seated(n, (*Session).appCheck),
		contract.Rollback:    seated(n, (*Session).rollback),
	})
}

func (n *Node) claim(ctx context.Context, step contract.Step[contract.ClaimInput]) (done contract.Done[contract.ClaimResult], err error) {
	defer heartbeat(ctx)()
	if wanted := step.Input.Settings; wanted != nil {
		wanted.Model = cmp.Or(wanted.Model, n.node.Model)
		if done.Result.Choice, err = agent.Choose(ctx, *wanted, n.node.Getenv); err != nil {
			return done, n.failure(ctx, refusal{err})
		}
		n.node.Calling(done.Result.Choice.Model)
	}
	done.Result.Seat.Node = n.node.Enrolled()
	done.Result.Seat.ID, err = n.node.Seats.Grant(step.Run)
	return done, n.failure(ctx, err)
}

// hold runs for as long as an attempt has its seat. Its heartbeats are how Temporal tells the run that the node lives.
func (n *Node) hold(ctx context.Context, step contract.Step[contract.Nothing]) error {
	defer heartbeat(ctx)()
	return n.failure(ctx, n.node.Seats.Hold(ctx, step.Seat))
}

func (n *Node) release(ctx context.Context, step contract.Step[contract.Nothing]) error {
	defer heartbeat(ctx)()
	n.node.Seats.Release(step.Seat)
	return nil
}

// seated makes an activity of a handler that needs a seat.
func seated[I, R any](n *Node, handle func(*Session, context.Context, string, I) (R, error)) func(context.Context, contract.Step[I]) (contract.Done[R], error) {
	return func(ctx context.Context, step contract.Step[I]) (done contract.Done[R], err error) {
		defer heartbeat(ctx)()
		seat, leave, err := n.node.Seats.Enter(step.Seat)
		if err != nil {
			return done, n.failure(ctx, err)
		}
		defer leave()
		s, err := n.session(seat)
		if err == nil {
			done, err = do(seat.Life, s, activity.GetInfo(ctx).ActivityID, step, func(ctx context.Context, key string, in I) (R, error) { return handle(s, ctx, key, in) })
		}
		return done, n.failure(seat.Life, err)
	}
}

func (n *Node) failure(ctx context.Context, err error) error {
	switch {
	case err == nil:
		return nil
	case errors.Is(err, mesh.ErrRestarted):
		return temporal.NewApplicationError(err.Error(), contract.FailureNodeLost)
	case errors.Is(err, mesh.ErrUnseated):
		return temporal.NewApplicationError(err.Error(), contract.FailureUnseated)
	default:
		return failure(ctx, fmt.Errorf("on the node %s, %w", n.node.Enrolled(), err), n.redact)
	}
}

// lazySession opens on a seat's first step. A failure is not remembered, since the link may come back.
type lazySession struct {
	sync.Mutex
	partial, ready *Session
}

func (n *Node) session(seat *mesh.Seat) (*Session, error) {
	found, _ := n.sessions.LoadOrStore(seat, &lazySession{})
	lazy := found.(*lazySession)
	lazy.Lock()
	defer lazy.Unlock()
	if lazy.ready != nil {
		return lazy.ready, nil
	}
	if lazy.partial == nil {
		run, remote := n.node.Copy(seat)
		lazy.partial = newSession(n.node.Home, run, n.node.Getenv)
		lazy.partial.remote, lazy.partial.code = remote, remote
		n.node.Seats.AtEnd(seat, func() { n.sessions.Delete(seat); _ = lazy.partial.Close() })
	}
	s := lazy.partial
	manifest, err := s.remote.Manifest()
	if err == nil {
		err = s.adopt(manifest)
	}
	if err == nil && n.node.Role == contract.RoleSandbox {
		err = n.furnish(seat.Life, s)
	}
	if err == nil {
		lazy.ready = s
	}
	return s, err
}

// furnish gives a session the run's slice, and an environment made from this machine's own images and tools.
func (n *Node) furnish(ctx context.Context, s *Session) error {
	if err := n.node.Clone(s.run, s.manifest, s.remote); err != nil {
		return err
	}
	e, err := n.node.Site().Start(ctx, s.run, s.manifest.Origin, s.settings, func(line string) { n.node.Logger.Info(s.redact(line), "run", s.run.ID) })
	if err != nil {
		return refusal{err}
	}
	if err := n.node.Trust(ctx, e.Environment.Backend, e.Environment.Image); err != nil {
		return errors.Join(fmt.Errorf("%w: %w", executor.ErrSandbox, err), e.Close())
	}
	s.use(e)
	s.nearest = s.base()
	return nil
}

// fetch makes sure that a node has the trees that a step names. The coordinator has them all.
func (s *Session) fetch(trees ...string) error {
	if s.remote == nil {
		return nil
	}
	s.transfer.Lock()
	defer s.transfer.Unlock()
	for _, tree := range trees {
		if err := s.repo.Receive(tree, s.nearest, s.remote.Objects()); err != nil {
			return err
		}
		s.nearest = tree
	}
	return nil
}

// publish makes a tree that a step has made from another safe off the node.
func (s *Session) publish(tree, from string) error {
	if s.remote == nil || tree == from {
		return nil
	}
	s.transfer.Lock()
	defer s.transfer.Unlock()
	s.nearest = tree
	return s.remote.PublishTree(s.repo, tree, from)
}
