package model_test

import (
	"encoding/json"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"hydranet/internal/propose/model"
	"hydranet/internal/propose/model/modeltest"
)

// callsAsText write read(path=VALUE). ARGS is its arguments in JSON, CALL the whole call, and STRING the quoted value.
var callsAsText = []string{
	"CALL", "[CALL]", "```json\nCALL\n```", "```\nCALL\n```", "<tools>\nCALL\n</tools>", "functools[CALL]",
	`{"type": "function", "function": CALL}`, `{"tool_calls": [{"id": "1", "function": CALL}]}`,
	"<tool_call>\nCALL\n</tool_call>", "<tool_call>\n```json\nCALL\n```\n</tool_call>", "<function_call>CALL</function_call>",
	"<tool_call>\n<function=read>\n<parameter=path>\nVALUE\n</parameter>\n</function>\n</tool_call>",
	"<function=read>ARGS</function>", `<|python_tag|>{"name": "read", "parameters": ARGS}<|eom_id|>`, "[read(path=STRING)]",
	"```tool_code\nprint(default_api.read(path=STRING))\n```",
	"<tool_call>read\n<arg_key>path</arg_key>\n<arg_value>VALUE</arg_value>\n</tool_call>",
	"<minimax:tool_call>\n<invoke name=\"read\">\n<parameter name=\"path\">VALUE</parameter>\n</invoke>\n</minimax:tool_call>",
	"<｜DSML｜tool_calls>\n<｜DSML｜invoke name=\"read\">\n<｜DSML｜parameter name=\"path\" string=\"true\">VALUE</｜DSML｜parameter>\n</｜DSML｜invoke>\n</｜DSML｜tool_calls>",
	"[TOOL_CALLS] [CALL]", "[TOOL_CALLS]read[ARGS]ARGS",
	"<｜tool▁calls▁begin｜><｜tool▁call▁begin｜>function<｜tool▁sep｜>read\n```json\nARGS\n```<｜tool▁call▁end｜><｜tool▁calls▁end｜>",
	"<｜tool▁calls▁begin｜><｜tool▁call▁begin｜>read<｜tool▁sep｜>ARGS<｜tool▁call▁end｜><｜tool▁calls▁end｜>",
	"<|tool_calls_section_begin|><|tool_call_begin|>functions.read:0<|tool_call_argument_begin|>ARGS<|tool_call_end|><|tool_calls_section_end|>",
	"<|start|>assistant<|channel|>commentary to=functions.read <|constrain|>json<|message|>ARGS<|call|>",
	"<|start|>assistant to=functions.read<|channel|>commentary json<|message|>ARGS<|call|>",
	`<|tool_call>call:read{path:<|"|>VALUE<|"|>}<tool_call|>`,
}

func writeCall(form, value string) (text, arguments string) {
	quoted, _ := json.Marshal(value)
	arguments = `{"path": ` + string(quoted) + `}`
	form = strings.NewReplacer("[ARGS]", "[ARGS]", "_CALLS]", "_CALLS]", "CALL", `{"name": "read", "arguments": ARGS}`).Replace(form)
	return strings.NewReplacer("[ARGS]", "[ARGS]", "ARGS", arguments, "STRING", string(quoted), "VALUE", value).Replace(form), arguments
}

func TestACallIsReadInEveryTemplatesFormWhateverItsValue(t *testing.T) {
	pieces := rapid.SampledFrom([]string{"a", "é", "  ", "\n", "\t", `"`, "'", `\`, "{", "}", "]", ")", "```", "<tool_call>", "&amp;", "1"})
	for _, form := range callsAsText {
		rapid.Check(t, func(t *rapid.T) {
			text, arguments := writeCall(form, strings.Join(rapid.SliceOfN(pieces, 0, 6).Draw(t, "value"), ""))
			count := rapid.IntRange(1, 2).Draw(t, "count")
			prose, calls, readable := model.CallsInText("Hypothesis: a.\n"+strings.Repeat(text+"\n", count), []model.Tool{readTool})
			require.True(t, readable, text)
			require.Equal(t, "Hypothesis: a.", prose, text)
			require.Len(t, calls, count, text)
			require.Equal(t, "read", calls[count-1].Name)
			require.JSONEq(t, arguments, calls[count-1].Arguments)
		})
	}
}

func TestACallInTheTextIsACallAndABrokenOneIsNotDone(t *testing.T) {
	const done, call = model.Flaw("done"), model.Flaw("call")
	for content, want := range map[string]model.Flaw{
		"<tool_call>\n" + `{"name": "read", "arguments": {"path": "a` + "\n" + `b"}}`:                                                    call,
		`{"name": "read", "arguments": "{\"path\": \"a\"}"}`:                                                                             call,
		`I will call it: {"name": "read", "arguments": {"path": "a"}}`:                                                                   call,
		`<|channel|>analysis<|message|>Hm.<|end|><|start|>assistant<|channel|>commentary to=functions.read json<|message|>{"path": "a"}`: call,
		`<tool_call>{"name": "read", "arguments": {"path": "a`:                                                                           model.FlawBadCall,
		`{"name": "read", "arguments": {"path": "a"b"}}`:                                                                                 model.FlawBadCall,
		"<function=read>\n<parameter=path>\na":                                                                                           model.FlawBadCall,
		`<think><tool_call>{"name": "read", "arguments": {}}</tool_call></think>Done.`:                                                   done,
		"The parser now takes `<tool_call>` tags.":                                                                                       done,
		"It is now:\n```json\n" + `{"name": "shop", "arguments": {}}` + "\n```":                                                          done,
		"The fix calls:\n```python\nread(path=\"a\")\n```":                                                                               done,
	} {
		client, _ := scripted(t, "openai", modeltest.Response{Content: content})
		reply, err := client.Complete(t.Context(), model.Request{Messages: hello.Messages, Tools: []model.Tool{readTool}})
		require.NoError(t, err)
		got := reply.Flaw
		if got == "" {
			got = map[bool]model.Flaw{true: call, false: done}[len(reply.ToolCalls) == 1 && reply.ToolCalls[0].ID != ""]
		}
		require.Equal(t, want, got, content)
	}
}

func TestAnyTextYieldsWholeCallsOrNone(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		var text string
		for range 3 {
			whole, _ := writeCall(rapid.SampledFrom(callsAsText).Draw(t, "form"), "a")
			from := rapid.IntRange(0, len(whole)).Draw(t, "from")
			text += whole[from:rapid.IntRange(from, len(whole)).Draw(t, "to")]
		}
		prose, calls, _ := model.CallsInText(text, []model.Tool{readTool})
		if calls == nil {
			require.Equal(t, text, prose)
		}
		for _, call := range calls {
			require.True(t, json.Valid([]byte(call.Arguments)), call.Arguments)
		}
	})
}
