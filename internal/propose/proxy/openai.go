package proxy

import (
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"hydranet/internal/propose/model"
)

func ownOpenAITool(tool gjson.Result) bool {
	switch tool.Get("type").Str {
	case "function", "custom", "local_shell", "apply_patch":
		return true
	case "shell":
		return tool.Get("environment.type").Str == "local"
	case "tool_search":
		return tool.Get("execution").Str == "client"
	case "namespace":
		return !slices.ContainsFunc(tool.Get("tools").Array(), func(inner gjson.Result) bool { return !ownOpenAITool(inner) })
	}
	return false
}

func chatConversation(body gjson.Result) []model.Message {
	var t turns
	for _, message := range body.Get("messages").Array() {
		if role, text := message.Get("role").Str, textOf(message.Get("content")); role == "tool" {
			t.result(message.Get("tool_call_id").Str, text)
		} else {
			t.say(role, text)
		}
		for _, call := range message.Get("tool_calls").Array() {
			t.call(model.ToolCall{ID: call.Get("id").Str, Name: call.Get("function.name").Str, Arguments: call.Get("function.arguments").String()})
		}
	}
	return t
}

func foldChat(event gjson.Result, a *Answer) {
	if u := event.Get("usage"); u.IsObject() {
		cache := u.Get("prompt_tokens_details")
		a.Usage = usageOf(u.Get("prompt_tokens"), cache.Get("cached_tokens"), cache.Get("cache_write_tokens"), u.Get("completion_tokens"))
	}
	part := first(event, "choices.0.delta", "choices.0.message")
	a.Content += textOf(part.Get("content"))
	a.thinking += first(part, "reasoning_content", "reasoning").Str
	for i, piece := range part.Get("tool_calls").Array() {
		number := int64(i)
		if index := piece.Get("index"); index.Exists() {
			number = index.Int()
		}
		call := a.call(number)
		if call.Arguments += piece.Get("function.arguments").String(); call.Name == "" {
			call.ID, call.Name = piece.Get("id").Str, piece.Get("function.name").Str
		}
	}
}

// addItem reads one item of the Responses API, of a request or of a reply.
func (t *turns) addItem(item gjson.Result) {
	switch kind, id := item.Get("type").Str, item.Get("call_id").Str; {
	case strings.HasSuffix(kind, "_output"):
		t.result(id, textOf(item.Get("output")))
	case strings.HasSuffix(kind, "_call"):
		t.call(model.ToolCall{ID: id, Name: first(item, "name", "type").Str, Arguments: first(item, "arguments", "input", "action", "operation").String()})
	case kind == "" || kind == "message":
		t.say(item.Get("role").Str, textOf(item.Get("content")))
	}
}

func responsesConversation(body gjson.Result) []model.Message {
	var t turns
	t.say("system", body.Get("instructions").Str)
	t.say("user", body.Get("input").Str)
	for _, item := range body.Get("input").Array() {
		t.addItem(item)
	}
	return t
}

func foldResponses(event gjson.Result, a *Answer) {
	if u := first(event, "response.usage", "usage"); u.IsObject() {
		cache := u.Get("input_tokens_details")
		a.Usage = usageOf(u.Get("input_tokens"), cache.Get("cached_tokens"), cache.Get("cache_write_tokens"), u.Get("output_tokens"))
	}
	a.thinking += event.Get("delta").Str // a stream that breaks off has no finished item to count
	items, t := event.Get("output").Array(), turns{a.Message}
	if event.Get("type").Str == "response.output_item.done" {
		items = append(items, event.Get("item"))
	}
	for _, item := range items {
		t.addItem(item)
	}
	a.Message = t[0]
}
