package proxy

import (
	"regexp"

	"github.com/tidwall/gjson"

	"hydranet/internal/propose/model"
)

var anthropicTools = regexp.MustCompile(`^(|custom|(bash|text_editor|computer|memory|tool_search_tool_[a-z0-9]+)_\d+)$`)

func ownAnthropicTool(tool gjson.Result) bool {
	return anthropicTools.MatchString(tool.Get("type").String())
}

func anthropicCall(block gjson.Result) model.ToolCall {
	return model.ToolCall{ID: block.Get("id").Str, Name: block.Get("name").Str, Arguments: block.Get("input").Raw}
}

func anthropicConversation(body gjson.Result) []model.Message {
	var t turns
	t.say("system", textOf(body.Get("system")))
	for _, message := range body.Get("messages").Array() {
		content := message.Get("content")
		for _, block := range content.Get(`#(type=="tool_result")#`).Array() {
			t.result(block.Get("tool_use_id").Str, textOf(block.Get("content")))
		}
		t.say(message.Get("role").Str, textOf(content))
		for _, block := range content.Get(`#(type=="tool_use")#`).Array() {
			t.call(anthropicCall(block))
		}
	}
	return t
}

func foldAnthropic(event gjson.Result, a *Answer) {
	// Counts are cumulative, and a later event may leave some out.
	usage := first(event, "usage", "message.usage")
	count := func(name string, before int) int { return max(before, int(usage.Get(name).Int())) }
	a.Usage = model.Usage{
		Input: count("input_tokens", a.Usage.Input), Output: count("output_tokens", a.Usage.Output),
		CacheRead: count("cache_read_input_tokens", a.Usage.CacheRead), CacheWrite: count("cache_creation_input_tokens", a.Usage.CacheWrite),
	}
	a.Content += textOf(event.Get("content")) + event.Get("delta.text").Str
	a.thinking += event.Get("delta.thinking").Str
	for _, block := range event.Get(`content.#(type=="tool_use")#`).Array() {
		a.ToolCalls = append(a.ToolCalls, anthropicCall(block))
	}
	if block := event.Get("content_block"); block.Get("type").Str == "tool_use" {
		*a.call(event.Get("index").Int()) = model.ToolCall{ID: block.Get("id").Str, Name: block.Get("name").Str}
	} else if part := event.Get("delta.partial_json"); part.Exists() {
		a.call(event.Get("index").Int()).Arguments += part.Str
	}
}
