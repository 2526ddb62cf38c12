package contract

import "encoding/json"

// LoopMemo is the key, in a run's memo, of the loop that wrote its newest segment.
const LoopMemo = "loop"

// Past is the history of an open run as data, from which another loop can go on.
type Past struct {
	Events []Event
	// Steps has one entry for each key, in the order in which they were first issued.
	Steps []PastStep
	// Signals are all that were sent. The first ones have their HUMAN_INPUT events, and the rest still wait.
	Signals []SentSignal
	// Cancelled says that Temporal was asked to cancel the run.
	Cancelled bool
}

// PastStep is a step that was issued.
type PastStep struct {
	Activity string          `json:"activity"`
	Key      string          `json:"key"`
	Input    json.RawMessage `json:"input"`
	// Result is nil unless the workflow has seen the step finish. After is then the Seq of the last event before that.
	Result json.RawMessage `json:"-"`
	After  int             `json:"-"`
}

// SentSignal is a signal as it arrived. Its payload may be anything.
type SentSignal struct {
	Name    string `json:"name"`
	Payload []byte `json:"payload,omitempty"`
}
