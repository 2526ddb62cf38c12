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

	"hydranet/internal/cluster/mesh"
	"hydranet/internal/contract"
	"hydranet/internal/contract/step"
	"hydranet/internal/propose/conversation"
	"hydranet/internal/sandbox/executor"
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
	offer(shared, step.Claim, n.claim)
	register(own, map[string]any{contract.Hold: n.hold, contract.Release: n.release})
	if n.node.Role == contract.RoleInference {
		seated(n, own, step.CallModel, func(s *Session) handler[contract.CallModelInput, contract.CallModelResult] { return s.model.callModel })
		seated(n, own, step.Sample, func(s *Session) handler[contract.SampleInput, contract.SampleResult] { return s.model.sample })
		seated(n, own, step.RelayCall, func(s *Session) handler[contract.RelayCallInput, contract.RelayCallResult] { return s.agents.relayCall })
		return
	}
	seated(n, own, step.RunAgent, func(s *Session) handler[contract.RunAgentInput, contract.RunAgentResult] { return s.agents.runAgent })
	seated(n, own, step.Locate, func(s *Session) handler[contract.LocateInput, contract.LocateResult] { return s.proofs.locate })
	seated(n, own, step.Baseline, func(s *Session) handler[contract.Nothing, contract.BaselineResult] { return s.proofs.baseline })
	seated(n, own, step.SandboxExec, func(s *Session) handler[contract.ActInput, contract.ActResult] {
		return unlessOverridden(s.changes.sandboxExec)
	})
	seated(n, own, step.Test, func(s *Session) handler[contract.TestInput, contract.TestResult] { return s.proofs.test })
	seated(n, own, step.Verify, func(s *Session) handler[contract.VerifyInput, contract.VerifyResult] { return s.proofs.verify })
	seated(n, own, step.AppCheck, func(s *Session) handler[contract.AppCheckInput, contract.AppResult] { return s.apps.appCheck })
	seated(n, own, step.Rollback, func(s *Session) handler[contract.RollbackInput, contract.RollbackResult] { return s.changes.rollback })
}

func (n *Node) claim(ctx context.Context, step contract.Step[contract.ClaimInput]) (done contract.Done[contract.ClaimResult], err error) {
	ctx, end := n.attend(ctx)
	defer end()
	if wanted := step.Input.Settings; wanted != nil {
		wanted.Model = cmp.Or(wanted.Model, n.node.Model)
		if done.Result.Choice, err = conversation.Choose(ctx, *wanted, n.node.Getenv); err != nil {
			return done, n.failure(ctx, refusal{err})
		}
		n.node.Calling(done.Result.Choice.Model)
	}
	done.Result.Seat.Node = n.node.Enrolled()
	done.Result.Seat.ID, err = n.node.Seats.Grant(step.Run)
	return done, n.failure(ctx, err)
}

// attend tells Temporal and the coordinator that the node has an activity. The context ends if either has given it up.
func (n *Node) attend(ctx context.Context) (_ context.Context, end func()) {
	stop := heartbeat(ctx)
	ctx, leave := n.node.Tasks.Attend(ctx, activity.GetInfo(ctx).TaskToken)
	return ctx, func() { stop(); leave() }
}

// hold runs for as long as an attempt has its seat. The coordinator fails it if the node is lost, and so the run hears of that.
func (n *Node) hold(ctx context.Context, step contract.Step[contract.Nothing]) error {
	ctx, end := n.attend(ctx)
	defer end()
	return n.failure(ctx, n.node.Seats.Hold(ctx, step.Seat))
}

func (n *Node) release(ctx context.Context, step contract.Step[contract.Nothing]) error {
	_, end := n.attend(ctx)
	defer end()
	n.node.Seats.Release(step.Seat)
	return nil
}

// seated offers an activity that the session of a seat does.
func seated[I, R any](n *Node, w worker.ActivityRegistry, name step.Of[I, R], handlerOf func(*Session) handler[I, R]) {
	offer(w, name, func(ctx context.Context, step contract.Step[I]) (done contract.Done[R], err error) {
		_, end := n.attend(ctx)
		defer end()
		seat, leave, err := n.node.Seats.Enter(step.Seat)
		if err != nil {
			return done, n.failure(ctx, err)
		}
		defer leave()
		s, err := n.session(seat)
		if err == nil {
			if step.Fresh {
				s.remote.Unasked(step.Key)
			}
			done, err = do(seat.Life, s, activity.GetInfo(ctx), step, handlerOf(s))
		}
		return done, n.failure(seat.Life, err)
	})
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
		lazy.partial.remote, lazy.partial.model.code = remote, remote
		n.node.Seats.AtEnd(seat, func() { n.sessions.Delete(seat); _ = lazy.partial.Close() })
	}
	s := lazy.partial
	manifest, err := s.remote.Manifest()
	if err == nil {
		err = s.adopt(manifest)
	}
	if err == nil && n.node.Role == contract.RoleSandbox {
		err = n.prepareSandbox(seat.Life, s)
	}
	if err == nil {
		lazy.ready = s
	}
	return s, err
}

// prepareSandbox gives a session the run's slice, and an environment made from this machine's own images and tools.
func (n *Node) prepareSandbox(ctx context.Context, s *Session) error {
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
	e.Ancestors = s.remote.Ancestors()
	s.use(e)
	s.nearest, s.agents.site = s.base(), n.node.Site()
	return nil
}
