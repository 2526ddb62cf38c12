package workflows

import (
	"encoding/json"
	"fmt"

	"go.temporal.io/sdk/temporal"
	"go.temporal.io/sdk/workflow"

	"hydranet/internal/contract"
)

// state is all that a run carries across continue-as-new. It is stored, so fields are only ever added.
type state struct {
	// Counter numbers the steps, and Seq the events.
	Counter int            `json:"counter"`
	Seq     int            `json:"seq"`
	Spent   contract.Spend `json:"spent"`

	Baseline *contract.BaselineResult `json:"baseline,omitempty"`
	Model    string                   `json:"model"`
	Heads    []*head                  `json:"heads,omitempty"`
	Attempts int                      `json:"attempts"`
	Dead     []contract.DeadEnd       `json:"dead,omitempty"`

	Paused       bool     `json:"paused,omitempty"`
	Instructions []string `json:"instructions,omitempty"`
	Handled      []string `json:"handled_signals,omitempty"`

	// Best is what the run ends with if nothing better comes: an unverified fix, or a partial one.
	Best candidate `json:"best"`
	// Stopped says why a head could not go on.
	Stopped *contract.Outcome `json:"stopped,omitempty"`
	Outcome *contract.Outcome `json:"outcome,omitempty"`

	// Preview is set in the App workflow alone.
	Preview *preview `json:"preview,omitempty"`
}

// run is the state with what lasts only while a step is in flight.
type run struct {
	state
	in      contract.FixInput
	stop    workflow.CancelFunc
	mailbox *mailbox

	suspended string
	waiting   *approval
	planning  bool
	inFlight  int
	reserved  allowance
	calling   int
	indexed   indexEntry
	givenUp   bool
	closing   bool
	// undelivered is set once the delivery has suspended the run.
	undelivered bool

	// driving counts the heads that have not stopped, and starved those that find no sandbox node.
	driving, starved int
	// leaving are the Release activities that have yet to end.
	leaving []workflow.Future
}

type phase string

const (
	phasePlan      phase = "plan"
	phaseImplement phase = "implement"
	phaseAct       phase = "act"
	phaseTest      phase = "test"
	phaseVerify    phase = "verify"
	phaseReflect   phase = "reflect"
	phaseReap      phase = "reap"
	phaseSalvage   phase = "salvage"
	phaseDone      phase = "done"
)

// head is one attempt in progress. When the Reaper ends it, the next attempt takes its place.
type head struct {
	Phase      phase  `json:"phase"`
	Attempt    int    `json:"attempt,omitempty"`
	Model      string `json:"model,omitempty"`
	Hypothesis string `json:"hypothesis,omitempty"`

	// At is the last checkpoint. Tree is ahead of it while Unsaved waits for its test result.
	At      contract.Position `json:"at"`
	Tree    string            `json:"tree"`
	Unsaved *contract.Saved   `json:"unsaved,omitempty"`
	Folder  string            `json:"folder,omitempty"`
	Seats   seats             `json:"seats,omitzero"`
	// Keep is the checkpoint that a rollback returns to.
	Keep candidate `json:"keep"`

	Conversation contract.Ref    `json:"conversation,omitempty"`
	Notes        []contract.Note `json:"notes,omitempty"`
	// Heard and Reflected count the instructions that the model and the Reaper have been given.
	Heard     int `json:"heard,omitempty"`
	Reflected int `json:"reflected,omitempty"`
	Flaws     int `json:"flaws,omitempty"`

	// The turn in progress.
	TurnStart string              `json:"turn_start,omitempty"`
	Claim     contract.Text       `json:"claim,omitzero"`
	Actions   []contract.Action   `json:"actions,omitempty"`
	Seen      []contract.Sighting `json:"seen,omitempty"`

	Memory  contract.Ref   `json:"memory,omitempty"`
	Score   contract.Score `json:"score"`
	Failure contract.Text  `json:"failure,omitzero"`
	// Promising is the latest checkpoint that might be a fix and has had no verdict; Idle counts the turns since.
	Promising contract.Position `json:"promising,omitzero"`
	Idle      int               `json:"idle,omitempty"`
	// Tested is the tree at the end of the last whole turn.
	Tested   string   `json:"tested"`
	Nudged   bool     `json:"nudged,omitempty"`
	Approved []string `json:"approved_test_changes,omitempty"`

	// Watched is the tree that the running app has. Crash is how it fails there, until the model has been told.
	Watched string        `json:"watched,omitempty"`
	Crash   contract.Text `json:"crash,omitzero"`
}

func (h *head) alive() bool { return h.Phase != phaseDone }

// tell queues a note for the model's next turn.
func (h *head) tell(text contract.Text, calls ...string) {
	h.Notes = append(h.Notes, contract.Note{Calls: calls, Text: text})
}

// candidate is a checkpoint with how many target tests fail there.
type candidate struct {
	Attempt int               `json:"attempt,omitempty"`
	At      contract.Position `json:"at"`
	Failing int               `json:"failing"`
	Proof   *contract.Proof   `json:"proof,omitempty"`
}

func (c candidate) verdict() contract.Verdict {
	if c.Proof == nil {
		return contract.Failed
	}
	return c.Proof.Verdict
}

func newHead(from candidate) *head {
	return &head{Phase: phasePlan, At: from.At, Tree: from.At.Tree, Tested: from.At.Tree, Keep: from}
}

func newRun(ctx workflow.Context, in contract.FixInput) (*run, error) {
	if in.Version < 1 || in.Version > contract.Version {
		return nil, temporal.NewNonRetryableApplicationError(
			fmt.Sprintf("the input has version %d, and this hydra reads 1 to %d; start runs with `hydra fix`", in.Version, contract.Version), "BadInput", nil)
	}
	r := &run{in: in, mailbox: ctx.Value(mailboxKey{}).(*mailbox), state: state{Model: in.Settings.Model}}
	if in.Instruction != "" {
		r.Instructions = []string{in.Instruction}
	}
	if len(in.Carried) > 0 {
		if err := json.Unmarshal(in.Carried, &r.state); err != nil {
			return nil, err
		}
	}
	return r, workflow.SetQueryHandler(ctx, contract.StatusQuery, r.status)
}

func (r *run) segmentFull(ctx workflow.Context) bool {
	info := workflow.GetInfo(ctx)
	return info.GetCurrentHistoryLength() >= r.in.Settings.HistoryLimit || info.GetContinueAsNewSuggested()
}
