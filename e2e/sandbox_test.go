package e2e

import (
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"hydranet/internal/contract"
	"hydranet/internal/model"
	"hydranet/internal/model/modeltest"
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
