package sandbox_test

import (
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"hydranet/internal/sandbox"
	"hydranet/internal/sandbox/sandboxtest"
)

func TestACommandThatWritesPastTheDiskLimitIsStopped(t *testing.T) {
	for name, script := range map[string]string{
		"one file, without end": "cat /dev/zero >big",
		"quickly, and content":  "for n in 1 2 3 4 5; do head -c 3M /dev/zero >part$n; done; true",
		"many empty files":      "for n in $(seq 9000); do : >empty$n; done; sleep 50",
		"deleted and open":      "exec 3>a 4>b 5>c; rm a b c; for n in 3 4 5; do head -c 5M /dev/zero >&$n; done; sleep 50",
		"in /tmp":               "head -c 9M /dev/zero >/tmp/big; true",
	} {
		t.Run(name, func(t *testing.T) {
			onBothBackends(t, func(u *user) {
				u.spec.Limits.Disk = 8 << 20
				result := u.run(script)
				require.True(u, result.OutOfDisk && result.Lost && !result.TimedOut, "%+v", result)
				require.NotZero(u, result.ExitCode)
				require.Contains(u, result.Stderr, "disk limit")
			})
		})
	}
}

func TestTheDiskLimitCountsNeitherTheTreeNorWhatWasRemoved(t *testing.T) {
	onBothBackends(t, func(u *user) {
		u.spec.Limits.Disk = 8 << 20
		sandboxtest.Write(u, u.spec.Dir, map[string]string{"data": strings.Repeat("x", 20<<20)})
		for range 4 {
			require.Equal(u, sandbox.Result{}, u.run("rm -f copy; head -c 5M data >copy"))
		}
	})
}

func TestABackgroundProcessCannotFillTheDiskBetweenCommands(t *testing.T) {
	onBothBackends(t, func(u *user) {
		u.spec.Limits.Disk = 8 << 20
		require.True(u, u.run("(until [ -e go ]; do sleep 0.05; done; for n in 1 2 3 4 5; do head -c 3M /dev/zero >part$n; done; sleep 600) &").Background)
		require.NoError(u, os.WriteFile(filepath.Join(u.spec.Dir, "go"), nil, 0o644))
		require.Eventually(u, func() bool { return len(sandbox.List(u.Context(), u.spec.Owner.Home)) == 0 }, time.Minute, 50*time.Millisecond)
	})
}

func TestBubblewrapKeepsToItsCoresThoughACommandAsksForMore(t *testing.T) {
	require.Greater(t, runtime.NumCPU(), 1, "this test needs two cores")
	backend, err := sandbox.NewBubblewrap()
	require.NoError(t, err)
	u := &user{T: t, backend: backend, spec: sandbox.Spec{Dir: sandboxtest.Folder(t, nil), Limits: sandbox.Limits{CPUs: 1}}}
	require.Equal(t, sandbox.Result{Stdout: "1\n1\n"}, u.run("nproc; taskset ffffffff nproc"))
}
