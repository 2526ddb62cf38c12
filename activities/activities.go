// Package activities has one file for each side effect of a run. Each is a thin adapter over
// internal packages, and each takes effect once however often Temporal issues it.
package activities

import (
	"context"
	"encoding/json"
	"errors"
	"io/fs"
	"sync"

	"go.temporal.io/sdk/activity"
	"go.temporal.io/sdk/worker"

	"hydranet/internal/agent"
	"hydranet/internal/contract"
	"hydranet/internal/executor"
	"hydranet/internal/mesh"
	"hydranet/internal/proof"
	"hydranet/internal/retrieval"
	"hydranet/internal/secret"
	"hydranet/internal/store"
	"hydranet/internal/workspace"
)

// Session does the steps of one run, in the process that is its worker, or those of one seat on a node.
type Session struct {
	home     *store.Home
	run      store.Run
	manifest store.Manifest
	settings contract.Settings
	getenv   func(string) string
	redact   func(string) string

	repo        *workspace.Repository
	code        code
	executor    *executor.Executor
	prover      *proof.Prover
	transcripts *agent.Transcripts
	retriever   func() (*retrieval.Engine, error)
	closers     []func() error

	// remote is set on a node. nearest is the tree that it last had to do with, which the next will resemble.
	remote   *mesh.Remote
	transfer sync.Mutex
	nearest  string

	stages   stages
	follower *workspace.Follower

	doubted sync.Map
	flights flights
	// held is closed when a worker that only runs errands is asked for real work. It is nil in any other.
	held     chan struct{}
	holdOnce sync.Once
}

// code is the little of a run's files that a prompt needs, so that an inference node can do without a copy.
type code interface {
	Diff(tree string) (string, error)
	BaseFile(name string) ([]byte, error)
}

type localCode struct {
	repo *workspace.Repository
	base string
}

func (c localCode) Diff(tree string) (string, error)     { return c.repo.Diff(c.base, tree) }
func (c localCode) BaseFile(name string) ([]byte, error) { return fs.ReadFile(c.repo.FS(c.base), name) }

func newSession(home *store.Home, run store.Run, getenv func(string) string) *Session {
	return &Session{home: home, run: run, getenv: getenv, redact: secret.Redactor(getenv), transcripts: &agent.Transcripts{Run: run}}
}

// Open loads a run. The caller holds its lock.
func Open(home *store.Home, run store.Run, getenv func(string) string) (*Session, error) {
	manifest, err := run.Manifest()
	if err != nil {
		return nil, err
	}
	e, err := executor.Site{Home: home, Getenv: getenv}.Open(run, manifest.Origin, manifest.Environment)
	if err != nil {
		return nil, err
	}
	s := newSession(home, run, getenv)
	if err := s.adopt(manifest); err != nil {
		return nil, errors.Join(err, e.Close())
	}
	s.use(e)
	s.retriever = s.openRetriever()
	return s, nil
}

// adopt takes a run's settings. The values that this process has for its secrets are redacted from now on, here and
// by whoever steers the run.
func (s *Session) adopt(manifest store.Manifest) error {
	s.manifest, s.settings = manifest, manifest.Input.Settings
	s.redact = secret.Redactor(s.getenv, s.settings.Secrets...)
	return s.run.AddFingerprints(secret.Fingerprints(s.getenv, s.run.ID, s.settings.Secrets...))
}

func (s *Session) use(e *executor.Executor) {
	s.executor, s.repo, s.code, s.closers = e, e.Repo, localCode{e.Repo, s.base()}, append(s.closers, e.Close)
	s.prover = &proof.Prover{Executor: e, Settings: s.settings, Issue: s.manifest.Issue, CacheDir: s.home.Cache("baselines")}
	if change := s.manifest.Input.Candidate; change != nil {
		s.prover.Given = change.Tree
	}
}

// Register offers every activity on a worker.
func (s *Session) Register(w worker.ActivityRegistry) {
	register(w, map[string]any{
		contract.Baseline:    work(s, s.baseline),
		contract.Retrieve:    work(s, s.retrieve),
		contract.CallModel:   work(s, s.callModel),
		contract.SandboxExec: work(s, s.sandboxExec),
		contract.Edit:        work(s, s.edit),
		contract.Look:        work(s, s.look),
		contract.Test:        work(s, s.test),
		contract.Verify:      work(s, s.verify),
		contract.Rollback:    work(s, s.rollback),
		contract.AppInstall:  work(s, s.appInstall),
		contract.AppAwait:    work(s, s.appAwait),
		contract.AppCheck:    work(s, s.appCheck),
		contract.Evidence:    once(s, s.evidence),
		contract.Reflect:     once(s, s.reflect),
		contract.Checkpoint:  once(s, s.checkpoint),
		contract.Release:     once(s, s.release),
		contract.Cleanup:     once(s, s.cleanup),
		contract.Deliver:     once(s, s.deliver),
		contract.Explain:     once(s, s.explain),
		contract.Settle:      once(s, s.settle),
	})
}

func register(w worker.ActivityRegistry, activities map[string]any) {
	for name, fn := range activities {
		w.RegisterActivityWithOptions(fn, activity.RegisterOptions{Name: name})
	}
}

// OnlyErrands keeps the session from calling a model or running a command. The channel closes when it is asked to.
func (s *Session) OnlyErrands() <-chan struct{} {
	s.held = make(chan struct{})
	return s.held
}

// Running reports whether this session is doing that activity now.
func (s *Session) Running(activityID string) bool { return s.flights.has(activityID) }

// Close ends the steps in flight, and with them every sandbox.
func (s *Session) Close() error {
	s.flights.stop(context.Background())
	s.stages.close()
	var err error
	for _, closer := range s.closers {
		err = errors.Join(err, closer())
	}
	return err
}

// keep stores text that came from a model, a command or a repository.
func (s *Session) keep(text string) (contract.Text, error) { return s.run.Keep(s.redact(text)) }

// withoutSecrets also knows the values that only a node has. It is slow, so it is for what a model writes into a file.
func (s *Session) withoutSecrets(text string) (string, error) {
	if len(s.settings.Secrets) == 0 {
		return text, nil
	}
	prints, err := s.run.Fingerprints()
	return secret.RedactByFingerprint(text, prints), err
}

func (s *Session) base() string { return s.manifest.Origin.Base.Tree }

// room is the space for a prompt to this model.
func (s *Session) room(model string) agent.Room {
	facts := s.manifest.Models[model]
	return agent.Room(facts.Window - facts.MaxOutput)
}

func (s *Session) putRedacted(value any) (contract.Ref, error) {
	data, err := json.Marshal(value)
	if err != nil {
		return "", err
	}
	return s.run.Put([]byte(s.redact(string(data))))
}
