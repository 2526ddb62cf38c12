package modeltest

import "encoding/json"

// The replies to requests that do not stream, which only outside agents make.

func (ollama) whole(_ call, r Response) object {
	return object{"done": true, "message": object{"role": "assistant", "content": r.Content}}
}

func (openAI) whole(c call, r Response) object {
	message := object{"role": "assistant", "content": r.Content}
	var calls []object
	for _, call := range r.ToolCalls {
		calls = append(calls, object{"id": call.ID, "type": "function", "function": object{"name": call.Name, "arguments": call.Arguments}})
		message["tool_calls"] = calls
	}
	return object{
		"id": "chatcmpl-1", "object": "chat.completion", "model": c.name, "usage": chatUsage(r),
		"choices": []object{{"index": 0, "message": message, "finish_reason": stopReason(r, "length", "content_filter", "tool_calls", "stop")}},
	}
}

func (anthropic) whole(c call, r Response) object {
	blocks := []object{{"type": "text", "text": r.Content}}
	for _, call := range r.ToolCalls {
		blocks = append(blocks, object{"type": "tool_use", "id": call.ID, "name": call.Name, "input": json.RawMessage(call.Arguments)})
	}
	message := anthropicMessage(c, r, r.Usage.Output)
	message["content"], message["stop_reason"] = blocks, stopReason(r, "max_tokens", "refusal", "tool_use", "end_turn")
	return message
}

func (gemini) whole(c call, r Response) object {
	parts, reason := geminiCalls(c, r)
	return geminiEnd(r, append([]object{{"text": r.Content}}, parts...), reason)
}
