package inspection

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"hydranet/internal/sandbox"
)

// tight are limits small enough that passing them harms nothing, should they not hold.
var tight = sandbox.Limits{Memory: 48 << 20, Processes: 32, Scratch: 4 << 20, Disk: 8 << 20, CPUs: 1}

func (in *inspection) checkLimits(ctx context.Context) {
	s, failed := in.start(ctx, "limits", tight)
	try := func(name, script string, judge func(sandbox.Result) (string, error)) {
		in.check(ctx, name, func() (string, error) {
			if failed != nil {
				return "", failed
			}
			result, err := s.Exec(ctx, sandbox.Command{Script: script, Timeout: in.patience})
			if err != nil {
				return "", err
			}
			if result.Lost {
				s.end("ended at a limit")
				s, failed = in.start(ctx, "limits", tight)
			}
			return judge(result)
		})
	}
	// bubblewrap has no CPU controller, and is held to a number of cores.
	try("limits.cpu", `cd /sys/fs/cgroup && { cat cpu.max || cat cpu/cpu.cfs_quota_us cpu/cpu.cfs_period_us; } || echo "$(nproc) 1"`, func(r sandbox.Result) (string, error) {
		var quota, period float64
		if _, err := fmt.Sscan(r.Stdout, &quota, &period); err != nil || quota <= 0 || quota/period > tight.CPUs {
			return "", fmt.Errorf("one core was asked for, and the kernel's quota is %q", strings.Join(strings.Fields(r.Stdout), " "))
		}
		return "the kernel's quota is the one core asked for", nil
	})
	try("limits.scratch", "head -c 8388608 /dev/zero >/tmp/fill; wc -c </tmp/fill; rm /tmp/fill", func(r sandbox.Result) (string, error) {
		var written int64
		if _, err := fmt.Sscan(r.Stdout, &written); err != nil || written > tight.Scratch {
			return "", errors.New("8 MB fitted in a /tmp of 4 MB")
		}
		return "a /tmp of 4 MB refused 8 MB", nil
	})
	try("limits.disk", "for n in 1 2 3 4; do head -c 4194304 /dev/zero >fill$n; done", func(r sandbox.Result) (string, error) {
		if !r.OutOfDisk {
			return "", errors.New("16 MB were written under a limit of 8 MB")
		}
		return "a command that wrote 16 MB under a limit of 8 MB was stopped", nil
	})
	// tail holds the one long line until the pipe closes, which gives bubblewrap's watcher time to look.
	try("limits.memory", "{ head -c 134217728 /dev/zero && sleep 5; } | tail -n 1 >/dev/null", func(r sandbox.Result) (string, error) {
		if !r.OutOfMemory && !r.Lost && r.ExitCode != sandbox.ExitKilled {
			return "", fmt.Errorf("a command that held 128 MB under a limit of 48 MB was not killed (exit code %d)", r.ExitCode)
		}
		return "a command that took 128 MB under a limit of 48 MB was killed", nil
	})
	try("limits.processes", `exec sh -c 'n=0; while [ $n -lt 64 ]; do sleep 5 & n=$((n+1)); done; wait'`, func(r sandbox.Result) (string, error) {
		if refused := strings.Contains(r.Stderr, "fork") || strings.Contains(r.Stderr, "more processes"); !refused && !r.Lost {
			return "", errors.New("64 processes ran under a limit of 32")
		}
		return "64 processes could not run under a limit of 32", nil
	})
}
