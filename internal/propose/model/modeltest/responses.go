package modeltest

import (
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"slices"

	"hydranet/internal/propose/model"
)

// responses is OpenAI's Responses API, which Azure serves too.
type responses struct{}

func (responses) decode(_ *http.Request, body []byte) (call, error) {
	var wire struct {
		Model, Instructions string
		MaxOutput           int `json:"max_output_tokens"`
		Store               *bool
		Input               []struct {
			Type, ID, Name, Arguments string
			Role                      model.Role
			Content, Output           content
			CallID                    string `json:"call_id"`
			Encrypted                 string `json:"encrypted_content"`
		}
		Tools []function
	}
	if err := json.Unmarshal(body, &wire); err != nil {
		return call{}, err
	}
	c := call{name: wire.Model, Request: model.Request{MaxOutput: wire.MaxOutput}}
	if wire.Store == nil || *wire.Store {
		return c, errors.New("this organization has zero data retention, so store must be false")
	}
	if wire.Instructions != "" {
		c.Messages = append(c.Messages, model.Message{Role: model.RoleSystem, Content: wire.Instructions})
	}
	for i, item := range wire.Input {
		switch {
		case item.Type == "function_call_output":
			c.Messages = append(c.Messages, model.Message{Role: model.RoleTool, ToolCallID: item.CallID, Content: item.Output.text()})
		case item.Type == "function_call":
			turn := c.turn()
			turn.ToolCalls = append(turn.ToolCalls, model.ToolCall{ID: item.CallID, Name: item.Name, Arguments: item.Arguments})
		case item.Type == "reasoning" && item.Encrypted != signature(c.name):
			return c, fmt.Errorf("the encrypted content for item %s could not be verified", item.ID)
		case item.Type == "reasoning" && (i+1 == len(wire.Input) || wire.Input[i+1].ID == ""):
			return c, fmt.Errorf("item '%s' of type 'reasoning' was provided without its required following item", item.ID)
		case item.Type == "reasoning":
			c.turn().Reasoning = returned
		case item.Role == model.RoleAssistant:
			c.turn().Content += item.Content.text()
		default:
			c.Messages = append(c.Messages, model.Message{Role: item.Role, Content: item.Content.text()})
		}
	}
	for _, tool := range wire.Tools {
		c.Tools = append(c.Tools, model.Tool{Name: tool.Name, Description: tool.Description, Schema: tool.Parameters})
	}
	return c, nil
}

func (responses) begin(w stream, r Response) {
	w.event("response.created", object{"response": object{"status": "in_progress", "error": nil}})
	for _, part := range halves(r.Content) {
		w.event("response.output_text.delta", object{"delta": part})
	}
}

func (api responses) finish(w stream, r Response) {
	response := api.whole(w.call, r)
	for _, item := range response["output"].([]object) {
		w.event("response.output_item.done", object{"item": item})
	}
	w.event(fmt.Sprint("response.", response["status"]), object{"response": response})
}

func (responses) whole(c call, r Response) object {
	var items []object
	if r.Content != "" {
		items = append(items, object{"type": "message", "id": "msg_1", "role": "assistant", "content": []object{{"type": "output_text", "text": r.Content}}})
	}
	for i, call := range r.ToolCalls {
		items = append(items, object{"type": "function_call", "id": fmt.Sprint("fc_", i), "call_id": call.ID, "name": call.Name, "arguments": call.Arguments})
	}
	if r.Thinking != "" {
		items = slices.Insert(items, 0, object{"type": "reasoning", "id": "rs_1", "summary": []object{}, "encrypted_content": signature(c.name)})
	}
	status, response := "completed", object{"id": "resp_" + rand.Text(), "output": items, "usage": object{
		"total_tokens": r.Usage.Prompt() + r.Usage.Output,
		"input_tokens": r.Usage.Prompt(), "output_tokens": r.Usage.Output, "input_tokens_details": object{"cached_tokens": r.Usage.CacheRead},
	}}
	if reason := stopReason(r, "max_output_tokens", "content_filter", "", ""); reason != "" {
		status, response["incomplete_details"] = "incomplete", object{"reason": reason}
	}
	response["status"] = status
	return response
}

func (responses) fail(w stream, message string) {
	w.event("response.failed", object{"response": object{"status": "failed", "error": object{"code": "server_error", "message": message}}})
}
