// Package contract holds what crosses a process or a release: names, payloads, events and settings.
// Everything here is stored in workflow history, so a field may be added but never renamed or reused.
package contract

// Version is the format of the payloads and events in a history.
const Version = 1

// Workspace is where every sandbox sees its working folder.
const Workspace = "/workspace"

// The workflows of a run, their query and their activities, as a history names them.
const (
	FixWorkflow    = "Fix"
	VerifyWorkflow = "VerifyChange"
	StatusQuery    = "status"

	Baseline    = "Baseline"
	Retrieve    = "Retrieve"
	Revision    = "Revision"
	Shortlist   = "Shortlist"
	Locate      = "Locate"
	Sample      = "Sample"
	Splice      = "Splice"
	CallModel   = "CallModel"
	RunAgent    = "RunAgent"
	RelayCall   = "RelayCall"
	SandboxExec = "SandboxExec"
	Edit        = "Edit"
	Look        = "Look"
	Checkpoint  = "Checkpoint"
	Test        = "Test"
	Verify      = "Verify"
	Reflect     = "Reflect"
	Rollback    = "Rollback"
	Release     = "Release"
	Commit      = "Commit"
	Deliver     = "Deliver"
	Cleanup     = "Cleanup"
	Evidence    = "Evidence"

	// Only a run on a cluster has these.
	Claim   = "Claim"
	Hold    = "Hold"
	Explain = "Explain"
	Settle  = "Settle"
)

// The kinds of activity failure that the workflow tells apart. Any other kind gets a few retries.
const (
	FailureInterrupted = "Interrupted" // the worker went away; the step is issued again
	FailureOutage      = "Outage"      // the run is suspended until someone resumes it
	FailureRejected    = "Rejected"    // the model server or a node refuses this request
	FailureDenied      = "Denied"      // the model server refuses the key or the model, and so every request
	FailureUnseated    = "Unseated"    // the node has given the attempt up, in good order; it takes another
	FailureNodeLost    = "NodeLost"    // the node has restarted, and knows nothing of the attempt
)

// The search attributes of a run.
const (
	AttributeRepo    = "HydraRepo"
	AttributeState   = "HydraState"
	AttributeVerdict = "HydraVerdict"
	AttributeModel   = "HydraModel"
	AttributeFirings = "HydraFirings"
)

// WorkflowID names a run's workflow, and also its task queue.
func WorkflowID(run string) string { return "hydra-" + run }

// Verdict says how much is proved about a patch. It is empty while a run is open.
type Verdict string

// The verdicts.
const (
	Verified   Verdict = "verified"
	Unverified Verdict = "unverified"
	Failed     Verdict = "failed"
)

// State is what a run is doing.
type State string

// The states. Interrupted is never in a history: it is an open run that has no worker.
const (
	Running     State = "running"
	Paused      State = "paused"
	Suspended   State = "suspended"
	Awaiting    State = "awaiting_approval"
	Interrupted State = "interrupted"
	Complete    State = "complete"
)
