package e2e

import (
	"bytes"
	"encoding/json"
	"flag"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"hydranet/internal/contract"
	"hydranet/internal/propose/demo"
	"hydranet/internal/propose/model"
	"hydranet/internal/propose/model/modeltest"
	"hydranet/internal/runs"
	"hydranet/internal/runs/engine"
	"hydranet/internal/runs/store"
	"hydranet/internal/sandbox"
	"hydranet/internal/sandbox/sandboxtest"
)

// patience bounds every wait. It only turns a hang into a failure; no test measures time.
var patience = 6 * time.Minute

var binary string

func TestMain(m *testing.M) {
	flag.DurationVar(&patience, "patience", patience, "how long a test waits for anything")
	dir, err := os.MkdirTemp("", "hydra-e2e-")
	if err != nil {
		panic(err)
	}
	if binary = os.Getenv("HYDRA_TEST_BINARY"); binary == "" {
		install := exec.Command("go", "install", "./cmd/hydra")
		install.Dir, install.Env = "..", append(os.Environ(), "GOBIN="+dir)
		if out, err := install.CombinedOutput(); err != nil {
			panic(fmt.Sprintf("%v\n%s", err, out))
		}
		binary = filepath.Join(dir, "hydra")
	}
	sharedHome = filepath.Join(dir, "shared")
	code := m.Run()
	stopSharedEngine()
	_ = os.RemoveAll(dir)
	os.Exit(code)
}

// user has a home folder, a repository and a model server.
type user struct {
	testing.TB
	home, repo string
	env        []string
	server     *modeltest.Server
	// via is put in front of every hydra command.
	via []string
	// guest is set for a user of the shared engine.
	guest bool
	// separate is the Temporal server of a user who has no embedded engine.
	separate *os.Process
}

func newUser(t *testing.T, example string, script func(model.Request) modeltest.Response) *user {
	t.Parallel()
	return newSerialUser(t, example, script)
}

func newSerialUser(t testing.TB, example string, script func(model.Request) modeltest.Response) *user {
	dir := t.TempDir()
	u := &user{TB: t, home: filepath.Join(dir, "hydra home"), repo: filepath.Join(dir, "repo"), server: modeltest.Serve(t, script)}
	u.env = append(u.server.Env(), "PATH="+sandboxtest.Path(t), "HOME="+dir, "HYDRA_HOME="+u.home, "HYDRA_SANDBOX=bubblewrap", "HYDRA_MODEL=ollama/scripted", "HYDRA_SEARCH=converse", "DOCKER_HOST="+os.Getenv("DOCKER_HOST"))
	require.NoError(t, demo.Create(t.Context(), example, u.repo))
	t.Cleanup(func() { _ = u.guest || u.KillEngine() })
	return u
}

// Write changes the working tree.
func (u *user) Write(files map[string]string) {
	for name, content := range files {
		path := filepath.Join(u.repo, name)
		require.NoError(u, os.MkdirAll(filepath.Dir(path), 0o755))
		require.NoError(u, os.WriteFile(path, []byte(content), 0o644))
	}
}

// Commit changes the repository.
func (u *user) Commit(files map[string]string) {
	u.Write(files)
	u.Git("add", "-A")
	u.Git("commit", "-qm", "change")
}

func (u *user) Git(args ...string) string {
	u.Helper()
	cmd := exec.Command("git", append([]string{"-c", "user.name=Test", "-c", "user.email=test@localhost"}, args...)...)
	cmd.Dir, cmd.Env = u.repo, append(slices.Clone(u.env), "GIT_OPTIONAL_LOCKS=0")
	out, err := cmd.CombinedOutput()
	require.NoError(u, err, "git %v: %s", args, out)
	return strings.TrimSpace(string(out))
}

type process struct {
	*user
	cmd            *exec.Cmd
	stdout, stderr syncBuffer
	exited         chan struct{}
}

type syncBuffer struct {
	mu  sync.Mutex
	buf bytes.Buffer
}

func (b *syncBuffer) Write(p []byte) (int, error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.buf.Write(p)
}

func (b *syncBuffer) String() string {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.buf.String()
}

func (u *user) Start(args ...string) *process {
	line := slices.Concat(u.via, []string{binary}, args)
	p := &process{user: u, cmd: exec.Command(line[0], line[1:]...), exited: make(chan struct{})}
	p.cmd.Dir, p.cmd.Env, p.cmd.Stdout, p.cmd.Stderr = filepath.Dir(u.repo), u.env, &p.stdout, &p.stderr
	p.cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	require.NoError(u, p.cmd.Start())
	go func() { _ = p.cmd.Wait(); close(p.exited) }()
	u.Cleanup(p.Kill)
	return p
}

func (u *user) StartFix(flags ...string) *process {
	return u.Start(append([]string{"fix", "--json", "--repo", u.repo, "--issue", filepath.Join(u.repo, "ISSUE.md")}, flags...)...)
}

func (u *user) Fix(flags ...string) result  { return u.StartFix(flags...).Wait() }
func (u *user) Hydra(args ...string) result { return u.Start(args...).Wait() }
func (u *user) Resume() result              { return u.Hydra("resume", "last", "--json") }

// OK runs a command that must succeed, and returns its output.
func (u *user) OK(args ...string) string {
	u.Helper()
	r := u.Hydra(args...)
	require.Zero(u, r.Code, "%v: %s", args, r.Stderr+r.Stdout)
	return r.Stdout
}

type result struct {
	runs.Report
	Code           int
	Stdout, Stderr string
}

func (p *process) Wait() result {
	p.Helper()
	select {
	case <-p.exited:
	case <-time.After(patience):
		_ = p.cmd.Process.Signal(syscall.SIGQUIT)
		<-p.exited
		p.Fatalf("%v hangs:\n%s", p.cmd.Args, p.stderr.String())
	}
	r := result{Code: p.cmd.ProcessState.ExitCode(), Stdout: p.stdout.String(), Stderr: p.stderr.String()}
	if strings.HasPrefix(r.Stdout, `{"run"`) {
		require.NoError(p, json.Unmarshal([]byte(r.Stdout), &r.Report))
	}
	return r
}

func (p *process) Kill() {
	_ = p.cmd.Process.Kill()
	<-p.exited
}

// Sees waits for text in the live view.
func (p *process) Sees(text string) {
	p.Helper()
	p.Until("the live view shows "+text, func() bool { return strings.Contains(p.stderr.String(), text) })
}

func (u *user) Until(what string, holds func() bool) {
	u.Helper()
	deadline := time.Now().Add(patience)
	for asked := time.Now(); !holds(); asked = time.Now() {
		require.True(u, time.Now().Before(deadline), "waited in vain until %s", what)
		// A check that starts a process would otherwise take a core from what it waits for.
		time.Sleep(10*time.Millisecond + min(2*time.Since(asked), 500*time.Millisecond))
	}
}

// Is checks a run's verdict and exit code.
func (u *user) Is(r result, verdict contract.Verdict) {
	u.Helper()
	require.Equal(u, verdict, r.Verdict, "%s\n%s", r.Stderr, r.Stdout)
	require.Equal(u, map[contract.Verdict]int{contract.Verified: 0, contract.Failed: 1, contract.Unverified: 3}[verdict], r.Code, r.Stderr)
}

// KillEngine kills the engine of this user's home, and reports whether there was one.
func (u *user) KillEngine() bool {
	require.False(u, u.guest, "this story needs an engine of its own")
	files := engine.FilesIn(u.home)
	endpoint, running := files.Running()
	if running {
		_ = syscall.Kill(endpoint.PID, syscall.SIGKILL)
		u.Until("the engine is gone", func() bool { now, up := files.Running(); return !up || now != endpoint })
	}
	return running
}

// Events reads the last run's log, and checks that it has no gap.
func (u *user) Events(types ...contract.EventType) []contract.Event {
	u.Helper()
	var events []contract.Event
	for i, line := range strings.Split(strings.TrimSpace(u.OK("log", "last", "--json")), "\n") {
		var e contract.Event
		require.NoError(u, json.Unmarshal([]byte(line), &e))
		require.Equal(u, i+1, e.Seq)
		if len(types) == 0 || slices.Contains(types, e.Type) {
			events = append(events, e)
		}
	}
	return events
}

func (u *user) Sandboxes() []sandbox.Info {
	home, err := store.OpenHome(u.home)
	require.NoError(u, err)
	return sandbox.List(u.Context(), home.ID)
}

// LeftNothing checks that no sandbox and no working folder remains.
func (u *user) LeftNothing() {
	u.Helper()
	require.Empty(u, u.Sandboxes())
	folders, _ := filepath.Glob(filepath.Join(u.home, "runs", "*", "work", "*"))
	require.Empty(u, folders)
}
