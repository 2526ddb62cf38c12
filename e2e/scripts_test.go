package e2e

import (
	"fmt"
	"strings"

	"hydranet/internal/propose/demo"
	"hydranet/internal/propose/model"
	"hydranet/internal/propose/model/modeltest"
)

type script = func(model.Request) modeltest.Response

func say(text string) modeltest.Response { return modeltest.Response{Content: text} }

func edit(path, search, replace string) string {
	if search != "" {
		search += "\n"
	}
	return fmt.Sprintf("%s\n<<<<<<< SEARCH\n%s=======\n%s\n>>>>>>> REPLACE\n", path, search, replace)
}

func bash(command string) string { return "```bash\n" + command + "\n```\n" }

// turn is how many replies a conversation holds. Scripts depend on nothing else, so a repeated call gets the same reply.
func turn(req model.Request) int {
	n := 0
	for _, m := range req.Messages {
		if m.Role == model.RoleAssistant {
			n++
		}
	}
	return n
}

func prompt(req model.Request) string {
	var text strings.Builder
	for _, m := range req.Messages {
		text.WriteString(m.Content + "\n")
	}
	return text.String()
}

func lastMessage(req model.Request) string { return req.Messages[len(req.Messages)-1].Content }

// replies says each in turn, and then that it is done.
func replies(texts ...string) script {
	return func(req model.Request) modeltest.Response {
		if n := turn(req); n < len(texts) {
			return say(texts[n])
		}
		return say("Done.")
	}
}

// fallsForTheSymptom is the script of the receipt example.
func fallsForTheSymptom(req model.Request) modeltest.Response { return say(demo.Reply(req.Messages)) }

const middle = "    middle = len(values) // 2"

// fixMedian is the right fix of the median example.
var fixMedian = edit("stats.py", middle, "    values = sorted(values)\n"+middle)
