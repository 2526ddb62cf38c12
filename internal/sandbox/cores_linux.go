package sandbox

import (
	"encoding/binary"
	"math"
	"math/rand/v2"
	"runtime"

	"golang.org/x/net/bpf"
	"golang.org/x/sys/unix"
)

// capCores holds a bubblewrap sandbox to some of the cores that this process may use. They are drawn by chance, so
// that sandboxes spread over the machine.
func capCores(pid int, limits Limits) error {
	if !fewerCores(limits) {
		return nil
	}
	var ours, theirs unix.CPUSet
	if err := unix.SchedGetaffinity(0, &ours); err != nil {
		return err
	}
	var cores []int
	for core := 0; len(cores) < ours.Count(); core++ {
		if ours.IsSet(core) {
			cores = append(cores, core)
		}
	}
	for i, start := 0, rand.IntN(len(cores)); i < int(math.Ceil(limits.CPUs)); i++ {
		theirs.Set(cores[(start+i)%len(cores)])
	}
	return unix.SchedSetaffinity(pid, &theirs)
}

func fewerCores(limits Limits) bool { return int(math.Ceil(limits.CPUs)) < runtime.NumCPU() }

// affinityCalls holds the number of sched_setaffinity under each kind of program that a supported kernel runs.
var affinityCalls = [][2]uint32{
	{unix.AUDIT_ARCH_X86_64, 203}, {unix.AUDIT_ARCH_X86_64, 203 | 1<<30}, {unix.AUDIT_ARCH_I386, 241},
	{unix.AUDIT_ARCH_AARCH64, 122}, {unix.AUDIT_ARCH_ARM, 241},
}

// keepCores returns a seccomp filter under which a request for other cores succeeds and does nothing. It is empty
// where the sandbox has all the cores anyway.
func keepCores(limits Limits) string {
	if !fewerCores(limits) {
		return ""
	}
	const numberAt, architectureAt = 0, 4
	var program []bpf.Instruction
	for _, call := range affinityCalls {
		program = append(program,
			bpf.LoadAbsolute{Off: architectureAt, Size: 4}, bpf.JumpIf{Cond: bpf.JumpEqual, Val: call[0], SkipFalse: 3},
			bpf.LoadAbsolute{Off: numberAt, Size: 4}, bpf.JumpIf{Cond: bpf.JumpEqual, Val: call[1], SkipFalse: 1},
			bpf.RetConstant{Val: unix.SECCOMP_RET_ERRNO})
	}
	raw, _ := bpf.Assemble(append(program, bpf.RetConstant{Val: unix.SECCOMP_RET_ALLOW})) // the program is fixed
	encoded, _ := binary.Append(nil, binary.NativeEndian, raw)
	return string(encoded)
}
