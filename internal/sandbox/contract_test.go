package sandbox_test

import (
	"context"
	"crypto/rand"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"hydranet/internal/sandbox"
	"hydranet/internal/sandbox/sandboxtest"
)

func connect(ctx context.Context, name string) (sandbox.Backend, error) {
	if name == sandbox.BackendDocker {
		return sandbox.NewDocker(ctx)
	}
	return sandbox.NewBubblewrap()
}

// user holds one back end and the spec that its sandboxes start from.
type user struct {
	*testing.T
	backend sandbox.Backend
	spec    sandbox.Spec
	box     sandbox.Sandbox
}

// onBothBackends runs one promise of the contract against Docker and bubblewrap.
func onBothBackends(t *testing.T, test func(u *user)) {
	for _, name := range sandboxtest.Backends {
		t.Run(name, func(t *testing.T) {
			backend, err := connect(t.Context(), name)
			require.NoError(t, err, "run `make setup` first")
			test(&user{T: t, backend: backend, spec: sandbox.Spec{
				Dir: sandboxtest.Folder(t, nil), Image: sandboxtest.Image, Owner: sandbox.Owner{Home: rand.Text(), Run: "run"},
			}})
		})
	}
}

func (u *user) start() sandbox.Sandbox {
	u.Helper()
	box, err := u.backend.Start(u.Context(), u.spec)
	require.NoError(u, err)
	u.Cleanup(func() { require.NoError(u, box.Close()) })
	u.box = box
	return box
}

func (u *user) exec(command sandbox.Command) sandbox.Result {
	u.Helper()
	if u.box == nil {
		u.start()
	}
	result, err := u.box.Exec(u.Context(), command)
	require.NoError(u, err)
	return result
}

func (u *user) run(script string) sandbox.Result {
	u.Helper()
	return u.exec(sandbox.Command{Script: script, Timeout: time.Minute})
}

func (u *user) waitForFile(name string) {
	u.Helper()
	require.Eventually(u, func() bool {
		_, err := os.Stat(filepath.Join(u.spec.Dir, name))
		return err == nil
	}, time.Minute, 5*time.Millisecond)
}

// hostRuns reports whether any process on the host has the word on its command line.
func hostRuns(word string) bool {
	files, _ := filepath.Glob("/proc/[0-9]*/cmdline")
	for _, file := range files {
		if text, _ := os.ReadFile(file); strings.Contains(string(text), word) {
			return true
		}
	}
	return false
}

// uniqueSleep returns a duration by which one sleep can be told from all others.
func uniqueSleep() string { return fmt.Sprintf("999.%d", time.Now().UnixNano()) }

func TestStreamsAndExitCodesAreTrue(t *testing.T) {
	onBothBackends(t, func(u *user) {
		for script, want := range map[string]sandbox.Result{
			"printf out; printf err >&2; exit 3":            {ExitCode: 3, Stdout: "out", Stderr: "err"},
			"echo a >/dev/stdout; echo b >/dev/stderr":      {Stdout: "a\n", Stderr: "b\n"},
			`printf '\0\377\r\n'`:                           {Stdout: "\x00\xff\r\n"},
			"cat <<'END'\nit's $HOME `x` \\ é\nEND":         {Stdout: "it's $HOME `x` \\ é\n"},
			"[[ a == a ]] && pwd":                           {Stdout: "/workspace\n"},
			"kill -SEGV $$":                                 {ExitCode: 139},
			"exit 124":                                      {ExitCode: 124},
			"exec >&- 2>&-; exit 255":                       {ExitCode: 255},
			"trap 'echo caught' INT; kill -INT $$":          {Stdout: "caught\n"},
			"yes | head -1":                                 {Stdout: "y\n"},
			"":                                              {},
			": " + strings.Repeat("x", 1<<20) + "; echo ok": {Stdout: "ok\n"},
		} {
			require.Equal(u, want, u.run(script), "%.60s", script)
		}
		require.Equal(u, 127, u.run("no-such-program").ExitCode)
		require.Equal(u, 2, u.run("echo 'unclosed").ExitCode)
		require.Contains(u, u.run("echo \x00").Stderr, "NUL")
	})
}

func TestFilesLastBetweenCommandsButShellStateDoesNot(t *testing.T) {
	onBothBackends(t, func(u *user) {
		u.spec.Env = []string{"ALWAYS=a b"}
		first := u.exec(sandbox.Command{Script: `echo "$ONCE" >/tmp/kept; export LEFT=1; cd /tmp`, Env: []string{"ONCE=it's\n$x"}})
		require.Zero(u, first.ExitCode)
		require.Equal(u, "it's\n$x\n/workspace a b\n", u.run(`cat /tmp/kept; echo "$PWD$LEFT$ONCE $ALWAYS"`).Stdout)

		_, err := u.box.Exec(u.Context(), sandbox.Command{Env: []string{"no good=1"}})
		require.ErrorContains(u, err, `"no good"`)
	})
}

func TestCommandsAreNotRootAndTheirFilesBelongToTheHostUser(t *testing.T) {
	onBothBackends(t, func(u *user) {
		result := u.run("touch made; id -u; grep -E '^(CapEff|CapBnd|NoNewPrivs)' /proc/self/status")
		uid, _ := sandbox.HostUser()
		require.NotZero(u, uid)
		require.Equal(u, fmt.Sprintf("%d\nCapEff:\t%016d\nCapBnd:\t%016d\nNoNewPrivs:\t1\n", uid, 0, 0), result.Stdout)
		info, err := os.Stat(filepath.Join(u.spec.Dir, "made"))
		require.NoError(u, err)
		require.EqualValues(u, uid, info.Sys().(*syscall.Stat_t).Uid)
	})
}

func TestProbesThatWorkOnTheHostFailInTheSandbox(t *testing.T) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	require.NoError(t, err)
	defer listener.Close()
	home, outside, secret := t.TempDir(), t.TempDir(), rand.Text()
	require.NoError(t, os.WriteFile(filepath.Join(home, "planted"), []byte(secret), 0o644))
	t.Setenv("HOME", home)
	t.Setenv("HYDRA_TEST_SECRET", secret)
	probes := map[string]string{
		"reach a listener":          fmt.Sprintf("exec 3<>/dev/tcp/127.0.0.1/%d", listener.Addr().(*net.TCPAddr).Port),
		"write outside":             "touch " + outside + "/written",
		"read the home folder":      "cat " + home + "/planted ~/planted 2>/dev/null | grep -q .",
		"read a variable":           `test -n "$HYDRA_TEST_SECRET"`,
		"read variables from /proc": "grep -qs HYDRA_TEST_SECRET= /proc/[0-9]*/environ",
	}
	for name, probe := range probes {
		require.NoError(t, exec.Command("bash", "-c", probe).Run(), "the control could not %s", name)
	}
	onBothBackends(t, func(u *user) {
		for name, probe := range probes {
			require.NotZero(u, u.run(probe).ExitCode, "a command could %s", name)
		}
	})
}

func TestOnlyTheWorkspaceAndScratchAreWritable(t *testing.T) {
	onBothBackends(t, func(u *user) {
		tools := sandboxtest.Folder(u, map[string]string{"tool": "1"})
		u.spec.Mounts = []sandbox.Mount{{Source: tools, Target: "/opt/deep/tools"}, {Source: tools, Target: "/workspace/deps"}}
		writable := u.run(`for d in / /usr /etc /dev /opt/deep/tools deps . /tmp ~; do touch $d/probe 2>/dev/null && echo $d; done`)
		require.Equal(u, ".\n/tmp\n/tmp/home\n", writable.Stdout)
		require.Equal(u, "11", u.run("cat /opt/deep/tools/tool deps/tool").Stdout)
	})
}

func TestAFileThatOnlyRootMayReadStaysClosed(t *testing.T) {
	onBothBackends(t, func(u *user) {
		dir := sandboxtest.Folder(u, map[string]string{"open": "1"})
		// An ordinary user cannot make a file of root's, but one without permissions tests the same lack of privilege.
		mode := os.FileMode(0)
		if os.Geteuid() == 0 {
			mode = 0o600
		}
		require.NoError(u, os.WriteFile(filepath.Join(dir, "closed"), []byte("2"), mode))
		u.spec.Mounts = []sandbox.Mount{{Source: dir, Target: "/opt/files"}}
		result := u.run("cat /opt/files/open /opt/files/closed")
		require.Equal(u, "1", result.Stdout)
		require.Contains(u, result.Stderr, "Permission denied")
	})
}

func TestLoopbackWorksInside(t *testing.T) {
	onBothBackends(t, func(u *user) {
		result := u.run(`python3 -c "
import socket
server = socket.create_server(('localhost', 0))
socket.create_connection((socket.gethostname(), server.getsockname()[1]))"`)
		require.Zero(u, result.ExitCode, result.Stderr)
	})
}

func TestTimeoutKillsTheWholeProcessTree(t *testing.T) {
	onBothBackends(t, func(u *user) {
		nap := uniqueSleep()
		result := u.exec(sandbox.Command{
			Script:  fmt.Sprintf("echo before; trap '' TERM; (setsid sleep %[1]s &); nohup sleep %[1]s & sleep %[1]s", nap),
			Timeout: 2 * time.Second,
		})
		require.Equal(u, sandbox.Result{ExitCode: sandbox.ExitTimedOut, Stdout: "before\n", TimedOut: true}, result)
		require.False(u, hostRuns(nap))
		require.Equal(u, sandbox.Result{Stdout: "next\n"}, u.run("echo next"))
	})
}

func TestCancellingKillsTheCommandAndReturnsTheCause(t *testing.T) {
	onBothBackends(t, func(u *user) {
		box, nap := u.start(), uniqueSleep()
		ctx, cancel := context.WithCancel(u.Context())
		failed := make(chan error)
		go func() {
			_, err := box.Exec(ctx, sandbox.Command{Script: "touch started; sleep " + nap})
			failed <- err
		}()
		u.waitForFile("started")
		cancel()
		require.ErrorIs(u, <-failed, context.Canceled)
		require.False(u, hostRuns(nap))
	})
}

func TestAFloodIsBoundedAndDoesNotDelayTheTimeout(t *testing.T) {
	onBothBackends(t, func(u *user) {
		u.start()
		var before, after runtime.MemStats
		runtime.ReadMemStats(&before)
		result := u.exec(sandbox.Command{Script: "echo first; head -c 300M /dev/zero; echo last", MaxOutput: 1000})
		runtime.ReadMemStats(&after)
		require.True(u, result.Truncated)
		require.Regexp(u, `^first\n\x00+\n\[\.\.\. 314571811 bytes omitted \.\.\.\]\n\x00+last\n$`, result.Stdout)
		require.Less(u, after.TotalAlloc-before.TotalAlloc, uint64(10<<20))

		endless := u.exec(sandbox.Command{Script: "yes & yes >&2", Timeout: time.Second, MaxOutput: 1000})
		require.True(u, endless.TimedOut)
		require.Less(u, len(endless.Stdout)+len(endless.Stderr), 2200)
	})
}

func TestAPromptFailsAtOnce(t *testing.T) {
	onBothBackends(t, func(u *user) {
		for _, script := range []string{"read -p 'Continue? ' answer", "read answer </dev/tty", "python3 -c 'input()'", "test -t 1"} {
			require.Equal(u, 1, u.run(script).ExitCode, script)
		}
	})
}

func TestBackgroundProcessesLiveOnWithoutSpillingIntoLaterOutput(t *testing.T) {
	onBothBackends(t, func(u *user) {
		require.True(u, u.run("(until [ -e go ]; do sleep 0.01; done; seq 100000; seq 9 >&2; touch done; sleep 999) &").Background)
		later := u.run("touch go; until [ -e done ]; do sleep 0.01; done; echo mine")
		require.Equal(u, sandbox.Result{Stdout: "mine\n", Background: true}, later)
	})
}

func TestCarelessKillsCostOneCommand(t *testing.T) {
	onBothBackends(t, func(u *user) {
		for _, script := range []string{
			"trap 'kill 0' EXIT", "kill -9 -1", "kill -9 1", "kill -9 0", "pkill -9 cat", "pkill sh", "rm -rf /tmp/* /run/hydra/*",
		} {
			require.False(u, u.run(script).TimedOut, script)
			require.Equal(u, sandbox.Result{Stdout: "alive\n"}, u.run("echo alive"), script)
		}
	})
}

func TestRunningOutOfMemoryIsReportedAsSuch(t *testing.T) {
	onBothBackends(t, func(u *user) {
		u.spec.Limits.Memory = 100 << 20
		result := u.run(`python3 -c "import time; hoard = b'x' * (400 << 20); time.sleep(50)"`)
		require.True(u, result.OutOfMemory)
		require.Equal(u, sandbox.ExitKilled, result.ExitCode)
		require.Equal(u, sandbox.Result{ExitCode: 1}, u.run("false"))
	})
}

func TestTooManyProcessesCostOneCommand(t *testing.T) {
	onBothBackends(t, func(u *user) {
		u.spec.Limits.Processes = 40
		result := u.run(`python3 -c "
import subprocess
children = []
try:
    for _ in range(200):
        children.append(subprocess.Popen(['sleep', '50']))
    children[0].wait()
finally:
    for child in children:
        child.kill()
        child.wait()"`)
		require.NotZero(u, result.ExitCode)
		require.Regexp(u, "temporarily unavailable|more processes", result.Stderr)
		require.Equal(u, sandbox.Result{Stdout: "alive\n"}, u.run("echo alive"))
	})
}

func TestAMountNeverFollowsALinkInTheWorkspace(t *testing.T) {
	onBothBackends(t, func(u *user) {
		outside := t.TempDir()
		require.NoError(u, os.Symlink(outside, filepath.Join(u.spec.Dir, "package")))
		u.spec.Mounts = []sandbox.Mount{{Source: t.TempDir(), Target: "/workspace/package/node_modules"}}
		u.start()
		require.NoDirExists(u, filepath.Join(outside, "node_modules"))
	})
}

func TestMountsThatWouldExposeTheHostAreRefused(t *testing.T) {
	dir := t.TempDir()
	home := filepath.Join(dir, "users", "me")
	require.NoError(t, os.MkdirAll(home, 0o755))
	require.NoError(t, os.Symlink(home, filepath.Join(dir, "link")))
	socket, err := net.Listen("unix", filepath.Join(dir, "s"))
	require.NoError(t, err)
	defer socket.Close()
	t.Setenv("HOME", home)
	onBothBackends(t, func(u *user) {
		for _, source := range []string{"/", home, filepath.Dir(home), filepath.Join(dir, "link"), socket.Addr().String()} {
			u.spec.Mounts = []sandbox.Mount{{Source: source, Target: "/opt/x"}}
			_, err := u.backend.Start(u.Context(), u.spec)
			require.ErrorContains(u, err, "refusing to mount "+source)
		}
	})
}
