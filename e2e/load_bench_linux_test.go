package e2e

import (
	"fmt"
	"os"
	"os/exec"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/prometheus/procfs"
	"github.com/stretchr/testify/require"

	"hydranet/internal/contract"
	"hydranet/internal/propose/model"
	"hydranet/internal/propose/model/modeltest"
	"hydranet/internal/runs/engine"
)

// processorTime is what each of the user's processes has used so far, with its sandboxes: the engine, and all that this test has started.
func (u *user) processorTime() map[string]time.Duration {
	all, err := procfs.AllProcs()
	require.NoError(u, err)
	stats := map[int]procfs.ProcStat{}
	for _, p := range all {
		if stat, err := p.Stat(); err == nil {
			stats[p.PID] = stat
		}
	}
	running, _ := engine.FilesIn(u.home).Running()
	used := map[string]time.Duration{}
	for pid, stat := range stats {
		for pid > 1 && pid != running.PID && stats[pid].PPID != os.Getpid() {
			pid = stats[pid].PPID
		}
		if line, _ := os.ReadFile(fmt.Sprintf("/proc/%d/cmdline", pid)); pid > 1 && strings.HasPrefix(string(line), binary+"\x00") {
			used[strings.Split(string(line), "\x00")[1]] += time.Duration(int(stat.UTime+stat.STime)+stat.CUTime+stat.CSTime) * 10 * time.Millisecond
		}
	}
	return used
}

// BenchmarkWaiting measures what a hundred runs cost while their model does not answer.
func BenchmarkWaiting(b *testing.B) {
	const count, settle, window = 100, 30 * time.Second, 200 * time.Second
	for name, start := range map[string]func(*user){
		"batch": func(u *user) {
			var tasks []any
			for i := range count {
				tasks = append(tasks, object{"id": fmt.Sprint(i), "repo": "repo", "issue": "the median is wrong"})
			}
			u.Start("batch", u.Tasks(tasks...), "--concurrency", fmt.Sprint(count))
		},
		"cluster": func(u *user) {
			newTeam(u).JoinThree("--capacity", fmt.Sprint(count/2))
			for range count {
				require.Zero(u, u.Fix("--detach").Code)
			}
		},
	} {
		b.Run(name, func(b *testing.B) {
			var waiting atomic.Int32
			u := newSerialUser(b, "median", func(model.Request) modeltest.Response {
				waiting.Add(1)
				return modeltest.Response{Delay: true}
			})
			u.env = append(u.env, "HYDRA_TEST=false", "HYDRA_SUITE=true")
			start(u)
			u.Until("every run waits", func() bool { return waiting.Load() >= count })
			time.Sleep(settle)
			before := u.processorTime()
			time.Sleep(window)
			total := 0.0
			for command, used := range u.processorTime() {
				share := 100 * float64(used-before[command]) / float64(window)
				b.ReportMetric(share, "%core-"+command)
				total += share
			}
			require.EqualValues(b, count, waiting.Load(), "a call was made again")
			b.ReportMetric(total, "%core")
			b.ReportMetric(0, "ns/op")
		})
	}
}

// BenchmarkSmallestFix takes turns between a whole `hydra fix` with one model call and its tests by hand. Each fix finds
// the caches warm, but for the baseline's, and no engine.
func BenchmarkSmallestFix(b *testing.B) {
	u := newSerialUser(b, "median", replies(fixMedian))
	u.Is(u.Fix(), contract.Verified)
	test := u.Events(contract.TaskDispatched)[0].Settings.Test
	path := strings.TrimPrefix(u.env[slices.IndexFunc(u.env, func(v string) bool { return strings.HasPrefix(v, "PATH=") })], "PATH=")
	u.Commit(map[string]string{".gitignore": "__pycache__\n.pytest_cache\n"})
	took := timings{}
	for i := range 11 {
		u.Commit(map[string]string{"NOTES.md": fmt.Sprintln(i)})
		u.KillEngine()
		took.take("fix", func() { u.Is(u.Fix(), contract.Verified) })
		byHand := exec.Command("/bin/sh", "-c", test)
		byHand.Dir, byHand.Env = u.repo, []string{"PATH=" + path}
		took.take("test", func() { require.EqualError(b, byHand.Run(), "exit status 1") })
	}
	took.compare(b, "fix", "test")
}
