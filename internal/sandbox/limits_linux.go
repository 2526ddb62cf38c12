package sandbox

import (
	"fmt"
	"os"
	"strings"

	"golang.org/x/sys/unix"
)

// watchLimits measures a bubblewrap sandbox through its own /proc. An ordinary user has no cgroup to put it
// in, and an address-space limit would break Node, Go and Java, which reserve far more than they use.
func watchLimits(pid int, limits Limits) func() excess {
	return func() excess {
		dirs := processesIn(pid)
		var threads int
		var resident int64
		for _, dir := range dirs {
			stat, _ := readStat(dir)
			threads += stat.threads
			resident += stat.residentPages * int64(os.Getpagesize())
		}
		switch {
		case threads > limits.Processes:
			return tooManyProcesses
		case resident > limits.Memory && unsharedMemory(dirs) > limits.Memory:
			return tooMuchMemory
		default:
			return withinLimits
		}
	}
}

// unsharedMemory counts a page that several processes share only once. It is slow, so it only confirms.
func unsharedMemory(dirs []string) int64 {
	var total int64
	for _, dir := range dirs {
		text, _ := os.ReadFile(dir + "/smaps_rollup")
		if _, rest, ok := strings.Cut(string(text), "\nPss:"); ok {
			var kilobytes int64
			_, _ = fmt.Sscan(rest, &kilobytes)
			total += kilobytes << 10
		}
	}
	return total
}

// capProcesses stops a fork bomb between two looks of watchLimits. The cap has headroom, since under root all
// sandboxes share one user and so one count.
func capProcesses(pid int, limits Limits) {
	if canCapProcesses() {
		most := uint64(limits.Processes) + 2048
		_ = unix.Prlimit(pid, unix.RLIMIT_NPROC, &unix.Rlimit{Cur: most, Max: most}, nil) // a lower cap stays
	}
}

// canCapProcesses is false where the count would include the user's whole desktop: Linux counts per user
// namespace only since 5.14.
func canCapProcesses() bool {
	var name unix.Utsname
	var major, minor int
	if unix.Uname(&name) == nil {
		_, _ = fmt.Sscanf(unix.ByteSliceToString(name.Release[:]), "%d.%d", &major, &minor)
	}
	return os.Geteuid() == 0 || major > 5 || (major == 5 && minor >= 14)
}
