package runs

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"time"

	enumspb "go.temporal.io/api/enums/v1"
	"go.temporal.io/sdk/client"

	"hydranet/internal/contract"
	"hydranet/internal/fault"
)

// Batches starts, asks and steers the workflows of batches.
type Batches struct{ *Base }

// Start starts a batch's workflow, unless it has been started before.
func (s Batches) Start(ctx context.Context, id string) error {
	conn, err := s.Engine(ctx)
	if err != nil {
		return err
	}
	_, err = conn.ExecuteWorkflow(ctx, client.StartWorkflowOptions{
		ID: contract.BatchWorkflowID(id), TaskQueue: contract.BatchWorkflowID(id), WorkflowIDReusePolicy: enumspb.WORKFLOW_ID_REUSE_POLICY_REJECT_DUPLICATE,
	}, contract.BatchWorkflow, contract.BatchInput{Version: contract.Version, Batch: id})
	return err
}

// CheckServer asks the home's server whether it could run a batch of request now. Its variables and keys may differ
// from this process's.
func (s Batches) CheckServer(ctx context.Context, request json.RawMessage) error {
	if _, up := s.Home.Server(); !up {
		return fault.New("no server is running, and without one every time is missed").Remedy("keep `hydra serve` running where it can reach the model")
	}
	conn, err := s.Engine(ctx)
	if err != nil {
		return err
	}
	var problem string
	check, err := conn.ExecuteWorkflow(ctx, client.StartWorkflowOptions{TaskQueue: contract.ScheduleQueue(s.Home.ID), WorkflowExecutionTimeout: time.Minute},
		contract.CheckBatch, contract.BatchInput{Version: contract.Version, Request: request})
	if err == nil {
		err = check.Get(ctx, &problem)
	}
	if problem != "" {
		err = errors.New(problem)
	}
	if err != nil {
		return fmt.Errorf("the server could not run this batch now: %w", err)
	}
	return nil
}

// Status asks a batch's workflow, which needs its worker. ErrClosed means that the workflow has ended.
func (s Batches) Status(ctx context.Context, workflowID string) (status contract.BatchStatus, err error) {
	conn, err := s.Engine(ctx)
	if err != nil {
		return status, err
	}
	answer, err := conn.QueryWorkflowWithOptions(ctx, &client.QueryWorkflowWithOptionsRequest{
		WorkflowID: workflowID, QueryType: contract.StatusQuery, QueryRejectCondition: enumspb.QUERY_REJECT_CONDITION_NOT_OPEN,
	})
	if err != nil {
		return status, err
	}
	if answer.QueryRejected != nil && answer.QueryRejected.GetStatus() != enumspb.WORKFLOW_EXECUTION_STATUS_CONTINUED_AS_NEW {
		return status, ErrClosed
	} else if answer.QueryRejected == nil {
		err = answer.QueryResult.Get(&status)
	}
	return status, err
}

// Lost reports whether Temporal knows nothing of a batch's workflow, as after the loss of the embedded engine.
func (s Batches) Lost(ctx context.Context, workflowID string) bool {
	conn, err := s.Engine(ctx)
	if err == nil {
		_, err = conn.DescribeWorkflowExecution(ctx, workflowID, "")
	}
	return isNotFound(err)
}

// Steer resumes a batch, or with abort ends it and its runs. A batch that has ended needs neither.
func (s Batches) Steer(ctx context.Context, workflowID string, abort bool) error {
	conn, err := s.Engine(ctx)
	if err != nil {
		return err
	}
	if abort {
		err = conn.CancelWorkflow(ctx, workflowID, "")
	} else {
		err = conn.SignalWorkflow(ctx, workflowID, "", contract.SignalResume, nil)
	}
	if isNotFound(err) {
		return nil
	}
	return err
}
