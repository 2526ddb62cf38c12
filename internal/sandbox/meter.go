package sandbox

import (
	"context"
	"encoding/json"
	"os"
	"strings"
	"sync"
	"time"

	"github.com/docker/docker/api/types/container"
	"github.com/prometheus/procfs"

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
		var now reading
		var err error
		if info.docker == nil {
			now = readProcesses(info.first.Pid)
			_ = info.first.Release()
		} else if now, err = info.docker.readContainer(ctx, info.ID); err != nil {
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

func readProcesses(first int) reading {
	r := reading{at: time.Now()}
	for _, process := range processesIn(first) {
		stat, _ := process.Stat()
		counts, _ := process.IO()
		ticks := int(stat.UTime+stat.STime) + stat.CUTime + stat.CSTime // with the children that have been waited for
		r.cpu, r.memory = r.cpu+time.Duration(ticks)*tick, r.memory+int64(stat.ResidentMemory())
		r.read, r.written = r.read+int64(counts.ReadBytes), r.written+int64(counts.WriteBytes)
	}
	return r
}

// innerProc is where the host sees the /proc of a sandbox, given the sandbox's first process.
func innerProc(pid int) string { return procDir(pid) + "/root/proc" }

// processesIn lists the processes of a sandbox, given its first one. Their ids are those that the sandbox sees.
func processesIn(pid int) procfs.Procs {
	proc, err := procfs.NewFS(innerProc(pid))
	// Until bwrap has changed its root, this path leads to the host's processes.
	host, _ := os.Readlink("/proc/self/ns/pid")
	if namespace, _ := os.Readlink(innerProc(pid) + "/1/ns/pid"); err != nil || namespace == "" || namespace == host {
		return nil
	}
	processes, _ := proc.AllProcs()
	return processes
}

func (d *Docker) readContainer(ctx context.Context, id string) (reading, error) {
	defer d.Close()
	response, err := d.api.ContainerStatsOneShot(ctx, id)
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
		direct := readProcesses(d.firstProcess(id))
		r.read, r.written = direct.read, direct.written
	}
	return r, err
}
