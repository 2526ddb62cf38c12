package sandbox

import (
	"fmt"
	"os"

	"github.com/prometheus/procfs"
	"golang.org/x/sys/unix"
)

// checkLimits measures a bubblewrap sandbox through its own /proc. An ordinary user has no cgroup to put it
// in, and an address-space limit would break Node, Go and Java, which reserve far more than they use.
func checkLimits(pid int, limits Limits) excess {
	processes := processesIn(pid)
	var threads, resident int
	for _, process := range processes {
		stat, _ := process.Stat()
		threads, resident = threads+stat.NumThreads, resident+stat.ResidentMemory()
	}
	switch {
	case threads > limits.Processes:
		return tooManyProcesses
	case int64(resident) > limits.Memory && unsharedMemory(processes) > limits.Memory:
		return tooMuchMemory
	}
	return withinLimits
}

// unsharedMemory counts a page that several processes share only once. It is slow, so it only confirms.
func unsharedMemory(processes procfs.Procs) (total int64) {
	for _, process := range processes {
		rollup, _ := process.ProcSMapsRollup()
		total += int64(rollup.Pss)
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
	// This stops a fork bomb between two calls of checkLimits. It has headroom, since under root all sandboxes share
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
