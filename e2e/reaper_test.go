package e2e

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"hydranet/internal/code/workspace"
	"hydranet/internal/contract"
	"hydranet/internal/propose/model"
	"hydranet/internal/propose/model/modeltest"
	"hydranet/internal/sandbox/sandboxtest"
)

func TestCanonicalReaperFindsTheBugTwoFilesUpstream(t *testing.T) {
	for name, flags := range map[string][]string{"bubblewrap": nil, "docker": {"--sandbox", "docker", "--image", sandboxtest.Image}} {
		t.Run(name, func(t *testing.T) {
			u := newUser(t, "receipt", fallsForTheSymptom)
			head := u.Git("rev-parse", "HEAD")
			r := u.Fix(flags...)

			u.Is(r, contract.Verified)
			require.Contains(t, strings.ToLower(r.Sandbox), name)
			require.Equal(t, []int{2, 1}, []int{r.Attempts, r.Firings})
			fired := u.Events(contract.ReaperFired)[0]
			require.LessOrEqual(t, fired.Score.Tries, 4)
			require.GreaterOrEqual(t, fired.Score.Total, 0.75)
			require.NotContains(t, prompt(u.server.Requests()[0]), "def to_minor", "the cause is out of sight at first")
			require.Len(t, r.Tree[1].Weighed, 3)
			require.Contains(t, r.Tree[1].Hypothesis, "to_minor")

			require.Equal(t, "refs/heads/"+r.Branch, u.Git("for-each-ref", "--format=%(refname)", "refs/heads/hydra"))
			require.Equal(t, head, u.Git("rev-parse", r.Branch+"^"))
			require.Equal(t, "shop/units.py", u.Git("diff", "--name-only", head, r.Branch))
			require.Empty(t, u.Git("status", "--porcelain", "--ignored"))
			require.Equal(t, "hydra/attempt-002", u.Git("--git-dir", r.GitDir, "branch", "--format=%(refname:short)", "--list", "hydra/*"))
			require.Contains(t, u.OK("diff", "last", "--at", "1"), "shop/receipt.py", "a pruned attempt can still be shown")
			u.Record("reaper")
			u.LeftNothing()
		})
	}
}

func TestWithoutTheReaperTheSameRunFails(t *testing.T) {
	u := newGuest(t, "receipt", fallsForTheSymptom)
	r := u.Fix("--reaper=false", "--max-steps", "24")
	u.Is(r, contract.Failed)
	require.Equal(t, []int{1, 0, 24}, []int{r.Attempts, r.Firings, r.Spent.Steps})
	require.Empty(t, u.Git("branch", "--list", "hydra/*"))
	require.FileExists(t, r.Patch)
	require.Contains(t, u.OK("show", "last"), "log --graph --all")
	require.Contains(t, u.Git("--git-dir", r.GitDir, "log", "--graph", "--all", "--oneline", "--decorate"), "hydra/attempt-001")
	u.LeftNothing()
}

func TestAFixOfFiveEditsInFiveFilesIsNeverReaped(t *testing.T) {
	files := map[string]string{"tests/test_median.py": "import a, b, c, d, e\n\ndef test_all():\n    ready = all(m.ready() for m in (a, b, c, d, e))\n    assert ready\n"}
	var steps []string
	for _, name := range strings.Fields("a.py b.py c.py d.py e.py") {
		files[name] = "def ready():\n    return False\n"
		steps = append(steps, edit(name, "    return False", "    return True")+bash("python3 -m pytest -q"))
	}
	u := newGuest(t, "median", replies(steps...))
	u.Commit(files)
	r := u.Fix()
	u.Is(r, contract.Verified)
	require.Equal(t, []int{1, 0}, []int{r.Attempts, r.Firings})
	require.False(t, r.Tree[0].Score.Warned)
	require.Len(t, u.Events(contract.TestFailed), 4)
}

func TestRollbackClearsScratchAndKeepsAReproductionTest(t *testing.T) {
	const litter = "mkdir -p __pycache__ node_modules/.cache; touch __pycache__/x.pyc stray.pyc node_modules/.cache/x /tmp/left; chmod +x stats.py; ln -s stats.py link"
	const inventory = "ls -d __pycache__ stray.pyc node_modules/.cache /tmp/left link tests/test_repro.py 2>/dev/null; test -x stats.py && echo executable; echo end of list"
	u := newGuest(t, "median", func(req model.Request) modeltest.Response {
		if strings.Contains(prompt(req), "What has already failed") {
			return replies(bash(inventory), fixMedian)(req)
		}
		if turn(req) < 2 {
			return replies(edit("tests/test_repro.py", "", "from stats import median\n\ndef test_repro():\n    assert median([9, 1, 5]) == 5"), bash(litter))(req)
		}
		return say(bash("cat stats.py"))
	})
	r := u.Fix()
	u.Is(r, contract.Verified)
	require.Equal(t, 1, r.Firings)
	requests := u.server.Requests()
	require.Contains(t, lastMessage(requests[len(requests)-2]), "[exit code 0]\ntests/test_repro.py\nend of list")
	require.Equal(t, "stats.py\ntests/test_repro.py", u.Git("diff", "--name-only", "HEAD", r.Branch))
}

func TestAnAttemptThatRewritesADeadPatchIsStoppedAtOnceAndTheRunFails(t *testing.T) {
	const start = "    return sum(values) / len(values)"
	u := newGuest(t, "median", func(req model.Request) modeltest.Response {
		if n := turn(req); n == 0 && strings.Contains(prompt(req), "What has already failed") {
			return say(edit("stats.py", start, start+"  # try 4"))
		} else if n > 0 {
			return say(edit("stats.py", fmt.Sprintf("%s  # try %d", start, n), fmt.Sprintf("%s  # try %d", start, n+1)))
		}
		return say(edit("stats.py", start, start+"  # try 1"))
	})
	r := u.Fix("--max-attempts", "2", "--escalate", "ollama/stronger")
	u.Is(r, contract.Failed)
	require.Equal(t, []int{4, 1}, []int{r.Tree[0].Score.Tries, r.Tree[1].Score.Tries})
	require.Contains(t, r.Tree[1].Score.Why, "dead attempt")
	require.Equal(t, []string{"ollama/scripted", "ollama/stronger"}, []string{r.Tree[0].Model, r.Tree[1].Model})
	require.Equal(t, 1, strings.Count(r.Stderr, "ollama/stronger takes over"))
	require.Equal(t, "hydra/attempt-001\nhydra/attempt-002", u.Git("--git-dir", r.GitDir, "branch", "--format=%(refname:short)", "--list", "hydra/*"))
}

func TestThePostMortemAgreesWithTheCheckpointsAndTheHistory(t *testing.T) {
	u := newGuest(t, "receipt", fallsForTheSymptom)
	u.Is(u.Fix(), contract.Verified)
	shown, markdown := u.Hydra("show", "last", "--json"), u.OK("show", "last", "--markdown")
	repo, err := workspace.Open(shown.GitDir)
	require.NoError(t, err)
	defer repo.Close()

	var checkpoints, logged []contract.Saved
	tokens := 0
	for _, attempt := range shown.Tree {
		parent := attempt.From
		for _, c := range attempt.Checkpoints {
			_, stored, err := repo.ReadCheckpoint(c.Commit)
			require.NoError(t, err)
			require.Equal(t, stored, c)
			require.Equal(t, strings.Join(c.Files, "\n"), u.Git("--git-dir", shown.GitDir, "diff", "--name-only", parent, c.Commit))
			require.Contains(t, markdown, c.Commit[:10])
			checkpoints, parent = append(checkpoints, c), c.Commit
		}
		tokens += attempt.Tokens
	}
	for _, e := range u.Events(contract.CheckpointCreated) {
		logged = append(logged, *e.Checkpoint)
	}
	require.Equal(t, logged, checkpoints)
	require.Equal(t, shown.Spent.Tokens, tokens)
	require.Equal(t, contract.Saved{Commit: checkpoints[1].Commit, Action: "edit shop/receipt.py", Files: []string{"shop/receipt.py"}, Tests: "python3 -m unittest tests.test_receipt", ExitCode: 1}, checkpoints[1])
	require.Contains(t, markdown, shown.Tree[0].Score.Why)
}

func TestAForkStartsAtAPrunedCheckpointAndOutlivesItsParent(t *testing.T) {
	u := newUser(t, "receipt", func(req model.Request) modeltest.Response {
		if strings.Contains(prompt(req), "look at units.py") {
			return replies(edit("shop/units.py", "    return int(float(major) * 100)", "    return round(float(major) * 100)"))(req)
		}
		return fallsForTheSymptom(req)
	})
	parent := u.Fix()
	fork := u.Start("fork", parent.Run[:6], "--json", "--at", parent.Tree[0].Checkpoints[1].Commit[:8], "--instruction", "look at units.py", "--model", "openai/other", "--approve", "final")
	fork.Sees("waiting")
	fork.Kill()

	require.Contains(t, u.OK("gc", "--older-than", "0s"), "run "+parent.Run+": removed")
	require.NoDirExists(t, parent.GitDir)
	u.OK("approve", "last")
	r := u.Hydra("show", "last", "--json")
	require.Equal(t, contract.Verified, r.Verdict)
	require.Equal(t, "openai/other", r.Model)
	require.Equal(t, "shop/receipt.py\nshop/units.py", u.Git("diff", "--name-only", "HEAD", r.Branch))
	u.Git("--git-dir", r.GitDir, "fsck", "--strict")
	require.Contains(t, u.OK("gc", "--older-than", "1d"), "nothing to remove\n")
}

// threeHeads gives each head its own hypothesis; only the third leads to the fix.
func threeHeads(req model.Request) modeltest.Response {
	switch text := prompt(req); {
	case strings.Contains(text, "- the second guess"):
		return replies("Hypothesis: values are never sorted", bash("echo 1 >> ledger.txt"), bash("echo 2 >> ledger.txt"), fixMedian)(req)
	case turn(req) > 0:
		return say(bash(fmt.Sprintf("sleep 0.3; echo %d >> lost.txt", turn(req))))
	case strings.Contains(text, "- an early idea"):
		return say("Hypothesis: the second guess")
	default:
		return say("Hypothesis: an early idea")
	}
}

func TestTheFirstVerifiedHeadWinsAndTheOthersAreCleanedUp(t *testing.T) {
	u := newUser(t, "median", threeHeads)
	r := u.Fix("--heads", "3", "--reaper=false", "--max-steps", "2000")
	u.Is(r, contract.Verified)
	require.Equal(t, []string{"stopped", "stopped", "verified"}, []string{r.Tree[0].State, r.Tree[1].State, r.Tree[2].State})
	require.Greater(t, len(r.Tree[0].Checkpoints), 1, "the first head worked beside the others")
	require.Equal(t, "ledger.txt\nstats.py", u.Git("diff", "--name-only", "HEAD", r.Branch))
	u.Record("heads")
	u.LeftNothing()
}
