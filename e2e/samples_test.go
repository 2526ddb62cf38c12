package e2e

import (
	"encoding/json"
	"fmt"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"hydranet/internal/contract"
	"hydranet/internal/propose/model"
	"hydranet/internal/propose/model/modeltest"
	"hydranet/internal/search/locate"
)

// Each function has a bug that one test shows, so only the two together are a fix.
var twoBugs = map[string]string{
	"stats.py": "class Stats:\n    def __init__(self, values):\n        self.values = values\n\n" +
		"    def low(self):\n        \"\"\"The least value.\"\"\"\n        return self.values[0]\n\n" +
		"    def high(self):\n        return self.values[-1]\n\n\ndef mean(values):\n    return sum(values) / len(values)\n",
	"tests/test_median.py": "from stats import Stats\n\n\ndef test_low():\n    assert Stats([2, 1, 0]).low() == 0\n\n\n" +
		"def test_high():\n    assert Stats([2, 1, 0]).high() == 2\n",
}

// mendsWhatItIsShown repeats one wrong answer, until it is asked to explain itself. It uses no fence.
func mendsWhatItIsShown(req model.Request) modeltest.Response {
	for name, right := range map[string]string{"low": "min", "high": "max"} {
		if strings.Contains(prompt(req), "This is `Stats."+name) && strings.Contains(prompt(req), "which line is wrong") {
			return say(fmt.Sprintf("The values are not sorted.\ndef %s(self):\n    return %s(self.values)\n", name, right))
		} else if strings.Contains(prompt(req), "This is `Stats."+name) {
			return say(fmt.Sprintf("def %s(self):\n    return self.values[1]\n", name))
		}
	}
	return say("def mean(values):\n    return sum(values) / len(values)\n")
}

func sampling(u *user) *user {
	u.env = append(u.env, "HYDRA_SEARCH=", "HYDRA_PROTOCOL=text")
	return u
}

func TestSamplesFixTwoMethodsOneAfterTheOtherAndSurviveAKill(t *testing.T) {
	u := sampling(newUser(t, "median", mendsWhatItIsShown))
	u.Commit(twoBugs)
	p := u.StartFix("--search", "sample")
	p.Sees("sample   4")
	p.Kill()
	r := u.Resume()
	u.Is(r, contract.Verified)
	want := strings.NewReplacer("self.values[0]", "min(self.values)", "self.values[-1]", "max(self.values)").Replace(twoBugs["stats.py"])
	require.Equal(t, strings.TrimSpace(want), u.Git("show", r.Branch+":stats.py"))
	require.Equal(t, []int{1, 0, 3}, []int{r.Attempts, r.Firings, len(r.Tree[0].Checkpoints)}, "only the two samples that helped are checkpoints")
	require.InDelta(t, r.Tree[0].Samples, len(u.server.Requests()), 1, "at most the call in flight is repeated")
	for _, request := range u.server.Requests() {
		require.Len(t, request.Messages, 1)
		require.NotContains(t, prompt(request), "values[1]", "no dead patch is in a prompt")
	}
	require.Less(t, len(u.Events(contract.TestFailed)), r.Tree[0].Samples/2, "repeats are not tested")
	u.LeftNothing()
	u.Record("samples")
}

func TestAConversationTakesOverFromSamplesOnACluster(t *testing.T) {
	c := newTeam(sampling(newUser(t, "median", func(req model.Request) modeltest.Response {
		if len(req.Messages) == 1 {
			return say("def median(values):\n    return 2\n")
		}
		return replies(fixMedian)(req)
	})))
	c.Join(c.Machine("mind", contract.RoleInference), c.Machine("hands", contract.RoleSandbox))
	r := c.Fix("--search", "sample", "--max-steps", "12", "--max-attempts", "1")
	c.Is(r, contract.Verified)
	require.Equal(t, []int{1, 6}, []int{r.Attempts, r.Tree[0].Samples})
	require.Contains(t, c.Git("show", r.Branch+":stats.py"), "sorted(values)")
	require.Contains(t, prompt(c.server.Requests()[6]), "- median at stats.py:5, run by the failing test")
	c.Record("samples-mesh")
}

func TestSamplesThatComeAtOnceCostTheTimeOfOne(t *testing.T) {
	u := newGuest(t, "median", func(req model.Request) modeltest.Response {
		if len(req.Messages) > 1 {
			return say("CANNOT FIX: nothing helps.")
		}
		time.Sleep(3 * time.Second)
		return say("def median(values):\n    return 2\n")
	})
	began := time.Now()
	r := sampling(u).Fix("--model", "anthropic/m", "--search", "sample", "--max-steps", "18")
	require.Equal(t, 9, r.Tree[0].Samples)
	require.Less(t, r.Spent.Time, time.Since(began), "one head cannot work for longer than its run lasts")
}

func TestAStrongModelConversesFromTheStart(t *testing.T) {
	u := newGuest(t, "median", replies(fixMedian))
	u.Is(sampling(u).Fix("--model", "anthropic/m"), contract.Verified)
	require.Len(t, u.server.Requests(), 2)
}

func TestAModelEndsARunHonestly(t *testing.T) {
	for name, c := range map[string]struct {
		reply, test string
		ending      contract.Ending
		calls       int
	}{
		"labelled":     {"NOT A BUG: the caller must sort.", "", contract.EndedNotABug, 1},
		"in prose":     {"This is not a bug. The caller must sort.", "", contract.EndedNotABug, 2},
		"unclear":      {"The caller must sort. Nothing should change.", "", contract.EndedGaveUp, 3},
		"with a quote": {"**Not a bug.** The caller must sort:\n```python\nreturn values[middle]\n```", "python3 -m pytest", contract.EndedNotABug, 2},
		"after sample": {"CANNOT FIX: the caller must sort.", "python3 -m pytest", contract.EndedGaveUp, 2},
	} {
		t.Run(name, func(t *testing.T) {
			u := newGuest(t, "median", func(model.Request) modeltest.Response { return say(c.reply) })
			u.Commit(map[string]string{"hydra.config.json": "{}"})
			r := sampling(u).Fix("--search", "sample", "--test", c.test)
			u.Is(r, contract.Failed)
			require.Equal(t, []any{c.ending, 0, c.calls}, []any{r.Ending, r.Firings, len(u.server.Requests())})
			require.Contains(t, r.Reason, "caller must sort")
		})
	}
}

func TestBisectingShowsTheModelTheCommitThatBrokeTheTest(t *testing.T) {
	u := newGuest(t, "median", replies(fixMedian))
	broken := u.Git("show", "HEAD:stats.py") + "\n"
	u.Commit(map[string]string{"stats.py": strings.Replace(broken, middle, "    values = sorted(values)\n"+middle, 1)})
	good, culprit := u.Git("rev-parse", "HEAD"), ""
	for i := range 6 {
		if u.Commit(map[string]string{"other.py": fmt.Sprintf("N = %d\n", i)}); i == 3 {
			u.Commit(map[string]string{"stats.py": broken})
			culprit = u.Git("rev-parse", "--short=10", "HEAD")
		}
	}
	require.Contains(t, u.Fix("--good", "nowhere").Stderr, "check the spelling of --good")
	r := u.Fix("--good", good)
	u.Is(r, contract.Verified)
	require.Contains(t, r.Stderr, "the test fails since "+culprit)
	require.Contains(t, r.Suspects[0].Why, "changed by the commit")
	require.Contains(t, prompt(u.server.Requests()[0]), "-    values = sorted(values)")
}

func TestAReasonToStopHoldsWhileTheModelTakesItsChangeBack(t *testing.T) {
	u := newGuest(t, "median", replies(bash("echo 'x = 1' >> stats.py"), "CANNOT FIX: it needs a locale.\n"+bash("git checkout stats.py"), "I have taken it back."))
	r := u.Fix("--test", "python3 -m pytest")
	require.Equal(t, []any{contract.EndedGaveUp, 3}, []any{r.Ending, len(u.server.Requests())})
	require.Contains(t, r.Reason, "it needs a locale")
}

func TestLocateRunsTheSuiteForAFileWithNoTestOfItsOwn(t *testing.T) {
	u := newUser(t, "median", replies())
	u.Commit(map[string]string{"tests/test_shared.py": "class Shared:\n    pass\n"})
	require.Contains(t, u.OK("locate", "--repo", u.repo, "tests/test_shared.py"), "run by the failing test")
}

func TestLocateFindsTheFunctionThatOnlyTheFailingTestRuns(t *testing.T) {
	for name, files := range map[string]map[string]string{
		"tests/test_pick.py": {
			"pick.py":            "def usual():\n    return 1\ndef rare():\n    return 3\ndef unused():\n    return 0\ndef pick(n):\n    return [usual, rare][n]()\n",
			"tests/test_pick.py": "from pick import pick\ndef test_a():\n    assert pick(0) == 1\ndef test_b():\n    assert pick(1) == 2\n",
		},
		"pick.test.js": {
			"package.json": `{"scripts": {"test": "node --test"}}`,
			"pick.js":      "function usual() {\n  return 1\n}\nfunction rare() {\n  return 3\n}\nfunction unused() {\n  return 0\n}\nexports.pick = (n) => {\n  return [usual, rare][n]()\n}\n",
			"pick.test.js": "const {test} = require('node:test'), assert = require('assert'), {pick} = require('./pick')\n" +
				"test('a', () => assert.equal(pick(0), 1))\ntest('b', () => assert.equal(pick(1), 2))\n",
		},
		"pick_test.go": {
			"go.mod":  "module pick\n\ngo 1.21\n",
			"pick.go": "package pick\nfunc usual() int {\n\treturn 1\n}\nfunc rare() int {\n\treturn 3\n}\nfunc unused() int {\n\treturn 0\n}\nfunc pick(n int) int {\n\treturn []func() int{usual, rare}[n]()\n}\n",
			"pick_test.go": "package pick\nimport \"testing\"\nfunc TestA(t *testing.T) {\n\tif pick(0) != 1 {\n\t\tt.Fail()\n\t}\n}\n" +
				"func TestB(t *testing.T) {\n\tif pick(1) != 2 {\n\t\tt.Fail()\n\t}\n}\n",
		},
	} {
		t.Run(name, func(t *testing.T) {
			u := newUser(t, "median", replies())
			u.Git("rm", "-rq", ".")
			u.Commit(files)
			var found locate.Result
			require.NoError(t, json.Unmarshal([]byte(u.OK("locate", "--json", "--repo", u.repo, name)), &found))
			ran := map[string]float64{}
			for _, suspect := range found.Suspects {
				if suspect.Ran {
					ran[suspect.Name] = suspect.Signals[locate.Distinct]
				}
			}
			require.Equal(t, map[string]float64{"pick": 0, "rare": 1}, ran)
		})
	}
}

func TestLocateCreditsCoverageUnderARunnerThatCannotSelectTests(t *testing.T) {
	u := newUser(t, "median", replies())
	u.Git("rm", "-rq", ".")
	u.Commit(map[string]string{
		"package.json": `{"scripts": {"test": "node pick.test.js"}}`,
		"pick.js":      "exports.pick = function (n) {\n  return n + 2\n}\n",
		"pick.test.js": "const ok = require('./pick').pick(1) === 2\nconsole.log(`TAP version 13\\n# picks\\n${ok ? 'ok' : 'not ok'} 1 picks\\n1..1`)\nprocess.exitCode = ok ? 0 : 1\n",
	})
	require.Contains(t, u.OK("locate", "--repo", u.repo), "run by the failing test")
}

func TestASampleThatNeverEndsIsPassedOverWhereTheRunnerCannotEndOneTest(t *testing.T) {
	var calls atomic.Int32
	u := newGuest(t, "median", func(model.Request) modeltest.Response {
		if calls.Add(1) == 1 {
			return say("```go\nimport \"time\"\n\nfunc pick(n int) int {\n\ttime.Sleep(time.Hour)\n\treturn 0\n}\n```")
		}
		return say("func pick(n int) int {\n\treturn n * 2\n}")
	})
	u.Git("rm", "-rq", ".")
	u.Commit(map[string]string{
		"ISSUE.md":     "pick does not double.\n",
		"go.mod":       "module pick\n\ngo 1.21\n",
		"pick.go":      "package pick\n\nfunc pick(n int) int {\n\treturn n * 3\n}\n",
		"pick_test.go": "package pick\n\nimport \"testing\"\n\nfunc TestPick(t *testing.T) {\n\tif pick(1) != 2 || pick(4) != 8 {\n\t\tt.Fail()\n\t}\n}\n",
	})
	r := sampling(u).Fix("--search", "sample", "--test", "go test .", "--command-timeout", "2h")
	u.Is(r, contract.Verified)
	require.Equal(t, 2, r.Tree[0].Samples)
}
