// Package runs starts, reads, signals and removes runs. Every front end goes through it.
// Reading uses history, never a query, so it needs no worker; a closed run needs no engine either.
package runs

import (
	"cmp"
	"context"
	"errors"
	"log/slog"
	"sync"

	"go.temporal.io/api/serviceerror"

	"hydranet/internal/code/workspace"
	"hydranet/internal/config"
	"hydranet/internal/contract"
	"hydranet/internal/fault"
	"hydranet/internal/runs/engine"
	"hydranet/internal/runs/store"
)

// Service is what the command line, the API and the workers ask of a home, by subject.
type Service struct {
	*Base
	Intake    Intake
	History   History
	Control   Control
	Sandboxes Sandboxes
	Apps      Apps
	Batches   Batches
	Schedules Schedules
	Upkeep    Upkeep
}

// Base is what the subjects share: one HYDRA_HOME, and the engine that holds its histories.
type Base struct {
	Home   *store.Home
	Getenv func(string) string
	// Logger receives Temporal's warnings. They go to the file that KeepLog names, and never to a terminal.
	Logger *slog.Logger

	log  logFile
	mu   sync.Mutex
	conn *engine.Connection
	// upkeep is what beforeWork starts in the background. Close cancels its life.
	upkeep Upkeep
	life   context.Context
	end    context.CancelFunc
}

// Open opens the home that the environment names. The engine starts when something needs it.
func Open(getenv func(string) string, loop Loop) (*Service, error) {
	dir, err := store.Locate(getenv)
	if err != nil {
		return nil, err
	}
	base := &Base{Getenv: getenv}
	base.Logger = slog.New(slog.NewTextHandler(&base.log, &slog.HandlerOptions{Level: slog.LevelWarn}))
	if base.Home, err = store.OpenHome(dir); err != nil {
		return nil, err
	}
	history := History{base}
	control, schedules := Control{base, history, loop}, Schedules{base}
	apps := Apps{base, history, control}
	base.upkeep = Upkeep{base, history, apps, schedules}
	base.life, base.end = context.WithCancel(context.Background())
	return &Service{base, Intake{base, history}, history, control, Sandboxes{base, history}, apps, Batches{base}, schedules, base.upkeep}, nil
}

// Settings loads the settings for a repository and its package, or for none if origin is empty.
func (s *Base) Settings(origin workspace.Origin, flags *config.Flags, warn func(string)) (contract.Settings, error) {
	return config.Load(config.Sources{Home: s.Home.Dir, Repo: origin.Root, Package: origin.Package, Getenv: s.Getenv, Flags: flags, Warn: warn})
}

// Inspect finds the repository that holds dir, and its settings.
func (s *Base) Inspect(ctx context.Context, dir string, flags *config.Flags, warn func(string)) (origin workspace.Origin, settings contract.Settings, err error) {
	if origin, err = workspace.Inspect(ctx, dir); err == nil {
		settings, err = s.Settings(origin, flags, warn)
	}
	return origin, settings, err
}

// Close lets the engine go.
func (s *Base) Close() {
	s.end()
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.conn != nil {
		s.conn.Close()
		s.conn = nil
	}
}

// Engine returns the connection to Temporal.
func (s *Base) Engine(ctx context.Context) (*engine.Connection, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	var err error
	if s.conn == nil {
		s.conn, err = engine.Connect(ctx, s.Home.Dir, s.Getenv, s.Logger)
	}
	return s.conn, err
}

// connected returns that connection if this process has one, or is about to.
func (s *Base) connected() *engine.Connection {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.conn
}

// engineOf refuses a run whose history is elsewhere: here it would look like one that never began.
func (s *Base) engineOf(ctx context.Context, run store.Run) (*engine.Connection, store.Manifest, error) {
	manifest, err := run.Manifest()
	if err != nil {
		return nil, manifest, err
	}
	if selected := engine.Cluster(s.Getenv); selected != manifest.Cluster {
		const embedded = "the embedded engine"
		return nil, manifest, fault.New("the history of run %s is in %s, not in %s", run.ID, cmp.Or(manifest.Cluster, embedded), cmp.Or(selected, embedded)).
			Remedy("set HYDRA_TEMPORAL_ADDRESS and HYDRA_TEMPORAL_NAMESPACE as they were when it began")
	}
	conn, err := s.Engine(ctx)
	return conn, manifest, err
}

func isNotFound(err error) bool {
	var notFound *serviceerror.NotFound
	return errors.As(err, &notFound)
}
