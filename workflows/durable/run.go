// Package durable is what every workflow of a run needs, whatever it works on: steps that take effect once, the log of
// events, signals, budgets and seats on nodes. It is deterministic code only, and knows no tactics.
package durable

import (
	"embed"
	"encoding/json"
	"fmt"

	"go.temporal.io/sdk/temporal"
	"go.temporal.io/sdk/workflow"

	"hydranet/internal/contract"
)

// Source is this package's code, which is part of what tells one release's loop from another's.
//
//go:embed *.go
var Source embed.FS

// Progress is this package's part of the state that a run carries from one segment of its history to the next.
type Progress struct {
	// Counter numbers the steps, Seatings those that only ask for a seat, and Seq the events.
	Counter  int            `json:"counter"`
	Seatings int            `json:"seatings,omitempty"`
	Seq      int            `json:"seq"`
	Spent    contract.Spend `json:"spent"`

	Paused       bool     `json:"paused,omitempty"`
	Instructions []string `json:"instructions,omitempty"`
	Handled      []string `json:"handled_signals,omitempty"`

	// Replayed counts the input's overrides that have been heard, and Deferred are newer ones that wait for the rest.
	Replayed int      `json:"replayed,omitempty"`
	Deferred []string `json:"deferred,omitempty"`

	// Unfinished is set only in the segment that a migration starts.
	Unfinished Unfinished `json:"unfinished,omitzero"`
}

// Run is one segment of a run.
type Run struct {
	Input   contract.FixInput
	Log     *Log
	Control *Control
	Budget  *Budget
	Seats   *Seats

	progress   *Progress
	unfinished Unfinished
	// running counts the steps that are under way.
	running int
}

// Begin reads the carried state, if there is any, into state, of which progress is a part.
func Begin(ctx workflow.Context, in contract.FixInput, state any, progress *Progress) (*Run, error) {
	if err := CheckVersion(in.Version, "runs with `hydra fix`"); err != nil {
		return nil, err
	}
	if len(in.Carried) > 0 {
		if err := json.Unmarshal(in.Carried, state); err != nil {
			return nil, err
		}
	} else if in.Instruction != "" {
		progress.Instructions = []string{in.Instruction}
	}
	r := &Run{Input: in, progress: progress, unfinished: progress.Unfinished}
	progress.Unfinished = Unfinished{}
	r.Log = &Log{run: r, Describe: func() contract.Status { return contract.Status{} }}
	r.Control, r.Budget, r.Seats = newControl(r, InboxOf(ctx)), &Budget{run: r}, &Seats{run: r}
	return r, workflow.SetQueryHandler(ctx, contract.StatusQuery, r.Log.status)
}

// CheckVersion refuses a workflow's input of another format. how ends the remedy, after the word "start".
func CheckVersion(version int, how string) error {
	if version < 1 || version > contract.Version {
		return temporal.NewNonRetryableApplicationError(
			fmt.Sprintf("the input has version %d, and this hydra reads 1 to %d; start %s", version, contract.Version, how), "BadInput", nil)
	}
	return nil
}

// SegmentFull reports whether the history is long enough to continue as new.
func (r *Run) SegmentFull(ctx workflow.Context) bool {
	info := workflow.GetInfo(ctx)
	return info.GetCurrentHistoryLength() >= r.Input.Settings.HistoryLimit || info.GetContinueAsNewSuggested()
}

// ContinueAsNew returns the error that ends this segment, and starts the next with state.
func (r *Run) ContinueAsNew(ctx workflow.Context, state any) (err error) {
	if r.Input.Carried, err = json.Marshal(state); err != nil {
		return err
	}
	return workflow.NewContinueAsNewError(ctx, workflow.GetInfo(ctx).WorkflowType.Name, r.Input)
}
