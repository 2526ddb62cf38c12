package modeltest

import (
	"crypto/rand"
	"encoding/json"
	"fmt"
	"net/http"
	"strings"
	"time"
)

// stream is the answer to a call.
type stream struct {
	w http.ResponseWriter
	call
}

func (s stream) send(format string, body any) {
	data, _ := json.Marshal(body)
	fmt.Fprintf(s.w, format, data)
	_ = http.NewResponseController(s.w).Flush()
}

// event sends a named event, as Anthropic and the Responses API do.
func (s stream) event(kind string, body object) {
	body["type"] = kind
	s.send("event: "+kind+"\n"+dataEvent, body)
}

// halves splits text, so that clients must join fragments.
func halves(text string) []string {
	runes := []rune(text)
	return []string{string(runes[:len(runes)/2]), string(runes[len(runes)/2:])}
}

// stopReason picks among a protocol's words for the four ways to stop.
func stopReason(r Response, length, refused, tools, stop string) string {
	switch {
	case r.CutOff:
		return length
	case r.Refused:
		return refused
	case len(r.ToolCalls) > 0:
		return tools
	}
	return stop
}

type ollama struct{ messagesAPI }

func (ollama) begin(w stream, r Response) {
	w.send("%s\n", object{"message": object{"role": "assistant", "thinking": r.Thinking}})
	for _, part := range halves(r.Content) {
		w.send("%s\n", object{"message": object{"role": "assistant", "content": part}})
	}
}

func (ollama) finish(w stream, r Response) {
	for _, call := range r.ToolCalls {
		var arguments any = call.Arguments
		if json.Valid([]byte(call.Arguments)) {
			arguments = json.RawMessage(call.Arguments)
		}
		w.send("%s\n", object{"message": object{"tool_calls": []object{{"id": call.ID, "function": object{"name": call.Name, "arguments": arguments}}}}})
	}
	w.send("%s\n", object{"done": true, "done_reason": stopReason(r, "length", "stop", "stop", "stop"), "prompt_eval_count": r.Usage.Prompt(), "eval_count": r.Usage.Output, "eval_duration": time.Duration(r.Usage.Output) * time.Second / Speed})
}

func (ollama) fail(w stream, message string) { w.send("%s\n", object{"error": message}) }

type openAI struct{ messagesAPI }

const dataEvent = "data: %s\n\n"

func (openAI) delta(w stream, delta object) {
	w.send(dataEvent, object{"choices": []object{{"index": 0, "delta": delta}}})
}

func (o openAI) begin(w stream, r Response) {
	if strings.Contains(w.name, "mistral") {
		o.delta(w, object{"content": []object{{"type": "thinking", "thinking": []object{{"type": "text", "text": r.Thinking}}}, {"type": "text", "text": r.Content}}})
		return
	}
	o.delta(w, object{"role": "assistant", "reasoning_content": r.Thinking})
	for _, part := range halves(r.Content) {
		o.delta(w, object{"content": part})
	}
}

func (o openAI) finish(w stream, r Response) {
	for i, call := range r.ToolCalls {
		start := object{"index": i, "id": call.ID, "type": "function", "function": object{"name": call.Name}}
		if i == 0 && strings.Contains(w.name, "gemini") {
			start["extra_content"] = object{"google": object{"thought_signature": signature(w.name)}}
		}
		o.delta(w, object{"tool_calls": []object{start}})
		for _, part := range halves(call.Arguments) {
			o.delta(w, object{"tool_calls": []object{{"index": i, "function": object{"arguments": part}}}})
		}
	}
	w.send(dataEvent, object{"choices": []object{{"index": 0, "delta": object{}, "finish_reason": stopReason(r, "length", "content_filter", "tool_calls", "stop")}}})
	if !r.NoUsage {
		w.send(dataEvent, object{"choices": []object{}, "usage": chatUsage(r)})
	}
	fmt.Fprintf(w.w, dataEvent, "[DONE]")
}

func chatUsage(r Response) object {
	return object{
		"prompt_tokens": r.Usage.Prompt(), "completion_tokens": r.Usage.Output, "total_tokens": r.Usage.Prompt() + r.Usage.Output,
		"prompt_tokens_details": object{"cached_tokens": r.Usage.CacheRead},
	}
}

func (openAI) fail(w stream, message string) {
	w.send(dataEvent, object{"error": object{"type": "server_error", "message": message}})
}

type anthropic struct{ messagesAPI }

func (anthropic) block(w stream, index int, start object, deltaType, field, text string) {
	w.event("content_block_start", object{"index": index, "content_block": start})
	for _, part := range halves(text) {
		w.event("content_block_delta", object{"index": index, "delta": object{"type": deltaType, field: part}})
	}
	if deltaType == "thinking_delta" {
		w.event("content_block_delta", object{"index": index, "delta": object{"type": "signature_delta", "signature": signature(w.name, w.Messages, text)}})
	}
	w.event("content_block_stop", object{"index": index})
}

func anthropicMessage(c call, r Response, output int) object {
	return object{"id": "msg_" + rand.Text(), "type": "message", "role": "assistant", "model": c.name, "content": []object{}, "usage": object{
		"input_tokens": r.Usage.Input, "cache_read_input_tokens": r.Usage.CacheRead, "cache_creation_input_tokens": r.Usage.CacheWrite, "output_tokens": output,
	}}
}

func (a anthropic) begin(w stream, r Response) {
	w.event("message_start", object{"message": anthropicMessage(w.call, r, 0)})
	if r.Thinking != "" {
		a.block(w, 0, object{"type": "thinking", "thinking": ""}, "thinking_delta", "thinking", r.Thinking)
	}
	a.block(w, 1, object{"type": "text", "text": ""}, "text_delta", "text", r.Content)
}

func (a anthropic) finish(w stream, r Response) {
	for i, call := range r.ToolCalls {
		a.block(w, 2+i, object{"type": "tool_use", "id": call.ID, "name": call.Name, "input": object{}}, "input_json_delta", "partial_json", call.Arguments)
	}
	w.event("message_delta", object{"delta": object{"stop_reason": stopReason(r, "max_tokens", "refusal", "tool_use", "end_turn")}, "usage": object{"output_tokens": r.Usage.Output}})
	w.event("message_stop", object{})
}

func (anthropic) fail(w stream, message string) {
	w.event("error", object{"error": object{"type": "overloaded_error", "message": message}})
}
