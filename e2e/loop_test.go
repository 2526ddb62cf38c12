package e2e

import (
	"flag"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"hydranet/internal/contract"
	"hydranet/internal/propose/model"
	"hydranet/internal/propose/model/modeltest"
	"hydranet/internal/runs/history"
)

var steps = flag.Int("steps", 300, "the length of TestALongRunCompletes; from 10000 on it runs with the default history limit")

func TestALongRunCompletesAcrossContinueAsNewAndCompaction(t *testing.T) {
	counted := regexp.MustCompile(`(?m)^(\d+) ledger.txt$`)
	u := newGuest(t, "median", func(req model.Request) modeltest.Response {
		lines := 0
		if found := counted.FindStringSubmatch(lastMessage(req)); found != nil {
			lines, _ = strconv.Atoi(found[1])
		}
		switch {
		case strings.Contains(lastMessage(req), "Edited stats.py"):
			return say("Done.")
		case 2*lines >= *steps:
			return say(fixMedian + edit("tests/test_new.py", "", newTest))
		default:
			return say(bash(fmt.Sprintf("echo %d >> ledger.txt; wc -l ledger.txt", lines+1)))
		}
	})
	flags := []string{"--test", "", "--reaper=false", "--context-window", "4096", "--max-steps", "20000", "--max-tokens", "100000000"}
	if *steps < 10_000 {
		flags = append(flags, "--history-limit", "200")
	}
	fix := u.StartFix(flags...)
	<-fix.exited
	r := fix.Wait()

	u.Is(r, contract.Verified)
	require.Equal(t, *steps+3, r.Spent.Steps)
	require.Len(t, strings.Fields(u.Git("show", r.Branch+":ledger.txt")), *steps/2)
	require.Len(t, u.Events(contract.AgentThought), *steps/2+2)
	segments, _ := filepath.Glob(filepath.Join(u.home, "runs", r.Run, "history", "*.pb.gz"))
	require.Greater(t, len(segments), 10)
	t.Logf("%d steps in %d segments", r.Spent.Steps, len(segments))
	requests := u.server.Requests()
	for _, req := range requests {
		require.LessOrEqual(t, model.EstimateTokens(req)+req.MaxOutput, 4096)
	}
	require.Contains(t, prompt(requests[len(requests)-1]), "median is wrong for unsorted input", "compaction keeps the issue")
}

func TestEveryBudgetIsAHardStop(t *testing.T) {
	const price = `{"openai/paid": {"input": 100, "output": 100}}`
	for budget, c := range map[string]struct {
		flags  []string
		sleep  int
		within func(contract.Spend) bool
	}{
		"steps":                     {[]string{"--max-steps", "5"}, 0, func(s contract.Spend) bool { return s.Steps == 5 }},
		"tokens":                    {[]string{"--max-tokens", "5000"}, 0, func(s contract.Spend) bool { return s.Tokens > 0 && s.Tokens <= 5000 }},
		"cost":                      {[]string{"--model", "openai/paid", "--prices", price, "--max-cost", "0.5"}, 0, func(s contract.Spend) bool { return s.Cost > 0 && s.Cost <= 0.5 }},
		"cost, at an unknown price": {[]string{"--model", "gemini/new", "--max-cost", "0.5"}, 0, func(s contract.Spend) bool { return s.CostUnknown && s.Tokens > 0 && s.Cost <= 0.5 }},
		"time":                      {[]string{"--timeout", "12s", "--test", "", "--suite", "true"}, 3600, func(s contract.Spend) bool { return s.Steps == 2 && s.Time >= 12*time.Second && s.Time < time.Minute }},
	} {
		t.Run(budget, func(t *testing.T) {
			u := newGuest(t, "median", func(req model.Request) modeltest.Response {
				return say(bash(fmt.Sprintf("echo %d; sleep %d", turn(req), c.sleep)))
			})
			r := u.Fix(c.flags...)
			u.Is(r, contract.Failed)
			require.Contains(t, r.Reason, "budget of "+strings.Split(budget, ",")[0])
			require.True(t, c.within(r.Spent), "%+v", r.Spent)
			u.LeftNothing()
		})
	}
}

func TestAFixIsProvedEvenIfTheModelNeverSaysDone(t *testing.T) {
	u := newGuest(t, "median", func(model.Request) modeltest.Response {
		return say(edit("stats.py", middle+"\n    if len(values) % 2 == 1:", middle+"\n    values = sorted(values)\n    if len(values) % 2 == 1:"))
	})
	u.Is(u.Fix(), contract.Verified)
	u.Is(u.Fix("--max-steps", "2"), contract.Verified)
}

func TestToolsWorkWithEveryProviderAndProseIsNeverRun(t *testing.T) {
	call := func(name, arguments string) model.ToolCall { return model.ToolCall{Name: name, Arguments: arguments} }
	fix := call("edit", fmt.Sprintf(`{"path": "stats.py", "search": %q, "replace": %q}`, middle, "    values = sorted(values)\n"+middle))
	turns := [][]model.ToolCall{
		{call("search", `{"query": "def medi.n"}`), call("read", `{"path": "stats.py", "start_line": 5, "end_line": 6}`), call("browse", `{}`)},
		{fix, call("edit", `{"path": "stats.py", "search": "no such line", "replace": "x"}`), call("run", `{"command": "touch skipped"}`)},
		{fix, call("run", `{"command": "echo out; echo err >&2; exit 7"}`)},
	}
	for _, provider := range []string{"ollama", "openai", "anthropic", "gemini", "azure"} {
		t.Run(provider, func(t *testing.T) {
			u := newGuest(t, "median", func(req model.Request) modeltest.Response {
				reply := say("Hypothesis: unsorted\n" + bash("touch from-prose"))
				if n := turn(req); n < len(turns) {
					for i, c := range turns[n] {
						c.ID = fmt.Sprintf("call_%d_%d", n, i)
						reply.ToolCalls = append(reply.ToolCalls, c)
					}
				}
				return reply
			})
			u.Commit(map[string]string{"AGENTS.md": "Prefer tabs in Makefiles."})
			r := u.Fix("--model", provider+"/scripted", "--protocol", "tools")
			u.Is(r, contract.Verified)
			require.Equal(t, "1\t0\tstats.py", u.Git("diff", "--numstat", "HEAD", r.Branch))
			told := prompt(u.server.Requests()[3])
			for _, text := range []string{"Prefer tabs in Makefiles.", "stats.py:5: def median", "lines 5-6 of 9", `no tool named "browse"`, "Not run, because the edit was refused", "[exit code 7]\nout\n[standard error]\nerr"} {
				require.Contains(t, told, text)
			}
		})
	}
}

func TestAFlawedReplyIsNeverActedOn(t *testing.T) {
	u := newGuest(t, "median", func(req model.Request) modeltest.Response {
		flawed := []modeltest.Response{{Content: edit("cut.py", "", "x = 1"), CutOff: true}, {Thinking: bash("touch thought")}, {}}
		if n := turn(req); n < len(flawed) {
			return flawed[n]
		} else if n == len(flawed) {
			return say(fixMedian)
		}
		return say("Done.")
	})
	r := u.Fix()
	u.Is(r, contract.Verified)
	require.Equal(t, "stats.py", u.Git("diff", "--name-only", "HEAD", r.Branch))
	require.Empty(t, u.Events(contract.TestFailed), "an empty reply is no claim to be done")
}

func TestAModelThatRamblesGetsANewConversation(t *testing.T) {
	for name, soundTurns := range map[string]int{"from its first reply": 0, "after an edit": 1} {
		t.Run(name, func(t *testing.T) {
			u := newGuest(t, "median", func(req model.Request) modeltest.Response {
				if strings.Contains(prompt(req), "4 replies in a row were cut off") {
					return replies(fixMedian)(req)
				} else if turn(req) < soundTurns {
					return say(edit("wrong.py", "", "x = 1"))
				}
				return modeltest.Response{Content: strings.Repeat("Wait, that is the same line. ", 100), CutOff: true}
			})
			r := u.Fix()
			u.Is(r, contract.Verified)
			require.Equal(t, []int{2, 1}, []int{r.Attempts, r.Firings})
			told := prompt(u.server.Requests()[soundTurns+1])
			require.Equal(t, 20, strings.Count(told, "the same line."), "only the beginning is kept")
			require.NotContains(t, told, "bytes omitted")
			require.Equal(t, "stats.py", u.Git("diff", "--name-only", "HEAD", r.Branch))
		})
	}
}

func TestRepliesThatAreAlwaysCutOffEndTheRunWithTheirCause(t *testing.T) {
	for flag, calls := range map[string]int{"--reaper=true": 8, "--reaper=false": 4, "--max-attempts=1": 4} {
		t.Run(flag, func(t *testing.T) {
			u := newGuest(t, "median", func(model.Request) modeltest.Response { return modeltest.Response{Content: "The", CutOff: true} })
			r := u.Fix(flag)
			u.Is(r, contract.Failed)
			require.Contains(t, r.Reason, "output limit")
			require.Len(t, u.server.Requests(), calls)
		})
	}
}

func TestLargeDataAndSecretsStayOutOfHistory(t *testing.T) {
	u := newUser(t, "median", replies(bash("cat notes.txt; env; head -c 5000000 /dev/zero | tr '\\0' x"), fixMedian))
	u.Commit(map[string]string{"notes.txt": "my key is " + modeltest.Key, "ISSUE.md": "median fails with " + modeltest.Key + "\n" + strings.Repeat("a line of a long log\n", 150_000)})
	r := u.Fix("--model", "openai/scripted")
	u.Is(r, contract.Verified)

	for _, req := range u.server.Requests() {
		require.NotContains(t, prompt(req), modeltest.Key)
	}
	recording, err := history.ReadSegment(filepath.Join(u.home, "runs", r.Run, "history", "000001.v1.pb.gz"))
	require.NoError(t, err)
	require.Less(t, len(recording.String()), 200_000)
	require.NotContains(t, recording.String(), modeltest.Key)
	require.NoError(t, filepath.WalkDir(u.home, func(path string, entry fs.DirEntry, err error) error {
		// The copy of the repository, the packs that it links to and its index hold whatever the repository does.
		if content, _ := os.ReadFile(path); !regexp.MustCompile(`/(cache/index|cache/objects|repo\.git)/`).MatchString(path) {
			require.False(t, strings.Contains(string(content), modeltest.Key), path)
		}
		return nil
	}))
	for _, event := range recording.GetEvents() {
		if scheduled := event.GetActivityTaskScheduledEventAttributes(); scheduled != nil {
			require.EqualValues(t, 1, scheduled.GetRetryPolicy().GetMaximumAttempts())
			require.NotZero(t, scheduled.GetStartToCloseTimeout().AsDuration())
			require.Zero(t, scheduled.GetScheduleToCloseTimeout().AsDuration())
			require.NotNil(t, event.GetUserMetadata().GetSummary())
		}
	}
}
