package contract

import "cmp"

// Agent is another maker's program that proposes fixes in place of hydra's own search.
type Agent struct {
	// Name is that of a known agent, OwnSearch, or CustomAgent for a Command.
	Name    string `json:"name"`
	Version string `json:"version,omitempty"`
	// Model is empty for the run's.
	Model   string `json:"model,omitempty"`
	Command string `json:"command,omitempty"`
}

// The names that are no other maker's.
const (
	OwnSearch   = "hydra"
	CustomAgent = "command"
)

// Outside is false for hydra's own search, which the zero Agent stands for too.
func (a Agent) Outside() bool { return cmp.Or(a.Name, OwnSearch) != OwnSearch }

// String is the agent as the setting spells it.
func (a Agent) String() string {
	text := a.Name
	if a.Version != "" {
		text += "@" + a.Version
	}
	if a.Model != "" {
		text += "=" + a.Model
	}
	return text
}

// AgentSession is all that is needed to bring an agent back to where it stands, on any machine.
type AgentSession struct {
	// Launch is how its process was last started, and Replies is the chain of what it has been told since.
	Launch  Ref `json:"launch,omitempty"`
	Replies Ref `json:"replies,omitempty"`
	// State is the tree of the folder in which it keeps its own session.
	State string `json:"state,omitempty"`
	// Request is the model call that it waits for. It is empty once the process has ended.
	Request Ref `json:"request,omitempty"`
	// Turn is the key of the step that left it so.
	Turn string `json:"turn,omitempty"`
	// Resumes says that a new process would remember the conversation.
	Resumes bool `json:"resumes,omitempty"`
}

// RunAgentInput lets an agent work until its next model call, or its end.
type RunAgentInput struct {
	Attempt int          `json:"attempt"`
	Agent   Agent        `json:"agent"`
	Model   string       `json:"model"`
	Tree    string       `json:"tree"`
	Session AgentSession `json:"session,omitzero"`
	// Start, if set, begins a new process in place of any that runs.
	Start *AgentStart `json:"start,omitempty"`
	// Overtaken says that a person has given an instruction which the last reply lacks, so that it is not acted on.
	Overtaken bool `json:"overtaken,omitempty"`
}

// AgentStart is what a new process of an agent is told.
type AgentStart struct {
	Opening Opening `json:"opening"`
	Notes   []Note  `json:"notes,omitempty"`
	// Instructions and Heard are as in CallModelInput.
	Instructions []string `json:"instructions,omitempty"`
	Heard        int      `json:"heard,omitempty"`
}

// RunAgentResult is what an agent has done meanwhile.
type RunAgentResult struct {
	Tree    string       `json:"tree"`
	Session AgentSession `json:"session"`
	// Steps are the tool calls whose results it reports to its model.
	Steps []TurnStep `json:"steps,omitempty"`
	// Heard counts the instructions that a new process was given.
	Heard int `json:"heard,omitempty"`
	// Recovered says how a process that was lost has been brought back.
	Recovered string `json:"recovered,omitempty"`
	// Blocked says why the proxy has refused requests, and which changes were undone.
	Blocked []string   `json:"blocked,omitempty"`
	Exit    *AgentExit `json:"exit,omitempty"`
}

// AgentExit is how an agent's process ended.
type AgentExit struct {
	Code    int    `json:"code"`
	Summary string `json:"summary"`
	Output  Text   `json:"output,omitzero"`
	// LastWords is the end of Output.
	LastWords string `json:"last_words,omitempty"`
	Quit      *Quit  `json:"quit,omitempty"`
	// Account is what an agent's command has printed for the commit's message.
	Account Text `json:"account,omitzero"`
}

// RelayCallInput passes the call that an agent waits for on to the model.
type RelayCallInput struct {
	Attempt      int          `json:"attempt"`
	Model        string       `json:"model"`
	Tree         string       `json:"tree"`
	Session      AgentSession `json:"session"`
	Conversation Ref          `json:"conversation,omitempty"`
	// Overtaken says that a person has given an instruction which the call lacks, so that it is not made.
	Overtaken bool `json:"overtaken,omitempty"`
	Allowance
}

// RelayCallResult is the model's reply. Replies is empty if no call was made.
type RelayCallResult struct {
	OverBudget string   `json:"over_budget,omitempty"`
	Call       Call     `json:"call"`
	Replies    Ref      `json:"replies,omitempty"`
	Summary    string   `json:"summary"`
	Thought    Text     `json:"thought,omitzero"`
	Actions    []Action `json:"actions,omitempty"`
	Quit       *Quit    `json:"quit,omitempty"`
	// Failed says that the reply is an error, or broke off. The agent gets it all the same.
	Failed bool `json:"failed,omitempty"`
}
