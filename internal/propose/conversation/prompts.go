// Package conversation is the conversation with the model: what it is told, how its replies are read, and
// how the exchange is kept within its window. Small and large models share one loop, in two protocols.
package conversation

import (
	"cmp"
	"crypto/sha256"
	"embed"
	"fmt"
	"io/fs"
	"strings"
	"text/template"

	"hydranet/internal/contract"
	"hydranet/internal/propose/model"
	"hydranet/internal/sandbox"
	"hydranet/internal/text"
)

//go:embed prompts/*.md
var promptFiles embed.FS

var prompts = template.Must(template.New("").Funcs(template.FuncMap{"join": strings.Join}).ParseFS(promptFiles, "prompts/*.md"))

// PromptVersion changes whenever a prompt or a tool's description does. History records it with each call.
var PromptVersion = func() string {
	sum := sha256.New()
	names, _ := fs.Glob(promptFiles, "prompts/*")
	for _, name := range names {
		content, _ := promptFiles.ReadFile(name)
		sum.Write(content)
	}
	fmt.Fprint(sum, Tools)
	return fmt.Sprintf("%x", sum.Sum(nil)[:4])
}()

func render(name string, data any) string {
	var text strings.Builder
	if err := prompts.ExecuteTemplate(&text, name, data); err != nil {
		panic(err) // the templates are compiled in, and the tests render every one
	}
	return strings.TrimSpace(text.String())
}

// Task is everything in an attempt's first prompt.
type Task struct {
	Protocol contract.Protocol
	// Issue is empty if Test alone shows the bug.
	Issue string
	// Package is the folder of the repository that the user named, if any.
	Package string
	// Guide is the repository's AGENTS.md.
	Guide string
	// Failure is how Test fails. Without one the model is asked for a test.
	Test, Failure, Suite string
	Allowed              []string
	Context              string
	// Kept is the diff that the attempt starts with.
	Kept   string
	Dead   []Dead
	Rivals []string
	// These are as in contract.Opening.
	Suspects           []contract.Suspect
	Blame              string
	Sampled, SamePlace bool
	// Small gets a model a leaner prompt, which it reads again on every turn.
	Small bool
	// Outside is set for another maker's agent, which has its own tools and its own way to work.
	Outside bool
}

// Dead is an attempt that the Reaper ended. Its patch is never shown, since a model tends to repeat what it sees.
type Dead struct {
	Attempt                  int
	Hypothesis, Why, Failure string
	Files                    []string
}

// Room is the number of tokens that a prompt may take. Each part of it gets a share, so none can crowd out the rest.
type Room int

// Context is the share of retrieved code. Beyond its cap, a model does better to look things up itself.
func (r Room) Context(facts contract.ModelFacts) int {
	if facts.Small {
		return min(int(r)*30/100, smallContext)
	}
	return min(int(r)*30/100, 12_000)
}

// The most that a small model's first prompt holds of code, and of a failure.
const smallContext, smallFailure = 2000, 400

// Output is the share of one command's output.
func (r Room) Output() int { return min(int(r)*15/100, 6000) }

// Clip bounds text to about that many tokens, keeping its start and its end.
func Clip(content string, tokens int) string {
	for size := len(content); ; size = size * 9 / 10 {
		clipped := sandbox.Clip(content, max(size, 64))
		count := text.Tokens(clipped)
		if count <= tokens || size <= 64 {
			return strings.ToValidUTF8(clipped, "\uFFFD")
		}
		size = min(size, len(clipped)*tokens/count*11/10)
	}
}

// Beginning is what a conversation keeps of a reply that was not acted on. It has no mark where it is cut,
// because small models copy Clip's into their edits.
func Beginning(reply string) string {
	const kept = 600
	return cmp.Or(strings.ToValidUTF8(reply[:min(len(reply), kept)], ""), "(no reply)")
}

// Open returns the first two messages of an attempt.
func Open(task Task, room Room) []model.Message {
	share := func(text string, percent, most int) string {
		return Clip(strings.TrimSpace(text), min(int(room)*percent/100, most))
	}
	task.Issue, task.Guide = FitIssue(strings.TrimSpace(task.Issue), min(int(room)*20/100, 16_000)), share(task.Guide, 8, 8000)
	task.Failure, task.Kept = share(task.Failure, 10, 3000), share(task.Kept, 5, 2000)
	task.Context, task.Blame, task.Suspects = strings.TrimSpace(task.Context), share(task.Blame, 8, 3000), task.Suspects[:min(len(task.Suspects), 5)]
	if task.Small {
		task.Failure = Clip(task.Failure, smallFailure)
	}
	return []model.Message{
		{Role: model.RoleSystem, Content: render("system.md", map[string]any{"Tools": task.Protocol == contract.ProtocolTools, "Guide": task.Guide})},
		{Role: model.RoleUser, Content: render("task.md", task)},
	}
}

// Blame shows the change after which the target fails.
func Blame(title, diff string) string {
	return render("blame", map[string]string{"Title": title, "Diff": strings.TrimSpace(diff)})
}

// Pursue tells the model which of its hypotheses was chosen.
func Pursue(hypothesis string) string { return render("pursue", hypothesis) }

// Stale tells it that all of them are dead already.
func Stale() string { return render("stale", nil) }

// NotRun answers an action that was set aside.
func NotRun(why string) string { return render("not_run", why) }

// Tested reports the target's result. An empty failure means that it passed.
func Tested(command, failure string) string {
	if failure == "" {
		return render("passed", command)
	}
	return render("failed", map[string]string{"Command": command, "Failure": failure})
}

// Rejected reports a verdict below verified.
func Rejected(reasons []string, failure string, curable bool) string {
	return render("rejected", map[string]any{"Reasons": reasons, "Failure": failure, "Curable": curable})
}

// Linted reports what a linter has against a verified fix.
func Linted(findings string) string { return render("linted", findings) }

// Crashed reports an app that is not healthy.
func Crashed(failure, command, log string) string {
	return render("crashed", map[string]any{"Failure": failure, "Command": command, "Log": strings.TrimSpace(log)})
}

// Warning is the one warning before the Reaper fires.
func Warning(why string) string { return render("warning", why) }

// Instruction passes an override on.
func Instruction(text string) model.Message {
	return model.Message{Role: model.RoleUser, Content: render("instruction", text)}
}
