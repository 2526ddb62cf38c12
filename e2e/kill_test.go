package e2e

import (
	"flag"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"hydranet/internal/contract"
	"hydranet/internal/propose/model"
	"hydranet/internal/propose/model/modeltest"
	"hydranet/internal/runs/history"
	"hydranet/internal/sandbox/sandboxtest"
)

var kills = flag.Int("kills", 4, "how many seeded kills TestKilledRunsEndAsAnUndisturbedOne makes")

// bookkeeper appends to a file, is reaped, appends again and fixes the bug, so a kill can meet every activity.
func bookkeeper(req model.Request) modeltest.Response {
	if !strings.Contains(prompt(req), "What has already failed") {
		return say(map[bool]string{true: bash("echo dead >> ledger.txt"), false: bash("cat ledger.txt")}[turn(req) == 0])
	}
	var steps []string
	entry := func(i int) string { return bash(fmt.Sprintf("echo entry %d >> ledger.txt; sleep 0.05", i)) }
	for i := range 3 {
		steps = append(steps, entry(2*i)+entry(2*i+1))
	}
	return replies(append(steps, edit("shop/units.py", "    return int(float(major) * 100)", "    return round(float(major) * 100)"))...)(req)
}

func TestKilledRunsEndAsAnUndisturbedOne(t *testing.T) {
	// A low limit puts continue-as-new among the moments too.
	flags := []string{"--history-limit", "120"}
	calm := newSerialUser(t, "receipt", bookkeeper)
	want := calm.Fix(flags...)
	calm.Is(want, contract.Verified)
	tree, events, calls := calm.Git("rev-parse", want.Branch+"^{tree}"), len(calm.Events()), len(calm.server.Requests())
	require.Equal(t, "entry 0\nentry 1\nentry 2\nentry 3\nentry 4\nentry 5", calm.Git("show", want.Branch+":ledger.txt"))
	calm.Record("continued")
	steps := calm.FinishedSteps()

	for seed := range *kills {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			u := newUser(t, "receipt", bookkeeper)
			random := rand.New(rand.NewPCG(uint64(seed), 0))
			flags := flags
			if seed%4 == 3 {
				flags = append([]string{"--sandbox", "docker", "--image", sandboxtest.Image}, flags...)
			}
			fix := u.StartFix(flags...)
			// A moment is a number of finished steps and a delay, so it falls inside the run on any machine.
			after := random.IntN(steps - 1)
			r := fix.KillAndResume(seed, after, random)

			u.Is(r, contract.Verified)
			require.Equal(t, tree, u.Git("rev-parse", r.Branch+"^{tree}"))
			u.Git("fsck", "--strict")
			u.Git("--git-dir", r.GitDir, "fsck", "--strict")
			u.LeftNothing()
			require.Equal(t, events+len(u.Events(contract.HumanInput)), len(u.Events()), "no event is lost or repeated")
			require.Len(t, u.Events(contract.AgentThought), calls)
			require.LessOrEqual(t, len(u.server.Requests()), calls+1, "only the call in flight is repeated")
		})
	}
}

// KillAndResume kills the command, the engine or both, as the seed says, soon after that many steps have finished.
func (p *process) KillAndResume(seed, after int, random *rand.Rand) result {
	p.Sees("run: ")
	p.Until("enough steps have finished", func() bool { return p.FinishedSteps() >= after })
	time.Sleep(time.Duration(random.IntN(40_000)) * time.Microsecond)
	victim := []string{"command", "engine", "both"}[seed%3]
	if victim != "engine" {
		p.Kill()
	}
	if victim != "command" {
		p.KillEngine()
	}
	if victim == "engine" {
		p.Is(p.Wait(), contract.Verified)
	}
	return p.Resume()
}

// FinishedSteps counts the results in the store.
func (u *user) FinishedSteps() int {
	found, _ := filepath.Glob(filepath.Join(u.home, "runs", "*", "steps", "[0-9a-f]*"))
	return len(found)
}

// DuringCommand waits until a running command has written this file.
func (u *user) DuringCommand(file string) {
	u.Until(file+" is written", func() bool { return len(u.Working(file)) > 0 })
}

// Working lists the files of this name in the working folders.
func (u *user) Working(file string) []string {
	found, _ := filepath.Glob(filepath.Join(u.home, "runs", "*", "work", "*", "files", file))
	return found
}

// The signal's task goes to the dead worker's sticky queue.
func TestASignalJustAfterAKillWaitsForNoTimeout(t *testing.T) {
	u := newUser(t, "median", func(model.Request) modeltest.Response { return modeltest.Response{Delay: true} })
	fix := u.StartFix()
	u.Until("the model is called", func() bool { return len(u.server.Requests()) > 0 })
	u.OK("cluster", "env") // keeps the engine up
	fix.Kill()
	u.OK("abort", "last")
	recording, err := history.ReadSegment(filepath.Join(u.home, "runs", u.Hydra("show", "last", "--json").Run, "history", "000001.v1.pb.gz"))
	require.NoError(t, err)
	for _, event := range recording.GetEvents() {
		require.Nil(t, event.GetWorkflowTaskTimedOutEventAttributes())
	}
}

func TestWhatADeadEngineSaidOutlivesItsSuccessorsStart(t *testing.T) {
	u := newUser(t, "median", replies())
	u.OK("cluster", "env")
	require.True(t, u.KillEngine())
	require.NoError(t, os.WriteFile(filepath.Join(u.home, "engine", "engine.log"), []byte("last words"), 0o600))
	u.OK("cluster", "env")
	said, err := os.ReadFile(filepath.Join(u.home, "engine", "engine.previous.log"))
	require.NoError(t, err)
	require.Equal(t, "last words", string(said))
}

func TestACommandKilledHalfWayHasItsEffectOnceAndNoCallIsPaidTwice(t *testing.T) {
	// The scratch file makes the second command hang only in the sandbox that is killed.
	u := newUser(t, "median", replies(bash("touch /tmp/first"), bash("echo entry >> ledger.txt; test ! -e /tmp/first || sleep 3600"), fixMedian))
	fix := u.StartFix()
	u.DuringCommand("ledger.txt")
	busy := u.Hydra("resume", "last")
	require.Equal(t, 2, busy.Code)
	require.Contains(t, busy.Stderr, "another process is working")
	fix.Kill()
	require.Equal(t, contract.Interrupted, u.Hydra("show", "last", "--json").State)

	r := u.Resume()
	u.Is(r, contract.Verified)
	require.Equal(t, "entry", u.Git("show", r.Branch+":ledger.txt"))
	require.Len(t, u.server.Requests(), 4)
	require.Contains(t, prompt(u.server.Requests()[2]), "The sandbox was replaced")
	u.Record("killed")
	u.LeftNothing()
}

func TestCtrlCSuspendsARun(t *testing.T) {
	u := newUser(t, "median", replies(bash("touch /tmp/first"), bash("echo entry >> ledger.txt; test ! -e /tmp/first || sleep 3600"), fixMedian))
	fix := u.StartFix()
	u.DuringCommand("ledger.txt")
	require.NoError(t, syscall.Kill(-fix.cmd.Process.Pid, syscall.SIGINT))
	require.Equal(t, 130, fix.Wait().Code)
	u.LeftNothing()
	r := u.Resume()
	u.Is(r, contract.Verified)
	require.Equal(t, "entry", u.Git("show", r.Branch+":ledger.txt"))
}

func TestThreeHeadsSurviveKills(t *testing.T) {
	for seed := range max(2, *kills/5) {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			u := newUser(t, "median", threeHeads)
			fix := u.StartFix("--heads", "3", "--reaper=false", "--max-steps", "5000", "--history-limit", "150")
			fix.Sees("#3 plan")
			time.Sleep(time.Duration(rand.New(rand.NewPCG(uint64(seed), 1)).IntN(500)) * time.Millisecond)
			if fix.Kill(); seed%2 == 1 {
				u.KillEngine()
			}
			r := u.Resume()
			u.Is(r, contract.Verified)
			require.Equal(t, "1\n2", u.Git("show", r.Branch+":ledger.txt"))
			for _, loser := range r.Tree[:2] {
				lines := strings.Fields(u.Git("--git-dir", r.GitDir, "show", loser.Checkpoints[len(loser.Checkpoints)-1].Commit+":lost.txt"))
				require.Equal(t, fmt.Sprint(len(lines)), lines[len(lines)-1], "no line twice")
			}
			u.Git("--git-dir", r.GitDir, "fsck", "--strict")
			u.LeftNothing()
		})
	}
}

func TestAnOutageSuspendsARunAndCostsItNothing(t *testing.T) {
	down := filepath.Join(t.TempDir(), "down")
	require.NoError(t, os.WriteFile(down, nil, 0o600))
	u := newUser(t, "median", func(req model.Request) modeltest.Response {
		if _, up := os.Stat(down); up != nil || turn(req) == 0 {
			return replies(fixMedian)(req)
		}
		return modeltest.Response{Status: 503, Content: "overloaded"}
	})
	for _, r := range []result{u.Fix(), u.Resume()} {
		require.Equal(t, 75, r.Code, r.Stderr)
		require.Equal(t, contract.Suspended, r.State)
		require.Contains(t, r.Stderr, "overloaded")
	}
	u.LeftNothing()
	require.NoError(t, os.Remove(down))
	r := u.Resume()
	u.Is(r, contract.Verified)
	require.Equal(t, 3, r.Spent.Steps)
	u.Record("outage")
}
