package external

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"hydranet/internal/contract"
	"hydranet/internal/propose/model"
)

// Action is something that an agent has done for its model, as far as the conversation shows it.
type Action struct {
	Kind contract.ActionKind
	// Summary names it, and Argument is all of it: for a command, the script.
	Summary, Argument string
	Output            string
	Failed            bool
}

var (
	editingTool = regexp.MustCompile(`(?i)edit|write|replace|patch|create|insert`)
	// badExit is how the agents tell a model that a command has failed.
	badExit = regexp.MustCompile(`(?i)(exit code|exited with code|returncode|exit_code)\W{1,4}[1-9]`)
	// receipt is what an agent adds to a command's output that is new each time.
	receipt = regexp.MustCompile(`(?m)^(Chunk ID|Wall time|Process Group PGID|Background PIDs)\b.*\n?|\s*<total_tokens>.*</total_tokens>|\s*<system-reminder>(?s:.*?)</system-reminder>`)
)

// Describe reads a tool call. Whatever its tool is called, one that takes a command is a command.
func Describe(call model.ToolCall) Action {
	arguments := gjson.Parse(call.Arguments)
	field := func(names ...string) (value gjson.Result) {
		for _, name := range names {
			if value = arguments.Get(name); value.Exists() {
				break
			}
		}
		return value
	}
	if command := field("command", "cmd").Array(); len(command) > 0 && !editingTool.MatchString(call.Name) {
		var words []string
		for _, word := range command {
			words = append(words, word.String())
		}
		script := strings.Join(words, " ")
		return Action{Kind: contract.ActionRun, Summary: script, Argument: script}
	}
	subject := cmp.Or(field("file_path", "filePath", "path", "pattern", "description").Str, call.Arguments)
	action := Action{Kind: contract.ActionRead, Summary: call.Name + " " + subject, Argument: call.Name + " " + call.Arguments}
	if editingTool.MatchString(call.Name) && !strings.Contains(strings.ToLower(call.Name), "todo") {
		action.Kind = contract.ActionEdit
	}
	return action
}

// lastActions returns what a conversation reports of its last reply, and a mark that is the same if that is sent again.
// Where a model has no tools, its reply is the action, and the next message the result.
func lastActions(messages []model.Message) (actions []Action, mark string) {
	at := len(messages) - 1
	for at >= 0 && messages[at].Role != model.RoleAssistant {
		at--
	}
	if at < 0 || at == len(messages)-1 {
		return nil, ""
	}
	reply, after := messages[at], messages[at+1:]
	finish := func(action Action, output string) {
		action.Output, action.Failed = receipt.ReplaceAllString(output, ""), badExit.MatchString(output)
		actions = append(actions, action)
	}
	if len(reply.ToolCalls) == 0 {
		finish(Action{Kind: contract.ActionRead, Summary: "what the reply asked for", Argument: reply.Content}, after[len(after)-1].Content)
	}
	for _, call := range reply.ToolCalls {
		// Without ids, results come in the order of their calls.
		if i := slices.IndexFunc(after, func(m model.Message) bool { return m.Role == model.RoleTool && m.ToolCallID == call.ID }); i >= 0 {
			finish(Describe(call), after[i].Content)
			after = slices.Delete(slices.Clone(after), i, i+1)
		}
	}
	return actions, fmt.Sprint(at, reply.ToolCalls)
}
