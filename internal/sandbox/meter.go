package sandbox

import (
	"context"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"time"

	"github.com/docker/docker/api/types/container"

	"hydranet/internal/contract"
)

// tick is the unit of processor time in /proc, on every architecture that Go runs Linux on.
const tick = 10 * time.Millisecond

// Meter measures the sandboxes that this process owns.
type Meter struct {
	Home string
	mu   sync.Mutex
	last map[string]reading
}

type reading struct {
	at                    time.Time
	cpu                   time.Duration
	memory, read, written int64
}

// Measure returns what each sandbox uses. Its CPU is the mean since the last call, and zero in the first.
func (m *Meter) Measure(ctx context.Context) []contract.SandboxUsage {
	m.mu.Lock()
	defer m.mu.Unlock()
	usage, readings := []contract.SandboxUsage{}, map[string]reading{}
	for _, info := range List(ctx, m.Home) {
		if info.Owner.PID != os.Getpid() {
			continue
		}
		now, err := info.read(ctx)
		if err != nil {
			continue // it has just ended
		}
		u := contract.SandboxUsage{ID: info.ID, Run: info.Owner.Run, Memory: now.memory, DiskRead: now.read, DiskWritten: now.written}
		if before, seen := m.last[info.ID]; seen {
			u.CPU = float64(1000*max(0, now.cpu-before.cpu)/now.at.Sub(before.at)) / 10
		}
		usage, readings[info.ID] = append(usage, u), now
	}
	m.last = readings
	return usage
}

func (i Info) read(ctx context.Context) (reading, error) {
	if i.Backend == BackendDocker {
		return readContainer(ctx, i.ID)
	}
	return readProcesses(i.first.Pid), nil
}

func readProcesses(first int) reading {
	r := reading{at: time.Now()}
	for _, dir := range processesIn(first) {
		stat, _ := readStat(dir)
		r.cpu, r.memory = r.cpu+time.Duration(stat.ticks)*tick, r.memory+stat.residentPages*int64(os.Getpagesize())
		text, _ := os.ReadFile(dir + "/io")
		_, counts, _ := strings.Cut(string(text), "\nread_bytes:")
		var read, written int64
		_, _ = fmt.Sscanf(counts, " %d\nwrite_bytes: %d", &read, &written)
		r.read, r.written = r.read+read, r.written+written
	}
	return r
}

// processesIn lists the folders in the /proc of a sandbox, given its first process.
func processesIn(pid int) []string {
	proc := procDir(pid) + "/root/proc/"
	// Until bwrap has changed its root, this path leads to the host's processes.
	host, _ := os.Readlink("/proc/self/ns/pid")
	if namespace, err := os.Readlink(proc + "1/ns/pid"); err != nil || namespace == host {
		return nil
	}
	dirs, _ := filepath.Glob(proc + "[1-9]*")
	return dirs
}

func readContainer(ctx context.Context, id string) (reading, error) {
	docker, err := NewDocker(ctx)
	if err != nil {
		return reading{}, err
	}
	defer docker.Close()
	response, err := docker.api.ContainerStatsOneShot(ctx, id)
	if err != nil {
		return reading{}, err
	}
	defer response.Body.Close()
	var stats container.StatsResponse
	err = json.NewDecoder(response.Body).Decode(&stats)
	// As `docker stats` does, leave out the file cache that the kernel would give up; its name depends on the cgroup version.
	cache := max(stats.MemoryStats.Stats["inactive_file"], stats.MemoryStats.Stats["total_inactive_file"])
	r := reading{at: time.Now(), cpu: time.Duration(stats.CPUStats.CPUUsage.TotalUsage), memory: max(0, int64(stats.MemoryStats.Usage)-int64(cache))}
	for _, entry := range stats.BlkioStats.IoServiceBytesRecursive {
		switch strings.ToLower(entry.Op) {
		case "read":
			r.read += int64(entry.Value)
		case "write":
			r.written += int64(entry.Value)
		}
	}
	// With version 1 of cgroups, the kernel counts I/O only for a device that is throttled.
	if len(stats.BlkioStats.IoServiceBytesRecursive) == 0 {
		direct := readProcesses(docker.firstProcess(id))
		r.read, r.written = direct.read, direct.written
	}
	return r, err
}
