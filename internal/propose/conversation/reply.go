package conversation

import (
	"cmp"
	"encoding/json"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"hydranet/internal/contract"
	"hydranet/internal/propose/edit"
	"hydranet/internal/propose/model"
)

// MaxActions bounds what one reply may do, and so the size of its record in history.
const MaxActions = 24

// Action is a request from the model. Argument is a command, an error, or the JSON of []edit.Block or a Look.
type Action struct {
	Kind     contract.ActionKind
	Calls    []string
	Summary  string
	Argument string
}

var diffHeader = regexp.MustCompile(`(?m)^(diff --git |--- \S.*\n\+\+\+ \S)`)

// Read returns a sound reply's prose and actions. Its edits come first, as one action.
func Read(protocol contract.Protocol, reply model.Reply) (string, []Action) {
	if protocol == contract.ProtocolTools || len(reply.ToolCalls) > 0 {
		// A diff is an edit under either protocol. Taking it for "done" would drop a fix without a word.
		if len(reply.ToolCalls) == 0 && diffHeader.MatchString(reply.Content) {
			if parsed, err := edit.ParseReply(reply.Content); err == nil && len(parsed.Blocks) > 0 {
				return parsed.Prose, []Action{editAction(parsed.Blocks)}
			}
		}
		return reply.Content, readCalls(reply)
	}
	parsed, err := edit.ParseReply(reply.Content)
	if err != nil || len(parsed.Blocks)+len(parsed.Commands) == 0 {
		// A model that was trained on tools may call them although it was offered none.
		if prose, calls, _ := model.CallsInText(reply.Content, Tools); calls != nil {
			actions := readCalls(model.Reply{ToolCalls: calls})
			for i := range actions {
				actions[i].Calls = nil
			}
			return prose, actions
		}
	}
	if err != nil {
		return reply.Content, []Action{invalid(err.Error())}
	}
	var actions []Action
	if len(parsed.Blocks) > 0 {
		actions = append(actions, editAction(parsed.Blocks))
	}
	for _, command := range parsed.Commands {
		actions = append(actions, Action{Kind: contract.ActionRun, Summary: OneLine(command), Argument: command})
	}
	return parsed.Prose, actions
}

func readCalls(reply model.Reply) []Action {
	if len(reply.ToolCalls) == 0 && strings.Contains(reply.Content, "<<<<<<< SEARCH") {
		return []Action{invalid("Text is never executed, so nothing was changed. Call the edit tool.")}
	}
	var actions []Action
	var blocks []edit.Block
	var editCalls []string
	var badEdit error
	for _, call := range reply.ToolCalls {
		args := arguments{}
		_ = json.Unmarshal([]byte(call.Arguments), &args)
		if call.Name != "edit" {
			action := args.action(call.Name)
			action.Calls = []string{call.ID}
			actions = append(actions, action)
			continue
		}
		block, err := args.block()
		blocks, editCalls, badEdit = append(blocks, block), append(editCalls, call.ID), cmp.Or(badEdit, err)
	}
	if len(blocks) == 0 {
		return actions
	}
	edits := editAction(blocks)
	if badEdit != nil {
		edits = invalid("No edit of this reply was applied: " + badEdit.Error())
	}
	edits.Calls = editCalls
	return append([]Action{edits}, actions...)
}

// arguments also answer to the names that models learned from other tools.
type arguments map[string]any

func (a arguments) text(names ...string) (string, bool) {
	for _, name := range names {
		if value, isText := a[name].(string); isText {
			return value, true
		}
	}
	return "", false
}

func (a arguments) number(name string) int {
	n, _ := strconv.Atoi(fmt.Sprint(a[name]))
	return n
}

func (a arguments) path() string {
	name, _ := a.text("path", "file", "file_path", "filename")
	return name
}

func (a arguments) block() (edit.Block, error) {
	search, _ := a.text("search", "old", "old_string", "old_str", "old_text")
	replace, given := a.text("replace", "new", "new_string", "new_str", "new_text", "content")
	if a.path() == "" || !given {
		return edit.Block{}, fmt.Errorf("edit needs the strings %s", `"path", "search" and "replace"`)
	}
	return edit.Block{Path: a.path(), Search: search, Replace: replace}, nil
}

func (a arguments) action(tool string) Action {
	look := Look{Path: a.path(), Start: a.number("start_line"), End: a.number("end_line")}
	look.Query, _ = a.text("query", "pattern")
	command, _ := a.text("command", "cmd")
	switch {
	case tool == "run" && strings.TrimSpace(command) != "":
		return Action{Kind: contract.ActionRun, Summary: OneLine(command), Argument: command}
	case tool == "read" && look.Path != "":
		return Action{Kind: contract.ActionRead, Summary: OneLine("read " + look.Path), Argument: encode(look)}
	case tool == "search" && look.Query != "":
		return Action{Kind: contract.ActionSearch, Summary: OneLine("search " + look.Query), Argument: encode(look)}
	}
	if needs, known := map[string]string{"run": "command", "read": "path", "search": "query"}[tool]; known {
		return invalid(fmt.Sprintf("%s needs the string %q.", tool, needs))
	}
	return invalid(fmt.Sprintf("There is no tool named %q. Use search, read, edit or run.", tool))
}

func editAction(blocks []edit.Block) Action {
	var paths []string
	for _, block := range blocks {
		if name := cmp.Or(block.Path, "a definition"); !slices.Contains(paths, name) {
			paths = append(paths, name)
		}
	}
	return Action{Kind: contract.ActionEdit, Summary: OneLine("edit " + strings.Join(paths, ", ")), Argument: encode(blocks)}
}

func invalid(why string) Action {
	return Action{Kind: contract.ActionInvalid, Summary: OneLine(why), Argument: why}
}

func encode(value any) string {
	data, _ := json.Marshal(value)
	return string(data)
}

// OneLine shortens text to a summary that is safe to print: no line breaks, no control characters.
func OneLine(text string) string { return shorten(text, 120) }

func shorten(text string, limit int) string {
	runes := []rune(strings.Join(strings.FieldsFunc(text[:min(len(text), 16*limit)], func(r rune) bool { return r <= ' ' || r >= 0x7f && r <= 0x9f }), " "))
	if len(runes) > limit {
		return string(runes[:limit-1]) + "…"
	}
	return string(runes)
}
