package github

import (
	"encoding/base64"
	"encoding/json"
	"regexp"
)

// Note is what a later job must know to go on with a pull request, since a runner keeps nothing. It is a hidden
// comment in the body, which only those who may write can edit.
type Note struct {
	// Cause names the issue or the branch. Each has one open pull request at most.
	Cause string `json:"cause"`
	Issue string `json:"issue,omitempty"`
	Test  string `json:"test,omitempty"`
	// Heard are the reviews that have had their answer.
	Heard []int64 `json:"heard,omitempty"`
}

// noted matches the note, with the text that hydra wrote below it. The first one is hydra's, whatever that text holds.
var noted = regexp.MustCompile(`(?s)<!-- hydra:1 ([\w+/=]+) -->(.*)<!-- /hydra -->`)

func (n Note) around(text string) string {
	encoded, _ := json.Marshal(n) // strings and numbers
	return "<!-- hydra:1 " + base64.StdEncoding.EncodeToString(encoded) + " -->\n" + text + "\n<!-- /hydra -->"
}

func readNote(body string) (n Note, found bool) {
	match := noted.FindStringSubmatch(body)
	if match == nil {
		return n, false
	}
	encoded, err := base64.StdEncoding.DecodeString(match[1])
	if err == nil {
		err = json.Unmarshal(encoded, &n)
	}
	return n, err == nil
}
