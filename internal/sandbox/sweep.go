package sandbox

import (
	"context"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"time"

	"github.com/docker/docker/api/types/container"
	"github.com/docker/docker/api/types/filters"

	"hydranet/internal/fault"
)

// Info describes a sandbox that exists, whichever process started it.
type Info struct {
	ID      string `json:"id"`
	Backend string `json:"backend"`
	State   string `json:"state"`
	Owner   Owner  `json:"owner"`

	// first is process 1 of a bubblewrap sandbox.
	first *os.Process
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

// Sweep removes those sandboxes of one HYDRA_HOME for whose owner doomed is true. Owner.Gone is the usual test.
func Sweep(ctx context.Context, home string, doomed func(Owner) bool) []Removal {
	var removals []Removal
	for _, info := range List(ctx, home) {
		if !doomed(info.Owner) {
			continue
		}
		outcome := OutcomeRemoved
		if err := info.Remove(ctx); err != nil {
			cause, _, _ := strings.Cut(err.Error(), "\n")
			outcome = "not removed: " + cause
		}
		removals = append(removals, Removal{ID: info.ID, Outcome: outcome})
	}
	return removals
}

// Remove ends the sandbox and waits until it is gone. Its working folder stays.
func (i Info) Remove(ctx context.Context) error {
	if i.Backend == BackendDocker {
		docker, err := NewDocker(ctx)
		if err != nil {
			return err
		}
		defer docker.Close()
		return docker.remove(i.ID)
	}
	ctx, cancel := context.WithTimeout(ctx, removeTimeout)
	defer cancel()
	for i.first.Kill() == nil {
		if stat, _ := readStat(procDir(i.first.Pid)); stat.state == "Z" {
			break
		}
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
	containers, _ := docker.api.ContainerList(ctx, container.ListOptions{
		All: true, Filters: filters.NewArgs(filters.Arg("label", labelHome+"="+home)),
	})
	var found []Info
	for _, c := range containers {
		if owner, ok := parseOwner(c.Labels[labelOwner]); ok && owner.Home == home {
			found = append(found, Info{ID: shortID(c.ID), Backend: BackendDocker, State: c.State, Owner: owner})
		}
	}
	return found
}

// listBubblewraps finds each sandbox's process 1 by the label in the environment that it started with. That
// label outlasts the bwrap process above it.
func listBubblewraps(home string) []Info {
	uid, _ := HostUser()
	dirs, _ := filepath.Glob("/proc/[1-9]*")
	var found []Info
	for _, dir := range dirs {
		if info, err := os.Stat(dir); err != nil || int(info.Sys().(*syscall.Stat_t).Uid) != uid {
			continue
		}
		if cmdline, _ := os.ReadFile(dir + "/cmdline"); string(cmdline) != "/bin/sh\x00" || !isFirstProcess(dir) {
			continue
		}
		// The handle is taken before the label is read, so that it cannot belong to a later process.
		pid, _ := strconv.Atoi(filepath.Base(dir))
		first, _ := os.FindProcess(pid)
		environ, _ := os.ReadFile(dir + "/environ")
		_, label, _ := strings.Cut("\x00"+string(environ), "\x00"+ownerVariable+"=")
		label, _, _ = strings.Cut(label, "\x00")
		if owner, ok := parseOwner(label); ok && owner.Home == home {
			state := "running"
			if stat, _ := readStat(dir); stat.state == "T" {
				state = StatePaused
			}
			found = append(found, Info{ID: "bwrap-" + strconv.Itoa(pid), Backend: BackendBubblewrap, State: state, Owner: owner, first: first})
		}
	}
	return found
}

func isFirstProcess(dir string) bool {
	status, _ := os.ReadFile(dir + "/status")
	_, ids, _ := strings.Cut(string(status), "\nNSpid:")
	ids, _, _ = strings.Cut(ids, "\n")
	return strings.Count(ids, "\t") > 1 && strings.HasSuffix(ids, "\t1")
}

// Pause freezes every process of the sandbox, or thaws them. Its owner's timeouts keep running meanwhile.
func (i Info) Pause(ctx context.Context, paused bool) error {
	if paused == (i.State == StatePaused) {
		return nil
	}
	if i.Backend == BackendBubblewrap {
		return i.signalAll(paused)
	}
	docker, err := NewDocker(ctx)
	if err != nil {
		return err
	}
	defer docker.Close()
	change := docker.api.ContainerUnpause
	if paused {
		change = docker.api.ContainerPause
	}
	if err := change(ctx, i.ID); err != nil {
		return docker.failure("stop or start the sandbox "+i.ID, err)
	}
	return nil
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
		dirs, _ := filepath.Glob("/proc/[1-9]*")
		for _, dir := range dirs {
			pid, _ := strconv.Atoi(filepath.Base(dir))
			if its, _ := os.Readlink(dir + "/ns/pid"); its == namespace && !signalled[pid] {
				signalled[pid] = true
				_ = syscall.Kill(pid, signal) // it may have ended
			}
		}
	}
	return nil
}
