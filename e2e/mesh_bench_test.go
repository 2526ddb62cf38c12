package e2e

import (
	"encoding/json"
	"flag"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"hydranet/internal/contract"
	"hydranet/internal/propose/model"
	"hydranet/internal/propose/model/modeltest"
	"hydranet/internal/runs/engine"
	"hydranet/internal/runs/store"
)

var (
	crowds     = flag.String("runs", "10,10,10,100", "how many runs at once BenchmarkClusterThroughput starts, in turn")
	onPostgres = flag.Bool("separate-temporal", false, "run TestChaos and BenchmarkClusterThroughput on Temporal's own server, with Postgres")
)

func peakMemory(pid int) float64 { return megabytes(pid, "VmHWM") }

// BenchmarkClusterThroughput leaves runs with a coordinator whose inference node is drained, and then lets them all go at
// once. The sandbox nodes have a seat for every run. Each is the canonical Reaper run, with a scripted model.
func BenchmarkClusterThroughput(b *testing.B) {
	// A crowd of ten is through so soon that one is a poor yardstick, so all of them so far count.
	var tens float64
	var tensTook time.Duration
	for size := range strings.SplitSeq(*crowds, ",") {
		b.Run(size+" runs", func(b *testing.B) {
			var count int
			_, err := fmt.Sscan(size, &count)
			require.NoError(b, err)
			u := newSerialUser(b, "receipt", fallsForTheSymptom)
			if *onPostgres {
				u.UseSeparateTemporal()
			}
			c := newTeam(u)
			c.JoinThree("--capacity", fmt.Sprint((count+1)/2))
			c.Is(c.Fix(), contract.Verified) // so that a small crowd does not pay more for cold caches than a large one
			warmUp := c.FinishedSteps()
			c.OK("cluster", "drain", "mind")
			for range count {
				require.Zero(b, c.Fix("--detach").Code)
			}
			home, err := store.OpenHome(c.home)
			require.NoError(b, err)
			c.OK("cluster", "drain", "mind", "--undo")
			c.Until("the first run has a seat", func() bool { return c.Node("mind").Load > 0 || len(home.AssignedRuns()) == 0 })
			began, most := time.Now(), 0
			for left := count; left > 0; {
				c.Until("another run ends", func() bool {
					time.Sleep(200 * time.Millisecond)
					most = max(most, c.Node("one").Load+c.Node("two").Load)
					return len(home.AssignedRuns()) < left
				})
				left = len(home.AssignedRuns())
			}
			took := time.Since(began)
			rate := float64(count) / took.Minutes()
			if count == 10 {
				tens, tensTook = tens+10, tensTook+took
			} else if tens > 0 {
				b.ReportMetric(rate/(tens/tensTook.Minutes()), "rate/10")
			}

			var finished []contract.Status
			require.NoError(b, json.Unmarshal([]byte(c.OK("runs", "--verdict", "verified", "--json")), &finished))
			require.Len(b, finished, count+1)
			lost := 0
			for _, run := range finished {
				lost += strings.Count(c.OK("log", run.Run, "--json"), `"NODE_LOST"`)
			}
			for _, m := range c.nodes {
				c.Until(m.name+" is clean", func() bool { return len(m.leftovers()) == 0 })
			}
			running, _ := engine.FilesIn(c.home).Running()
			for unit, value := range map[string]float64{
				"s": took.Seconds(), "runs/min": rate, "activities/s": float64(c.FinishedSteps()-warmUp) / took.Seconds(),
				"at-once": float64(most), "nodes-lost": float64(lost), "ns/op": 0,
				"MB-server": peakMemory(c.serving.cmd.Process.Pid), "MB-engine": peakMemory(running.PID),
				"MB-sandbox-node": peakMemory(c.Named("one").running.cmd.Process.Pid), "MB-inference-node": peakMemory(c.Named("mind").running.cmd.Process.Pid),
			} {
				b.ReportMetric(value, unit)
			}
		})
	}
}

// BenchmarkClusterStep times a command with its checkpoint: on one machine, on a node over loopback, and on a node behind
// a relay that holds every packet for 10 or 20 ms in each direction.
func BenchmarkClusterStep(b *testing.B) {
	for _, delay := range []time.Duration{-1, 0, 10 * time.Millisecond, 20 * time.Millisecond} {
		name := fmt.Sprint(delay, " each way")
		if delay < 0 {
			name = "one machine"
		}
		b.Run(name, func(b *testing.B) {
			u := newSerialUser(b, "median", func(req model.Request) modeltest.Response {
				if n := turn(req); n < 20 {
					return say(bash(fmt.Sprint("true ", n)) + bash(fmt.Sprintf("echo %d >> tests/notes.txt", n)) + bash("true"))
				}
				return replies(append(make([]string, 20), fixMedian)...)(req)
			})
			if delay >= 0 {
				c := newTeam(u)
				w := newWire(b, c.address, delay)
				c.Join(c.Machine("mind", contract.RoleInference, "--host", w.address), c.Machine("one", contract.RoleSandbox, "--host", w.address))
			}
			u.Fix("--reaper=false")
			samples := map[string][]time.Duration{}
			events := u.Events()
			for i, e := range events {
				next := slices.IndexFunc(events[i:], func(e contract.Event) bool { return e.Type == contract.CheckpointCreated })
				if e.Type == contract.ToolCalled && e.Tool == contract.SandboxExec && e.Summary != "true" {
					kind := map[bool]string{true: "ms-command", false: "ms-command-that-writes"}[strings.HasPrefix(e.Summary, "true")]
					samples[kind] = append(samples[kind], events[i+next].Time.Sub(e.Time))
				}
			}
			require.Len(b, samples["ms-command"], 20)
			for unit, taken := range samples {
				b.ReportMetric(milliseconds(taken, 0.5), unit)
			}
			b.ReportMetric(0, "ns/op")
		})
	}
}
