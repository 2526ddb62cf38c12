package e2e

import (
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"

	"hydranet/internal/contract"
)

func (u *user) OnASmallDisk() {
	if os.Geteuid() != 0 && os.Getenv("CI") == "" {
		u.Skip("mounting a small disk needs root")
	}
	require.NoError(u, os.Mkdir(u.home, 0o700))
	require.NoError(u, exec.Command("mount", "-t", "tmpfs", "-o", "size=96m", "tmpfs", u.home).Run())
	u.Cleanup(func() { u.KillEngine(); _ = exec.Command("umount", "--lazy", u.home).Run() })
}

func TestAFullDiskIsNamedAndLosesNothing(t *testing.T) {
	u := newUser(t, "median", replies(bash("touch /tmp/first"), bash("touch started; test ! -e /tmp/first || sleep 3600"), fixMedian))
	u.OnASmallDisk()
	fill := func() {
		require.Error(t, os.WriteFile(filepath.Join(u.home, "ballast"), make([]byte, 100<<20), 0o600))
	}
	free := func() { require.NoError(t, os.Remove(filepath.Join(u.home, "ballast"))) }

	fill()
	refused := u.Fix()
	require.Equal(t, 2, refused.Code)
	require.Contains(t, refused.Stderr, "the disk is full")
	require.Empty(t, u.server.Requests())
	free()

	fix := u.StartFix()
	u.DuringCommand("started")
	fill()
	stopped := fix.Wait()
	require.Equal(t, 75, stopped.Code, stopped.Stderr)
	require.Contains(t, stopped.Stderr, "the disk is full")
	free()
	u.Is(u.Resume(), contract.Verified)
}

func TestACommandThatFillsItsDiskIsUndoneAndTheRunGoesOn(t *testing.T) {
	fills := replies(bash("echo broken >stats.py; cat /dev/zero >big"), bash("for n in $(seq 40); do head -c 4M /dev/urandom >part$n; sleep 0.05; done"), fixMedian)
	for name, flags := range map[string][]string{"the limit": {"--disk", "16m"}, "the free space": nil} {
		t.Run(name, func(t *testing.T) {
			u := newUser(t, "median", fills)
			if flags == nil {
				u.OnASmallDisk()
			}
			u.Is(u.Fix(flags...), contract.Verified)
			for _, request := range u.server.Requests()[1:3] {
				require.Contains(t, lastMessage(request), "stopped at the disk limit; all its changes are undone")
			}
			require.NotContains(t, u.OK("diff", "last"), "part1")
		})
	}
}
