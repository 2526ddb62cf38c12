package model

import (
	"cmp"
	"encoding/json"
	"regexp"
	"slices"
	"strings"
)

// callForm is one way in which chat templates write a tool call.
type callForm struct {
	// opening matches up to the arguments. Its last group, if it has one, is the tool's name.
	opening *regexp.Regexp
	// read takes the calls from the start of text, and returns what follows them. It returns none if it cannot.
	read func(name, text string) (calls []ToolCall, rest string)
	// unmarked forms also occur in ordinary prose, so they count only if they name a tool that was offered.
	unmarked bool
}

// Of two forms that match at one place, the first is taken.
var callForms = []callForm{
	{opening: regexp.MustCompile(`(?:<tool_call>\s*)?<function=["']?([\w.-]+)["']?>`), read: readTagged},                                                                             // Qwen's XML, Llama
	{opening: regexp.MustCompile(`(?:<tool_call>\s*)?<(?:｜DSML｜)?invoke name="([\w.-]+)">`), read: readTagged},                                                                       // MiniMax, DeepSeek
	{opening: regexp.MustCompile(`<tool_call>\s*([\w.-]+)`), read: readTagged},                                                                                                       // GLM
	{opening: regexp.MustCompile(`\[TOOL_CALLS\]\s*([\w.-]+)(?:\[CALL_ID\]\w+)?(?:\[ARGS\])?`), read: readArguments},                                                                 // Mistral
	{opening: regexp.MustCompile(`<｜tool▁call▁begin｜>(?:function<｜tool▁sep｜>)?([\w.-]+)(?:<｜tool▁sep｜>)?`), read: readArguments},                                                     // DeepSeek
	{opening: regexp.MustCompile(`<\|tool_call_begin\|>\s*([\w.-]+)(?::\d+)?\s*<\|tool_call_argument_begin\|>`), read: readArguments},                                                // Kimi
	{opening: regexp.MustCompile(`(?:<\|start\|>assistant|<\|channel\|>\w+)(?:<\|channel\|>\w+)? to=([\w.-]+)[^{\n]*?<\|message\|>`), read: readArguments},                           // gpt-oss
	{opening: regexp.MustCompile(`<\|tool_call>call:([\w.-]+)`), read: readGemma},                                                                                                    // Gemma
	{opening: regexp.MustCompile("```tool_code\\s*(?:print\\(\\s*)?default_api\\."), read: readPrinted},                                                                              // Gemini
	{opening: regexp.MustCompile(`<tool_call>|<function_call>|<TOOLCALL>|\[TOOL_CALLS\]|<\|(?:tool_call|tool_call_start|python_tag|python_start|START_ACTION)\|>`), read: readNamed}, // Hermes and others
	{opening: regexp.MustCompile("(?m)(?:^[ \t]*|: )(?:```(?:json|tool_calls?|tool_code)?\\s*|<[a-z_]+>\\s*|functools)?[\\[{]"), unmarked: true},
}

// callFraming is what templates put after a call, and round a group of calls.
var callFraming = regexp.MustCompile(`</?(?:minimax:tool_call|(?:｜DSML｜)?(?:function|tool)_calls)>|</(?:tool_call|function_call|function|TOOLCALL|tools|(?:｜DSML｜)?invoke)>|<tool_call\|>|` +
	`<｜tool▁calls?▁(?:begin|end)｜>|<\|(?:tool_calls_section_begin|tool_calls_section_end|tool_call_end|call|eom_id|eot_id|python_end|END_ACTION)\|>`)

// CallsInText reads the tool calls that a server without a parser for them left in a reply's text, and returns the
// prose round them. It reports false, with no calls, if the text marks a call that cannot be read.
func CallsInText(content string, tools []Tool) (prose string, calls []ToolCall, readable bool) {
	notOffered := func(call ToolCall) bool {
		return !slices.ContainsFunc(tools, func(tool Tool) bool { return tool.Name == call.Name })
	}
	var kept strings.Builder
	openings := openings{text: content, next: make([][]int, len(callForms))}
	for at := 0; at < len(content); {
		form, match := openings.first(at)
		if match == nil {
			kept.WriteString(content[at:])
			break
		}
		start, end := match[0], match[1]
		var found []ToolCall
		var rest string
		switch {
		case form.unmarked:
			if found, rest = readUnmarked(content[start:]); slices.ContainsFunc(found, notOffered) {
				found = nil
			}
		case strings.HasSuffix(content[:start], "`"): // the prose only speaks of the mark
		default:
			if found, rest = form.read(content[match[len(match)-2]:match[len(match)-1]], content[end:]); found == nil {
				return content, nil, false
			}
		}
		if found == nil {
			kept.WriteString(content[at:end])
			at = end
			continue
		}
		kept.WriteString(content[at:start])
		calls, at = append(calls, found...), len(content)-len(rest)
	}
	if calls == nil {
		return content, nil, !brokenCall(content, tools)
	}
	if brokenCall(kept.String(), tools) {
		return content, nil, false
	}
	return strings.TrimSpace(callFraming.ReplaceAllString(kept.String(), "")), calls, true
}

// openings remembers where each form next matches, so that the text is searched once for each.
type openings struct {
	text string
	next [][]int
}

func (o *openings) first(from int) (form callForm, match []int) {
	for i, candidate := range callForms {
		if o.next[i] == nil || o.next[i][0] < from {
			if o.next[i] = candidate.opening.FindStringSubmatchIndex(o.text[from:]); o.next[i] == nil {
				o.next[i] = []int{len(o.text) - from}
			}
			for j := range o.next[i] {
				o.next[i][j] += from
			}
		}
		if next := o.next[i]; len(next) > 1 && (match == nil || next[0] < match[0]) {
			form, match = candidate, next
		}
	}
	return form, match
}

var jsonCallStart = regexp.MustCompile(`(?m)^[\s\[]*\{\s*"name"\s*:\s*"([\w.-]+)"\s*,\s*"(?:arguments|parameters)"`)

// brokenCall reports whether text begins the JSON of a call, which must then not pass for a claim to be done.
func brokenCall(text string, tools []Tool) bool {
	match := jsonCallStart.FindStringSubmatch(text)
	return match != nil && slices.ContainsFunc(tools, func(tool Tool) bool { return tool.Name == match[1] })
}

func textCall(name, arguments string) []ToolCall {
	return []ToolCall{{Name: strings.TrimPrefix(name, "functions."), Arguments: arguments}}
}

var (
	wrapperStart = regexp.MustCompile("^(?:: )?\\s*(?:(```)\\w*|<([a-z_]+)>|functools)?")
	fenceStart   = regexp.MustCompile("^\\s*```\\w*")
)

// readUnmarked reads calls that stand bare, in a fence, or in a tag of the model's own invention.
func readUnmarked(text string) ([]ToolCall, string) {
	wrapper := wrapperStart.FindStringSubmatch(text)
	calls, rest := readNamed("", text[len(wrapper[0]):])
	return calls, skip(rest, cmp.Or(wrapper[1], "</"+wrapper[2]+">"))
}

// skip drops a closing mark that text begins with, after any spaces.
func skip(text, mark string) string {
	if rest, found := strings.CutPrefix(strings.TrimLeft(text, " \t\r\n"), mark); found {
		return rest
	}
	return text
}

// readNamed reads calls that hold their own names: JSON objects, lists of them, or calls in Python's syntax.
func readNamed(_, text string) (calls []ToolCall, rest string) {
	fence := fenceStart.FindString(text)
	for rest = text[len(fence):]; ; {
		raw, after := leadingJSON(strings.TrimLeft(rest, " \t\r\n;,"))
		found := namedCalls(raw)
		if found == nil {
			break
		}
		calls, rest = append(calls, found...), after
	}
	if calls == nil {
		calls, rest = readPythonic(rest)
	}
	if fence != "" {
		rest = skip(rest, "```")
	}
	return calls, rest
}

// readPrinted reads a call in Python's syntax, which may stand in a print, up to the end of its fence.
func readPrinted(_, text string) ([]ToolCall, string) {
	calls, rest := readPythonic(text)
	return calls, skip(skip(rest, ")"), "```")
}

func namedCalls(raw []byte) (calls []ToolCall) {
	var list []json.RawMessage
	if json.Unmarshal(raw, &list) == nil {
		for _, item := range list {
			if !isJSONObject(string(item)) || namedCalls(item) == nil {
				return nil
			}
			calls = append(calls, namedCalls(item)...)
		}
		return calls
	}
	var fields map[string]json.RawMessage
	if json.Unmarshal(raw, &fields) != nil {
		return nil
	}
	field := func(names ...string) string {
		for _, name := range names {
			if value, has := fields[name]; has {
				return unquoted(value)
			}
		}
		return ""
	}
	name, arguments := field("name", "tool_name", "tool", "function"), field("arguments", "parameters", "args", "input")
	if name != "" && isJSONObject(arguments) {
		return textCall(name, arguments)
	}
	if inner := field("tool_calls", "tool_call", "function_call", "function"); inner != "" {
		return namedCalls([]byte(inner))
	}
	return nil
}

func readArguments(name, text string) ([]ToolCall, string) {
	fence := fenceStart.FindString(text)
	raw, rest := leadingJSON(text[len(fence):])
	if !isJSONObject(string(raw)) {
		return nil, text
	}
	if fence != "" {
		rest = skip(rest, "```")
	}
	return textCall(name, string(raw)), rest
}
