// Package step gives each activity of a run its input and its result, so that the compiler checks both where a
// workflow calls the activity and where a worker offers it.
package step

import "hydranet/internal/contract"

// Of is the name of an activity that takes an I and returns an R.
type Of[I, R any] string

// The activities.
const (
	Baseline    Of[contract.Nothing, contract.BaselineResult]           = contract.Baseline
	Retrieve    Of[contract.RetrieveInput, contract.RetrieveResult]     = contract.Retrieve
	CallModel   Of[contract.CallModelInput, contract.CallModelResult]   = contract.CallModel
	SandboxExec Of[contract.ActInput, contract.ActResult]               = contract.SandboxExec
	Edit        Of[contract.ActInput, contract.ActResult]               = contract.Edit
	Look        Of[contract.ActInput, contract.ActResult]               = contract.Look
	Checkpoint  Of[contract.CheckpointInput, contract.CheckpointResult] = contract.Checkpoint
	Test        Of[contract.TestInput, contract.TestResult]             = contract.Test
	Verify      Of[contract.VerifyInput, contract.VerifyResult]         = contract.Verify
	Reflect     Of[contract.ReflectInput, contract.ReflectResult]       = contract.Reflect
	Rollback    Of[contract.RollbackInput, contract.RollbackResult]     = contract.Rollback
	Release     Of[contract.Nothing, contract.Nothing]                  = contract.Release
	Cleanup     Of[contract.Nothing, contract.Nothing]                  = contract.Cleanup
	Deliver     Of[contract.DeliverInput, contract.Delivery]            = contract.Deliver

	// Revision takes a position among the commits since the good one, and Shortlist the baseline's reports.
	Revision  Of[int, contract.RevisionResult]                = contract.Revision
	Shortlist Of[contract.Ref, contract.Ref]                  = contract.Shortlist
	Locate    Of[contract.LocateInput, contract.LocateResult] = contract.Locate
	Sample    Of[contract.SampleInput, contract.SampleResult] = contract.Sample
	Splice    Of[contract.SpliceInput, contract.SpliceResult] = contract.Splice

	RunAgent  Of[contract.RunAgentInput, contract.RunAgentResult]   = contract.RunAgent
	RelayCall Of[contract.RelayCallInput, contract.RelayCallResult] = contract.RelayCall

	// Commit returns the id of the commit that a person is asked to approve.
	Commit Of[contract.DeliverInput, string] = contract.Commit
	// Evidence returns the file's path.
	Evidence Of[contract.DeliverInput, string] = contract.Evidence

	// AppInstall and AppAwait take a tree.
	AppInstall Of[string, contract.AppResult]                 = contract.AppInstall
	AppAwait   Of[string, contract.AppAwaitResult]            = contract.AppAwait
	AppCheck   Of[contract.AppCheckInput, contract.AppResult] = contract.AppCheck

	Claim  Of[contract.ClaimInput, contract.ClaimResult] = contract.Claim
	Settle Of[contract.SettleInput, contract.Nothing]    = contract.Settle
	// Explain returns why no node of a role takes work.
	Explain Of[contract.Role, string] = contract.Explain
)

// OfBatch is like Of, for a batch. Its input and result travel as they are, with no key.
type OfBatch[I, R any] string

// The activities of a batch.
const (
	OpenBatch   OfBatch[contract.BatchInput, contract.BatchPlan]   = contract.OpenBatch
	PrepareTask OfBatch[contract.TaskInput, contract.PreparedTask] = contract.PrepareTask
	AttendTask  OfBatch[contract.TaskInput, contract.Nothing]      = contract.AttendTask
	GradeTask   OfBatch[contract.TaskInput, contract.Spend]        = contract.GradeTask
	CloseBatch  OfBatch[contract.TaskInput, contract.Nothing]      = contract.CloseBatch
)
