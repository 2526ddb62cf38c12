package model

import (
	"cmp"
	"encoding/json"
	"strings"
)

// chatDelta is a fragment of a chat completion, with the fields and shapes that compatible servers add to OpenAI's.
type chatDelta struct {
	Content          json.RawMessage  `json:"content"`
	Refusal          string           `json:"refusal"`
	ReasoningContent string           `json:"reasoning_content"`
	Reasoning        string           `json:"reasoning"`
	ReasoningDetails []map[string]any `json:"reasoning_details"`
	ToolCalls        []chatCallDelta  `json:"tool_calls"`
}

type chatCallDelta struct {
	Index    int    `json:"index"`
	ID       string `json:"id"`
	Function struct {
		Name string `json:"name"`
		// Arguments is part of a string, or from some servers a whole object.
		Arguments json.RawMessage `json:"arguments"`
	} `json:"function"`
	Extra json.RawMessage `json:"extra_content"`
}

// chatTurn joins the fragments of a streamed turn.
type chatTurn struct {
	content, thinking strings.Builder
	// thinkingField is the name under which the server wants its reasoning back.
	thinkingField string
	details       []map[string]any
	refused       bool
	calls         []ToolCall
	slot          map[int]int
	extras        map[int]json.RawMessage
}

func (t *chatTurn) add(fragment string) {
	var delta chatDelta
	_ = json.Unmarshal([]byte(fragment), &delta) // a field of another type is skipped, and the rest is read
	t.addContent(delta.Content, &t.content)
	if delta.Refusal != "" {
		t.refused = true
		t.content.WriteString(delta.Refusal)
	}
	if delta.ReasoningContent != "" {
		t.thinkingField = "reasoning_content"
	} else if delta.Reasoning != "" {
		t.thinkingField = "reasoning"
	}
	t.thinking.WriteString(cmp.Or(delta.ReasoningContent, delta.Reasoning))
	for _, detail := range delta.ReasoningDetails {
		t.addDetail(detail)
	}
	for _, call := range delta.ToolCalls {
		t.addCall(call)
	}
}

// addContent takes a string, or Mistral's list of text and thinking.
func (t *chatTurn) addContent(content json.RawMessage, to *strings.Builder) {
	var chunks []struct {
		Text     string          `json:"text"`
		Thinking json.RawMessage `json:"thinking"`
	}
	if len(content) > 0 && json.Unmarshal(content, &chunks) != nil {
		to.WriteString(unquoted(content))
	}
	for _, chunk := range chunks {
		to.WriteString(chunk.Text)
		t.addContent(chunk.Thinking, &t.thinking)
	}
}

// addDetail joins the pieces of one block of a router's reasoning, whose signature comes last.
func (t *chatTurn) addDetail(detail map[string]any) {
	last := len(t.details) - 1
	if last < 0 || detail["data"] != nil || encode(t.details[last]["type"])+encode(t.details[last]["index"]) != encode(detail["type"])+encode(detail["index"]) {
		t.details = append(t.details, detail)
		return
	}
	for name, value := range detail {
		piece, _ := value.(string)
		if before, _ := t.details[last][name].(string); name == "text" || name == "summary" {
			t.details[last][name] = before + piece
		} else if piece != "" {
			t.details[last][name] = piece
		}
	}
}

func (t *chatTurn) addCall(part chatCallDelta) {
	at, known := t.slot[part.Index]
	// Some servers number every call 0, so a name after complete arguments also starts a new one.
	if !known || part.Function.Name != "" && isJSONObject(t.calls[at].Arguments) && (part.ID == "" || part.ID != t.calls[at].ID) {
		if t.slot == nil {
			t.slot, t.extras = map[int]int{}, map[int]json.RawMessage{}
		}
		at = len(t.calls)
		t.slot[part.Index], t.calls = at, append(t.calls, ToolCall{})
	}
	call := &t.calls[at]
	call.ID, call.Name = cmp.Or(call.ID, part.ID), cmp.Or(call.Name, part.Function.Name)
	call.Arguments += unquoted(part.Function.Arguments)
	if isJSONObject(string(part.Extra)) {
		t.extras[at] = part.Extra
	}
}

// draft keeps reasoning only in a conversation with tools. In any other no server asks for it, and it takes room.
func (t *chatTurn) draft(tools bool) draft {
	d := draft{content: t.content.String(), thinking: t.thinking.String(), calls: t.calls}
	if t.refused {
		d.stop = FlawRefused
	}
	state := chatState{Extras: t.extras}
	if t.details != nil {
		state.Fields = map[string]any{"reasoning_details": t.details}
	} else if t.thinkingField != "" {
		state.Fields = map[string]any{t.thinkingField: d.thinking}
	}
	if tools && len(state.Fields)+len(state.Extras) > 0 {
		d.reasoning = newReasoning(apiChat, state)
	}
	return d
}
