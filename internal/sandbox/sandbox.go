// Package sandbox runs untrusted commands against one working folder.
//
// It owns the two back ends, Docker and bubblewrap, and the shell channel that both speak. In either, a
// command is not root, has no network, sees a read-only system and none of the host's environment, and can
// change nothing on the host but the working folder. What a sandbox contains is package environment's choice.
package sandbox

import (
	"cmp"
	"context"
	"os"
	"runtime"
	"time"

	"hydranet/internal/contract"
)

// Workspace is where every sandbox sees its working folder.
const Workspace = contract.Workspace

// Names of the back ends.
const (
	BackendDocker     = "docker"
	BackendBubblewrap = "bubblewrap"
)

// Defaults for the zero values of Command.
const (
	DefaultTimeout   = 5 * time.Minute
	DefaultMaxOutput = 256 << 10
)

// Exit codes that the sandbox assigns when a command did not end by itself.
const (
	ExitTimedOut = 124
	ExitKilled   = 137
)

// Command is one shell script. It starts in Workspace, with no terminal and with standard input closed.
type Command struct {
	Script  string        `json:"script"`
	Timeout time.Duration `json:"timeout,omitempty"`
	// Env holds NAME=value pairs for this command alone. They never appear on a command line.
	Env []string `json:"env,omitempty"`
	// MaxOutput bounds each stream, in bytes. The head and the tail are kept.
	MaxOutput int `json:"max_output,omitempty"`
	// Stdout and Stderr, if set, get the head of each stream as it comes, and must not block. The Result has it too.
	Stdout, Stderr func([]byte) `json:"-"`
}

// Result is how a command ended.
type Result struct {
	ExitCode    int    `json:"exit_code"`
	Stdout      string `json:"stdout"`
	Stderr      string `json:"stderr"`
	Truncated   bool   `json:"truncated,omitempty"`
	TimedOut    bool   `json:"timed_out"`
	OutOfMemory bool   `json:"out_of_memory,omitempty"`
	// OutOfDisk means that the command filled /tmp, or wrote more than Limits.Disk. The sandbox is then Lost.
	OutOfDisk bool `json:"out_of_disk,omitempty"`
	// Lost means that the sandbox did not survive the command and must be replaced.
	Lost bool `json:"lost,omitempty"`
	// Background means that processes, of this command or an earlier one, are still running.
	Background bool `json:"background,omitempty"`
}

// Sandbox is a running, healthy sandbox. Files in /tmp and background processes last from one command to the
// next; the shell's variables and current folder do not.
type Sandbox interface {
	// Exec runs one command at a time, in bash if the sandbox has it and otherwise in sh. A timeout, or the
	// end of ctx, kills every process in the sandbox. Whatever the command does is told in the Result: an
	// error means that ctx ended, or that the sandbox was gone before the command was sent.
	Exec(ctx context.Context, command Command) (Result, error)
	// Close returns once no process of the sandbox is left. It may be called twice, and during an Exec.
	Close() error
}

// Backend starts sandboxes.
type Backend interface {
	Name() string
	// Start returns a sandbox that has passed its health check. The sandbox outlives ctx, but not this process.
	Start(ctx context.Context, spec Spec) (Sandbox, error)
}

// Spec is everything that a sandbox is made from.
type Spec struct {
	// Dir is the working folder on the host. It must belong to HostUser.
	Dir string
	// Image is for Docker only.
	Image  string
	Mounts []Mount
	// Aliases are further absolute paths that lead to the workspace. Bubblewrap only.
	Aliases []string
	// Path is put in front of the system's PATH.
	Path []string
	// Env holds NAME=value pairs for every command.
	Env    []string
	Limits Limits
	Owner  Owner
	// Gateway, if set, leads out of the sandbox until a command is killed. Only set-up and outside agents have one.
	Gateway *Gateway
}

// Mount shows a host path inside the sandbox, read-only unless Writable. Without a Source it is empty
// scratch space.
type Mount struct {
	Source   string `json:"source"`
	Target   string `json:"target"`
	Writable bool   `json:"writable,omitempty"`
}

// Limits bound what a sandbox may use. A zero field means the default.
type Limits struct {
	Memory    int64   `json:"memory,omitempty"`
	CPUs      float64 `json:"cpus,omitempty"`
	Processes int     `json:"processes,omitempty"` // threads count too
	// Disk is the bytes that may be written to the working folder and the writable mounts, and Scratch those in /tmp.
	Disk    int64 `json:"disk,omitempty"`
	Scratch int64 `json:"scratch,omitempty"`
	// Lifetime ends the sandbox from the inside, so it holds when its owner is frozen or cut off.
	Lifetime time.Duration `json:"lifetime,omitempty"`
}

// withDefaults fills in the zero fields.
func (l Limits) withDefaults() Limits {
	disk := cmp.Or(l.Disk, 20<<30)
	return Limits{
		Memory:    cmp.Or(l.Memory, 2<<30),
		CPUs:      cmp.Or(l.CPUs, float64(min(runtime.NumCPU(), 4))),
		Processes: cmp.Or(l.Processes, 1024),
		Disk:      disk,
		Scratch:   cmp.Or(l.Scratch, min(disk, max(1<<30, disk/20))), // it is held in memory
		Lifetime:  cmp.Or(l.Lifetime, 12*time.Hour),
	}
}

const nobody = 65534

// HostUser returns the host ids that commands run as: the caller's own, or nobody's when the caller is root.
func HostUser() (uid, gid int) {
	if os.Geteuid() == 0 {
		return nobody, nobody
	}
	return os.Geteuid(), os.Getegid()
}
