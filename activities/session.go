// Package activities has one file for each side effect of a run. Each is a thin adapter over
// internal packages, and each takes effect once however often Temporal issues it.
package activities

import (
	"context"
	"errors"
	"sync"
	"time"

	"go.temporal.io/sdk/activity"
	"go.temporal.io/sdk/worker"

	"hydranet/internal/cache"
	"hydranet/internal/contract"
	"hydranet/internal/contract/step"
	"hydranet/internal/proof"
	"hydranet/internal/propose/conversation"
	"hydranet/internal/runs/store"
	"hydranet/internal/sandbox/executor"
	"hydranet/internal/secret"
)

// Session holds the steps of one run, in the process that is its worker, or those of one seat on a node.
type Session struct {
	*files
	model    modelSteps
	changes  changeSteps
	search   searchSteps
	proofs   proofSteps
	apps     appSteps
	agents   agentSteps
	delivery deliverySteps

	running runningSteps
	// wanted is closed when a session that only handles signals is asked for a costly step. It is nil in any other.
	wanted     chan struct{}
	wantedOnce sync.Once
}

func newSession(home *store.Home, run store.Run, getenv func(string) string) *Session {
	info := &runInfo{home: home, run: run, getenv: getenv, redact: secret.Redactor(getenv)}
	f := &files{runInfo: info}
	s := &Session{files: f, model: modelSteps{info, f, &conversation.Transcripts{Run: run}}, changes: changeSteps{files: f}}
	s.agents.files, s.agents.model, s.agents.site, s.changes.agents = f, &s.model, home.Site(getenv), &s.agents
	s.search.files, s.apps.files, s.proofs.files, s.proofs.apps, s.delivery = f, f, f, &s.apps, deliverySteps{f, &s.search}
	return s
}

// Open loads a run. The caller holds its lock.
func Open(home *store.Home, run store.Run, getenv func(string) string) (*Session, error) {
	manifest, err := run.Manifest()
	if err != nil {
		return nil, err
	}
	e, err := home.Site(getenv).Open(run, manifest.Origin, manifest.Environment)
	if err != nil {
		return nil, err
	}
	s := newSession(home, run, getenv)
	if err := s.adopt(manifest); err != nil {
		return nil, errors.Join(err, e.Close())
	}
	s.use(e)
	return s, nil
}

func (s *Session) use(e *executor.Executor) {
	s.executor, s.repo = e, e.Repo
	s.prover = &proof.Prover{Executor: e, Settings: s.settings, Issue: s.manifest.Issue, CacheDir: s.home.Cache(cache.Baselines)}
	if change := s.manifest.Input.Candidate; change != nil {
		s.prover.Given = change.Tree
	}
}

// Register offers every activity on a worker.
func (s *Session) Register(w worker.ActivityRegistry) {
	offer(w, step.Baseline, costly(s, s.proofs.baseline))
	offer(w, step.Retrieve, costly(s, s.search.retrieve))
	offer(w, step.Revision, costly(s, s.search.revision))
	offer(w, step.Shortlist, costly(s, s.search.shortlist))
	offer(w, step.Locate, costly(s, s.proofs.locate))
	offer(w, step.Sample, costly(s, s.model.sample))
	offer(w, step.Splice, once(s, s.changes.splice))
	offer(w, step.CallModel, costly(s, s.model.callModel))
	offer(w, step.RunAgent, costly(s, s.agents.runAgent))
	offer(w, step.RelayCall, costly(s, s.agents.relayCall))
	offer(w, step.SandboxExec, costly(s, unlessOverridden(s.changes.sandboxExec)))
	offer(w, step.Edit, costly(s, unlessOverridden(s.changes.edit)))
	offer(w, step.Look, costly(s, unlessOverridden(s.search.look)))
	offer(w, step.Test, costly(s, s.proofs.test))
	offer(w, step.Verify, costly(s, s.proofs.verify))
	offer(w, step.Rollback, costly(s, s.changes.rollback))
	offer(w, step.AppInstall, costly(s, s.apps.appInstall))
	offer(w, step.AppAwait, costly(s, s.apps.appAwait))
	offer(w, step.AppCheck, costly(s, s.apps.appCheck))
	offer(w, step.Reflect, once(s, s.changes.reflect))
	offer(w, step.Checkpoint, once(s, s.changes.checkpoint))
	offer(w, step.Commit, once(s, s.delivery.commit))
	offer(w, step.Deliver, once(s, s.delivery.deliver))
	offer(w, step.Evidence, once(s, s.delivery.evidence))
	offer(w, step.Release, once(s, s.release))
	offer(w, step.Cleanup, once(s, s.cleanup))
	offer(w, step.Explain, s.explain)
	offer(w, step.Settle, once(s, s.settle))
}

func offer[I, R any](w worker.ActivityRegistry, name step.Of[I, R], do keyed[I, R]) {
	w.RegisterActivityWithOptions(do, activity.RegisterOptions{Name: string(name)})
}

func register(w worker.ActivityRegistry, activities map[string]any) {
	for name, fn := range activities {
		w.RegisterActivityWithOptions(fn, activity.RegisterOptions{Name: name})
	}
}

// OnlySignals keeps the session from calling a model or running a command. The channel closes when it is asked to.
func (s *Session) OnlySignals() <-chan struct{} {
	s.wanted = make(chan struct{})
	return s.wanted
}

// Running reports whether this session is doing that activity now.
func (s *Session) Running(activityID string) bool { return s.running.has(activityID) }

// Working counts its steps that keep this machine busy.
func (s *Session) Working() int { return s.running.working() }

// Redeliver hands over the result of a run that closed without it.
func (s *Session) Redeliver(ctx context.Context, outcome contract.Outcome, closed time.Time) (contract.Delivery, error) {
	return s.delivery.redeliver(ctx, outcome, closed)
}

// Close ends the steps that are running, and with them every sandbox.
func (s *Session) Close() (err error) {
	s.running.stop(context.Background())
	s.apps.closeStages()
	s.agents.closeAll()
	if s.search.engine != nil {
		err = s.search.engine.Close()
	}
	if s.executor != nil {
		err = errors.Join(err, s.executor.Close())
	}
	return err
}
