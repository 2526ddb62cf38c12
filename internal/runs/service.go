// Package runs starts, reads, signals and removes runs. Every front end goes through it.
// Reading uses history, never a query, so it needs no worker; a closed run needs no engine either.
package runs

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"sync"

	enumspb "go.temporal.io/api/enums/v1"
	"go.temporal.io/api/serviceerror"
	"go.temporal.io/sdk/client"

	"hydranet/internal/contract"
	"hydranet/internal/runs/engine"
	"hydranet/internal/runs/store"
)

// Service is one HYDRA_HOME with the engine that holds its histories.
type Service struct {
	Home   *store.Home
	Getenv func(string) string
	// Logger receives Temporal's diagnostics.
	Logger *slog.Logger
	// Loop is the workflow code that this program's workers run.
	Loop Loop

	mu   sync.Mutex
	conn *engine.Connection
}

// Open opens the home that the environment names. The engine starts when something needs it.
func Open(getenv func(string) string, loop Loop, logger *slog.Logger) (*Service, error) {
	dir, err := store.Locate(getenv)
	if err != nil {
		return nil, err
	}
	home, err := store.OpenHome(dir)
	if err != nil {
		return nil, err
	}
	return &Service{Home: home, Getenv: getenv, Logger: logger, Loop: loop}, nil
}

// Close lets the engine go.
func (s *Service) Close() {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.conn != nil {
		s.conn.Close()
		s.conn = nil
	}
}

// Engine returns the connection to Temporal.
func (s *Service) Engine(ctx context.Context) (*engine.Connection, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	var err error
	if s.conn == nil {
		s.conn, err = engine.Connect(ctx, s.Home.Dir, s.Getenv, s.Logger)
	}
	return s.conn, err
}

// engineOf refuses a run whose history is elsewhere: here it would look like one that never began.
func (s *Service) engineOf(ctx context.Context, run store.Run) (*engine.Connection, store.Manifest, error) {
	manifest, err := run.Manifest()
	if err != nil {
		return nil, manifest, err
	}
	if selected := engine.Cluster(s.Getenv); selected != manifest.Cluster {
		const embedded = "the embedded engine"
		return nil, manifest, fmt.Errorf("the history of run %s is in %s, not in %s\n  set HYDRA_TEMPORAL_ADDRESS and HYDRA_TEMPORAL_NAMESPACE as they were when it began",
			run.ID, cmp.Or(manifest.Cluster, embedded), cmp.Or(selected, embedded))
	}
	conn, err := s.Engine(ctx)
	return conn, manifest, err
}

// Start starts the run's workflow, unless it has been started before.
func (s *Service) Start(ctx context.Context, run store.Run) error {
	conn, manifest, err := s.engineOf(ctx, run)
	if err != nil {
		return err
	}
	if run.HasSteps() && !s.Closed(run) && isUnknown(ctx, conn, run) {
		if manifest, err = rewind(run); err != nil {
			return err
		}
	}
	// A server tries a busy run again each second, so an app of its own comes back as soon as the switch is on.
	if run.IsApp() {
		if enabled, _, _ := s.Home.Sandboxes(s.Getenv); !enabled && s.isEntrusted(run) {
			return store.ErrBusy
		}
	}
	return s.execute(ctx, conn, run, manifest.Input, enumspb.WORKFLOW_ID_REUSE_POLICY_REJECT_DUPLICATE)
}

func (s *Service) execute(ctx context.Context, conn *engine.Connection, run store.Run, in contract.FixInput, reuse enumspb.WorkflowIdReusePolicy) error {
	name := contract.FixWorkflow
	if in.Candidate != nil {
		name = contract.VerifyWorkflow
	} else if in.AppOnly {
		name = contract.AppWorkflow
	}
	_, err := conn.ExecuteWorkflow(ctx, client.StartWorkflowOptions{
		ID: contract.WorkflowID(run.ID), TaskQueue: contract.WorkflowID(run.ID), WorkflowIDReusePolicy: reuse,
		StaticSummary: in.Task.Title, Memo: map[string]any{"store": s.Home.ID, contract.LoopMemo: s.Loop.Name},
	}, name, in)
	return err
}

// Cancel asks Temporal to cancel a run, which then cleans up. One that has ended needs nothing.
func (s *Service) Cancel(ctx context.Context, run store.Run) error {
	conn, _, err := s.engineOf(ctx, run)
	if err != nil {
		return err
	}
	if err = whenOpen(ctx, conn, run, func() error { return conn.CancelWorkflow(ctx, contract.WorkflowID(run.ID), "") }); isNotFound(err) {
		return nil
	}
	return err
}

func isNotFound(err error) bool {
	var notFound *serviceerror.NotFound
	return errors.As(err, &notFound)
}
