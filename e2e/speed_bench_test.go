package e2e

import (
	"flag"
	"fmt"
	"os/exec"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"hydranet/internal/agent"
	"hydranet/internal/contract"
	"hydranet/internal/model"
	"hydranet/internal/model/modeltest"
	"hydranet/internal/sandbox/sandboxtest"
)

var treeFiles = flag.Int("files", 6700, "the size of the benchmarks' tree; django has about 6,700 files")

// Grow adds files, three to a folder.
func (u *user) Grow() {
	files := map[string]string{}
	for i := range *treeFiles {
		files[fmt.Sprintf("app%d/pkg%d/mod%d/data%d.txt", i/300, i/30%10, i/3%10, i)] = fmt.Sprintln("file", i)
	}
	u.Git("config", "gc.auto", "0")
	u.Commit(files)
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

// BenchmarkDurableStep sets `true` in a Docker sandbox, with its snapshot, its checkpoint and their history,
// against a bare `docker exec`. The two take turns: the model's stand-in runs the latter.
func BenchmarkDurableStep(b *testing.B) {
	started, err := exec.Command("docker", "run", "--detach", "--rm", "--network", "none", "--entrypoint", "sleep", sandboxtest.Image, "3600").Output()
	require.NoError(b, err)
	container := strings.TrimSpace(string(started))
	defer func() { _ = exec.Command("docker", "rm", "--force", container).Run() }()
	const turns = 8
	bare := make(chan time.Duration, turns*agent.MaxActions)
	u := newSerialUser(b, "median", func(model.Request) modeltest.Response {
		for range agent.MaxActions {
			if before := time.Now(); exec.Command("docker", "exec", container, "true").Run() == nil {
				bare <- time.Since(before)
			}
		}
		var reply string
		for i := range agent.MaxActions {
			reply += bash(fmt.Sprint("true ", i))
		}
		return say(reply)
	})
	u.Grow()
	u.Fix("--sandbox", "docker", "--image", sandboxtest.Image, "--reaper=false", "--max-steps", fmt.Sprint(turns*(agent.MaxActions+1)))
	close(bare)
	var execs, steps, checkpoints []time.Duration
	for took := range bare {
		execs = append(execs, took)
	}
	events := u.Events(contract.ToolCalled, contract.ToolResult, contract.CheckpointCreated)
	for i, e := range events[:len(events)-2] {
		if e.Type == contract.ToolCalled && e.Tool == contract.SandboxExec {
			steps, checkpoints = append(steps, events[i+1].Time.Sub(e.Time)), append(checkpoints, events[i+2].Time.Sub(e.Time))
		}
	}
	b.ReportMetric(milliseconds(execs, 0.5), "docker-exec-ms")
	b.ReportMetric(milliseconds(steps, 0.5), "step-ms")
	b.ReportMetric(milliseconds(checkpoints, 0.5), "step+checkpoint-ms")
	b.ReportMetric(milliseconds(steps, 0.5)/milliseconds(execs, 0.5), "step/exec")
	b.ReportMetric(milliseconds(checkpoints, 0.5)/milliseconds(execs, 0.5), "step+checkpoint/exec")
}
