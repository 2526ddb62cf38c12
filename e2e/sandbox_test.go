package e2e

import (
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"hydranet/internal/contract"
	"hydranet/internal/propose/model"
	"hydranet/internal/propose/model/modeltest"
)

func noModel(model.Request) modeltest.Response { return say("") }

func TestSandboxRunWorksOnAPrivateCopyAndPassesTheResultOn(t *testing.T) {
	u := newUser(t, "median", noModel)
	u.Commit(map[string]string{"hydra.config.json": `{"env": {"MODE": "a b"}, "build": "echo built >made", "setup": "echo set >up"}`})

	r := u.Hydra("sandbox", "run", "--json", "--repo", u.repo, "--", `rm stats.py; cat up made; echo "$MODE" >&2; exit 7`)
	require.Equal(t, 7, r.Code, r.Stderr)
	require.JSONEq(t, `{"exit_code": 7, "stdout": "set\nbuilt\n", "stderr": "a b\n", "timed_out": false}`, r.Stdout)
	require.Equal(t, "it's $x\n", u.OK("sandbox", "run", "--repo", u.repo, "--", "echo", "it's $x"))
	require.Equal(t, 124, u.Hydra("sandbox", "run", "--repo", u.repo, "--command-timeout", "1s", "--", "sleep", "99").Code)

	require.Empty(t, u.Git("status", "--porcelain", "--ignored"))
	require.Empty(t, u.Sandboxes())
	left, _ := filepath.Glob(filepath.Join(u.home, "runs", "*"))
	require.Empty(t, left)
}

func TestASandboxCanBeListedStoppedStartedAndRemoved(t *testing.T) {
	u := newUser(t, "median", noModel)
	require.JSONEq(t, "[]", u.OK("sandbox", "ls", "--json"))
	running := u.Start("sandbox", "run", "--repo", u.repo, "--", "touch started; sleep 999")
	u.Until("the command runs", func() bool {
		started, _ := filepath.Glob(filepath.Join(u.home, "runs", "*", "work", "*", "files", "started"))
		return len(started) > 0
	})
	id := u.Sandboxes()[0].ID
	u.OK("sandbox", "stop", id)
	u.Until("it is listed as paused", func() bool { return strings.Contains(u.OK("sandbox", "ls"), "paused") })
	u.OK("sandbox", "start", id)
	require.Contains(t, u.OK("sandbox", "ls"), "running")

	removed := u.Hydra("sandbox", "rm", "another", id)
	require.Equal(t, 1, removed.Code)
	require.Regexp(t, "another: not a sandbox.*\n.*"+id+": removed", removed.Stdout)
	require.Equal(t, 137, running.Wait().Code)
	u.LeftNothing()
}

func TestSandboxCheckAnswersEachLine(t *testing.T) {
	check := exec.Command(binary, "sandbox", "check", "--json", "-")
	check.Stdin = strings.NewReader("\uFEFF\"ls\"\r\n\n\"ls\\nchown me x\"\nls\n")
	out, err := check.Output()
	require.Regexp(t, `^{"allowed":true,"reason":""}\n{"allowed":false,"reason":"chown .*"}\n$`, string(out))
	var failure *exec.ExitError
	require.ErrorAs(t, err, &failure)
	require.Contains(t, string(failure.Stderr), "line 4 is not a JSON string")
}

func TestABlockedCommandIsLoggedAndExplainedToTheModel(t *testing.T) {
	u := newUser(t, "median", func(req model.Request) modeltest.Response {
		switch last := lastMessage(req); {
		case strings.Contains(last, "Edited stats.py"):
			return say("Done.")
		case strings.Contains(last, "lets everyone write"):
			return say(fixMedian)
		default:
			return say(bash("touch ran; chmod 777 stats.py"))
		}
	})
	r := u.Fix()
	u.Is(r, contract.Verified)
	require.Len(t, u.Events(contract.CommandBlocked), 1)
	require.Equal(t, "stats.py", u.Git("diff", "--name-only", "HEAD", r.Branch))
}

func TestASecretReachesCommandsButNoOutputAndNoPatch(t *testing.T) {
	const value = `s3cr3t-"<value>`
	u := newUser(t, "median", func(req model.Request) modeltest.Response {
		switch last := lastMessage(req); {
		case strings.Contains(last, "Edited stats.py"):
			return say("Done.")
		case strings.Contains(last, "15 [redacted TOKEN]") && strings.Contains(last, "may not hold a secret"):
			return say(fixMedian)
		default:
			return say(bash(`echo "${#TOKEN} $TOKEN" | tee leaked.txt`))
		}
	})
	require.Contains(t, u.Fix("--secret", "TOKEN").Stderr, "the secret TOKEN is not set")
	require.NotContains(t, u.Fix("--secret", "TOKEN="+value).Stderr, "s3cr3t")

	u.env = append(u.env, "TOKEN="+value)
	r := u.Fix("--secret", "TOKEN", "--build", `echo "$TOKEN"`)
	u.Is(r, contract.Verified)
	require.Equal(t, "stats.py", u.Git("diff", "--name-only", "HEAD", r.Branch))
	require.NotContains(t, r.Stdout+r.Stderr+u.OK("log", "last", "--json"), "s3cr3t")
	require.NotContains(t, u.Git("--git-dir", r.GitDir, "cat-file", "--batch-all-objects", "--batch"), "s3cr3t")
	found, _ := exec.Command("grep", "-rl", "s3cr3t", u.home).Output()
	require.Empty(t, string(found))
}

// fixesWith is a model that makes one set of edits and says that it is done.
func fixesWith(edits string) func(model.Request) modeltest.Response {
	return func(req model.Request) modeltest.Response {
		if strings.Contains(lastMessage(req), "Edited ") {
			return say("Done.")
		}
		return say(edits)
	}
}

func TestAFixAcrossTwoWorkspacePackagesIsVerified(t *testing.T) {
	u := newUser(t, "median", fixesWith(edit("packages/tax/index.js", "exports.rate = 1;\n", "exports.rate = 2;\n")+
		edit("packages/cart/index.js", `exports.total = 5 + require("@shop/tax").rate;`+"\n", `exports.total = 5 * require("@shop/tax").rate;`+"\n")))
	u.Git("rm", "-rq", "*.py", "hydra.config.json")
	u.Commit(map[string]string{
		"package.json":               `{"workspaces": ["packages/*"], "scripts": {"test": "jest"}}`,
		"packages/tax/package.json":  `{"name": "@shop/tax", "version": "1.0.0", "main": "dist/index.js", "scripts": {"build": "mkdir dist && cp index.js dist"}}`,
		"packages/tax/index.js":      "exports.rate = 1;\n",
		"packages/cart/package.json": `{"name": "@shop/cart", "version": "1.0.0", "dependencies": {"@shop/tax": "1.0.0"}}`,
		"packages/cart/index.js":     `exports.total = 5 + require("@shop/tax").rate;` + "\n",
		"cart.test.js":               `test("total", () => expect(require("@shop/cart").total).toBe(10));`,
	})
	r := u.Fix("--test", "npm test")
	u.Is(r, contract.Verified)
	require.Contains(t, r.Stderr, "installing dependencies")
	require.Equal(t, "packages/cart/index.js\npackages/tax/index.js", u.Git("diff", "--name-only", "HEAD", r.Branch))
}

func TestAFixThatNeedsANewDependencyEndsAndSaysSo(t *testing.T) {
	u := newUser(t, "median", replies(edit("stats.py", middle, "    import orderly\n"+middle), "Done.", edit("requirements.txt", "", "orderly")))
	r := u.Fix()
	u.Is(r, contract.Unverified)
	require.Contains(t, lastMessage(u.server.Requests()[2]), "imports orderly, which is not installed")
	require.Regexp(t, `needs a new dependency \(orderly\).* change to requirements.txt`, r.Proof.Reasons[0])
	require.Equal(t, 1, r.Attempts)
}

func TestAFixWhoseTestsNeedPostgresIsVerified(t *testing.T) {
	u := newUser(t, "median", replies(edit("query.py", `SQL = "select 7 / 2"`, `SQL = "select 7 / 2.0"`), bash("pytest -q tests/test_query.py")))
	u.Commit(map[string]string{
		"hydra.config.json": `{"services": ["postgres"], "test": "pytest tests/test_query.py"}`,
		"query.py":          `SQL = "select 7 / 2"` + "\n",
		"tests/test_query.py": `import subprocess, query
def test_half():
    assert float(subprocess.check_output(["psql", "-qAt", "-c", "create table once ()", "-c", query.SQL])) == 3.5
`,
	})
	u.Is(u.Fix(), contract.Verified)
	require.Contains(t, lastMessage(u.server.Requests()[2]), "1 passed", "the model's own test run gets a fresh database too")
	u.LeftNothing()
}
