package conversation

import (
	"encoding/json"

	"hydranet/internal/propose/model"
)

// Tools are offered in the tools protocol.
var Tools = []model.Tool{
	tool("search", "Find lines in the repository's files. If no line matches, the files most related to the words are listed.", `{
		"query": {"type": "string", "description": "Text, or a regular expression"},
		"path": {"type": "string", "description": "A folder or file to stay within"}}`, "query"),
	tool("read", "Read a file of the repository, or list a folder.", `{
		"path": {"type": "string"},
		"start_line": {"type": "integer"},
		"end_line": {"type": "integer"}}`, "path"),
	tool("edit", "Replace text in a file. All edits of one reply are applied together, before its commands, or not at all.", `{
		"path": {"type": "string"},
		"search": {"type": "string", "description": "Text copied exactly from the file, where it occurs once. Empty to create the file."},
		"replace": {"type": "string", "description": "The text that takes its place"}}`, "path", "search", "replace"),
	tool("run", "Run a shell command in /workspace. There is no network and no terminal.", `{
		"command": {"type": "string"}}`, "command"),
}

func tool(name, description, properties string, required ...string) model.Tool {
	schema, err := json.Marshal(map[string]any{"type": "object", "properties": json.RawMessage(properties), "required": required})
	if err != nil {
		panic(err)
	}
	return model.Tool{Name: name, Description: description, Schema: schema}
}
