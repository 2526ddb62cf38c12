package main

import (
	"bufio"
	"cmp"
	"context"
	"fmt"
	"io"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"

	"hydranet/benchmarks/jsonl"
	"hydranet/internal/code/retrieval"
	"hydranet/internal/fault"
)

type task struct {
	ID     string `json:"instance_id"`
	Repo   string `json:"repo"`
	Commit string `json:"base_commit"`
	Issue  string `json:"problem_statement"`
	Patch  string `json:"patch"`
	Split  string `json:"split"`
}

var patchedFile = regexp.MustCompile(`(?m)^diff --git a/(\S+)`)

// position is where the first file of the reference patch stands among the hits, from 1, or 0.
func (t task) position(hits []retrieval.Hit) int {
	match := patchedFile.FindStringSubmatch(t.Patch)
	return 1 + slices.IndexFunc(hits, func(h retrieval.Hit) bool { return match != nil && h.Path == match[1] })
}

func readTasks(o options) ([]task, error) {
	tasks, err := jsonl.Read[task](o.data)
	if err != nil {
		return nil, fault.With(err, "name the file of tasks with -data")
	}
	return slices.DeleteFunc(tasks, func(t task) bool { return t.Split != cmp.Or(o.split, t.Split) }), nil
}

// commit is a retrieval.Source that reads from a clone, with no checkout.
type commit struct {
	files []retrieval.File
	mu    sync.Mutex
	in    io.Writer
	out   *bufio.Reader
}

func (c *commit) Files() []retrieval.File { return c.files }

func (c *commit) Read(f retrieval.File) ([]byte, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	fmt.Fprintln(c.in, f.Hash)
	if header, err := c.out.ReadString('\n'); err != nil || !strings.Contains(header, " blob ") {
		return nil, fmt.Errorf("git has no blob %s", f.Hash)
	}
	content := make([]byte, f.Size+1)
	_, err := io.ReadFull(c.out, content)
	return content[:f.Size], err
}

// withSnapshot indexes a task's base commit, from whichever clone has it, and lends both to use.
func withSnapshot(ctx context.Context, repos string, engine *retrieval.Engine, t task, use func(*commit, *retrieval.Snapshot) error) error {
	named := filepath.Join(repos, "*"+filepath.Base(t.Repo))
	direct, _ := filepath.Glob(named)
	nested, _ := filepath.Glob(filepath.Join(named, "*"))
	for _, clone := range append(direct, nested...) {
		listing, err := exec.CommandContext(ctx, "git", "-C", clone, "ls-tree", "--full-tree", "-rlz", t.Commit).Output()
		if err != nil {
			continue
		}
		c := &commit{}
		for record := range strings.SplitSeq(string(listing), "\x00") {
			details, path, _ := strings.Cut(record, "\t")
			if fields := strings.Fields(details); len(fields) == 4 && strings.HasPrefix(fields[0], "100") {
				if size, err := strconv.ParseInt(fields[3], 10, 64); err == nil { // a partial clone lacks its largest files
					c.files = append(c.files, retrieval.File{Path: path, Hash: fields[2], Size: size})
				}
			}
		}
		return c.serve(ctx, clone, func() error {
			snapshot, err := engine.Index(ctx, c, nil)
			if err != nil {
				return err
			}
			return use(c, snapshot)
		})
	}
	return cmp.Or(ctx.Err(), fault.New("no clone at %s has the commit %s", named, t.Commit).Remedy("clone %s into the folder that -repos names", t.Repo))
}

func (c *commit) serve(ctx context.Context, clone string, use func() error) error {
	cmd := exec.CommandContext(ctx, "git", "-C", clone, "cat-file", "--batch")
	in, err := cmd.StdinPipe()
	if err != nil {
		return err
	}
	out, err := cmd.StdoutPipe()
	if err != nil {
		return err
	}
	if err := cmd.Start(); err != nil {
		return err
	}
	c.in, c.out = in, bufio.NewReader(out)
	return cmp.Or(use(), in.Close(), cmd.Wait())
}
