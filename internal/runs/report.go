package runs

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"hydranet/internal/contract"
	"hydranet/internal/disk"
	"hydranet/internal/fault"
	"hydranet/internal/runs/store"
	"hydranet/internal/text"
	"hydranet/internal/text/shell"
)

// Summary is a run's line in a list.
type Summary struct {
	contract.Status
	contract.Task
	Created time.Time       `json:"created"`
	Updated time.Time       `json:"updated"`
	Ending  contract.Ending `json:"ending,omitempty"`
	// Agents are those that the run was given. With none, it is hydra's own search.
	Agents []string `json:"agents,omitempty"`
}

// Report is the post-mortem: a fold of the run's events and nothing else.
type Report struct {
	Summary
	// Reason says why the run failed, why it is suspended, or why it waits for a node.
	Reason   string             `json:"reason,omitempty"`
	Baseline string             `json:"baseline,omitempty"`
	Suspects []contract.Suspect `json:"suspects,omitempty"`
	Budget   contract.Budget    `json:"budget"`
	Reaper   contract.Reaper    `json:"reaper"`
	Start    string             `json:"start"`
	Result   string             `json:"result,omitempty"`
	Proof    *contract.Proof    `json:"proof,omitempty"`
	// RejectedBefore says that what awaits approval has been rejected earlier in the run.
	RejectedBefore bool `json:"rejected_before,omitempty"`
	// Approved says that Commit, which is that of the branch, is the very commit that a person approved.
	Approved bool   `json:"approved,omitempty"`
	Commit   string `json:"commit,omitempty"`
	// Doubts say why the verdict of Proof is not higher.
	Doubts        []contract.Doubt `json:"doubts"`
	Patch         string           `json:"patch,omitempty"`
	Evidence      string           `json:"evidence,omitempty"`
	Applied       bool             `json:"applied,omitempty"`
	PullRequest   string           `json:"pull_request,omitempty"`
	OnUncommitted bool             `json:"on_uncommitted_work,omitempty"`
	// Untracked are the user's untracked files that the branch holds, because the fix needs them.
	Untracked []string `json:"untracked_files,omitempty"`
	// Restored says that the starting commit is gone, and that the branch puts its files back below the fix.
	Restored bool `json:"restored_start,omitempty"`
	// Undelivered says that there is a fix whose branch, --apply or --pr is still owed. `hydra resume` hands it over.
	Undelivered bool                  `json:"undelivered,omitempty"`
	Problem     string                `json:"problem,omitempty"`
	Tree        []*Attempt            `json:"attempt_tree"`
	Inputs      []contract.InputEvent `json:"human_inputs,omitempty"`
	// Nodes are those of a cluster that the run has been on.
	Nodes []string `json:"nodes,omitempty"`
	// GitDir is the run's own repository, which holds every attempt's branch.
	GitDir string `json:"git_dir"`
	// Temporary says that Repo is no checkout to merge the fix into.
	Temporary bool `json:"-"`
	// Exhausted is the budget that has ended the run, if one has.
	Exhausted string `json:"-"`

	owesApply, owesPullRequest bool
	// offered holds, for each commit that was made for a person to approve, the checkpoint that it was made from.
	offered map[string]string
}

// Attempt is one node of the attempt tree.
type Attempt struct {
	Number int `json:"attempt"`
	contract.Branch
	// State is alive, reaped, stopped, or the verdict of the attempt that the run ended with.
	State       string           `json:"state"`
	Model       string           `json:"model"`
	Checkpoints []contract.Saved `json:"checkpoints"`
	// Samples counts those that were drawn.
	Samples     int            `json:"samples,omitempty"`
	Score       contract.Score `json:"score"`
	Tokens      int            `json:"tokens"`
	Cost        float64        `json:"cost_usd"`
	CostUnknown bool           `json:"cost_unknown,omitempty"`
}

// The states of an attempt, beside the verdicts.
const (
	Alive   = "alive"
	Reaped  = "reaped"
	Stopped = "stopped"
)

// NewReport is the report of a run before its first event.
func NewReport(run store.Run) (*Report, error) {
	manifest, err := run.Manifest()
	in := manifest.Input
	if in.Task.Verifies != nil {
		in.Settings.Model, in.Settings.Agents = "", nil // they are kept only for a fork
	}
	return &Report{
		Summary: Summary{
			Status: contract.Status{Run: run.ID, State: contract.Running, Model: in.Settings.Model},
			Task:   in.Task, Created: manifest.Created, Updated: manifest.Created, Agents: agentNames(in.Settings.Agents),
		},
		Budget: in.Settings.Budget, Reaper: in.Settings.Reaper, Start: in.Start.Commit, GitDir: run.RepoDir(), Tree: []*Attempt{},
		Doubts: []contract.Doubt{}, Temporary: manifest.Origin.Temporary, owesApply: in.Settings.Apply, owesPullRequest: manifest.Origin.PullRequest != nil,
	}, err
}

// agentNames spells agents as their setting does. Only its command tells one without a name from another.
func agentNames(agents []contract.Agent) (names []string) {
	for _, agent := range agents {
		names = append(names, cmp.Or(text.Brief(agent.Command), agent.String()))
	}
	return names
}

// Add folds one event in.
func (r *Report) Add(e contract.Event) {
	if e.State != contract.Suspended {
		r.Reason, r.Undelivered = "", false
	} else if r.State != contract.Suspended {
		r.Reason, r.Undelivered = e.Summary, e.Tool == contract.Deliver
	}
	if r.State, r.Spent, r.Updated = e.State, e.Spent, e.Time; e.State != contract.Awaiting && e.State != contract.Suspended {
		r.Awaiting, r.Proof, r.RejectedBefore = "", nil, false
	}
	for len(r.Tree) < e.Attempt {
		r.Tree = append(r.Tree, &Attempt{Number: len(r.Tree) + 1, State: Alive, Checkpoints: []contract.Saved{}})
	}
	a := &Attempt{}
	if e.Attempt > 0 {
		a = r.Tree[e.Attempt-1]
	}
	if e.Score != nil {
		a.Score = *e.Score
	}
	switch {
	case e.Type == contract.ToolResult && e.Tool == contract.Baseline && e.State != contract.Suspended:
		if r.Baseline = e.Summary; e.Task != nil {
			r.Task, r.Model, r.Budget = *e.Task, e.Settings.Model, e.Settings.Budget
		}
	case e.Type == contract.ToolCalled && e.Tool == contract.Claim:
		r.Reason = e.Summary
	case e.Node != "" && !slices.Contains(r.Nodes, e.Node):
		r.Nodes = append(r.Nodes, e.Node)
	case e.Type == contract.ReaperFired:
		a.State, r.Firings = Reaped, r.Firings+1
	case e.Type == contract.AwaitingApproval:
		if r.Awaiting, r.Proof, r.RejectedBefore = e.Commit, e.Proof, e.RejectedBefore; e.MadeFrom != "" {
			if r.offered == nil {
				r.offered = map[string]string{}
			}
			r.offered[e.Commit] = e.MadeFrom
		}
	case e.Call != nil:
		r.Model, a.Model, a.Tokens, a.Cost = e.Call.Model, e.Call.Model, a.Tokens+e.Call.Tokens, a.Cost+e.Call.Cost
		if a.CostUnknown = a.CostUnknown || e.Call.CostUnknown; e.Sample != nil {
			a.Samples++
		}
	case e.Suspects != nil:
		r.Suspects = e.Suspects
	case e.Branch != nil:
		a.Branch, r.Attempts = *e.Branch, r.Attempts+1
	case e.Checkpoint != nil:
		a.Checkpoints = append(a.Checkpoints, *e.Checkpoint)
	case e.Input != nil:
		r.Inputs = append(r.Inputs, *e.Input)
	case e.Outcome != nil:
		r.end(*e.Outcome, a)
	}
	if r.Doubts = []contract.Doubt{}; r.Proof != nil {
		r.Doubts = append(r.Doubts, r.Proof.CodedDoubts()...)
	}
}

func (r *Report) end(o contract.Outcome, last *Attempt) {
	r.Verdict, r.Ending, r.Reason, r.Exhausted, r.Result, r.Proof = o.Verdict, o.Ending, o.Reason, o.Exhausted, o.Result.Commit, o.Proof
	r.Branch, r.Patch, r.Applied, r.Problem = o.Delivery.Branch, o.Delivery.Patch, o.Delivery.Applied, o.Delivery.Problem
	r.PullRequest, r.OnUncommitted, r.Evidence = o.Delivery.PullRequest, o.Delivery.OnUncommitted, o.Delivery.Evidence
	r.Untracked, r.Restored, r.Repo = o.Delivery.Untracked, o.Delivery.Restored, cmp.Or(o.Delivery.Repo, r.Repo)
	r.Commit, r.Approved = o.Delivery.Commit, o.Approved != "" && o.Approved == o.Delivery.Commit
	r.Undelivered = o.Verdict != contract.Failed && r.Verifies == nil &&
		(r.Branch == "" || r.owesPullRequest && r.PullRequest == "" || r.owesApply && o.Verdict == contract.Verified && !r.Applied)
	// An attempt that never got as far as a hypothesis has no branch.
	r.Tree = slices.DeleteFunc(r.Tree, func(a *Attempt) bool { return a.Name == "" })
	for _, a := range r.Tree {
		if a.State == Alive {
			a.State = Stopped
		}
	}
	if o.Verdict != contract.Failed {
		last.State = string(o.Verdict)
	}
}

// Resolve finds a checkpoint by a prefix of its commit or of one that was made from it for approval, by an attempt's
// branch or number, or as "base".
func (r *Report) Resolve(name string) (string, error) {
	var found []string
	if name == "base" || len(name) >= 4 && strings.HasPrefix(r.Start, name) {
		return r.Start, nil
	}
	for _, a := range r.Tree {
		if n := len(a.Checkpoints); n > 0 && (name == a.Name || "hydra/"+name == a.Name || name == fmt.Sprint(a.Number)) {
			return a.Checkpoints[n-1].Commit, nil
		}
		for _, c := range a.Checkpoints {
			if len(name) >= 4 && strings.HasPrefix(c.Commit, name) {
				found = append(found, c.Commit)
			}
		}
	}
	for commit, checkpoint := range r.offered {
		if len(name) >= 4 && strings.HasPrefix(commit, name) {
			found = append(found, checkpoint)
		}
	}
	if len(found) != 1 {
		problem := "no checkpoint"
		if len(found) > 1 {
			problem = "more than one checkpoint"
		}
		return "", fault.New("%q names %s of run %s", name, problem, r.Run).Remedy("`hydra show %s` lists them; give a commit, an attempt's number, or base", r.Run)
	}
	return found[0], nil
}

// Latest is the checkpoint that stands for the run: its result, what it waits on, or its newest work.
func (r *Report) Latest() string {
	if commit := cmp.Or(r.Result, r.offered[r.Awaiting], r.Awaiting); commit != "" {
		return commit
	}
	for _, a := range slices.Backward(r.Tree) {
		if n := len(a.Checkpoints); n > 0 {
			return a.Checkpoints[n-1].Commit
		}
	}
	return r.Start
}

// MergeCommand takes a fix into the user's checkout. It is empty if there is no such checkout, or nothing to take.
func (r *Report) MergeCommand() string {
	git := "git -C " + shell.Word(r.Repo)
	switch {
	case r.Branch == "" || r.Applied || r.Temporary:
		return ""
	case r.OnUncommitted: // git refuses to pick a commit into files that have uncommitted changes
		return git + " apply " + shell.Word(r.Patch)
	default:
		return git + " cherry-pick " + r.Branch
	}
}

// Report reads a run's history so far.
func (s History) Report(ctx context.Context, run store.Run) (*Report, error) {
	report, err := NewReport(run)
	if err != nil {
		return nil, err
	}
	err = s.Events(ctx, run, false, func(e contract.Event) error { report.Add(e); return nil })
	if report.State == contract.Running && !run.HasWorker() {
		if _, serving := s.Home.Server(); !serving || !s.Home.IsAssigned(run) {
			report.State = contract.Interrupted
		} else if !run.HasSteps() {
			report.Reason = "it waits for its turn, and begins when the server has room"
		}
	}
	return report, err
}

func summaryPath(run store.Run) string { return filepath.Join(run.HistoryDir(), "summary.v2.json") }

// closedSummary returns the summary of a closed run, if one has been kept.
func closedSummary(run store.Run) (summary Summary, kept bool) {
	data, err := os.ReadFile(summaryPath(run))
	return summary, err == nil && json.Unmarshal(data, &summary) == nil && summary.Run == run.ID
}

// Summary is Report in brief. That of a closed run is cached, so that a list of many stays quick.
func (s History) Summary(ctx context.Context, run store.Run) (Summary, error) {
	summary, cached := closedSummary(run)
	if cached {
		return summary, nil
	}
	report, err := s.Report(ctx, run)
	if err != nil {
		return summary, err
	}
	if data, err := json.Marshal(report.Summary); err == nil && report.State == contract.Complete {
		_ = disk.Write(summaryPath(run), data)
	}
	return report.Summary, nil
}
