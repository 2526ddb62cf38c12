package batch

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"hydranet/internal/contract"
	"hydranet/internal/disk"
	"hydranet/internal/runs"
	"hydranet/internal/runs/store"
)

const (
	manifestFile    = "batch.json"
	outageFile      = "outage.txt"
	reportFile      = store.BatchReport
	predictionsFile = "predictions.jsonl"
)

// Status is how a task ended.
type Status string

// Only Resolved and Unresolved say anything about a fix.
const (
	Resolved   Status = "resolved"
	Unresolved Status = "unresolved"
	// Environment means that the task's tests cannot run here, or not as the task says that they should.
	Environment Status = "environment"
	Invalid     Status = "invalid"
	// NotRun is a task that the batch's budget or its end did not reach, or cut short.
	NotRun  Status = "not_run"
	Pending Status = "pending"
)

// Statuses lists them as a report does.
var Statuses = []Status{Resolved, Unresolved, Environment, Invalid, NotRun, Pending}

// Result is a task's line in a report.
type Result struct {
	ID      string           `json:"id"`
	Run     string           `json:"run"`
	Verdict contract.Verdict `json:"verdict"`
	Ending  contract.Ending  `json:"ending,omitempty"`
	Status  Status           `json:"status"`
	Reason  string           `json:"reason,omitempty"`
	Model   string           `json:"model,omitempty"`
	// Agent names the agents of its run, or hydra's own search.
	Agent   string         `json:"agent,omitempty"`
	Firings int            `json:"reaper_firings"`
	Spent   contract.Spend `json:"spent"`
	// Ignored counts the task's PASS_TO_PASS tests that its reference patch does not pass here either.
	Ignored int `json:"ignored_tests,omitempty"`
}

// Summary is a batch's line in a list.
type Summary struct {
	Version  int       `json:"version"`
	Batch    string    `json:"batch"`
	File     string    `json:"file"`
	Schedule string    `json:"schedule,omitempty"`
	Created  time.Time `json:"created"`
	Complete bool      `json:"complete"`
	Problem  string    `json:"problem,omitempty"`
	// Damaged says that the batch's files cannot be read. Problem then says why, and nothing else is known.
	Damaged bool `json:"damaged,omitempty"`
	// Outage is what keeps an open batch from going on, and Stopped why a closed one has left tasks without a result.
	Outage  string `json:"outage,omitempty"`
	Stopped string `json:"stopped,omitempty"`
	// Graded names the patches that were graded in place of runs.
	Graded string `json:"graded,omitempty"`
	// Agent is that of its tasks, once one has a run.
	Agent  string         `json:"agent,omitempty"`
	Counts map[Status]int `json:"counts"`
	Spent  contract.Spend `json:"spent"`
	// Missed counts the times that the schedule started no batch, since the one before.
	Missed     int         `json:"missed,omitempty"`
	Comparison *Comparison `json:"comparison,omitempty"`
}

// Report is a batch as it stands.
type Report struct {
	Summary
	Tasks       []Result `json:"tasks"`
	Predictions string   `json:"predictions,omitempty"`
}

func resultFile(task int) string { return fmt.Sprintf("results/%d.json", task) }

// Result returns a task's result, and whether it has one.
func (b *Batch) Result(task int) (result Result, has bool, err error) {
	if err = store.ReadVersioned(b.Path(resultFile(task)), &result); errors.Is(err, fs.ErrNotExist) {
		return Result{ID: b.Tasks[task].ID, Status: Pending}, false, nil
	}
	return result, err == nil, err
}

func (b *Batch) record(task int, result Result) error {
	result.ID = b.Tasks[task].ID
	return b.write(resultFile(task), result)
}

// Finished counts the tasks that have a result.
func (b *Batch) Finished() int {
	entries, _ := os.ReadDir(b.Path("results"))
	return len(slices.DeleteFunc(entries, func(e fs.DirEntry) bool { return e.Name()[0] == '.' }))
}

// FinalReport reads the report of a batch that has ended.
func (b *Batch) FinalReport() (r Report, err error) {
	err = cmp.Or(b.Unreadable, store.ReadVersioned(b.Path(reportFile), &r))
	r.nameAgent()
	return r, err
}

// Report reads the batch's results so far. A task that has none yet counts with what its run has spent.
func (b *Batch) Report(ctx context.Context, history runs.History) (r Report, err error) {
	if b.Closed() || b.Unreadable != nil {
		return b.FinalReport()
	}
	r = Report{Tasks: []Result{}, Summary: Summary{
		Version: format, Batch: b.ID, File: b.Request.File, Schedule: b.Request.Schedule, Created: b.Created, Problem: b.Problem, Graded: b.Request.Grade,
	}}
	outage, _ := os.ReadFile(b.Path(outageFile))
	r.Outage = string(outage)
	for task := range b.Tasks {
		result, finished, err := b.Result(task)
		if err != nil {
			return r, err
		} else if !finished {
			result.addRun(ctx, history, b.RunOf(task))
		}
		r.Tasks = append(r.Tasks, result)
	}
	r.total()
	r.nameAgent()
	return r, nil
}

// describe fills in what a task's run says of it.
func (r *Result) describe(run runs.Summary) {
	r.Run, r.Model, r.Ending, r.Firings, r.Spent = run.Run, run.Model, run.Ending, run.Firings, run.Spent
	r.Agent = cmp.Or(strings.Join(run.Agents, " + "), contract.OwnSearch)
}

// addRun describes the run of an unfinished task, if that has begun.
func (r *Result) addRun(ctx context.Context, history runs.History, run store.Run) {
	switch summary, err := history.Summary(ctx, run); {
	case err == nil:
		r.describe(summary)
	case !errors.Is(err, fs.ErrNotExist):
		r.Run, r.Reason, r.Spent.CostUnknown = run.ID, "its run cannot be read: "+err.Error(), true
	}
}

func (r *Report) total() {
	r.Counts, r.Spent = map[Status]int{}, contract.Spend{}
	for _, result := range r.Tasks {
		r.Counts[result.Status]++
		r.Spent = r.Spent.Plus(result.Spent)
	}
}

// nameAgent lists several only if the user's settings changed while the batch was open.
func (r *Report) nameAgent() {
	var agents []string
	for _, result := range r.Tasks {
		// A result that was stored before there were other agents has a model, and names none.
		if agent := cmp.Or(result.Agent, contract.OwnSearch); result.Agent+result.Model != "" && !slices.Contains(agents, agent) {
			agents = append(agents, agent)
		}
	}
	r.Agent = strings.Join(agents, ", ")
}

// Close writes the report and the predictions. why explains the tasks that have no result.
func (b *Batch) Close(ctx context.Context, history runs.History, why string) error {
	if b.Closed() {
		return nil
	}
	r, err := b.Report(ctx, history)
	if err = cmp.Or(err, ctx.Err()); err != nil {
		return err
	}
	predictions, err := b.predictions(r.Tasks)
	if err != nil {
		return err
	}
	for i := range r.Tasks {
		if r.Tasks[i].Status == Pending {
			r.Tasks[i].Status, r.Tasks[i].Reason, r.Stopped = NotRun, why, why
		}
	}
	r.total()
	b.compare(&r)
	if r.Complete, r.Outage = true, ""; len(predictions) > 0 {
		r.Predictions = b.Path(predictionsFile)
		if err := os.WriteFile(r.Predictions, predictions, 0o600); err != nil {
			return err
		}
	}
	if b.Request.Out != "" {
		if err := b.export(r, predictions); err != nil {
			r.Problem = fmt.Sprintf("the report was not copied to --out: %v", err)
		}
	}
	return b.write(reportFile, r)
}

func (b *Batch) export(r Report, predictions []byte) error {
	dir := b.Request.Out
	if r.Schedule != "" {
		dir = filepath.Join(dir, r.Created.Format("2006-01-02T150405Z"))
	}
	if err := disk.WriteJSON(filepath.Join(dir, reportFile), r); err != nil || len(predictions) == 0 {
		return err
	}
	return os.WriteFile(filepath.Join(dir, predictionsFile), predictions, 0o644)
}

// Summary is the batch's line in a list, also if its files cannot be read.
func (b *Batch) Summary(ctx context.Context, history runs.History) Summary {
	report, err := b.Report(ctx, history)
	if err != nil {
		return Summary{
			Version: format, Batch: b.ID, File: b.Request.File, Schedule: b.Request.Schedule, Created: b.Created, Graded: b.Request.Grade,
			Damaged: true, Problem: err.Error(), Counts: map[Status]int{},
		}
	}
	return report.Summary
}

// Summaries lists a home's batches, newest first.
func Summaries(ctx context.Context, history runs.History) []Summary {
	listed := []Summary{}
	for _, b := range slices.Backward(All(history.Home)) {
		listed = append(listed, b.Summary(ctx, history))
	}
	return listed
}
