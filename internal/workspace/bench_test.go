package workspace

import (
	"flag"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"hydranet/internal/contract"
)

var benchFiles = flag.Int("files", 6700, "the size of the generated tree; django has about 6,700 files")

// generate writes a tree shaped like django's: three folders deep, about three files to a folder, 5 kB to a file.
func generate(b *testing.B, files int) string {
	dir := b.TempDir()
	for i := range files {
		path := filepath.Join(dir, fmt.Sprint("app", i/300), fmt.Sprint("pkg", i/30%10), fmt.Sprint("mod", i/3%10), fmt.Sprint("file", i, ".py"))
		require.NoError(b, os.MkdirAll(filepath.Dir(path), 0o755))
		var content strings.Builder
		for line := range 150 {
			fmt.Fprintf(&content, "value_%d = compute(%d, %d)\n", line, i, line*i)
		}
		require.NoError(b, os.WriteFile(path, []byte(content.String()), 0o644))
	}
	sh(b, dir, "git init -q && git config gc.auto 0 && git add -A && git commit -qm first")
	return dir
}

func took(do func()) time.Duration {
	started := time.Now()
	do()
	return time.Since(started)
}

func median(samples []time.Duration) float64 {
	return float64(slices.Sorted(slices.Values(samples))[len(samples)/2]) / 1e6
}

// BenchmarkAgainstGit takes turns with the git command on the same tree and the same edits.
func BenchmarkAgainstGit(b *testing.B) {
	user := generate(b, *benchFiles)
	var c copied
	var f *Folder
	copying := took(func() { c = copyOf(b, user) })
	checkout := took(func() { f = c.folder(b, c.origin.Base.Tree) })
	run := func(args ...string) {
		cmd := exec.Command("git", args...)
		cmd.Dir, cmd.Env = user, append(os.Environ(), identity(time.Now())...)
		require.NoError(b, cmd.Run())
	}
	const file = "app3/pkg1/mod1/file933.py"
	samples, at := map[string][]time.Duration{}, c.origin.Base
	sample := func(name string, do func()) { samples[name] = append(samples[name], took(do)) }
	time.Sleep(time.Second) // neither tool trusts a stamp that is this new
	for i := 0; b.Loop(); i++ {
		for _, dir := range []string{user, f.Dir()} {
			sh(b, dir, fmt.Sprintf("echo 'edit = %d' >> %s", i, file))
		}
		before := at
		sample("git-commit", func() { run("add", "-A"); run("commit", "-qm", "edit") })
		sample("checkpoint", func() {
			var err error
			at.Tree, _, err = f.Snapshot()
			require.NoError(b, err)
			at.Commit, err = c.Checkpoint(contract.CheckpointInput{Attempt: 1, Parent: before.Commit, Tree: at.Tree, Time: time.Now()})
			require.NoError(b, err)
		})
		sample("git-diff", func() { run("diff", "HEAD^", "HEAD") })
		sample("diff", func() {
			diff, err := c.Diff(before.Tree, at.Tree)
			require.NoError(b, err)
			require.Contains(b, diff, "+edit = ")
		})
		sample("unchanged-snapshot", func() {
			_, _, err := f.Snapshot()
			require.NoError(b, err)
		})
	}
	for name, times := range samples {
		b.ReportMetric(median(times), name+"-ms")
	}
	b.ReportMetric(median(samples["checkpoint"])/median(samples["git-commit"]), "checkpoint/git")
	b.ReportMetric(median(samples["diff"])/median(samples["git-diff"]), "diff/git")
	b.ReportMetric(copying.Seconds(), "copy-s")
	b.ReportMetric(checkout.Seconds(), "checkout-s")
	var memory runtime.MemStats
	runtime.GC()
	runtime.ReadMemStats(&memory)
	b.ReportMetric(float64(memory.HeapAlloc)/1e6, "heap-MB")
	require.NoError(b, f.Remove())
}
