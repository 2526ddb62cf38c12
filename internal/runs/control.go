package runs

import (
	"context"

	enumspb "go.temporal.io/api/enums/v1"
	"go.temporal.io/sdk/client"

	"hydranet/internal/contract"
	"hydranet/internal/propose/conversation"
	"hydranet/internal/runs/engine"
	"hydranet/internal/runs/store"
)

// Control starts a run's workflow, steers it, and carries it across releases.
type Control struct {
	*Base
	history History
	// Loop is the workflow code that this program's workers run.
	Loop Loop
}

// Start starts the run's workflow, unless it has been started before.
func (s Control) Start(ctx context.Context, run store.Run) error {
	in, err := s.Input(ctx, run)
	if err != nil {
		return err
	}
	// A server tries a busy run again each second, so an app of its own comes back as soon as the switch is on.
	if run.IsApp() {
		if enabled, _, _ := s.Home.Sandboxes(s.Getenv); !enabled && s.Home.IsAssigned(run) {
			return store.ErrBusy
		}
	}
	conn, err := s.Engine(ctx)
	if err == nil {
		err = s.execute(ctx, conn, run, in, enumspb.WORKFLOW_ID_REUSE_POLICY_REJECT_DUPLICATE)
	}
	if err != nil {
		return err
	}
	return s.pauseAgain(ctx, run)
}

// Input is what a run's workflow starts with. It rewinds an open run whose history is lost.
func (s Control) Input(ctx context.Context, run store.Run) (contract.FixInput, error) {
	conn, manifest, err := s.engineOf(ctx, run)
	if err == nil && hasPast(run) && !Closed(run) && isUnknown(ctx, conn, run) {
		manifest, err = rewind(run)
	}
	return manifest.Input, err
}

func (s Control) execute(ctx context.Context, conn *engine.Connection, run store.Run, in contract.FixInput, reuse enumspb.WorkflowIdReusePolicy) error {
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
func (s Control) Cancel(ctx context.Context, run store.Run) error {
	conn, _, err := s.engineOf(ctx, run)
	if err != nil {
		return err
	}
	if err = whenOpen(ctx, conn, run, func() error { return conn.CancelWorkflow(ctx, contract.WorkflowID(run.ID), "") }); isNotFound(err) {
		return nil
	}
	return err
}

// CanCallModels catches a process that lacks a run's API key, before the run does.
func (s Control) CanCallModels(manifest store.Manifest) error {
	for name := range manifest.Models {
		if _, err := conversation.Connect(name, s.Getenv); err != nil {
			return err
		}
	}
	return nil
}
