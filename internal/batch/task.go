// Package batch runs a file of tasks: it reads them, gives each a checkout, grades what a run hands back by the task's
// own tests, and reports on the whole.
package batch

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"hydranet/internal/config"
	"hydranet/internal/fault"
	"hydranet/internal/runs"
	"hydranet/internal/text"
)

// Task is one line of a task file.
type Task struct {
	ID string `json:"id"`
	// Repo is a folder, a git URL, or in SWE-bench's format OWNER/NAME on GitHub.
	Repo   string `json:"repo,omitempty"`
	Commit string `json:"commit,omitempty"`
	Issue  string `json:"issue,omitempty"`
	// Settings are those that the line sets, by their keys.
	Settings map[string]string `json:"settings,omitempty"`
	// Hidden is set in SWE-bench's format. No run is given any of it.
	Hidden *Hidden `json:"hidden,omitempty"`
	// Problem says why the line is no task.
	Problem string `json:"problem,omitempty"`
}

// Hidden is how a task is graded.
type Hidden struct {
	Reference  string   `json:"patch,omitempty"`
	TestPatch  string   `json:"test_patch"`
	FailToPass []string `json:"fail_to_pass"`
	PassToPass []string `json:"pass_to_pass"`
	// Image is the published image, where the data set names it.
	Image string `json:"image,omitempty"`
}

// line has the fields of both formats. SWE-bench's others, such as hints_text, are never read.
type line struct {
	ID     word   `json:"id"`
	Repo   string `json:"repo"`
	Commit string `json:"commit"`
	Issue  string `json:"issue"`

	Test  string `json:"test"`
	Suite string `json:"suite"`
	Setup string `json:"setup"`
	Build string `json:"build"`
	Image string `json:"image"`

	InstanceID string `json:"instance_id"`
	BaseCommit string `json:"base_commit"`
	Statement  string `json:"problem_statement"`
	Patch      string `json:"patch"`
	TestPatch  string `json:"test_patch"`
	FailToPass names  `json:"FAIL_TO_PASS"`
	PassToPass names  `json:"PASS_TO_PASS"`
	// EvalScript marks a row of version 5, whose image is the data set's choice and not the user's.
	EvalScript string `json:"eval_script"`
}

// word is a string or a number.
type word string

func (w *word) UnmarshalJSON(data []byte) error {
	var number json.Number
	if json.Unmarshal(data, (*string)(w)) == nil {
		return nil
	}
	err := json.Unmarshal(data, &number)
	*w = word(number)
	return err
}

// names is a list, or as SWE-bench publishes it a list inside a string.
type names []string

func (n *names) UnmarshalJSON(data []byte) error {
	var inner string
	if json.Unmarshal(data, &inner) == nil && inner != "" {
		data = []byte(inner)
	}
	return json.Unmarshal(data, (*[]string)(n))
}

// ReadTasks reads a task file. A bad line is a task with a Problem, so that it stops no other.
func ReadTasks(path string) ([]Task, error) {
	all, err := records(path)
	if err != nil {
		return nil, err
	}
	var tasks []Task
	seen, sound := map[string]bool{}, false
	for _, each := range all {
		task, err := parse(each, filepath.Dir(path))
		if task.ID = cmp.Or(task.ID, fmt.Sprint("line-", each.number)); seen[task.ID] {
			task.ID, err = fmt.Sprintf("%s (line %d)", task.ID, each.number), fault.New("an earlier task has this id").Remedy("give each its own")
		}
		if seen[task.ID] = true; err != nil {
			task = Task{ID: task.ID, Problem: fmt.Sprintf("line %d: %v", each.number, err)}
		}
		tasks, sound = append(tasks, task), sound || err == nil
	}
	if len(tasks) == 0 {
		return nil, fault.New("%s holds no task", path).Remedy("%s", formats)
	} else if !sound {
		return nil, fmt.Errorf("%s holds no task that can be read; %s", path, tasks[0].Problem)
	}
	return tasks, nil
}

const formats = `write each as one line, {"id": "...", "repo": "DIR", "issue": "TEXT", "test": "CMD"}, or as SWE-bench does`

func parse(r record, dir string) (Task, error) {
	var l line
	err := cmp.Or(r.err, json.Unmarshal(r.data, &l))
	var published string
	if l.InstanceID != "" && l.EvalScript != "" {
		published, l.Image = l.Image, ""
	}
	task := Task{
		ID: strings.TrimSpace(cmp.Or(l.InstanceID, string(l.ID))), Repo: strings.TrimSpace(l.Repo), Commit: cmp.Or(l.BaseCommit, l.Commit),
		Issue: strings.TrimSpace(cmp.Or(l.Statement, l.Issue)), Settings: map[string]string{},
	}
	for key, value := range map[string]string{"test": l.Test, "suite": l.Suite, "setup": l.Setup, "build": l.Build, "image": l.Image} {
		if value != "" {
			task.Settings[key] = value
		}
	}
	if wrong, is := errors.AsType[*json.UnmarshalTypeError](err); is && wrong.Field != "" {
		return task, fault.New("%q cannot be a JSON %s", wrong.Field, wrong.Value).Remedy("%s", formats)
	}
	switch {
	case err != nil:
		return task, fault.New("it is not a JSON object: %w", err).Remedy("%s", formats)
	case task.Repo == "" || task.Issue == "" && l.Test == "":
		return task, fault.New("it lacks a repo, or both an issue and a test").Remedy("%s", formats)
	case runs.CheckIssue(task.Issue) != nil:
		return task, runs.CheckIssue(task.Issue)
	case l.InstanceID == "":
		return plain(task, r.data, dir)
	case l.BaseCommit == "" || l.TestPatch == "" || len(l.FailToPass) == 0:
		return task, fault.New("it lacks base_commit, test_patch or FAIL_TO_PASS").Remedy("use the data set's lines whole")
	}
	task.Hidden = &Hidden{Reference: l.Patch, TestPatch: l.TestPatch, FailToPass: l.FailToPass, PassToPass: l.PassToPass, Image: published}
	return task, nil
}

var plainKeys = []string{"id", "repo", "commit", "issue", "test", "suite", "setup", "build", "image"}

// plain reads paths from the task file's own folder. A mistyped key is refused: a run without its test would be graded on another.
func plain(task Task, record []byte, dir string) (Task, error) {
	var keys map[string]json.RawMessage
	_ = json.Unmarshal(record, &keys)
	for key := range keys {
		if !slices.Contains(plainKeys, strings.ToLower(key)) && !strings.HasPrefix(key, "_") {
			return task, fault.New("there is no key %q", text.Brief(key)).Remedy("use %s, and start a key of your own with _", strings.Join(plainKeys, ", "))
		}
	}
	from := func(name string) string {
		if rest, inHome := strings.CutPrefix(name, "~/"); inHome {
			home, _ := os.UserHomeDir()
			return filepath.Join(home, rest)
		} else if filepath.IsAbs(name) {
			return name
		}
		return filepath.Join(dir, name)
	}
	if !isURL(task.Repo) {
		task.Repo = from(task.Repo)
	}
	if info, err := os.Stat(from(task.Issue)); err != nil || !info.Mode().IsRegular() {
		if config.MeantAsFile(task.Issue) {
			return task, fault.New("there is no issue file %s", from(task.Issue)).Remedy("check the path, which is relative to the task file, or give the report's text")
		}
		return task, nil
	}
	raw, err := runs.IssueLimit.ReadFile(from(task.Issue), "make the file readable")
	if err == nil {
		task.Issue, err = text.Decode(raw)
	}
	return task, err
}

func isURL(repo string) bool { return strings.Contains(repo, "://") || strings.HasPrefix(repo, "git@") }

// Select keeps the tasks whose ids a file lists, one on each line.
func Select(tasks []Task, path string) ([]Task, error) {
	const remedy = "give --only a file with a task's id on each line"
	raw, err := text.Limit{Megabytes: 16, Remedy: remedy}.ReadFile(path, remedy)
	if err != nil {
		return nil, err
	}
	content, err := text.Decode(raw)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	var chosen []Task
	places, taken := make(map[string]int, len(tasks)), map[string]bool{}
	for i, task := range slices.Backward(tasks) {
		places[task.ID] = i
	}
	for id := range strings.Lines(content) {
		if id = strings.TrimSpace(id); id == "" || id[0] == '#' || taken[id] {
			continue
		}
		i, found := places[id]
		if taken[id] = true; !found {
			return nil, fault.New("%s names %q, which is not in the task file", path, text.Brief(id)).Remedy("correct it, or use the task file that it was made for")
		}
		chosen = append(chosen, tasks[i])
	}
	if len(chosen) == 0 {
		return nil, fault.New("%s names no task", path).Remedy("write an id on each line")
	}
	return chosen, nil
}
