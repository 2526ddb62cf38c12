// Package proxy is an outside agent's only way out of its sandbox. Server takes the agent's requests and admits those
// that ask a model for a reply and for nothing more. Relay sends one on, under a budget. Both read what passes.
package proxy

import (
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"hydranet/internal/propose/model"
)

// Protocol is one of the APIs of model servers.
type Protocol string

// The protocols.
const (
	Anthropic Protocol = "anthropic"
	Chat      Protocol = "chat"
	Responses Protocol = "responses"
	Gemini    Protocol = "gemini"
)

var served = map[string][]Protocol{
	"anthropic": {Anthropic}, "openai": {Chat, Responses}, "azure": {Chat, Responses}, "gemini": {Gemini},
	"ollama": {Chat, Responses, Anthropic},
}

// Serves reports whether the server of a model, named as PROVIDER/NAME, speaks a protocol.
func Serves(name string, p Protocol) bool {
	provider, _, _ := strings.Cut(name, "/")
	return slices.Contains(served[provider], p)
}

// Providers lists those whose servers speak one of some protocols.
func Providers(protocols []Protocol) (providers []string) {
	for _, provider := range []string{"anthropic", "openai", "gemini", "azure", "ollama"} {
		if slices.ContainsFunc(protocols, func(p Protocol) bool { return Serves(provider, p) }) {
			providers = append(providers, provider)
		}
	}
	return providers
}

// dialect is all that differs between the protocols.
type dialect struct {
	path string
	// caps are the places where a request may limit its reply. The first is the usual one.
	caps []string
	// ownTool is true of a tool that the agent runs itself.
	ownTool func(tool gjson.Result) bool
	// conversation reads a request, and fold one event of a reply, or all of one that is not streamed.
	conversation func(body gjson.Result) []model.Message
	fold         func(event gjson.Result, into *Answer)
}

var dialects = map[Protocol]dialect{
	Anthropic: {"/v1/messages", []string{"max_tokens"}, ownAnthropicTool, anthropicConversation, foldAnthropic},
	Chat:      {"/v1/chat/completions", []string{"max_tokens", "max_completion_tokens"}, ownOpenAITool, chatConversation, foldChat},
	Responses: {"/v1/responses", []string{"max_output_tokens"}, ownOpenAITool, responsesConversation, foldResponses},
	Gemini: {
		"/v1beta/models/", []string{"generationConfig.maxOutputTokens", "generationConfig.max_output_tokens"},
		ownGeminiTool, geminiConversation, foldGemini,
	},
}

// Request is a call that the proxy has admitted.
type Request struct {
	Protocol Protocol `json:"protocol"`
	// Method is the end of Gemini's path, with its query.
	Method string `json:"method,omitempty"`
	// Header holds only what chooses a version of the API.
	Header map[string][]string `json:"header,omitempty"`
	Body   string              `json:"body"`
}

// Conversation is what the request asks the model to continue.
func (r Request) Conversation() []model.Message {
	return dialects[r.Protocol].conversation(gjson.Parse(r.Body))
}

// Reply is a server's answer, as an agent gets it.
type Reply struct {
	Status      int    `json:"status"`
	ContentType string `json:"content_type"`
	Body        []byte `json:"body"`
	// Broken says that it ended before it was finished.
	Broken bool `json:"broken,omitempty"`
}

// Answer is what a reply says.
type Answer struct {
	model.Message
	Usage model.Usage
	// Error is the server's complaint, if it has one.
	Error string

	// thinking counts only towards an estimate of Usage.
	thinking string
	// places holds each streamed tool call's index in ToolCalls, by the number that the stream gives it.
	places map[int64]int
}

// call returns the tool call that a stream has given a number.
func (a *Answer) call(number int64) *model.ToolCall {
	if _, known := a.places[number]; !known {
		a.places[number], a.ToolCalls = len(a.ToolCalls), append(a.ToolCalls, model.ToolCall{})
	}
	return &a.ToolCalls[a.places[number]]
}

// Read folds a reply, whether it is a stream of events, one document or a list of them.
func (r Request) Read(reply Reply) Answer {
	answer, body := Answer{Message: model.Message{Role: model.RoleAssistant}, places: map[int64]int{}}, string(reply.Body)
	var events []gjson.Result
	if gjson.Valid(body) {
		events = gjson.Parse(body).Array()
	}
	for line := range strings.Lines(body) {
		if data, isEvent := strings.CutPrefix(line, "data:"); isEvent {
			events = append(events, gjson.Parse(data))
		}
	}
	for _, event := range events {
		if complaint := first(event, "error.message", "response.error.message", "error"); complaint.Type == gjson.String {
			answer.Error = complaint.Str
		}
		dialects[r.Protocol].fold(event, &answer)
	}
	return answer
}

// first returns the value at the first of the paths that has one.
func first(value gjson.Result, paths ...string) (found gjson.Result) {
	for _, path := range paths {
		if found = value.Get(path); found.Type != gjson.Null {
			break
		}
	}
	return found
}

// textOf reads content that is a string, or a list of parts.
func textOf(content gjson.Result) string {
	if content.Type == gjson.String {
		return content.Str
	}
	var texts []string
	for _, part := range content.Array() {
		if text := part.Get("text").Str; text != "" {
			texts = append(texts, text)
		}
	}
	return strings.Join(texts, "\n")
}

// turns builds a conversation from the pieces in which a protocol has it.
type turns []model.Message

func (t *turns) say(role, text string) {
	switch {
	case text == "":
	case role == "assistant" || role == "model":
		t.assistant().Content += text
	case role == "system" || role == "developer":
		*t = append(*t, model.Message{Role: model.RoleSystem, Content: text})
	default:
		*t = append(*t, model.Message{Role: model.RoleUser, Content: text})
	}
}

func (t *turns) assistant() *model.Message {
	if len(*t) == 0 || (*t)[len(*t)-1].Role != model.RoleAssistant {
		*t = append(*t, model.Message{Role: model.RoleAssistant})
	}
	return &(*t)[len(*t)-1]
}

func (t *turns) call(call model.ToolCall) {
	turn := t.assistant()
	turn.ToolCalls = append(turn.ToolCalls, call)
}

func (t *turns) result(id, text string) {
	*t = append(*t, model.Message{Role: model.RoleTool, ToolCallID: id, Content: text})
}

// usageOf takes a count of the prompt that includes its cached parts.
func usageOf(prompt, read, written, output gjson.Result) model.Usage {
	cacheRead := min(read.Int(), prompt.Int())
	cacheWrite := min(written.Int(), prompt.Int()-cacheRead)
	return model.Usage{Input: int(prompt.Int() - cacheRead - cacheWrite), CacheRead: int(cacheRead), CacheWrite: int(cacheWrite), Output: int(output.Int())}
}
