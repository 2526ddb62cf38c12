package main

import (
	"bufio"
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"

	"hydranet/internal/code/retrieval"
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

func readLines[T any](path string) (items []T, err error) {
	data, err := os.ReadFile(path)
	if err != nil {
		return nil, err
	}
	for line := range bytes.Lines(data) {
		var item T
		if err := json.Unmarshal(line, &item); err != nil {
			return nil, fmt.Errorf("%s, line %d: %w", path, len(items)+1, err)
		}
		items = append(items, item)
	}
	return items, nil
}

func readTasks(o options) ([]task, error) {
	tasks, err := readLines[task](o.data)
	if err != nil {
		return nil, fmt.Errorf("%w\n  name the file of tasks with -data", err)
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

// withCommit calls use with a task's base commit, from whichever clone has it.
func withCommit(ctx context.Context, repos string, t task, use func(*commit) error) error {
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
		return c.serve(ctx, clone, use)
	}
	return cmp.Or(ctx.Err(), fmt.Errorf("no clone at %s has the commit %s\n  clone %s into the folder that -repos names", named, t.Commit, t.Repo))
}

func (c *commit) serve(ctx context.Context, clone string, use func(*commit) error) error {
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
	return cmp.Or(use(c), in.Close(), cmd.Wait())
}
