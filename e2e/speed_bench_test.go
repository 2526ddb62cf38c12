package e2e

import (
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"hydranet/internal/code/workspace"
	"hydranet/internal/contract"
	"hydranet/internal/propose/conversation"
	"hydranet/internal/propose/model"
	"hydranet/internal/propose/model/modeltest"
	"hydranet/internal/sandbox"
	"hydranet/internal/sandbox/environment"
	"hydranet/internal/sandbox/executor"
	"hydranet/internal/sandbox/sandboxtest"
)

var treeFiles = flag.Int("files", 6700, "the size of the benchmarks' tree; django has about 6,700 files")

// Grow makes the repository as large as django's.
func (u *user) Grow() { u.growTo(*treeFiles) }

// growTo adds files in django's shape: three folders deep, three files to a folder, 5 kB to a file.
func (u *user) growTo(count int) {
	files := map[string]string{}
	for i := range count {
		files[grownFile(i)] = strings.Repeat(fmt.Sprintf("line of file %11d\n", i), 200)
	}
	u.Git("config", "gc.auto", "0")
	u.Commit(files)
}

func grownFile(i int) string {
	return fmt.Sprintf("app%d/pkg%d/mod%d/data%d.txt", i/300, i/30%10, i/3%10, i)
}

func milliseconds(samples []time.Duration, quantile float64) float64 {
	return float64(slices.Sorted(slices.Values(samples))[int(quantile*float64(len(samples)-1))]) / 1e6
}

// BenchmarkResume times `hydra resume` up to the moment when the interrupted model call arrives again,
// with a history of about 1,500 events to replay.
func BenchmarkResume(b *testing.B) {
	arrived := make(chan time.Time, 1)
	u := newSerialUser(b, "median", func(req model.Request) modeltest.Response {
		if turn(req) < 50 {
			return say(bash(fmt.Sprint("echo ", turn(req))))
		}
		arrived <- time.Now()
		return modeltest.Response{Stall: true}
	})
	u.Grow()
	worker := u.StartFix("--reaper=false")
	<-arrived
	samples := map[string][]time.Duration{}
	for b.Loop() {
		for _, killed := range []string{"command", "engine-too"} {
			if worker.Kill(); killed != "command" {
				u.KillEngine()
			}
			started := time.Now()
			worker = u.Start("resume", "last")
			samples[killed] = append(samples[killed], (<-arrived).Sub(started))
		}
	}
	worker.Kill()
	for killed, times := range samples {
		b.ReportMetric(milliseconds(times, 0.5), killed+"-median-ms")
		b.ReportMetric(milliseconds(times, 1), killed+"-worst-ms")
	}
}

// timings holds the samples of a benchmark by name.
type timings map[string][]time.Duration

func (t timings) take(name string, do func()) {
	started := time.Now()
	do()
	t[name] = append(t[name], time.Since(started))
}

func (t timings) median(name string) float64 { return milliseconds(t[name], 0.5) }

// compare reports two medians and their ratio.
func (t timings) compare(b *testing.B, ours, theirs string) {
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(t.median(ours), ours+"-ms")
	b.ReportMetric(t.median(theirs), theirs+"-ms")
	b.ReportMetric(t.median(ours)/t.median(theirs), ours+"/"+theirs)
}

// megabytes reads a field of a process's status, such as VmRSS. It is 0 once the process has ended.
func megabytes(pid int, field string) float64 {
	status, _ := os.ReadFile(fmt.Sprintf("/proc/%d/status", pid))
	_, rest, _ := strings.Cut(string(status), field+":")
	var kilobytes float64
	_, _ = fmt.Sscan(rest, &kilobytes)
	return kilobytes / 1024
}

// BenchmarkSandbox is `make bench`. Each part takes its own samples, in turns with its rival, so once is enough.
func BenchmarkSandbox(b *testing.B) {
	var small, large stepCost
	b.Run("step", func(b *testing.B) { small = benchmarkStep(b, *treeFiles) })
	b.Run("step-at-10x", func(b *testing.B) {
		if large = benchmarkStep(b, 10**treeFiles); small.time > 0 {
			b.ReportMetric(large.time/small.time, "time/1x")
			b.ReportMetric(large.memory/small.memory, "memory/1x")
		}
	})
	b.Run("turn", benchmarkTurn)
	b.Run("git", benchmarkAgainstGit)
	for _, backend := range sandboxtest.Backends {
		b.Run("warm/"+backend, func(b *testing.B) { benchmarkWarmStart(b, backend) })
		b.Run("flood/"+backend, func(b *testing.B) { benchmarkFlood(b, backend) })
	}
}

// stepCost is a step's time as a multiple of `docker exec`, and the megabytes that hydra holds between steps.
type stepCost struct{ time, memory float64 }

// benchmarkStep sets `true` in a Docker sandbox, with its snapshot, its checkpoint and their history, against a
// bare `docker exec`. The scripted model runs the latter between its turns.
func benchmarkStep(b *testing.B, files int) stepCost {
	const turns = 8
	container := docker(b, "run", "--detach", "--rm", "--network", "none", "--entrypoint", "sleep", sandboxtest.Image, "3600")
	defer docker(b, "rm", "--force", container)
	asked, answer := make(chan int), make(chan string)
	u := newSerialUser(b, "median", func(req model.Request) modeltest.Response {
		asked <- turn(req)
		return say(<-answer)
	})
	u.growTo(files)
	fix := u.StartFix("--sandbox", "docker", "--image", sandboxtest.Image, "--reaper=false", "--warm", "0", "--test", "", "--suite", "exit 0",
		"--history-limit", "20000", "--max-steps", fmt.Sprint(turns*(conversation.MaxActions+1)))
	took, cost := timings{}, stepCost{}
	for range turns {
		var reply string
		select {
		case turn := <-asked:
			for i := range conversation.MaxActions {
				took.take("exec", func() { docker(b, "exec", container, "true") })
				reply += bash(fmt.Sprint("true ", turn, i))
			}
		case <-fix.exited:
			b.Fatal(fix.stderr.String())
		}
		cost.memory = megabytes(fix.cmd.Process.Pid, "VmRSS")
		answer <- reply
	}
	fix.Wait()
	events := u.Events(contract.ToolCalled, contract.ToolResult, contract.CheckpointCreated)
	for i, e := range events[:len(events)-2] {
		if e.Type == contract.ToolCalled && e.Tool == contract.SandboxExec {
			require.Equal(b, "exit code 0", events[i+1].Summary)
			require.Equal(b, contract.CheckpointCreated, events[i+2].Type)
			took["command"] = append(took["command"], events[i+1].Time.Sub(e.Time))
			took["step"] = append(took["step"], events[i+2].Time.Sub(e.Time))
		}
	}
	took.compare(b, "command", "exec")
	took.compare(b, "step", "exec")
	b.ReportMetric(cost.memory, "resident-MB")
	cost.time = took.median("step") / took.median("exec")
	return cost
}

// benchmarkTurn sets half the time between two model calls of a whole run, with default settings, against a bare
// `docker exec`. A turn is two steps: the call, and `true` with its checkpoint and its score.
func benchmarkTurn(b *testing.B) {
	const turns = 40
	container := docker(b, "run", "--detach", "--rm", "--network", "none", "--entrypoint", "sleep", sandboxtest.Image, "3600")
	defer docker(b, "rm", "--force", container)
	asked, answer := make(chan time.Time), make(chan string)
	u := newSerialUser(b, "median", func(model.Request) modeltest.Response {
		asked <- time.Now()
		return say(<-answer)
	})
	u.Grow()
	fix := u.StartFix("--sandbox", "docker", "--image", sandboxtest.Image, "--reaper=false", "--test", "", "--suite", "exit 0", "--max-steps", fmt.Sprint(2*turns))
	took := timings{}
	var answered time.Time
	for turn := range turns {
		select {
		case at := <-asked:
			if turn > 0 {
				took["half-turn"] = append(took["half-turn"], at.Sub(answered)/2)
			}
		case <-fix.exited:
			b.Fatal(fix.stderr.String())
		}
		took.take("exec", func() { docker(b, "exec", container, "true") })
		answered = time.Now()
		answer <- bash(fmt.Sprint("true ", turn))
	}
	fix.Wait()
	took.compare(b, "half-turn", "exec")
}

// grownCopy makes a large repository, and opens a private copy of it as a run would.
func grownCopy(b *testing.B) (*user, *executor.Executor) {
	u := newSerialUser(b, "median", noModel)
	u.Grow()
	origin, err := workspace.Inspect(b.Context(), u.repo)
	require.NoError(b, err)
	require.NoError(b, workspace.Copy(b.Context(), &origin, filepath.Join(u.home, "repo")))
	e := &executor.Executor{Origin: origin, Dir: filepath.Join(u.home, "work"), Owner: sandbox.Owner{Home: u.home}}
	e.Repo, err = workspace.Open(filepath.Join(u.home, "repo"))
	require.NoError(b, err)
	e.Rules, err = e.Repo.Rules(origin.Base.Tree, nil)
	require.NoError(b, err)
	b.Cleanup(func() {
		e.Release()
		require.NoError(b, e.Repo.Close())
	})
	return u, e
}

// benchmarkAgainstGit takes turns with the git command, on the same tree and the same edits.
func benchmarkAgainstGit(b *testing.B) {
	u, e := grownCopy(b)
	folder, err := e.Repo.Checkout(e.Dir, e.Origin.Base.Tree, e.Rules, workspace.Owner{})
	require.NoError(b, err)
	defer func() { require.NoError(b, folder.Remove()) }()
	time.Sleep(time.Second) // neither trusts a stamp that is this new
	took, at := timings{}, e.Origin.Base
	for i := range 40 {
		name := grownFile(i * *treeFiles / 40)
		for _, dir := range []string{u.repo, folder.Dir()} {
			content, err := os.ReadFile(filepath.Join(dir, name))
			require.NoError(b, err)
			require.NoError(b, os.WriteFile(filepath.Join(dir, name), append(content, "an edit\n"...), 0o644))
		}
		before := at
		took.take("git-commit", func() { u.Git("add", "-A"); u.Git("commit", "-qm", "edit") })
		took.take("checkpoint", func() {
			at.Tree, _, err = folder.Snapshot()
			require.NoError(b, err)
			at.Commit, err = e.Repo.Checkpoint(contract.CheckpointInput{Attempt: 1, Parent: before.Commit, Tree: at.Tree, Time: time.Now()})
			require.NoError(b, err)
		})
		require.Equal(b, u.Git("rev-parse", "HEAD^{tree}"), at.Tree)
		took.take("git-diff", func() { require.Contains(b, u.Git("diff", "HEAD^", "HEAD"), "+an edit") })
		took.take("diff", func() {
			diff, err := e.Repo.Diff(before.Tree, at.Tree)
			require.NoError(b, err)
			require.Contains(b, diff, "+an edit")
		})
	}
	took.compare(b, "checkpoint", "git-commit")
	took.compare(b, "diff", "git-diff")
}

// benchmarkWarmStart times an attempt's first command with its snapshot, from nothing and from the pool.
func benchmarkWarmStart(b *testing.B, backend string) {
	_, e := grownCopy(b)
	options := environment.Options{Backend: backend, Dir: sandboxtest.Folder(b, nil)}
	if backend == sandbox.BackendDocker {
		options.Image = sandboxtest.Image
	}
	var err error
	e.Environment, err = environment.Prepare(b.Context(), options)
	require.NoError(b, err)
	e.Environment.Warm = 1
	took := timings{}
	for range 3 {
		for attempt, name := range []string{"cold", "warm"} {
			took.take(name, func() {
				_, err := e.Exec(b.Context(), executor.Step{Attempt: attempt + 1, Key: "first", Tree: e.Origin.Base.Tree}, sandbox.Command{Script: "true"})
				require.NoError(b, err)
			})
			if name == "cold" {
				time.Sleep(2 * took[name][len(took[name])-1]) // the pool fills, as it would during a model's turn
			}
		}
		e.Release()
	}
	took.compare(b, "warm", "cold")
}

// benchmarkFlood sets hydra's peak memory while a command prints 10 GB against the same for 100 MB.
func benchmarkFlood(b *testing.B, backend string) {
	u := newSerialUser(b, "median", noModel)
	if backend == sandbox.BackendDocker {
		u.env = append(u.env, "HYDRA_SANDBOX=docker", "HYDRA_IMAGE="+sandboxtest.Image)
	}
	peaks := map[string]float64{}
	for _, size := range []string{"100MB", "10GB"} {
		run := u.Start("sandbox", "run", "--repo", u.repo, "--", "yes | head -c "+size)
		for peak := megabytes(run.cmd.Process.Pid, "VmHWM"); peak > 0; peak = megabytes(run.cmd.Process.Pid, "VmHWM") {
			peaks[size] = peak
			time.Sleep(5 * time.Millisecond)
		}
		require.Zero(b, run.Wait().Code)
		b.ReportMetric(peaks[size], size+"-peak-MB")
	}
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(peaks["10GB"]/peaks["100MB"], "10GB/100MB")
}
