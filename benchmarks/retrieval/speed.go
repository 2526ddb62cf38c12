package main

import (
	"context"
	_ "embed"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"syscall"
	"time"

	"hydranet/internal/code/retrieval"
	"hydranet/internal/fault"
	"hydranet/internal/propose/model"
)

//go:embed aider_map.py
var aiderScript string

type timings struct {
	Store           string  `json:"store"`
	Cores           int     `json:"cores"`
	Copies          int     `json:"copies"`
	Files           int     `json:"files"`
	Vectors         int     `json:"vectors"`
	ColdSeconds     float64 `json:"cold_seconds"`
	ColdCPUSeconds  float64 `json:"cold_cpu_seconds"`
	AiderCPUSeconds float64 `json:"aider_cpu_seconds,omitempty"`
	AiderSeconds    float64 `json:"aider_seconds,omitempty"`
	ChangedSeconds  float64 `json:"changed_seconds"`
	HeapMB          uint64  `json:"heap_mb"`
	Queries         int     `json:"queries"`
	MedianMS        float64 `json:"median_ms"`
	P99MS           float64 `json:"p99_ms"`
}

// speed prints one line of timings. The embedded store starts empty; give Postgres an empty database.
func speed(ctx context.Context, o options) error {
	tasks, err := readTasks(o)
	if err != nil {
		return err
	}
	if tasks = slices.DeleteFunc(tasks, func(t task) bool { return t.Repo != o.project }); len(tasks) == 0 || o.folder == "" {
		return fault.New("speed needs a checkout and issues to ask of it").Remedy("pass -folder, and a -project that is in -data")
	}
	cache, err := os.MkdirTemp("", "hydra-speed")
	if err != nil {
		return err
	}
	defer os.RemoveAll(cache)
	start, startCPU := time.Now(), cpuTime()
	engine, err := retrieval.OpenEnv(ctx, cache, os.Getenv, model.OpenEmbedder)
	if err != nil {
		return err
	}
	defer engine.Close()
	folder, err := retrieval.ScanFolder(ctx, o.folder)
	if err != nil {
		return err
	}
	snapshot, err := engine.Index(ctx, copies{folder, o.copies}, nil)
	if err != nil {
		return err
	}
	t := timings{Store: "embedded", Cores: runtime.GOMAXPROCS(0), Copies: o.copies, ColdSeconds: seconds(start), ColdCPUSeconds: (cpuTime() - startCPU).Round(time.Millisecond).Seconds()}
	if os.Getenv("HYDRA_DATABASE_URL") != "" {
		t.Store = "postgres"
	}
	if t.ChangedSeconds, err = timeChange(ctx, engine, folder, o.copies); err != nil {
		return err
	}
	if o.embedAll {
		if _, err := engine.Embed(ctx, snapshot, nil); err != nil {
			return err
		}
	}
	if err := t.timeQueries(ctx, engine, snapshot, tasks); err != nil {
		return err
	}
	status, err := engine.Status(ctx, copies{folder, o.copies})
	if err != nil {
		return err
	}
	t.Files, t.Vectors = status.Files, status.Embedded
	if o.aider != "" {
		if err := t.timeAider(ctx, o.aider, folder.Root); err != nil {
			return err
		}
	}
	return json.NewEncoder(os.Stdout).Encode(t)
}

func seconds(since time.Time) float64 { return float64(time.Since(since).Milliseconds()) / 1e3 }

// cpuTime tells how much of a wall time was spent waiting for a busy machine.
func cpuTime() time.Duration {
	var usage syscall.Rusage
	_ = syscall.Getrusage(syscall.RUSAGE_SELF, &usage) // it fails only for an unknown "who"
	return time.Duration(usage.Utime.Nano() + usage.Stime.Nano())
}

// timeChange gives the median time from a changed file on disk to a snapshot that has it.
func timeChange(ctx context.Context, engine *retrieval.Engine, folder *retrieval.Folder, n int) (_ float64, err error) {
	at := slices.IndexFunc(folder.Files(), func(f retrieval.File) bool { return strings.HasSuffix(f.Path, ".py") && f.Size > 20000 })
	if at < 0 {
		return 0, errors.New("the checkout has no Python file of 20 kB to change")
	}
	path := filepath.Join(folder.Root, folder.Files()[at].Path)
	original, err := os.ReadFile(path)
	if err != nil {
		return 0, err
	}
	defer func() { err = errors.Join(err, os.WriteFile(path, original, 0o644)) }()
	var times []float64
	for i := range 5 {
		if err := os.WriteFile(path, fmt.Appendf(nil, "%s\ndef added_%d(): pass\n", original, i), 0o644); err != nil {
			return 0, err
		}
		start := time.Now()
		if folder, err = folder.Rescan(ctx); err != nil {
			return 0, err
		}
		if _, err := engine.Index(ctx, copies{folder, n}, nil); err != nil {
			return 0, err
		}
		times = append(times, seconds(start))
	}
	slices.Sort(times)
	return times[len(times)/2], nil
}

// timeQueries asks each issue three times, as hydra search does.
func (t *timings) timeQueries(ctx context.Context, engine *retrieval.Engine, snapshot *retrieval.Snapshot, tasks []task) error {
	var times []float64
	for _, task := range slices.Repeat(tasks, 3) {
		start := time.Now()
		if _, err := search(ctx, engine, snapshot, retrieval.Query{Issue: task.Issue, Repository: task.Repo}); err != nil {
			return err
		}
		times = append(times, float64(time.Since(start).Microseconds()/100)/10)
	}
	slices.Sort(times)
	t.Queries, t.MedianMS, t.P99MS = len(times), times[len(times)/2], times[len(times)*99/100]
	var memory runtime.MemStats
	runtime.GC()
	runtime.ReadMemStats(&memory)
	t.HeapMB = memory.HeapAlloc >> 20
	runtime.KeepAlive(snapshot)
	return nil
}

func (t *timings) timeAider(ctx context.Context, python, root string) error {
	out, err := exec.CommandContext(ctx, python, "-c", aiderScript, root).Output()
	if failure, ok := errors.AsType[*exec.ExitError](err); ok {
		return fmt.Errorf("timing Aider: %s", failure.Stderr)
	} else if err != nil {
		return err
	}
	lines := strings.Split(strings.TrimSpace(string(out)), "\n")
	_, err = fmt.Sscan(lines[len(lines)-1], &t.AiderSeconds, &t.AiderCPUSeconds)
	return err
}

// copies is a folder several times over. Each further copy has hashes of its own, so nothing is shared.
type copies struct {
	*retrieval.Folder
	n int
}

func (c copies) Files() []retrieval.File {
	files := slices.Clone(c.Folder.Files())
	for i := 1; i < c.n; i++ {
		for _, f := range c.Folder.Files() {
			files = append(files, retrieval.File{Path: fmt.Sprintf("copy%d/%s", i, f.Path), Hash: fmt.Sprintf("%s/%d", f.Hash, i), Size: f.Size})
		}
	}
	return files
}

func (c copies) Read(f retrieval.File) ([]byte, error) {
	if hash, _, copied := strings.Cut(f.Hash, "/"); copied {
		_, f.Path, _ = strings.Cut(f.Path, "/")
		f.Hash = hash
	}
	return c.Folder.Read(f)
}
