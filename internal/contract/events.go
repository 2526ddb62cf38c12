package contract

import (
	"fmt"
	"time"

	"hydranet/internal/fault"
)

// EventType names an entry of a run's log.
type EventType string

// The event types.
const (
	TaskDispatched    EventType = "TASK_DISPATCHED"
	AgentThought      EventType = "AGENT_THOUGHT"
	ToolCalled        EventType = "TOOL_CALLED"
	ToolResult        EventType = "TOOL_RESULT"
	CommandBlocked    EventType = "COMMAND_BLOCKED"
	BranchCreated     EventType = "BRANCH_CREATED"
	CheckpointCreated EventType = "CHECKPOINT_CREATED"
	TestPassed        EventType = "TEST_PASSED"
	TestFailed        EventType = "TEST_FAILED"
	ReaperFired       EventType = "REAPER_FIRED"
	AwaitingApproval  EventType = "AWAITING_APPROVAL"
	HumanInput        EventType = "HUMAN_INPUT"
	NodeLost          EventType = "NODE_LOST"
	RunComplete       EventType = "RUN_COMPLETE"
)

// Event is a marker in workflow history, made by package event. Everything shown about a run is folded from these.
type Event struct {
	Seq     int       `json:"seq"`
	Time    time.Time `json:"time"`
	Type    EventType `json:"type"`
	State   State     `json:"state"`
	Attempt int       `json:"attempt,omitempty"`
	// Tool is the activity behind the event.
	Tool    string `json:"tool,omitempty"`
	Summary string `json:"summary,omitempty"`
	Detail  Text   `json:"detail,omitzero"`
	Spent   Spend  `json:"spent"`
	// Fault is the summary of a suspension, as data.
	Fault fault.Fault `json:"fault,omitzero"`
	// Node is the machine that an attempt was placed on, or that was lost.
	Node string `json:"node,omitempty"`
	// Role is that of the seat which an attempt has been given there.
	Role Role `json:"role,omitempty"`
	// RejectedBefore marks a question about exactly the files that a person has rejected earlier in the run.
	RejectedBefore bool `json:"rejected_before,omitempty"`
	// MadeFrom is the checkpoint whose changes a question's Commit has, if that is a commit of the user's repository.
	MadeFrom string `json:"made_from,omitempty"`

	Task       *Task        `json:"task,omitempty"`
	Settings   *Settings    `json:"settings,omitempty"`
	Call       *Call        `json:"call,omitempty"`
	Sample     *SampleEvent `json:"sample,omitempty"`
	Suspects   []Suspect    `json:"suspects,omitempty"`
	Branch     *Branch      `json:"branch,omitempty"`
	Checkpoint *Saved       `json:"checkpoint,omitempty"`
	Score      *Score       `json:"score,omitempty"`
	Commit     string       `json:"commit,omitempty"`
	Proof      *Proof       `json:"proof,omitempty"`
	Input      *InputEvent  `json:"input,omitempty"`
	Outcome    *Outcome     `json:"outcome,omitempty"`
	App        *AppResult   `json:"app,omitempty"`
}

// Call describes one model call. Its tokens and cost include the requests that had to be repeated.
type Call struct {
	Model string `json:"model"`
	// Prompts is the version of the prompt templates.
	Prompts string `json:"prompts"`
	// Conversation refers to the whole exchange, up to and with the reply.
	Conversation Ref     `json:"conversation"`
	Tokens       int     `json:"tokens"`
	Estimated    bool    `json:"tokens_estimated,omitempty"`
	Cost         float64 `json:"cost_usd"`
	// CostUnknown, Written and Writing are as in Spend.
	CostUnknown bool          `json:"cost_unknown,omitempty"`
	Written     int           `json:"tokens_written,omitempty"`
	Writing     time.Duration `json:"writing_ns,omitempty"`
	// Instructions are the overrides that this prompt was the first of its attempt to hold.
	Instructions []string `json:"instructions,omitempty"`
}

// Branch opens an attempt.
type Branch struct {
	Name       string       `json:"name"`
	From       string       `json:"from"`
	Hypothesis string       `json:"hypothesis"`
	Weighed    []Hypothesis `json:"weighed,omitempty"`
	// Agent is the outside agent that has the attempt, if one has.
	Agent string `json:"agent,omitempty"`
}

// NoHypothesis stands for the hypothesis of an attempt whose model gave none.
const NoHypothesis = "(none stated)"

// Hypothesis is a candidate cause. Weight is its likelihood, lowered by its likeness to dead ones.
type Hypothesis struct {
	Text   string  `json:"text"`
	Weight float64 `json:"weight"`
}

// Saved is a checkpoint with its metadata, which its commit message holds too.
type Saved struct {
	Commit   string   `json:"commit,omitempty"`
	Action   string   `json:"action"`
	Files    []string `json:"files_changed"`
	Tests    string   `json:"tests_run,omitempty"`
	ExitCode int      `json:"exit_code"`
	// Sample is the number of the sample that it holds, if any.
	Sample int `json:"sample,omitempty"`
}

// ListFiles bounds the paths of a checkpoint for history. The commit itself always has them all.
func ListFiles(paths []string) []string {
	const most = 50
	if len(paths) <= most {
		return paths
	}
	return append(paths[:most:most], fmt.Sprintf("(and %d more)", len(paths)-most))
}

// Score is how far an attempt has converged on a dead end, with its parts.
type Score struct {
	Total    float64 `json:"total"`
	Patches  float64 `json:"patch_similarity"`
	Commands float64 `json:"command_repetition"`
	Errors   float64 `json:"error_match"`
	// Stall scores the loops that need no failing test, such as cycles. Total is never below it.
	Stall  float64 `json:"stall"`
	Tries  int     `json:"tries"`
	Why    string  `json:"why,omitempty"`
	Warned bool    `json:"warned,omitempty"`
}

// InputEvent records a signal and what came of it.
type InputEvent struct {
	Signal        string `json:"signal"`
	ID            string `json:"id,omitempty"`
	Sender        string `json:"sender,omitempty"`
	Authenticated bool   `json:"authenticated"`
	Text          string `json:"text,omitempty"`
	Applied       bool   `json:"applied"`
	Ignored       string `json:"ignored_because,omitempty"`
	// Step counts the steps that had begun when it took effect.
	Step int `json:"step,omitempty"`
	// Replayed marks one that was sent before the run lost its history.
	Replayed bool `json:"replayed,omitempty"`
}
