package proxy

import (
	"github.com/tidwall/gjson"

	"hydranet/internal/propose/model"
)

func ownGeminiTool(tool gjson.Result) bool {
	for kind := range tool.Map() {
		if plain(kind) != "functiondeclarations" {
			return false
		}
	}
	return true
}

// addContent reads one turn. Google takes each name in two spellings.
func (t *turns) addContent(role string, content gjson.Result) {
	for _, part := range content.Get("parts").Array() {
		if call := first(part, "functionCall", "function_call"); call.Exists() {
			t.call(model.ToolCall{ID: call.Get("id").Str, Name: call.Get("name").Str, Arguments: call.Get("args").Raw})
		} else if result := first(part, "functionResponse", "function_response"); result.Exists() {
			t.result(result.Get("id").Str, first(result, "response.output", "response.content", "response").String())
		} else if !part.Get("thought").Bool() {
			t.say(role, part.Get("text").Str)
		}
	}
}

func geminiConversation(body gjson.Result) []model.Message {
	var t turns
	t.addContent("system", first(body, "systemInstruction", "system_instruction"))
	for _, content := range body.Get("contents").Array() {
		t.addContent(content.Get("role").Str, content)
	}
	return t
}

func foldGemini(event gjson.Result, a *Answer) {
	if u := event.Get("usageMetadata"); u.Get("promptTokenCount").Exists() {
		a.Usage = usageOf(u.Get("promptTokenCount"), u.Get("cachedContentTokenCount"), gjson.Result{}, u.Get("candidatesTokenCount"))
		a.Usage.Output += int(u.Get("thoughtsTokenCount").Int())
	}
	t := turns{a.Message}
	t.addContent("model", event.Get("candidates.0.content"))
	a.Message = t[0]
}
