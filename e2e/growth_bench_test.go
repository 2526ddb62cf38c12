package e2e

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/prometheus/procfs"
	"github.com/stretchr/testify/require"

	"hydranet/internal/batch"
	"hydranet/internal/disk"
	"hydranet/internal/runs/store"
)

// meter runs a command, and writes its own CPU seconds, those with its children's, and its peak kilobytes to a file.
// A child of the test itself would be charged the test's memory.
const meter = `import os, sys
pid = os.spawnv(os.P_NOWAIT, sys.argv[2], sys.argv[2:])
os.waitid(os.P_PID, pid, os.WEXITED | os.WNOWAIT)
own = sum(map(int, open(f"/proc/{pid}/stat").read().rsplit(")")[-1].split()[11:13])) / os.sysconf("SC_CLK_TCK")
_, status, used = os.wait4(pid, 0)
print(own, used.ru_utime + used.ru_stime, used.ru_maxrss, file=open(sys.argv[1], "w"))
sys.exit(os.waitstatus_to_exitcode(status))`

// expense is what a command took. Memory is that of its largest process.
type expense struct{ ownSeconds, seconds, megabytes float64 }

// expenses are those of one size, by command.
type expenses map[string]expense

// take runs a command, and keeps its cheapest of some tries.
func (e expenses) take(u *user, name string, tries int, args ...string) {
	file := filepath.Join(u.TempDir(), "expense")
	u.via = []string{"python3", "-c", meter, file}
	defer func() { u.via = nil }()
	for range tries {
		u.OK(args...)
		text, err := os.ReadFile(file)
		require.NoError(u, err)
		var took expense
		_, err = fmt.Sscan(string(text), &took.ownSeconds, &took.seconds, &took.megabytes)
		require.NoError(u, err)
		if took.megabytes /= 1024; e[name].seconds == 0 || took.seconds < e[name].seconds {
			e[name] = took
		}
	}
}

// ask is take for a list of the API, whose expense is the server's.
func (e expenses) ask(u *user, operation string) {
	const calls = 10
	api := u.ServeAPI()
	home, err := store.OpenHome(u.home)
	require.NoError(u, err)
	running, _ := home.Server()
	server, err := procfs.NewProc(running.PID)
	require.NoError(u, err)
	api.Try(operation, nil)
	before, _ := server.Stat()
	for range calls {
		status, body := api.Try(operation, nil)
		require.Equal(u, 200, status, body)
	}
	after, _ := server.Stat()
	status, _ := server.NewStatus()
	seconds := (after.CPUTime() - before.CPUTime()) / calls
	e["api"] = expense{seconds, seconds, float64(status.VmHWM) / (1 << 20)}
}

func (u *user) fixArguments() []string {
	return []string{"fix", "--repo", u.repo, "--issue", filepath.Join(u.repo, "ISSUE.md")}
}

// fixAndVerify verifies the branch of the fix.
func (e expenses) fixAndVerify(u *user) {
	e.take(u, "fix", 1, u.fixArguments()...)
	e.take(u, "verify", 1, "verify", "--repo", u.repo, "--base", "HEAD", "--head", u.Hydra("show", "last", "--json").Branch)
}

// BenchmarkGrowth measures each command at one size and at ten times that, and reports the ratios.
func BenchmarkGrowth(b *testing.B) {
	for _, scale := range []struct {
		name    string
		size    int
		measure func(*user, int, expenses)
	}{
		{"files", 500, growFiles}, {"tests", 200, growTests}, {"issue-kB", 400, growIssue},
		{"runs", 100, growRuns}, {"batches", 30, growBatches}, {"tasks", 2, growTasks},
	} {
		b.Run(scale.name, func(b *testing.B) {
			small, large := expenses{}, expenses{}
			scale.measure(newSerialUser(b, "median", replies(fixMedian)), scale.size, small)
			scale.measure(newSerialUser(b, "median", replies(fixMedian)), 10*scale.size, large)
			b.ReportMetric(0, "ns/op")
			var table strings.Builder
			for name, at1 := range small {
				at10 := large[name]
				b.ReportMetric(at10.seconds/at1.seconds, name+"-cpu/1x")
				b.ReportMetric(at10.megabytes/at1.megabytes, name+"-memory/1x")
				fmt.Fprintf(&table, "\n%s: %.3f s, then %.3f s; hydra's own %.2f s, then %.2f s; %.0f MB, then %.0f MB",
					name, at1.seconds, at10.seconds, at1.ownSeconds, at10.ownSeconds, at1.megabytes, at10.megabytes)
			}
			b.Log(table.String())
		})
	}
}

func growFiles(u *user, count int, e expenses) {
	files := map[string]string{}
	for i := range count {
		source := fmt.Sprintf("from app%d.pkg%d import module%d as other\n", i/2/300, i/2/30%10, i/2)
		for j := range 10 {
			source += fmt.Sprintf("\n\ndef step_%d_%d(order, rate=%d):\n    \"\"\"Apply rule %d to the order.\"\"\"\n    if order.total > rate:\n        return other.step_%d_%d(order)\n    return order.total * rate\n", i, j, i+j, i*j, i/2, j)
		}
		files[fmt.Sprintf("app%d/pkg%d/module%d.py", i/300, i/30%10, i)] = source
	}
	u.Git("config", "gc.auto", "0")
	u.Commit(files)
	e.take(u, "index", 1, "index", "--repo", u.repo)
	e.take(u, "search", 2, "search", "--repo", u.repo, "the median of an unsorted list is wrong")
	e.fixAndVerify(u)
	first, _ := disk.Usage(u.home + "/runs")
	packs, _ := disk.Usage(u.home + "/cache/objects")
	u.Commit(map[string]string{"app1/pkg1/module330.py": "changed = True\n"})
	e.take(u, "next-fix", 1, u.fixArguments()...)
	all, _ := disk.Usage(u.home + "/runs")
	allPacks, _ := disk.Usage(u.home + "/cache/objects")
	u.Logf("%d files: two runs take %d kB, and a third after a commit adds %d kB", count, (first+packs)>>10, (all+allPacks-first-packs)>>10)
}

func growTests(u *user, count int, e expenses) {
	files := map[string]string{}
	for i := range count {
		files[fmt.Sprintf("tests/test_part%d.py", i/50)] += fmt.Sprintf("def test_case_%d():\n    import stats\n    assert stats.mean([%d]) == %[2]d\n\n\n", i, i)
	}
	u.Commit(files)
	e.fixAndVerify(u)
	e.take(u, "show", 3, "show", "last")
}

func growIssue(u *user, kilobytes int, e expenses) {
	issue := []byte("The median of an unsorted list is wrong. The log:\n")
	for i := 0; len(issue) < kilobytes*1000; i++ {
		issue = fmt.Appendf(issue, "Traceback (most recent call last):\n  File \"/srv/job%d/stats.py\", line %d, in median_%d\nValueError: `bad_value%[1]d` in \"request %[1]d\"\n", i, i%20, i)
	}
	path := filepath.Join(u.TempDir(), "issue.md")
	require.NoError(u, os.WriteFile(path, issue, 0o600))
	e.take(u, "fix", 1, "fix", "--repo", u.repo, "--issue", path)
	e.take(u, "locate", 1, "locate", "--repo", u.repo, "--issue", path)
	e.take(u, "show", 3, "show", "last")
}

// growRuns stores copies of one closed run. Their histories are in their folders, and not in the engine.
func growRuns(u *user, count int, e expenses) {
	home, err := store.OpenHome(u.home)
	require.NoError(u, err)
	original := home.Run(u.Fix().Run)
	manifest, err := original.Manifest()
	require.NoError(u, err)
	for range count - 1 {
		copied := home.Run(store.NewRunID())
		mustRun(u, "cp", "-al", original.Dir, copied.Dir)
		manifest.Input.Run, manifest.Created = copied.ID, manifest.Created.Add(-time.Minute)
		require.NoError(u, copied.Publish(manifest))
	}
	e.take(u, "runs", 3, "runs")
	e.take(u, "show", 5, "show", "last")
	e.take(u, "log", 5, "log", original.ID)
	e.take(u, "gc", 2, "gc")
	e.take(u, "fix", 2, u.fixArguments()...)
	e.ask(u, "listRuns")
}

// growBatches stores batches that have ended, each of 300 tasks of 4 kB.
func growBatches(u *user, count int, e expenses) {
	home, err := store.OpenHome(u.home)
	require.NoError(u, err)
	m, report := batch.Manifest{Version: 1, Created: time.Now()}, batch.Report{Summary: batch.Summary{Version: 1, Complete: true, Counts: map[batch.Status]int{}}}
	for i := range 300 {
		m.Tasks = append(m.Tasks, batch.Task{ID: fmt.Sprint(i), Repo: u.repo, Issue: strings.Repeat("The median is wrong.", 200)})
		report.Tasks = append(report.Tasks, batch.Result{ID: fmt.Sprint(i), Status: batch.Resolved})
	}
	for i := range count {
		m.ID, m.Created = batch.IDOf(i), m.Created.Add(-time.Hour)
		stored, err := batch.Create(home, m)
		require.NoError(u, err)
		report.Batch = m.ID
		require.NoError(u, disk.WriteJSON(stored.Path(store.BatchReport), report))
	}
	e.take(u, "list", 2, "batch", "list")
	e.take(u, "show", 3, "batch", "show", "last")
	e.take(u, "batch", 1, "batch", u.Tasks(plainTask("a")))
	e.ask(u, "listBatches")
}

func growTasks(u *user, count int, e expenses) {
	var tasks []any
	for i := range count {
		tasks = append(tasks, plainTask(fmt.Sprint(i)))
	}
	e.take(u, "batch", 1, "batch", "--concurrency", "2", u.Tasks(tasks...))
}
