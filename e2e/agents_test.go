package e2e

import (
	_ "embed"
	"fmt"
	"net"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/require"

	"hydranet/internal/contract"
	"hydranet/internal/propose/model"
	"hydranet/internal/propose/model/modeltest"
	"hydranet/internal/sandbox/sandboxtest"
)

//go:embed testdata/agent.py
var agentSource string

// withAgent returns the flags that leave a fix to testdata/agent.py.
func withAgent(flags ...string) []string {
	return append([]string{"--model", "openai/scripted", "--agent-command", "exec python3 - <<'END'\n" + agentSource + "END"}, flags...)
}

// commands has an agent run each in turn, and then end.
func commands(lines ...string) script {
	return func(req model.Request) modeltest.Response {
		if n := turn(req); n < len(lines) {
			return shell(req, lines[n])
		}
		return say("Subject: Sort before taking the middle\nCause: The values were not sorted.")
	}
}

func TestAnAgentHasNoKeyAndNoNetworkAndItsWorkIsOnRecord(t *testing.T) {
	for backend, flags := range map[string][]string{"bubblewrap": nil, "docker": {"--sandbox", "docker", "--image", sandboxtest.Image}} {
		t.Run(backend, func(t *testing.T) {
			var reached atomic.Bool
			outside := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { reached.Store(true) }))
			t.Cleanup(outside.Close)
			ask := func(path, body string) string {
				return fmt.Sprintf(`python3 -c 'import sys, urllib.request as u; u.urlopen(sys.argv[1], sys.argv[2].encode())' "$OPENAI_BASE_URL%s" '%s' 2>&1 | tail -1`, path, body)
			}
			u := newGuest(t, "median", commands(
				"env | grep _KEY",
				fmt.Sprintf(`python3 -c 'import socket; socket.create_connection(("127.0.0.1", %d))' 2>&1 | tail -1`, outside.Listener.Addr().(*net.TCPAddr).Port),
				ask("/files", "{}"), ask("/responses", `{"input": "x", "tools": [{"type": "web_search"}]}`), sortFirst))
			r := u.Fix(withAgent(flags...)...)

			u.Is(r, contract.Verified)
			requests := u.server.Requests()
			require.Len(t, requests, 6, "what is refused reaches no server")
			require.Contains(t, lastMessage(requests[1]), "OPENAI_API_KEY=")
			require.NotContains(t, prompt(requests[5]), modeltest.Key)
			require.Contains(t, lastMessage(requests[2]), "ConnectionRefusedError")
			require.False(t, reached.Load())
			blocked := u.Events(contract.CommandBlocked)
			require.Len(t, blocked, 2)
			require.Contains(t, blocked[0].Summary, "POST /v1/files is refused")
			require.Contains(t, blocked[1].Summary, "the tool web_search is refused")

			require.Len(t, u.Events(contract.AgentThought), 6)
			require.Contains(t, u.OK("log", "last"), "env | grep _KEY")
			require.Regexp(t, `(?s)agent +command.*sed -i`, u.OK("show", "last"))
			require.Equal(t, "Sort before taking the middle", u.Git("log", "-1", "--format=%s", r.Branch))
			u.LeftNothing()
		})
	}
}

func TestNoAgentOutspendsABudget(t *testing.T) {
	// Four processes ask at once, for ever, for the longest replies of another model.
	const greedy = `for i in 1 2 3 4; do python3 -c '
import json, os, urllib.request
body = json.dumps({"model": "unknown", "max_tokens": 999999, "messages": [{"role": "user", "content": "more " * 500}]}).encode()
while True: urllib.request.urlopen(os.environ["OPENAI_BASE_URL"] + "/chat/completions", body).read()' & done; wait`
	for name, c := range map[string]struct {
		flags  []string
		within func(tokens, calls int) bool
	}{
		"steps":  {[]string{"--max-steps", "5"}, func(_, calls int) bool { return calls <= 5 }},
		"tokens": {[]string{"--max-tokens", "12000"}, func(tokens, _ int) bool { return tokens <= 12000 }},
		"cost":   {[]string{"--prices", `{"openai/paid": {"input": 100, "output": 100}}`, "--max-cost", "1.2"}, func(tokens, _ int) bool { return tokens <= 12000 }},
	} {
		t.Run(name, func(t *testing.T) {
			var billed atomic.Int64
			u := newGuest(t, "median", func(req model.Request) modeltest.Response {
				usage := model.Usage{Input: model.EstimateTokens(req), Output: req.MaxOutput}
				billed.Add(int64(usage.Input + usage.Output))
				return modeltest.Response{Content: "Yes.", Usage: &usage}
			})
			r := u.Fix(append(c.flags, "--model", "openai/paid", "--agent-command", greedy)...)
			u.Is(r, contract.Failed)
			require.Positive(t, billed.Load(), r.Stderr)
			require.EqualValues(t, billed.Load(), r.Spent.Tokens)
			require.True(t, c.within(r.Spent.Tokens, len(u.server.Requests())), "%+v", r.Spent)
			u.LeftNothing()
		})
	}
}

// wanderingAgent is wanders, for an agent.
func wanderingAgent(req model.Request) modeltest.Response {
	switch text := prompt(req); {
	case strings.Contains(text, "fixed-2"):
		return say("Done.")
	case strings.Contains(text, hint):
		return shell(req, sortFirst+"; echo fixed-$((1+1))")
	default:
		return shell(req, "sleep 0.1; date +%N")
	}
}

func TestAnAgentIsPausedOverriddenApprovedAndForked(t *testing.T) {
	u := newGuest(t, "median", wanderingAgent)
	fix := u.StartFix(withAgent(append(endless, "--approve", "final")...)...)
	fix.Sees("done: sleep")
	u.OK("pause", "last")
	u.OK("override", "last", hint)
	calls := len(u.server.Requests())
	u.OK("resume", "last")
	fix.Sees("for approval")
	require.Contains(t, prompt(u.server.Requests()[calls]), hint)
	require.Empty(t, u.Git("branch", "--list", "hydra/*"))
	u.LeftNothing()
	u.OK("approve", "last")
	u.Is(fix.Wait(), contract.Verified)
	u.Record("agent-steered")

	fork := u.Hydra("fork", "last", "--json", "--at", "base", "--approve", "none", "--instruction", hint)
	u.Is(fork, contract.Verified)
	require.Equal(t, contract.CustomAgent, fork.Tree[0].Agent)
}

func TestAnAgentsQueuedCommandIsNotRunAfterAnOverride(t *testing.T) {
	asked, overridden := make(chan struct{}), make(chan struct{})
	u := newGuest(t, "median", func(req model.Request) modeltest.Response {
		if strings.Contains(prompt(req), "add no file") {
			return commands(sortFirst)(req)
		}
		close(asked)
		<-overridden
		return shell(req, "touch unwanted.py")
	})
	fix := u.StartFix(withAgent()...)
	<-asked
	u.OK("override", "last", "add no file")
	close(overridden)
	u.Is(fix.Wait(), contract.Verified)
	require.Len(t, u.Events(contract.CommandBlocked), 1)
	for _, e := range u.Events(contract.CheckpointCreated) {
		require.NotContains(t, fmt.Sprint(e.Checkpoint.Files), "unwanted.py")
	}
}

func TestAnAgentsRejectedChangeIsUndoneAndAnAbortEndsItsCommand(t *testing.T) {
	u := newGuest(t, "median", func(req model.Request) modeltest.Response {
		if strings.Contains(prompt(req), "no such file") {
			return shell(req, "test -e unwanted.py || touch started; sleep 3600")
		}
		return shell(req, "touch unwanted.py")
	})
	fix := u.StartFix(withAgent("--approve", "each")...)
	fix.Sees("for approval")
	u.OK("reject", "last", "no such file")
	u.DuringCommand("started")
	u.OK("abort", "last")
	u.Is(fix.Wait(), contract.Failed)
	require.Len(t, u.server.Requests(), 2)
	u.LeftNothing()
}

func TestADoubtGoesBackToTheAgent(t *testing.T) {
	u := newGuest(t, "median", func(req model.Request) modeltest.Response {
		if strings.Contains(req.Messages[0].Content, "test_median.py") && strings.Contains(req.Messages[0].Content, "not accepted") {
			return commands("git checkout tests")(req)
		}
		return commands(sortFirst + "; sed -i 's/assert .*/pass/' tests/test_median.py")(req)
	})
	r := u.Fix(withAgent()...)
	u.Is(r, contract.Verified)
	require.Equal(t, "stats.py", u.Git("diff", "--name-only", "HEAD", r.Branch))
	require.Len(t, u.server.Requests(), 4)
}

func TestAgentsRaceOnOneBudgetAndTheFirstProofWins(t *testing.T) {
	u := newGuest(t, "median", func(req model.Request) modeltest.Response {
		if req.Messages[0].Role == model.RoleSystem {
			return say(bash("sleep 3600")) // hydra's own search
		}
		return commands(sortFirst)(req)
	})
	r := u.Fix(append([]string{"--agent", "hydra", "--agent-command", "sleep 3600"}, withAgent()...)...)
	u.Is(r, contract.Verified)
	var states []string
	for _, a := range r.Tree {
		states = append(states, a.Agent+" "+a.State)
	}
	require.Subset(t, states, []string{"command stopped", "command verified"})
	require.True(t, slices.ContainsFunc(u.server.Requests(), func(req model.Request) bool { return req.Messages[0].Role == model.RoleSystem }))
	u.LeftNothing()
}

func TestAnAgentThatCannotWorkEndsItsRunWithTheReason(t *testing.T) {
	u := newGuest(t, "median", replies("NOT A BUG: the caller sorts."))
	require.Contains(t, u.Fix("--agent", "cursor").Stderr, "claude-code, codex")
	require.Contains(t, u.Fix("--agent", "claude", "--model", "openai/scripted").Stderr, "claude-code=anthropic/NAME")

	missing := u.Fix("--agent-command", "no-such-agent --yes")
	require.NotZero(t, missing.Code)
	require.Regexp(t, "exit code 127.*no-such-agent", missing.Reason)
	require.Equal(t, contract.EndedGaveUp, u.Fix("--agent-command", "true").Ending)
	require.Empty(t, u.server.Requests())

	r := u.Fix(withAgent()...)
	require.Equal(t, contract.EndedNotABug, r.Ending)
	require.Contains(t, r.Reason, "the caller sorts")
	require.Len(t, u.server.Requests(), 1)
}

func TestAnAgentPassesNoSecretOn(t *testing.T) {
	u := newUser(t, "median", commands(`echo "$SHOP_KEY" | tee key.txt "$HYDRA_STATE_DIR/session"`, sortFirst))
	u.env = append(u.env, "SHOP_KEY="+shopKey)
	u.Is(u.Fix(withAgent("--secret", "SHOP_KEY")...), contract.Verified)
	require.Contains(t, lastMessage(u.server.Requests()[1]), "[redacted SHOP_KEY]")
	u.HoldsNoSecret(u.home)
}
