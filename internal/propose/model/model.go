// Package model talks to language models: Ollama, OpenAI and compatible servers, Azure, Anthropic and Gemini.
// It owns the one shape of a conversation, the only layer of retries, the judgement of
// whether a reply may be acted on, and the sorting of failures by what a caller can do next.
package model

import (
	"context"
	"encoding/json"
	"time"

	"hydranet/internal/fault"
)

// Role says who wrote a message.
type Role string

// The roles of a conversation.
const (
	RoleSystem    Role = "system"
	RoleUser      Role = "user"
	RoleAssistant Role = "assistant"
	RoleTool      Role = "tool"
)

// Message is one turn. A RoleTool message answers the call that ToolCallID names.
type Message struct {
	Role       Role       `json:"role"`
	Content    string     `json:"content,omitempty"`
	ToolCalls  []ToolCall `json:"tool_calls,omitempty"`
	ToolCallID string     `json:"tool_call_id,omitempty"`
	// Reasoning is that of the Reply which an assistant's turn was made from.
	Reasoning *Reasoning `json:"reasoning,omitempty"`
}

// ToolCall is a model's request to use a tool. In a Reply, ID is never empty, differs from
// every other ID in the conversation, and Arguments is a complete JSON object.
type ToolCall struct {
	ID        string `json:"id"`
	Name      string `json:"name"`
	Arguments string `json:"arguments"`
}

// Tool describes something a model may call. Schema is the JSON Schema of its arguments.
type Tool struct {
	Name        string          `json:"name"`
	Description string          `json:"description"`
	Schema      json.RawMessage `json:"schema"`
}

// Request is a conversation for the model to continue.
type Request struct {
	Messages []Message `json:"messages"`
	Tools    []Tool    `json:"tools,omitempty"`
	// MaxOutput caps the reply, in tokens. Zero picks a default.
	MaxOutput int `json:"max_output,omitempty"`
	// Window is the room for prompt and reply together, in tokens. Ollama allocates this much.
	Window int `json:"window,omitempty"`
	// Temperature is only sent to a server of the user's own, since hosted ones often refuse it. Zero is its default.
	Temperature float64 `json:"temperature,omitempty"`
	// Meter, if set, is told of each attempt.
	Meter Meter `json:"-"`
}

// Meter holds a call to a budget, however many attempts the call takes. An error of its own ends the call.
type Meter interface {
	// Admit comes before an attempt with a prompt of about that many tokens. It may lower the cap on the reply.
	Admit(prompt, maxOutput int) (int, error)
	// Charge follows each admitted attempt, also one that failed. The usage is zero if no model saw the prompt.
	Charge(Usage) error
}

// Usage counts the tokens of a call. Input excludes the cached parts, which are priced apart.
type Usage struct {
	Input      int `json:"input"`
	Output     int `json:"output"`
	CacheRead  int `json:"cache_read,omitempty"`
	CacheWrite int `json:"cache_write,omitempty"`
	// Estimated is set when the server reported no usage and the counts were made locally.
	Estimated bool `json:"estimated,omitempty"`
}

// Prompt is the size of the whole prompt, cached or not.
func (u Usage) Prompt() int { return u.Input + u.CacheRead + u.CacheWrite }

// Flaw says why a reply must not be acted on. It is empty for a sound reply.
type Flaw string

// The flaws of a reply.
const (
	FlawCutOff       Flaw = "cut_off"
	FlawEmpty        Flaw = "empty"
	FlawThinkingOnly Flaw = "thinking_only"
	FlawRefused      Flaw = "refused"
	FlawBadCall      Flaw = "unreadable_call"
)

// Correction is what to tell the model after a flawed reply.
func (f Flaw) Correction() string { return corrections[f] }

// Hint is what to tell the user when a flaw keeps coming back.
func (f Flaw) Hint() fault.Fault { return hints[f] }

var corrections = map[Flaw]string{
	FlawCutOff:       "Your reply was cut off before its end, so nothing in it was applied. Send a smaller edit, with less explanation.",
	FlawThinkingOnly: "Your reply held only reasoning and no answer. Think less, and give your next action.",
	FlawEmpty:        "Your reply was empty. Give your next action.",
	FlawRefused:      "Your reply was a refusal, or the provider's filter stopped it, so nothing in it was applied. If you can fix this bug, give your next action.",
	FlawBadCall:      "Your tool call could not be read, so nothing in your reply was applied. Send it again, with complete and valid arguments.",
}

var hints = map[Flaw]fault.Fault{
	FlawCutOff:       {Cause: "the model's replies keep reaching the output limit", Remedy: "raise {max_reply_tokens}, or use another model"},
	FlawThinkingOnly: {Cause: "the model's replies hold only reasoning", Remedy: "check that the server's reasoning parser matches the model's thinking setting, or raise {max_reply_tokens}"},
	FlawEmpty:        {Cause: "the model's replies are empty", Remedy: "check that it is an instruction model and that the server has its chat template"},
	FlawRefused:      {Cause: "the model, or its provider's content filter, keeps refusing this task", Remedy: "reword the issue, or use another model"},
	FlawBadCall:      {Cause: "the model's tool calls cannot be read", Remedy: "pass {protocol} text, or use another model"},
}

// Reply is a finished answer. A flawed reply has no ToolCalls and no Reasoning.
type Reply struct {
	Content   string     `json:"content,omitempty"`
	ToolCalls []ToolCall `json:"tool_calls,omitempty"`
	Usage     Usage      `json:"usage"`
	Flaw      Flaw       `json:"flaw,omitempty"`
	// Reasoning must go back with this turn in later requests.
	Reasoning *Reasoning `json:"reasoning,omitempty"`
	// NeedsRoom says that the model reasoned, and reached the cap on the reply.
	NeedsRoom bool `json:"needs_room,omitempty"`
	// Writing is how long the reply took. Only Ollama tells that apart from reading the prompt.
	Writing time.Duration `json:"writing,omitempty"`
}

// Info is what a caller must know of a model before writing a prompt.
type Info struct {
	// Window is the room for prompt and reply together, in tokens.
	Window    int `json:"window"`
	MaxOutput int `json:"max_output"`
	// Tools is whether tool calls suit this model better than edits written as text.
	Tools bool `json:"tools"`
	// Small is set below 20 billion parameters, and for a local model of unknown size.
	Small bool `json:"small,omitempty"`
	// Batches is set if the server works on several calls at once.
	Batches bool `json:"batches,omitempty"`
	// Reasons is set if the model is known to reason at length before it answers.
	Reasons bool `json:"reasons,omitempty"`
	// Paid is set unless the model runs on the user's own machines. Prices is empty if they are not known.
	Paid   bool    `json:"-"`
	Prices []Price `json:"-"`
}

// Client is one model on one server. It is safe for concurrent use.
type Client interface {
	// Complete continues a conversation. It retries passing failures itself, so callers must not.
	// An error is an *Error, or the context's error.
	Complete(ctx context.Context, req Request) (Reply, error)
	// Check spends no tokens. It proves that the server answers, accepts the key and knows the model.
	Check(ctx context.Context) (Info, error)
}
