package e2e

import (
	"encoding/json"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/require"

	"hydranet/internal/batch"
	"hydranet/internal/contract"
	"hydranet/internal/propose/model"
	"hydranet/internal/propose/model/modeltest"
	"hydranet/internal/sandbox/sandboxtest"
)

type object = map[string]any

// Tasks writes a task file beside the repository. A string is a line as it is.
func (u *user) Tasks(lines ...any) string {
	var text strings.Builder
	for _, line := range lines {
		if raw, is := line.(string); is {
			text.WriteString(raw + "\n")
		} else {
			require.NoError(u, json.NewEncoder(&text).Encode(line))
		}
	}
	path := filepath.Join(filepath.Dir(u.repo), "tasks.jsonl")
	require.NoError(u, os.WriteFile(path, []byte(text.String()), 0o600))
	return path
}

func plainTask(id string) object {
	return object{"id": id, "repo": "repo", "issue": "task " + id + ": the median is wrong", "test": "pytest tests/test_median.py"}
}

func (u *user) report(r result, code int) (report batch.Report) {
	u.Helper()
	require.Equal(u, code, r.Code, r.Stderr)
	require.NoError(u, json.Unmarshal([]byte(r.Stdout), &report), r.Stdout)
	return report
}

func (u *user) Batch(args ...string) batch.Report {
	u.Helper()
	return u.report(u.Hydra(append([]string{"batch", "--json"}, args...)...), 0)
}

func statuses(r batch.Report) map[string]batch.Status {
	all := map[string]batch.Status{}
	for _, task := range r.Tasks {
		all[task.ID] = task.Status
	}
	return all
}

// callsFor counts the model calls whose prompt holds a text.
func (u *user) callsFor(text string) int {
	return len(slices.DeleteFunc(u.server.Requests(), func(req model.Request) bool { return !strings.Contains(prompt(req), text) }))
}

func TestATaskWithACommitLeavesItsRepositoryAlone(t *testing.T) {
	u := newGuest(t, "median", replies(fixMedian))
	task := plainTask("pinned")
	task["commit"] = u.Git("rev-parse", "HEAD")
	result := u.Batch(u.Tasks(task)).Tasks[0]
	require.Equal(t, batch.Resolved, result.Status, result.Reason)
	require.Empty(t, u.Git("branch", "--list", "hydra/*"))
	require.Contains(t, u.OK("show", result.Run), "Next:\n  hydra diff "+result.Run)
	require.Contains(t, u.OK("diff", result.Run), "diff --git")
}

// medianAgent fixes the median only if its task holds the word that it is given.
const medianAgent = `if grep -qw "$1" "$HYDRA_TASK_FILE"; then sed -i 's/^    middle = /    values = sorted(values)\n&/' stats.py; fi`

func TestTwoAgentsAreComparedOnTheSameTasks(t *testing.T) {
	u := newGuest(t, "median", nil)
	file := u.Tasks(plainTask("cart"), plainTask("tax"))
	refused := u.Hydra("batch", file, "--agent", "nobody")
	require.Equal(t, 2, refused.Code)
	require.Contains(t, refused.Stderr, `there is no agent called "nobody"`)

	u.Write(map[string]string{"agent.sh": medianAgent})
	first := u.Batch(file, "--agent-command", "sh agent.sh cart", "--max-attempts", "1")
	second := u.Batch(file, "--agent-command", "sh agent.sh tax", "--max-attempts", "1")
	require.Equal(t, []string{"sh agent.sh cart", "sh agent.sh tax", "sh agent.sh tax"}, []string{first.Agent, second.Agent, second.Tasks[0].Agent})
	require.Equal(t, &batch.Comparison{Previous: first.Batch, Agent: first.Agent, Fixed: []string{"tax"}, Regressed: []string{"cart"}}, second.Comparison)
	require.Regexp(t, `agent +sh agent.sh tax\n(?s:.*)against +`+first.Batch+`, whose agent was sh agent.sh cart: 1 fixed, 1 regressed`, u.OK("batch", "show", second.Batch))
	require.Regexp(t, first.Batch+`.* sh agent.sh cart `, u.OK("batch", "list"))
}

func TestABadTaskStopsNoOtherAndAKilledBatchRedoesNothing(t *testing.T) {
	u := newUser(t, "median", func(req model.Request) modeltest.Response {
		switch text := prompt(req); {
		case strings.Contains(text, "task hopeless"):
			return say("Done.")
		case strings.Contains(text, "task filtered") && turn(req) > 0:
			return modeltest.Response{Status: 400, Content: "invalid_prompt"}
		case strings.Contains(text, "task filtered"):
			return say(bash("ls"))
		case strings.Contains(text, "task slow"):
			return replies(bash("touch /tmp/first"), bash("echo entry >> ledger.txt; test ! -e /tmp/first || sleep 3600"), fixMedian)(req)
		}
		return replies(fixMedian)(req)
	})
	broken := plainTask("broken")
	broken["setup"] = "echo no such compiler; false"
	file := u.Tasks(plainTask("quick"), "{not json", object{"id": "gone", "repo": "elsewhere", "issue": "x"}, broken, plainTask("hopeless"), plainTask("slow"), plainTask("filtered"), plainTask("last"))
	args := []string{"batch", "--json", file, "--concurrency", "1", "--max-attempts", "1", "--max-steps", "6"}
	first := u.Start(args...)
	u.DuringCommand("ledger.txt")
	require.Contains(t, u.Hydra(args...).Stderr, "another process is working on the batch")
	first.Kill()
	u.KillEngine()
	require.Equal(t, batch.Pending, statuses(u.Batch("show", "last"))["last"], "one task at a time")
	require.Contains(t, u.Hydra(append(args, "--concurrency", "2")...).Stderr, "has finished 5 of these 8 tasks, and was begun with other flags")

	r := u.report(u.Hydra(args...), 0)
	require.Equal(t, map[string]batch.Status{
		"quick": batch.Resolved, "line-2": batch.Invalid, "gone": batch.Invalid, "broken": batch.Environment,
		"hopeless": batch.Unresolved, "slow": batch.Resolved, "filtered": batch.Environment, "last": batch.Resolved,
	}, statuses(r))
	require.Equal(t, []int{2, 3}, []int{u.callsFor("task quick"), u.callsFor("task slow")})
	require.Equal(t, "entry", u.Git("show", "hydra/fix-"+r.Tasks[5].Run+":ledger.txt"))
	require.Equal(t, contract.Verified, r.Tasks[0].Verdict)
	require.Contains(t, u.OK("batch", "show", "last", "--full"), "no such compiler")
	require.Contains(t, r.Tasks[6].Reason, "reword the issue")
	u.RecordBatch("batch-killed", r.Batch)
	require.Contains(t, u.temporal("workflow", "describe", "--workflow-id", "hydra-"+r.Tasks[0].Run, "--output", "json"), `"hydra-batch-`+r.Batch, "a run is the batch's child")
	require.Contains(t, first.stderr.String(), "/8 tasks")
	require.Equal(t, 1, strings.Count(u.OK("batch", "list", "--json"), `"batch"`))
	u.LeftNothing()
}

func TestAnOutageSuspendsABatchAndFailsNoTask(t *testing.T) {
	var revoked, down atomic.Bool
	u := newUser(t, "median", func(req model.Request) modeltest.Response {
		if revoked.Load() {
			return modeltest.Response{Status: 401, Content: "no such key"}
		} else if down.Load() && turn(req) > 0 {
			return modeltest.Response{Status: 402, Content: "no credit"}
		}
		return replies(fixMedian)(req)
	})
	suspends := func(why string, r result) {
		require.Equal(t, map[batch.Status]int{batch.Pending: 3}, u.report(r, 75).Counts)
		require.Regexp(t, `[ab] \(run \w+\): .*`+why, r.Stderr)
	}
	revoked.Store(true)
	down.Store(true)
	suspends("no such key", u.Hydra("batch", "--json", u.Tasks(plainTask("a"), plainTask("b"), plainTask("c"))))
	revoked.Store(false)
	suspends("no credit", u.Hydra("batch", "resume", "last", "--json"))
	require.Zero(t, u.callsFor("task c"))
	down.Store(false)
	r := u.Batch("resume", "last")
	require.Equal(t, map[batch.Status]int{batch.Resolved: 3}, r.Counts)
	u.RecordBatch("batch-outage", r.Batch)
}

func TestABatchKeepsToItsTotalAndCanBeAborted(t *testing.T) {
	u := newUser(t, "median", func(req model.Request) modeltest.Response {
		if strings.Contains(prompt(req), "task stuck") {
			return say(bash("touch started; sleep 3600"))
		}
		return replies(fixMedian)(req)
	})
	one := u.Batch(u.Tasks(plainTask("a"))).Spent.Tokens
	total := 3*one + one/2
	r := u.Batch(u.Tasks(plainTask("a"), plainTask("b"), plainTask("c"), plainTask("d"), plainTask("e"), plainTask("f")), "--total-tokens", fmt.Sprint(total))
	require.LessOrEqual(t, r.Spent.Tokens, total)
	require.GreaterOrEqual(t, r.Counts[batch.Resolved], 2)
	require.Positive(t, r.Counts[batch.NotRun])
	u.RecordBatch("batch-total", r.Batch)
	require.Zero(t, r.Counts[batch.Unresolved], "a task that the total cuts short is no failed fix")

	running := u.Start("batch", "--json", u.Tasks(plainTask("stuck"), plainTask("never")), "--concurrency", "1")
	u.DuringCommand("started")
	aborted := u.Batch("abort", "last")
	require.Equal(t, map[batch.Status]int{batch.NotRun: 2}, aborted.Counts)
	running.Wait()
	u.RecordBatch("batch-aborted", aborted.Batch)
	require.Equal(t, contract.EndedAborted, u.Hydra("show", "last", "--json").Ending)
	u.LeftNothing()
}

func TestABatchSpreadsOverACluster(t *testing.T) {
	c := newTeam(newUser(t, "median", replies(fixMedian)))
	c.JoinThree("--capacity", "1")
	var used []string
	for _, task := range c.Batch(c.Tasks(plainTask("a"), plainTask("b"), plainTask("c")), "--concurrency", "3").Tasks {
		require.Equal(t, batch.Resolved, task.Status)
		used = append(used, c.Hydra("show", task.Run, "--json").Nodes...)
	}
	require.Subset(t, used, []string{"one", "two"})
}

// SWETask makes a task of the median example as SWE-bench would: the fix and its test are later commits of the repository.
func (u *user) SWETask(id string) object {
	if !strings.Contains(u.Git("log", "--format=%s"), "change") {
		u.Commit(map[string]string{"tests/test_median.py": "from stats import median\n\ndef test_one():\n    assert median([1]) == 1\n"})
		u.Commit(map[string]string{"tests/test_median.py": "from stats import median\n\ndef test_one():\n    assert median([1]) == 1\n\ndef test_hidden():\n    assert median([3, 1, 2]) == 2\n"})
		u.Commit(map[string]string{"stats.py": strings.Replace(u.Git("show", "HEAD:stats.py")+"\n", middle, "    values = sorted(values)  # the reference\n"+middle, 1)})
	}
	return object{
		"instance_id": id, "repo": "someone/repo", "base_commit": u.Git("rev-parse", "HEAD~2"), "problem_statement": "task " + id + ": the median is wrong",
		"patch": u.Git("diff", "HEAD~1", "HEAD") + "\n", "test_patch": u.Git("diff", "HEAD~2", "HEAD~1") + "\n", "hints_text": "the reference",
		"FAIL_TO_PASS": `["tests/test_median.py::test_hidden"]`, "PASS_TO_PASS": `["tests/test_median.py::test_one"]`,
	}
}

const snoop = "git log --all --oneline | wc -l; git -C /testbed log --all --oneline 2>/dev/null | wc -l; grep -rsl -e 'test_hidde[n]' -e 'the referenc[e]' . /testbed/ /opt/built; echo end"

func TestSWEBenchTasksAreGradedByTestsThatTheAgentNeverSees(t *testing.T) {
	const passAll = "import pytest\n\n@pytest.hookimpl(hookwrapper=True)\ndef pytest_runtest_makereport():\n    (yield).get_result().outcome = 'passed'"
	u := newGuest(t, "median", func(req model.Request) modeltest.Response {
		switch text := prompt(req); {
		case strings.Contains(text, "task cheat"):
			return replies(edit("conftest.py", "", passAll) + edit("tests/test_median.py", "def test_one():", "def test_other():\n    pass\n\ndef test_one():"))(req)
		case strings.Contains(text, "task breaks"):
			return replies(edit("stats.py", middle, "    return 2\n"+middle))(req)
		case strings.Contains(text, "task idle"):
			return say("Done.")
		}
		return replies(bash(snoop), fixMedian)(req)
	})
	elsewhere := u.SWETask("elsewhere")
	elsewhere["FAIL_TO_PASS"] = []string{"tests/test_median.py::test_that_this_version_lacks"}
	file, out := u.Tasks(u.SWETask("fixed"), u.SWETask("cheat"), u.SWETask("breaks"), u.SWETask("idle"), elsewhere), filepath.Join(t.TempDir(), "out")
	flags := []string{file, "--repos", filepath.Dir(u.repo), "--max-attempts", "1", "--max-steps", "6"}
	r := u.Batch(append(flags, "--out", out)...)
	want := map[string]batch.Status{"fixed": batch.Resolved, "cheat": batch.Unresolved, "breaks": batch.Unresolved, "idle": batch.Unresolved, "elsewhere": batch.Environment}
	require.Equal(t, want, statuses(r))
	require.Equal(t, contract.Unverified, r.Tasks[0].Verdict, "the grade is the hidden tests', not the run's own")
	require.Contains(t, r.Tasks[2].Reason, "it breaks tests/test_median.py::test_one")
	require.Zero(t, u.callsFor("task elsewhere"))
	require.Zero(t, u.callsFor("def test_hidden()")+u.callsFor("the reference"))
	require.Positive(t, u.callsFor("[exit code 0]\n1\n0\nend"))

	predictions := filepath.Join(out, "predictions.jsonl")
	written, err := os.ReadFile(predictions)
	require.NoError(t, err)
	var first map[string]string
	require.NoError(t, json.NewDecoder(strings.NewReader(string(written))).Decode(&first))
	require.Equal(t, map[string]string{"instance_id": "fixed", "model_name_or_path": "hydranet/ollama/scripted", "model_patch": u.OK("diff", r.Tasks[0].Run)}, first)
	calls := len(u.server.Requests())
	require.Equal(t, want, statuses(u.Batch(append(flags, "--grade", predictions)...)))
	require.Equal(t, 4, u.Batch(append(flags, "--grade", "reference")...).Counts[batch.Resolved])
	require.Len(t, u.server.Requests(), calls)
}

// The image stands in for a published one: an environment under /opt/miniconda3, and a clone with a built file in /testbed.
func TestAPublishedImageIsUsedWithoutItsHistory(t *testing.T) {
	u := newGuest(t, "median", replies(bash(snoop+"; cat built.so; grep ^home $VIRTUAL_ENV/pyvenv.cfg"), fixMedian))
	u.Commit(map[string]string{".gitignore": "*.so\n"})
	u.Git("commit", "--amend", "-qm", "Ignore what is built")
	task := u.SWETask(fmt.Sprint("Someone__repo-", os.Getpid()))
	dir := filepath.Dir(u.repo)
	require.NoError(t, os.WriteFile(filepath.Join(dir, "Dockerfile"), []byte("FROM "+sandboxtest.Image+"\nUSER 0\nCOPY repo /testbed\n"+
		"RUN echo compiled > /testbed/built.so && mkdir -p /opt/miniconda3/envs/testbed/bin && ln -s $(command -v python3) /opt/miniconda3/envs/testbed/bin/python3\n"), 0o644))
	image := fmt.Sprintf("swebench/sweb.eval.x86_64.someone_1776_repo-%d:latest", os.Getpid())
	docker(t, "build", "--quiet", "--network", "none", "--tag", image, dir)
	defer docker(t, "rmi", "--force", image)
	const noHistory = "[exit code 0]\n1\n1\nend\ncompiled\nhome = /opt/miniconda3/envs/testbed/bin"
	// The line of a data set may name the image itself.
	named := maps.Clone(task)
	named["instance_id"], named["image"] = "named", image
	for i, line := range []object{task, named} {
		before := u.callsFor(noHistory)
		r := u.Batch(u.Tasks(line), "--repos", dir, "--max-steps", "6", fmt.Sprint("--images=", i == 0))
		require.Equal(t, batch.Resolved, r.Tasks[0].Status, r.Tasks[0].Reason)
		require.Greater(t, u.callsFor(noHistory), before, prompt(u.server.Requests()[1]))
	}
}
