package model

import (
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"hash"
	"regexp"
	"slices"
)

// Reasoning is what a provider wants back with an assistant's turn: encrypted reasoning, signatures or thinking
// blocks. It is stored with the conversation, and only the API that wrote State reads it.
type Reasoning struct {
	API   string `json:"api"`
	State string `json:"state"`
	// Tokens is the room that State takes in a prompt.
	Tokens int `json:"tokens,omitempty"`
	// Turn is a digest of the model and of the turn as it was written. State is void for any other.
	Turn string `json:"turn"`
	// History is a digest of all that came before the turn, if the provider binds State to that too.
	History string `json:"history,omitempty"`
	// Restart says that the server refused the reasoning of the turns before this one.
	Restart bool `json:"restart,omitempty"`
}

// The values of Reasoning.API.
const (
	apiAnthropic = "anthropic"
	apiChat      = "chat"
	apiGemini    = "gemini"
	apiOllama    = "ollama"
	apiResponses = "responses"
)

// staleReasoningWords are the providers' refusals of reasoning that another key, region or conversation produced.
var staleReasoningWords = regexp.MustCompile(`(?i)invalid .?signature|thinking.{0,60}cannot be modified|(corrupt\w*|invalid) thought.signature|thought.signature is not valid|invalid_encrypted_content|encrypted content.{0,200}could not be|item.{0,80}\brs_`)

func newReasoning(api string, state any) *Reasoning {
	return &Reasoning{API: api, State: encode(state)}
}

// stateOf returns the state that api left with a turn, if it left any.
func stateOf[T any](m Message, api string) (state T, found bool) {
	found = m.Reasoning != nil && m.Reasoning.API == api && json.Unmarshal([]byte(m.Reasoning.State), &state) == nil
	return state, found
}

// withValidReasoning drops the reasoning that a server would refuse: that of another model, of a turn that was
// changed, or of a history that was compacted since. It also returns the digest of what is then sent.
func withValidReasoning(req Request, model string) (_ []Message, history string) {
	restart := 0
	for i, m := range req.Messages {
		if m.Reasoning != nil && m.Reasoning.Restart {
			restart = i
		}
	}
	sum := sha256.New()
	fmt.Fprint(sum, encode(req.Tools))
	messages := slices.Clone(req.Messages)
	for i, m := range messages {
		if r := m.Reasoning; r != nil && (i < restart || r.Turn != turnDigest(model, m.Content, m.ToolCalls) || r.History != "" && r.History != digest(sum)) {
			messages[i].Reasoning = nil
		}
		fmt.Fprint(sum, encode(messages[i]))
	}
	return messages, digest(sum)
}

func turnDigest(model, content string, calls []ToolCall) string {
	sum := sha256.New()
	fmt.Fprint(sum, encode(Message{Role: Role(model), Content: content, ToolCalls: calls}))
	return digest(sum)
}

func digest(sum hash.Hash) string { return fmt.Sprintf("%x", sum.Sum(nil)[:12]) }

// encode is for values that cannot fail to be JSON.
func encode(value any) string {
	data, _ := json.Marshal(value)
	return string(data)
}
