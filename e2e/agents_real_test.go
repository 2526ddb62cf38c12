package e2e

import (
	"encoding/json"
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/require"

	"hydranet/internal/contract"
	"hydranet/internal/propose/model"
	"hydranet/internal/propose/model/modeltest"
	"hydranet/internal/sandbox/sandboxtest"
)

var allAgents = flag.Bool("all-agents", false, "test every known agent, and not only two")

// realAgents are the other makers' programs, with each kind of model that they can use. The first two are always tested:
// one resumes its own session and comes from npm, and one is replayed and comes from PyPI.
var realAgents = []string{
	"codex=openai/gpt-5.5", "mini-swe-agent=openai/gpt-4.1",
	"claude-code=anthropic/claude-sonnet-4-5", "gemini-cli=gemini/gemini-2.5-pro", "opencode=openai/gpt-4.1", "aider=openai/gpt-4.1",
	"opencode=anthropic/claude-sonnet-4-5", "opencode=gemini/gemini-2.5-pro", "aider=anthropic/claude-sonnet-4-5", "aider=gemini/gemini-2.5-pro",
	"mini-swe-agent=anthropic/claude-sonnet-4-5", "mini-swe-agent=gemini/gemini-2.5-pro",
}

func eachRealAgent(t *testing.T, agents []string, story func(t *testing.T, agent string)) {
	t.Parallel()
	if !*allAgents {
		agents = agents[:2]
	}
	for _, agent := range agents {
		t.Run(strings.Split(agent, "/")[0], func(t *testing.T) { story(t, agent) })
	}
}

// keepsAgents has a user's agents installed where those of other stories are.
func (u *user) keepsAgents() *user {
	shared := filepath.Join(filepath.Dir(sandboxtest.Tool(u, "python")), "agents")
	require.NoError(u, os.MkdirAll(shared, 0o700))
	require.NoError(u, os.MkdirAll(filepath.Join(u.home, "cache"), 0o700))
	require.NoError(u, os.Symlink(shared, filepath.Join(u.home, "cache", "environments")))
	u.server.Hosted = true
	return u
}

// shell is a reply that runs a command with whichever tool an agent offers for that.
func shell(req model.Request, command string) modeltest.Response {
	call := model.ToolCall{ID: fmt.Sprintf("call_%d", len(req.Messages)), Name: "bash"}
	for _, tool := range req.Tools {
		if slices.Contains([]string{"Bash", "exec_command", "run_shell_command"}, tool.Name) {
			call.Name = tool.Name
		}
	}
	arguments := map[string]any{"command": command, "description": "a step"}
	if call.Name == "exec_command" {
		arguments = map[string]any{"cmd": command, "yield_time_ms": 30000}
	}
	text, _ := json.Marshal(arguments)
	call.Arguments = string(text)
	return modeltest.Response{Content: "I run a command.", ToolCalls: []model.ToolCall{call}}
}

// ends is a reply after which an agent ends.
func ends(req model.Request, words string) modeltest.Response {
	if submit := "COMPLETE_TASK_AND_SUBMIT_FINAL_OUTPUT"; strings.Contains(prompt(req), submit) {
		reply := shell(req, "echo "+submit)
		reply.Content = words
		return reply
	}
	return say(words)
}

const sortFirst = `sed -i 's/^    middle = .*/    values = sorted(values)\n&/' stats.py`

// keepsALedger makes two entries and calls that a fix. It fixes the bug only once it has heard the verdict.
func keepsALedger(req model.Request) modeltest.Response {
	// The shell adds the sums up, so only a result holds them.
	switch heard := prompt(req); {
	case strings.Contains(heard, "*SEARCH/REPLACE block*") && strings.Contains(heard, "it is not accepted"):
		return say("stats.py\n```python\n" + strings.TrimPrefix(fixMedian[strings.Index(fixMedian, "stats.py\n"):], "stats.py\n") + "```\n")
	case strings.Contains(heard, "*SEARCH/REPLACE block*"):
		return say("ledger.txt\n```\n<<<<<<< SEARCH\n=======\none\ntwo\n>>>>>>> REPLACE\n```\n")
	case strings.Contains(heard, "fixed-2"):
		return ends(req, "It sorts now.")
	case strings.Contains(heard, "it is not accepted"):
		return shell(req, sortFirst+"; echo fixed-$((1+1))")
	case strings.Contains(heard, "second-2"):
		return ends(req, "Done.")
	case strings.Contains(heard, "first-2"):
		return shell(req, "echo two >> ledger.txt; echo second-$((1+1))")
	default:
		return shell(req, "echo one >> ledger.txt; echo first-$((1+1)); date +%N") // a replay prints something else
	}
}

func TestARealAgentSurvivesAKillHearsTheVerdictAndIsVerified(t *testing.T) {
	eachRealAgent(t, realAgents, func(t *testing.T, agent string) {
		var hang sync.Once
		reached := make(chan struct{})
		u := newGuest(t, "median", func(req model.Request) (reply modeltest.Response) {
			reply = keepsALedger(req)
			if strings.HasPrefix(agent, "claude-code") {
				reply.Thinking = "This is bound to the conversation so far."
			}
			if strings.Contains(prompt(req), "first-2") || len(req.Tools) == 0 {
				hang.Do(func() { close(reached); reply.Delay = true })
			}
			return reply
		}).keepsAgents()
		fix := u.StartFix("--agent", agent)
		select {
		case <-reached:
		case <-fix.exited:
			t.Fatal(fix.Wait().Stderr, u.OK("log", "last"))
		}
		fix.Kill()

		r := u.Resume()
		u.Is(r, contract.Verified)
		require.Equal(t, "one\ntwo", u.Git("show", r.Branch+":ledger.txt"))
		require.Equal(t, "ledger.txt\nstats.py", u.Git("diff", "--name-only", "HEAD", r.Branch))
		require.Empty(t, u.Events(contract.CommandBlocked), "its entry keeps it from asking for what the proxy refuses")
		answered := slices.DeleteFunc(u.Events(contract.AgentThought), func(e contract.Event) bool { return e.Call.Tokens == 0 })
		require.Len(t, u.server.Requests(), len(answered)+1, "only the call in flight is repeated")
		require.LessOrEqual(t, len(u.server.Requests()), 7)
		u.LeftNothing()
	})
}

func TestTheReaperEndsARealAgentThatCircles(t *testing.T) {
	// Aider, the sixth, runs no command for its model.
	eachRealAgent(t, realAgents[:5], func(t *testing.T, agent string) {
		u := newGuest(t, "median", func(req model.Request) modeltest.Response {
			switch heard := prompt(req); {
			case !strings.Contains(heard, "What has already failed"):
				return shell(req, "cat stats.py")
			case strings.Contains(heard, "fixed-2"):
				return ends(req, "It sorts now.")
			default:
				return shell(req, sortFirst+"; echo fixed-$((1+1))")
			}
		}).keepsAgents()
		r := u.Fix("--agent", agent, "--max-steps", "20")
		u.Is(r, contract.Verified)
		require.Equal(t, 1, r.Firings)
	})
}
