package e2e

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"hydranet/internal/contract"
	"hydranet/internal/propose/model"
	"hydranet/internal/propose/model/modeltest"
)

const hint = "sort the values first"

// wanders until it is given the hint.
func wanders(req model.Request) modeltest.Response {
	switch text := prompt(req); {
	case strings.Contains(text, "Edited stats.py"):
		return say("Done.")
	case strings.Contains(text, hint):
		return say(fixMedian)
	default:
		return say(bash("sleep 0.1; date +%N"))
	}
}

var endless = []string{"--reaper=false", "--max-steps", "100000", "--max-tokens", "1000000000"}

// workBetween returns the model calls and commands that began between two signals.
func workBetween(events []contract.Event, from, to string) []contract.Event {
	at := func(name string) int {
		return slices.IndexFunc(events, func(e contract.Event) bool { return e.Input != nil && e.Input.Signal == name && e.Input.Applied })
	}
	return slices.DeleteFunc(slices.Clone(events[at(from):at(to)]), func(e contract.Event) bool {
		return e.Type != contract.AgentThought && (e.Type != contract.ToolResult || e.Tool != contract.SandboxExec)
	})
}

func TestAPausedRunDoesNothingAndAnOverrideIsInItsVeryNextPrompt(t *testing.T) {
	u := newUser(t, "median", wanders)
	fix := u.StartFix(endless...)
	fix.Sees("exit code 0")
	require.Contains(t, u.OK("pause", "last"), "is paused")
	require.Equal(t, 1, u.Hydra("pause", "last").Code, "a second pause has no effect")
	u.OK("override", "last", hint, "--id", "mine")
	require.Contains(t, u.Hydra("override", "last", "something else", "--id", "mine").Stderr, "handled already")
	calls := len(u.server.Requests())
	u.OK("resume", "last")

	u.Is(fix.Wait(), contract.Verified)
	require.Contains(t, prompt(u.server.Requests()[calls]), hint)
	require.NotContains(t, prompt(u.server.Requests()[calls]), "something else")
	require.LessOrEqual(t, len(workBetween(u.Events(), "pause", "resume")), 1, "only the step in flight finishes")
	require.Contains(t, u.OK("log", "last"), "its prompt held the override: "+hint)
	require.True(t, u.Events(contract.HumanInput)[0].Input.Authenticated)
	require.Contains(t, u.Hydra("pause", "last").Stderr, "the run has ended")
	u.Record("override")
}

func TestAnOverrideReachesEveryHeadAndLaterAttempts(t *testing.T) {
	u := newGuest(t, "median", func(req model.Request) modeltest.Response {
		if strings.Contains(prompt(req), hint) {
			return say(bash("echo stuck"))
		}
		return say(bash("sleep 0.1; date +%N"))
	})
	fix := u.StartFix("--heads", "2", "--max-attempts", "3", "--max-steps", "10000")
	fix.Sees("#2 plan")
	u.OK("override", "last", hint)
	u.Is(fix.Wait(), contract.Failed)
	var heard []int
	for _, e := range u.Events(contract.AgentThought) {
		if slices.Contains(e.Call.Instructions, hint) {
			heard = append(heard, e.Attempt)
		}
	}
	require.ElementsMatch(t, []int{1, 2, 3}, heard)
}

func TestSignalsAreHandledWithoutAWorkerAndWithoutAModelCall(t *testing.T) {
	u := newUser(t, "median", wanders)
	fix := u.StartFix(endless...)
	fix.Sees("exit code 0")
	fix.Kill()
	u.KillEngine()
	calls := len(u.server.Requests())
	u.OK("override", "last", hint)
	u.OK("pause", "last")
	require.Len(t, u.server.Requests(), calls)
	u.Is(u.Resume(), contract.Verified)
	require.Contains(t, prompt(u.server.Requests()[calls]), hint, "the step that was lost is planned again with the override")
}

func TestNoSignalIsLostToContinueAsNew(t *testing.T) {
	u := newGuest(t, "median", wanders)
	fix := u.StartFix(append(endless, "--history-limit", "20")...)
	fix.Sees("exit code 0")
	var senders []*process
	for i := range 8 {
		senders = append(senders, u.Start("override", "last", fmt.Sprintf("note %d.", i)))
	}
	for _, sender := range senders {
		require.Zero(t, sender.Wait().Code)
	}
	u.OK("override", "last", hint)
	u.Is(fix.Wait(), contract.Verified)
	requests := u.server.Requests()
	for i := range 8 {
		require.Equal(t, 1, strings.Count(prompt(requests[len(requests)-1]), fmt.Sprintf("note %d.", i)))
	}
}

func TestAbortEndsACommandAndCleansUp(t *testing.T) {
	for _, worker := range []string{"alive", "killed"} {
		t.Run(worker, func(t *testing.T) {
			u := newGuest(t, "median", replies(bash("touch started; sleep 3600")))
			fix := u.StartFix()
			if u.DuringCommand("started"); worker == "killed" {
				fix.Kill()
			}
			require.Contains(t, u.OK("abort", "last", "wrong issue"), "is aborted")
			require.Regexp(t, `:\d\d +aborted `, u.OK("runs"))
			require.NotContains(t, u.OK("show", "last", "--markdown"), "**failed**")
			if worker == "alive" {
				u.Is(fix.Wait(), contract.Failed)
			}
			u.LeftNothing()
			require.Contains(t, u.Resume().Reason, "wrong issue")
			require.Len(t, u.server.Requests(), 1)
		})
	}
}

func TestAnApprovalIsBoundToItsCommitAndSurvivesAKill(t *testing.T) {
	u := newUser(t, "median", func(req model.Request) modeltest.Response {
		if strings.Contains(lastMessage(req), "explain the sort") {
			return say(edit("stats.py", middle, "    # order matters\n"+middle))
		}
		return replies(fixMedian)(req)
	})
	fix := u.StartFix("--approve", "final")
	fix.Sees("waiting")
	first := u.Hydra("show", "last", "--json")
	require.Equal(t, contract.Awaiting, first.State)
	u.LeftNothing()
	fix.Kill()
	u.KillEngine()
	require.Empty(t, u.Git("branch", "--list", "hydra/*"))

	u.OK("reject", "last", "explain the sort")
	require.Len(t, u.server.Requests(), 2)
	again := u.Start("resume", "last", "--json")
	again.Sees("waiting")
	stale := u.Hydra("approve", "last", "--commit", first.Awaiting)
	require.Equal(t, 1, stale.Code)
	require.Contains(t, stale.Stderr, "must name the commit that is waiting")
	again.Kill()

	require.Contains(t, u.OK("approve", "last"), "is verified")
	r := u.Resume()
	u.Is(r, contract.Verified)
	require.Contains(t, u.Git("show", r.Branch+":stats.py"), "# order matters")
	require.Len(t, u.server.Requests(), 4)
	u.Record("approval")
}

func TestARejectedChangeIsUndone(t *testing.T) {
	u := newGuest(t, "median", replies(harmless, fixMedian))
	fix := u.StartFix("--approve", "each")
	for i, answer := range []string{"reject", "approve", "approve"} {
		u.Until("the run waits", func() bool { return strings.Count(fix.stderr.String(), "waiting") > i })
		require.Len(t, u.server.Requests(), i+1)
		u.OK(answer, "last")
	}
	r := fix.Wait()
	u.Is(r, contract.Verified)
	require.NotContains(t, u.Git("show", r.Branch+":stats.py"), "tidied")
}

func TestARejectionOutlivesItsAttempt(t *testing.T) {
	u := newGuest(t, "median", func(req model.Request) modeltest.Response {
		switch {
		case turn(req) > 0:
			return say(bash("echo stuck"))
		case strings.Contains(prompt(req), "no such file"):
			return say("Hypothesis: nothing sorts the values\n" + bash("ls tests"))
		default:
			return say(edit("tests/test_unwanted.py", "", newTest))
		}
	})
	fix := u.StartFix("--approve", "each", "--max-attempts", "2")
	fix.Sees("waiting")
	u.OK("reject", "last", "no such file, ever")
	u.Is(fix.Wait(), contract.Failed)
	require.Equal(t, "nothing sorts the values", u.Events(contract.BranchCreated)[1].Summary)
	require.NotContains(t, u.Hydra("diff", "last", "--at", "2").Stdout, "test_unwanted")
}
