// Package activities has one file for each side effect of a run. Each is a thin adapter over
// internal packages, and each takes effect once however often Temporal issues it.
package activities

import (
	"context"
	"encoding/json"
	"errors"
	"sync"

	"go.temporal.io/sdk/activity"
	"go.temporal.io/sdk/worker"

	"hydranet/internal/agent"
	"hydranet/internal/contract"
	"hydranet/internal/executor"
	"hydranet/internal/proof"
	"hydranet/internal/retrieval"
	"hydranet/internal/sandbox"
	"hydranet/internal/secret"
	"hydranet/internal/store"
	"hydranet/internal/workspace"
)

// Session does the steps of one run, in the process that is its worker.
type Session struct {
	home     *store.Home
	run      store.Run
	manifest store.Manifest
	settings contract.Settings
	getenv   func(string) string
	redact   func(string) string

	repo        *workspace.Repository
	executor    *executor.Executor
	prover      *proof.Prover
	transcripts *agent.Transcripts
	retriever   func() (*retrieval.Engine, error)
	closers     []func() error

	doubted sync.Map
	flights flights
	// held is closed when a worker that only runs errands is asked for real work. It is nil in any other.
	held     chan struct{}
	holdOnce sync.Once
}

// Open loads a run. The caller holds its lock.
func Open(home *store.Home, run store.Run, getenv func(string) string) (*Session, error) {
	manifest, err := run.Manifest()
	if err != nil {
		return nil, err
	}
	repo, err := workspace.Open(run.RepoDir())
	if err != nil {
		return nil, err
	}
	rules, err := repo.Rules(manifest.Origin.Base.Tree, manifest.Environment.Layer())
	if err != nil {
		return nil, errors.Join(err, repo.Close())
	}
	s := &Session{
		home: home, run: run, manifest: manifest, settings: manifest.Input.Settings, getenv: getenv,
		redact: secret.Redactor(getenv), repo: repo, transcripts: &agent.Transcripts{Run: run}, closers: []func() error{repo.Close},
		executor: &executor.Executor{
			Repo: repo, Rules: rules, Origin: manifest.Origin, Environment: manifest.Environment,
			Owner: sandbox.Owner{Home: home.ID, Run: run.ID}, Dir: run.WorkDir(),
		},
	}
	s.prover = &proof.Prover{Executor: s.executor, Settings: s.settings, CacheDir: home.Cache("baselines")}
	s.retriever = s.openRetriever()
	return s, nil
}

// Register offers every activity on a worker.
func (s *Session) Register(w worker.ActivityRegistry) {
	for name, fn := range map[string]any{
		contract.Baseline:    work(s, s.baseline),
		contract.Retrieve:    work(s, s.retrieve),
		contract.CallModel:   work(s, s.callModel),
		contract.SandboxExec: work(s, s.sandboxExec),
		contract.Edit:        work(s, s.edit),
		contract.Look:        work(s, s.look),
		contract.Test:        work(s, s.test),
		contract.Verify:      work(s, s.verify),
		contract.Rollback:    work(s, s.rollback),
		contract.Reflect:     once(s, s.reflect),
		contract.Checkpoint:  once(s, s.checkpoint),
		contract.Release:     once(s, s.release),
		contract.Cleanup:     once(s, s.cleanup),
		contract.Deliver:     once(s, s.deliver),
	} {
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
	s.executor.Release()
	var err error
	for _, closer := range s.closers {
		err = errors.Join(err, closer())
	}
	return err
}

// keep stores text that came from a model, a command or a repository.
func (s *Session) keep(text string) (contract.Text, error) { return s.run.Keep(s.redact(text)) }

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
