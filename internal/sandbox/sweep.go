package sandbox

import (
	"context"
	"os"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"time"

	"github.com/docker/docker/pkg/stringid"
	"github.com/prometheus/procfs"

	"hydranet/internal/fault"
)

// Info describes a sandbox that exists, whichever process started it.
type Info struct {
	ID      string `json:"id"`
	Backend string `json:"backend"`
	State   string `json:"state"`
	Owner   Owner  `json:"owner"`

	// docker is the engine of a container, and first is process 1 of a bubblewrap sandbox.
	docker *Docker
	first  *os.Process
}

// StatePaused is the State of a sandbox that Pause has frozen.
const StatePaused = "paused"

// Removal is what happened to one sandbox.
type Removal struct {
	ID      string `json:"id"`
	Outcome string `json:"outcome"`
}

// OutcomeRemoved is the outcome of a removal that worked.
const OutcomeRemoved = "removed"

// List returns the sandboxes of one HYDRA_HOME. A Docker engine that does not answer has none.
func List(ctx context.Context, home string) []Info {
	return append(listContainers(ctx, home), listBubblewraps(home)...)
}

// Sweep removes those sandboxes of one HYDRA_HOME for whose owner remove is true. Owner.Gone is the usual test.
func Sweep(ctx context.Context, home string, remove func(Owner) bool) []Removal {
	var removals []Removal
	for _, info := range List(ctx, home) {
		if !remove(info.Owner) {
			continue
		}
		outcome := OutcomeRemoved
		if err := info.Remove(ctx); err != nil {
			cause, _ := fault.Split(err)
			outcome = "not removed: " + cause
		}
		removals = append(removals, Removal{ID: info.ID, Outcome: outcome})
	}
	return removals
}

// Remove ends the sandbox and waits until it is gone. Its working folder stays.
func (i Info) Remove(ctx context.Context) error {
	if i.Backend == BackendDocker {
		defer i.docker.Close()
		return i.docker.remove(i.ID)
	}
	ctx, cancel := context.WithTimeout(ctx, removeTimeout)
	defer cancel()
	for i.first.Kill() == nil && statOf(i.first.Pid).State != "Z" {
		select {
		case <-ctx.Done():
			return fault.New("the sandbox %s does not die", i.ID).Remedy("look for a hung file system under its working folder")
		case <-time.After(5 * time.Millisecond):
		}
	}
	return nil
}

func procDir(pid int) string { return "/proc/" + strconv.Itoa(pid) }

func listContainers(ctx context.Context, home string) []Info {
	docker, err := NewDocker(ctx)
	if err != nil {
		return nil
	}
	defer docker.Close()
	containers, _ := docker.containersOf(ctx, home, true)
	var found []Info
	for _, c := range containers {
		if owner, ok := parseOwner(c.Labels[labelOwner]); ok && owner.Home == home {
			found = append(found, Info{ID: stringid.TruncateID(c.ID), Backend: BackendDocker, State: c.State, Owner: owner, docker: docker})
		}
	}
	return found
}

// listBubblewraps finds each sandbox's process 1 by the label in the environment that it started with. That
// label outlasts the bwrap process above it.
func listBubblewraps(home string) (found []Info) {
	uid, _ := HostUser()
	processes, _ := procfs.AllProcs()
	for _, process := range processes {
		if info, err := os.Stat(procDir(process.PID)); err != nil || int(info.Sys().(*syscall.Stat_t).Uid) != uid || !isSupervisor(process) {
			continue
		}
		// The handle is taken before the label is read, so that it cannot belong to a later process.
		first, _ := os.FindProcess(process.PID)
		environ, _ := os.ReadFile(procDir(process.PID) + "/environ")
		_, label, _ := strings.Cut("\x00"+string(environ), "\x00"+ownerVariable+"=")
		label, _, _ = strings.Cut(label, "\x00")
		if owner, ok := parseOwner(label); ok && owner.Home == home {
			state := "running"
			if statOf(process.PID).State == "T" {
				state = StatePaused
			}
			found = append(found, Info{ID: "bwrap-" + strconv.Itoa(process.PID), Backend: BackendBubblewrap, State: state, Owner: owner, first: first})
		} else {
			_ = first.Release() // it holds a file, which would otherwise wait for the garbage collector
		}
	}
	return found
}

// isSupervisor reports whether a process is a bare shell that is process 1 of a namespace below this one.
func isSupervisor(process procfs.Proc) bool {
	command, _ := process.CmdLine()
	status, _ := process.NewStatus()
	return slices.Equal(command, []string{"/bin/sh"}) && len(status.NSpids) > 1 && status.NSpids[len(status.NSpids)-1] == 1
}

// Pause freezes every process of the sandbox, or thaws them. Its owner's timeouts keep running meanwhile.
func (i Info) Pause(ctx context.Context, paused bool) error {
	if paused == (i.State == StatePaused) {
		return nil
	}
	if i.Backend == BackendBubblewrap {
		return i.signalAll(paused)
	}
	defer i.docker.Close()
	change := i.docker.api.ContainerUnpause
	if paused {
		change = i.docker.api.ContainerPause
	}
	return i.docker.failure("stop or start the sandbox "+i.ID, change(ctx, i.ID))
}

// signalAll looks again until it finds no new process, since one may fork before it is stopped.
func (i Info) signalAll(pause bool) error {
	signal := syscall.SIGCONT
	if pause {
		signal = syscall.SIGSTOP
	}
	namespace, err := os.Readlink(procDir(i.first.Pid) + "/ns/pid")
	if err != nil {
		return fault.New("the sandbox %s has ended", i.ID).Remedy("list the others with `hydra sandbox ls`")
	}
	signalled := map[int]bool{}
	for known := -1; known != len(signalled); {
		known = len(signalled)
		processes, _ := procfs.AllProcs()
		for _, process := range processes {
			if its, _ := os.Readlink(procDir(process.PID) + "/ns/pid"); its == namespace && !signalled[process.PID] {
				signalled[process.PID] = true
				_ = syscall.Kill(process.PID, signal) // it may have ended
			}
		}
	}
	return nil
}

// statOf is zero for a process that has ended, and on systems without /proc.
func statOf(pid int) (stat procfs.ProcStat) {
	if process, err := procfs.NewProc(pid); err == nil {
		stat, _ = process.Stat()
	}
	return stat
}
