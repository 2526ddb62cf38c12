package contract

import (
	"encoding/json"
	"fmt"
	"slices"
	"time"

	"hydranet/internal/fault"
)

// Step is the input of every activity. The result of a key is computed once and then stored.
type Step[T any] struct {
	Run string `json:"run"`
	Key string `json:"key"`
	// TimeLeft is what remains of the run's time budget; zero means that the step is not held to it.
	TimeLeft time.Duration `json:"time_left,omitempty"`
	// Seat is the attempt's place on the node that does the step.
	Seat string `json:"seat,omitempty"`
	// Fresh says that the step has never been issued, so a node need not ask for a stored result.
	Fresh bool `json:"fresh,omitempty"`
	Input T    `json:"input"`
}

// OnlyWaits is true of an activity that does nothing but wait: for a model, a change, a run, or the end of a seat.
func OnlyWaits(activity string) bool {
	return slices.Contains([]string{CallModel, Sample, RelayCall, AppAwait, AttendTask, Hold}, activity)
}

// Done is the result of every activity.
type Done[T any] struct {
	Result    T             `json:"result"`
	Took      time.Duration `json:"took"`
	OutOfTime bool          `json:"out_of_time,omitempty"`
	// Asked is the step that a local activity did. History holds only the result of one, and a migration needs both.
	Asked json.RawMessage `json:"asked,omitempty"`
}

// FailureDetails go with an activity's failure. From Call, the workflow counts the cost of a step that gets no result.
type FailureDetails struct {
	Problem fault.Fault `json:"problem"`
	Call    Call        `json:"call,omitzero"`
}

// Nothing is the input or result of an activity that has none.
type Nothing struct{}

// Ref is the SHA-256 of a blob in the run's store.
type Ref string

// Text is short text in place, or long text in the store.
type Text struct {
	Inline string `json:"text,omitempty"`
	Ref    Ref    `json:"ref,omitempty"`
}

// AttemptBranch names an attempt's branch in the run's own repository.
func AttemptBranch(attempt int) string { return fmt.Sprintf("hydra/attempt-%03d", attempt) }

// BaselineResult is how the tests do before any change.
type BaselineResult struct {
	// Unusable says why the tests cannot judge a patch; the run stops on it.
	Unusable string       `json:"unusable,omitempty"`
	Remedy   fault.Remedy `json:"remedy,omitempty"`
	Summary  string       `json:"summary"`
	Suite    string       `json:"suite,omitempty"`
	// Failing counts the target tests that fail. With none, the model must add one.
	Failing int  `json:"failing"`
	Quick   bool `json:"quick"`
	Failure Text `json:"failure,omitzero"`
	Reports Ref  `json:"reports,omitempty"`
	// Sandbox and Layer describe the environment of the node that ran it.
	Sandbox string   `json:"sandbox,omitempty"`
	Layer   []string `json:"layer,omitempty"`
}

// RetrieveInput asks for the code that an attempt starts with.
type RetrieveInput struct {
	Tree    string   `json:"tree"`
	Model   string   `json:"model"`
	Failure Text     `json:"failure,omitzero"`
	Tried   []string `json:"tried,omitempty"`
	Depth   int      `json:"depth"`
}

// RetrieveResult is that code, and the files that it comes from.
type RetrieveResult struct {
	Files   []string `json:"files"`
	Context Text     `json:"context"`
}

// DeadEnd is what later attempts remember of one that was reaped.
type DeadEnd struct {
	Attempt    int      `json:"attempt"`
	Hypothesis string   `json:"hypothesis"`
	Why        string   `json:"why"`
	Files      []string `json:"files,omitempty"`
	Failure    Text     `json:"failure,omitzero"`
	// Digests identify the patches that it circled on.
	Digests []string `json:"digests,omitempty"`
}

// Opening is what the first prompt of an attempt is made from.
type Opening struct {
	Context Text      `json:"context"`
	Failure Text      `json:"failure,omitzero"`
	Suite   string    `json:"suite,omitempty"`
	Dead    []DeadEnd `json:"dead,omitempty"`
	// Rivals are the hypotheses that other heads pursue.
	Rivals []string `json:"rivals,omitempty"`
	// Suspects and Blame are as in LocateResult. Sampled says that samples for those functions have all failed.
	Suspects []Suspect `json:"suspects,omitempty"`
	Blame    Text      `json:"blame,omitzero"`
	Sampled  bool      `json:"sampled,omitempty"`
	// SamePlace says that the failing tests run no code but what the dead ends have changed.
	SamePlace bool `json:"same_place,omitempty"`
}

// Note is something that the model has yet to hear; with Calls, the answer to those tool calls.
type Note struct {
	Calls []string `json:"calls,omitempty"`
	Text  Text     `json:"text"`
}

// CallModelInput is one turn: it opens a conversation, or continues one.
type CallModelInput struct {
	Model        string   `json:"model"`
	Tree         string   `json:"tree"`
	Opening      *Opening `json:"opening,omitempty"`
	Conversation Ref      `json:"conversation,omitempty"`
	Notes        []Note   `json:"notes,omitempty"`
	// Planning asks for the reply's hypotheses, weighed against those to Avoid.
	Planning bool     `json:"planning,omitempty"`
	Avoid    []string `json:"avoid,omitempty"`
	// Instructions are all overrides so far; the conversation already holds the first Heard.
	Instructions []string `json:"instructions,omitempty"`
	Heard        int      `json:"heard,omitempty"`
	Allowance
}

// Allowance is what one model call may spend. Without a budget of cost, CostLeft is nil.
type Allowance struct {
	TokensLeft int      `json:"tokens_left"`
	CostLeft   *float64 `json:"cost_left,omitempty"`
}

// Quit is a model's word that it stops without a fix. Unless it is Sure, the reply's notes ask the model to confirm it.
type Quit struct {
	Ending Ending `json:"ending"`
	Reason string `json:"reason"`
	Sure   bool   `json:"sure,omitempty"`
}

// CallModelResult is the reply, read into actions. With no action and no flaw, the model says it is done.
type CallModelResult struct {
	// OverBudget names the budget that the call would have broken. There is no reply, and Call holds what failed requests cost.
	OverBudget string `json:"over_budget,omitempty"`
	Call       Call   `json:"call"`
	Summary    string `json:"summary"`
	Thought    Text   `json:"thought,omitzero"`
	// Flaw and Remedy are for the user, should such replies keep coming.
	Flaw       string       `json:"flaw,omitempty"`
	Remedy     fault.Remedy `json:"remedy,omitempty"`
	Actions    []Action     `json:"actions,omitempty"`
	Notes      []Note       `json:"notes,omitempty"`
	Hypotheses []Hypothesis `json:"hypotheses,omitempty"`
	Quit       *Quit        `json:"quit,omitempty"`
	// Parting is a reason to stop that came with actions, such as taking a change back.
	Parting *Quit `json:"parting,omitempty"`
	// Stale says that every hypothesis repeats a dead one, and that the notes ask for others.
	Stale bool `json:"stale,omitempty"`
}

// ActionKind is one of the things that a model can do.
type ActionKind string

// The actions. An invalid one could not be read, and its argument says why.
const (
	ActionEdit    ActionKind = "edit"
	ActionRun     ActionKind = "run"
	ActionRead    ActionKind = "read"
	ActionSearch  ActionKind = "search"
	ActionInvalid ActionKind = "invalid"
)

// Action is a request from the model. All edits of one reply are one action.
type Action struct {
	Kind     ActionKind `json:"kind"`
	Calls    []string   `json:"calls,omitempty"`
	Summary  string     `json:"summary"`
	Argument Text       `json:"argument"`
}

// ActInput is the input of SandboxExec, Edit and Look.
type ActInput struct {
	Attempt int    `json:"attempt"`
	Tree    string `json:"tree"`
	Model   string `json:"model"`
	Action  Action `json:"action"`
	// Overridden says that a person has given an instruction since the model chose the action, which is then not done.
	Overridden bool `json:"overridden,omitempty"`
}

// ActResult is the tree after an action, and what the model is told.
type ActResult struct {
	Tree     string `json:"tree"`
	Summary  string `json:"summary"`
	Output   Text   `json:"output"`
	ExitCode int    `json:"exit_code"`
	Refused  bool   `json:"refused,omitempty"`
	Blocked  bool   `json:"blocked,omitempty"`
	Folder   string `json:"folder,omitempty"`
}

// CheckpointInput commits a tree to an attempt's branch. Time comes from the workflow, so a retry makes the same commit.
type CheckpointInput struct {
	Attempt int       `json:"attempt"`
	Parent  string    `json:"parent"`
	Tree    string    `json:"tree"`
	Time    time.Time `json:"time"`
	Saved   Saved     `json:"metadata"`
}

// CheckpointResult also says what the whole patch does to tests, which decides whether it is worth returning to.
type CheckpointResult struct {
	Saved        Saved `json:"metadata"`
	OnlyNewTests bool  `json:"only_new_tests,omitempty"`
	ChangesTests bool  `json:"changes_tests,omitempty"`
}

// TestInput runs the target tests in the attempt's own sandbox.
type TestInput struct {
	Attempt  int    `json:"attempt"`
	Tree     string `json:"tree"`
	Baseline Ref    `json:"baseline"`
	// Hurried takes a test for hung once it needs several times as long as the whole target did.
	Hurried bool `json:"hurried,omitempty"`
}

// TestResult counts in Failing every target test that should pass and does not.
type TestResult struct {
	Failing  int    `json:"failing"`
	ExitCode int    `json:"exit_code"`
	Summary  string `json:"summary"`
	Output   Text   `json:"output"`
	// Outcome is the same for two runs in which the same tests fail in the same way.
	Outcome string `json:"outcome,omitempty"`
}

// VerifyInput asks for the verdict on a tree. Claim is the model's last message.
type VerifyInput struct {
	Tree     string   `json:"tree"`
	Baseline Ref      `json:"baseline"`
	Claim    Text     `json:"claim,omitzero"`
	Approved []string `json:"approved_test_changes,omitempty"`
	// Expected refers to the Proof that an approved commit was made from.
	Expected Ref `json:"expected,omitempty"`
}

// VerifyResult is the verdict. Curable says that the model could still raise it.
type VerifyResult struct {
	Proof   Proof  `json:"proof"`
	Curable bool   `json:"curable,omitempty"`
	Failing int    `json:"failing"`
	Summary string `json:"summary"`
	Output  Text   `json:"output"`
	// Tidied is set if the proof is of another tree than was asked about.
	Tidied *Tidied `json:"tidied,omitempty"`
	// Unexpected says that the verdict, or the files that it needs, are not those of the input's Expected.
	Unexpected bool `json:"unexpected,omitempty"`
}

// Tidied is a patch without its scratch.
type Tidied struct {
	Tree string `json:"tree"`
	// Files are those that were left out, or that lost a print.
	Files []string `json:"files"`
}

// TurnStep is something that happened in a turn. Without an action it is the workflow's own test run.
type TurnStep struct {
	Action  *Action `json:"action,omitempty"`
	Before  string  `json:"before"`
	After   string  `json:"after"`
	Output  Text    `json:"output"`
	Failed  bool    `json:"failed,omitempty"`
	Refused bool    `json:"refused,omitempty"`
	Failing int     `json:"failing,omitempty"`
}

// ReflectInput shows the Reaper one turn. Memory is what it kept from the turns before.
type ReflectInput struct {
	Memory Ref        `json:"memory,omitempty"`
	Seen   []TurnStep `json:"seen"`
	Dead   []string   `json:"dead_patches,omitempty"`
	// Instructions are overrides that are new to the attempt: it gets a clean slate to follow them.
	Instructions []string `json:"instructions,omitempty"`
}

// ReflectResult is the Reaper's judgement.
type ReflectResult struct {
	Memory  Ref    `json:"memory"`
	Score   Score  `json:"score"`
	Warning string `json:"warning,omitempty"`
	Fire    bool   `json:"fire,omitempty"`
}

// RollbackInput ends an attempt and prepares a clean folder and sandbox at To.
type RollbackInput struct {
	Attempt int      `json:"attempt"`
	From    Position `json:"from"`
	To      Position `json:"to"`
	Memory  Ref      `json:"memory,omitempty"`
}

// RollbackResult is what was undone. Checksum is the tree that the new folder was found to hold.
type RollbackResult struct {
	Checksum string   `json:"checksum"`
	Files    []string `json:"files,omitempty"`
	Digests  []string `json:"digests,omitempty"`
}

// DeliverInput hands an outcome to the user.
type DeliverInput struct {
	Outcome Outcome   `json:"outcome"`
	Time    time.Time `json:"time"`
	// GivenUp is the failure after which a person aborted the delivery. What still can be is handed over.
	GivenUp string `json:"no_pull_request,omitempty"`
	// Resumed says that a person has been told why the delivery failed, and asks for it again.
	Resumed bool `json:"resumed,omitempty"`
}
