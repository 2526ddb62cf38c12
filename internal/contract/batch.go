package contract

import "encoding/json"

// The batch's workflow and its activities, as a history names them.
const (
	BatchWorkflow = "Batch"

	// CheckBatch is a workflow of one activity of the same name, which asks the server whether it could run a batch.
	CheckBatch = "CheckBatch"

	OpenBatch   = "OpenBatch"
	PrepareTask = "PrepareTask"
	AttendTask  = "AttendTask"
	GradeTask   = "GradeTask"
	CloseBatch  = "CloseBatch"
)

// BatchWorkflowID names the workflow of a batch that a command started, and also its task queue.
func BatchWorkflowID(batch string) string { return "hydra-batch-" + batch }

// ScheduleQueue is where the scheduled batches of a home wait for its server.
func ScheduleQueue(home string) string { return "hydra-schedules-" + home }

// BatchInput starts a batch, or the next segment of its history.
type BatchInput struct {
	Version int `json:"version"`
	// Batch is empty when a schedule starts one. It is then made from Request.
	Batch   string          `json:"batch,omitempty"`
	Request json.RawMessage `json:"request,omitempty"`
	// Next is the first task that has not begun, and Spent what those before it have used.
	Next  int   `json:"next,omitempty"`
	Spent Spend `json:"spent,omitzero"`
}

// BatchPlan is what the workflow must know of a batch. A zero in Total is no limit.
type BatchPlan struct {
	Batch       string `json:"batch"`
	Tasks       int    `json:"tasks"`
	Concurrency int    `json:"concurrency"`
	Total       Budget `json:"total"`
	// Unattended makes a suspended batch try again by itself.
	Unattended bool `json:"unattended,omitempty"`
}

// TaskInput names a task. Share is the most that it may use of the batch's total.
type TaskInput struct {
	Batch string `json:"batch"`
	Task  int    `json:"task"`
	Share Budget `json:"share,omitzero"`
	// Abort asks for the task's run to be cancelled. One that was migrated is no child of the batch any more.
	Abort bool `json:"abort,omitempty"`
	// Problem says why the task could not be seen through.
	Problem string `json:"problem,omitempty"`
}

// PreparedTask is the run to start. It is nil for a task that needs none, or cannot have one.
type PreparedTask struct {
	Run *FixInput `json:"run,omitempty"`
	// Loop names the workflow code of the worker that will attend the run.
	Loop string `json:"loop,omitempty"`
}

// BatchStatus answers a batch's status query.
type BatchStatus struct {
	Running int   `json:"running"`
	Spent   Spend `json:"spent"`
	// Suspended says why no task goes on, until the resume signal.
	Suspended string `json:"suspended,omitempty"`
}

// Plus adds what two runs have used.
func (s Spend) Plus(other Spend) Spend {
	return Spend{
		Steps: s.Steps + other.Steps, Tokens: s.Tokens + other.Tokens, Estimated: s.Estimated || other.Estimated,
		Cost: s.Cost + other.Cost, CostUnknown: s.CostUnknown || other.CostUnknown, Time: s.Time + other.Time,
		Written: s.Written + other.Written, Writing: s.Writing + other.Writing,
	}
}
