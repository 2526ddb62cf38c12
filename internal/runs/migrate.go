package runs

import (
	"context"
	"encoding/json"
	"time"

	enumspb "go.temporal.io/api/enums/v1"
	workflowpb "go.temporal.io/api/workflow/v1"

	"hydranet/internal/contract"
	"hydranet/internal/fault"
	"hydranet/internal/runs/engine"
	"hydranet/internal/runs/history"
	"hydranet/internal/runs/store"
)

// Loop is the code of a run's workflow.
type Loop struct {
	// Name differs between any two that cannot replay each other's histories.
	Name string
	// Migrate returns the state in which it takes up a run that another loop began.
	Migrate func(contract.FixInput, contract.Past) (json.RawMessage, error)
}

// TakeUp readies a run for a worker: it starts the run, or migrates it if another loop has worked on it.
// The caller holds the run's lock.
//
// A migration ends the open segment, reads the whole history, and starts a new segment. It keeps nothing of its own
// between those, so after a crash the next call does the rest.
func (s Control) TakeUp(ctx context.Context, run store.Run) error {
	if err := s.Start(ctx, run); err != nil {
		return err
	}
	conn, manifest, err := s.engineOf(ctx, run)
	if err != nil {
		return err
	}
	id := contract.WorkflowID(run.ID)
	described, err := conn.DescribeWorkflowExecution(ctx, id, "")
	if err != nil {
		return err
	}
	info := described.GetWorkflowExecutionInfo()
	if info.GetStatus() == enumspb.WORKFLOW_EXECUTION_STATUS_RUNNING {
		if loopOf(info) == s.Loop.Name {
			return nil
		}
		// Until it is known that the run can go on here, the release that began it can still finish it.
		if _, _, err := s.migrated(ctx, run, manifest.Input); err != nil {
			return err
		}
		if err := conn.TerminateWorkflow(ctx, id, info.GetExecution().GetRunId(), history.MigratedReason); err != nil {
			return err
		}
	} else if !isMigrating(ctx, conn, run) {
		return nil
	}
	in, cancelled, err := s.migrated(ctx, run, manifest.Input)
	if err == nil {
		err = s.execute(ctx, conn, run, in, enumspb.WORKFLOW_ID_REUSE_POLICY_ALLOW_DUPLICATE_FAILED_ONLY)
	}
	if err == nil && cancelled {
		err = conn.CancelWorkflow(ctx, id, "")
	}
	return err
}

func loopOf(info *workflowpb.WorkflowExecutionInfo) (name string) {
	_ = json.Unmarshal(info.GetMemo().GetFields()[contract.LoopMemo].GetData(), &name) // the first release wrote none
	return name
}

// isMigrating reports whether a run's newest segment was ended by a migration that has yet to start the next.
func isMigrating(ctx context.Context, conn *engine.Connection, run store.Run) bool {
	closing := conn.GetWorkflowHistory(ctx, contract.WorkflowID(run.ID), "", false, enumspb.HISTORY_EVENT_FILTER_TYPE_CLOSE_EVENT)
	if !closing.HasNext() {
		return false
	}
	last, err := closing.Next()
	return err == nil && history.EndsInMigration(last)
}

var errMigrating = fault.New("the run is between two releases").Remedy("`hydra resume` takes it up; then try again")

// whenOpen repeats a call that has found the run between two segments, while another process migrates it.
func whenOpen(ctx context.Context, conn *engine.Connection, run store.Run, call func() error) error {
	for tries := 0; ; tries++ {
		err := call()
		if !isNotFound(err) {
			return err
		} else if !isMigrating(ctx, conn, run) {
			return call() // the next segment may have begun just now
		} else if tries == 100 {
			return errMigrating
		}
		time.Sleep(100 * time.Millisecond)
	}
}

// migrated returns the input of the segment in which this loop goes on.
func (s Control) migrated(ctx context.Context, run store.Run, in contract.FixInput) (_ contract.FixInput, cancelled bool, err error) {
	var reading history.PastReader
	err = (&reader{Base: s.Base, run: run, visit: func(contract.Event) error { return nil }, raw: reading.Read}).all(ctx)
	if err != nil {
		return in, false, err
	}
	if in.Carried, err = s.Loop.Migrate(in, reading.Past); err != nil {
		err = fault.New("run %s was begun by another release, and this one cannot read it: %w", run.ID, err).Remedy("nothing is lost; resume it with that release, and report this")
	}
	return in, reading.Past.Cancelled, err
}
