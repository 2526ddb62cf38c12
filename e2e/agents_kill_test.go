package e2e

import (
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"

	"hydranet/internal/contract"
)

func entries(count int) (lines []string) {
	for i := range count {
		lines = append(lines, fmt.Sprintf("echo %d >> ledger.txt; sleep 0.05; date +%%N", i))
	}
	return lines
}

func TestAnAgentsRunSurvivesSeededKills(t *testing.T) {
	for seed := range max(3, *kills-1) {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			u := newUser(t, "median", commands(append(entries(5), sortFirst)...))
			random := rand.New(rand.NewPCG(uint64(seed), 2))
			fix := u.StartFix(withAgent("--history-limit", "120")...)
			after := 3 + random.IntN(15)
			r := fix.KillAndResume(seed, after, random)

			u.Is(r, contract.Verified)
			require.Equal(t, "0\n1\n2\n3\n4", u.Git("show", r.Branch+":ledger.txt"))
			require.Len(t, u.Events(contract.AgentThought), 7)
			require.LessOrEqual(t, len(u.server.Requests()), 8, "only the call in flight is repeated")
			u.Git("--git-dir", r.GitDir, "fsck", "--strict")
			u.LeftNothing()
			if seed == 0 {
				u.Record("agent-killed")
			}
		})
	}
}

func TestAnAgentWhoseOwnProcessIsKilledIsReplayed(t *testing.T) {
	u := newGuest(t, "median", commands("echo 0 >> ledger.txt", "echo 1 >> ledger.txt; "+waitsFor("first")+"; test -e spared.pyc || kill -9 $PPID", sortFirst))
	fix := u.StartFix(withAgent()...)
	let := func(names ...string) {
		u.DuringCommand("first.pyc")
		for _, name := range names {
			require.NoError(t, os.WriteFile(filepath.Join(filepath.Dir(u.Working("first.pyc")[0]), name), nil, 0o644))
		}
	}
	let("first-over.pyc")
	u.Until("another process runs the command", func() bool { return len(u.Working("first-over.pyc")) == 0 })
	let("spared.pyc", "first-over.pyc")
	r := fix.Wait()
	u.Is(r, contract.Verified)
	require.Contains(t, r.Stderr, "it has been replayed")
	require.Equal(t, "0\n1", u.Git("show", r.Branch+":ledger.txt"))
	require.Len(t, u.server.Requests(), 4)
}

func TestAnAgentMovesOnFromALostNode(t *testing.T) {
	c := newTeam(newUser(t, "median", commands("echo 0 >> ledger.txt", "echo 1 >> ledger.txt; "+waitsFor("first"), sortFirst)))
	c.JoinThree()
	fix := c.StartFix(withAgent()...)
	lost := c.During("first.pyc")
	lost.running.Kill()
	other := c.Named(map[string]string{"one": "two", "two": "one"}[lost.name])
	c.Until("the other node runs the command", func() bool { return len(other.Wrote("first.pyc")) > 0 })
	other.Let("first")
	r := fix.Wait()
	c.Is(r, contract.Verified)
	require.Equal(t, "0\n1", c.Git("show", r.Branch+":ledger.txt"))
	require.Len(t, c.server.Requests(), 4)
	require.Empty(t, other.leftovers())
	c.Record("agent-moved")
}
