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

// capResources sets the limits that the kernel can hold for an ordinary user. A lower one that is already set stays.
func capResources(pid int, spec Spec) error {
	limit := func(resource int, most uint64) {
		_ = unix.Prlimit(pid, resource, &unix.Rlimit{Cur: most, Max: most}, nil)
	}
	limit(unix.RLIMIT_FSIZE, uint64(largestFile(spec)))
	limit(unix.RLIMIT_CORE, 0)
	// This stops a fork bomb between two looks of watchLimits. It has headroom, since under root all sandboxes share
	// one user and so one count.
	if canCapProcesses() {
		limit(unix.RLIMIT_NPROC, uint64(spec.Limits.Processes)+2048)
	}
	return capCores(pid, spec.Limits)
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
