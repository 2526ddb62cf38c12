package batch

import (
	"cmp"
	"regexp"
	"slices"
)

// Comparison sets a batch against the one before. A task which that one could not judge is set against the last
// of the same agent that could.
type Comparison struct {
	Previous string `json:"previous"`
	// Agent is that of the batch before. Where it is another, Fixed and Regressed are what only one of the two solves.
	Agent     string   `json:"agent,omitempty"`
	Fixed     []string `json:"fixed"`
	Regressed []string `json:"regressed"`
	// Cost and Tokens are this batch's less that one's.
	Cost        float64 `json:"cost_usd"`
	CostUnknown bool    `json:"cost_unknown,omitempty"`
	Tokens      int     `json:"tokens"`
}

// compare adds to a report what has happened since the batch before.
func (b *Batch) compare(r *Report) {
	// These are the batches of the same schedule, or without one of the same tasks, oldest first.
	earlier := slices.DeleteFunc(All(b.home), func(other *Batch) bool {
		mine, theirs := b.Request, other.Request
		return other.Unreadable != nil || !other.Created.Before(b.Created) || theirs.Schedule != mine.Schedule ||
			mine.Schedule == "" && (theirs.File != mine.File || theirs.Only != mine.Only || theirs.Grade != mine.Grade)
	})
	// unknown holds the tasks that this batch has judged, until an earlier judgement of each is found.
	own, unknown, judged := identities(b.Tasks), map[string]bool{}, map[string]Status{}
	for task, identity := range own {
		if r.Tasks[task].Status.judges() {
			unknown[identity] = true
		}
	}
	r.Missed = b.Missed
	var before Report
	var agent string
	// They are read one at a time and no further than need be, since their tasks may take gigabytes together.
	for i, listed := range slices.Backward(earlier) {
		if before.Batch != "" && len(unknown) == 0 && (agent != "" || b.Request.Grade != "") {
			break
		}
		other, err := Open(b.home, listed.ID)
		if err != nil {
			continue
		} else if i == len(earlier)-1 && other.Missed <= b.Missed { // a schedule that was made anew counts from zero
			r.Missed -= other.Missed
		}
		// One that is open has no final report yet, and one whose report is damaged must not keep this one from closing.
		report, err := other.FinalReport()
		if err != nil || other.Problem != "" || len(report.Tasks) != len(other.Tasks) {
			continue
		}
		if agent = cmp.Or(agent, report.Agent); before.Batch == "" {
			before = report
		}
		for task, identity := range identities(other.Tasks) {
			if status := report.Tasks[task].Status; unknown[identity] && status.judges() && cmp.Or(report.Agent, agent) == agent {
				judged[identity] = status
				delete(unknown, identity)
			}
		}
	}
	if before.Batch == "" {
		return
	}
	c := &Comparison{Previous: before.Batch, Agent: agent, Fixed: []string{}, Regressed: []string{}, Cost: r.Spent.Cost - before.Spent.Cost, CostUnknown: r.Spent.CostUnknown || before.Spent.CostUnknown, Tokens: r.Spent.Tokens - before.Spent.Tokens}
	for task, identity := range own {
		switch result := r.Tasks[task]; [2]Status{judged[identity], result.Status} {
		case [2]Status{Unresolved, Resolved}:
			c.Fixed = append(c.Fixed, result.ID)
		case [2]Status{Resolved, Unresolved}:
			c.Regressed = append(c.Regressed, result.ID)
		}
	}
	r.Comparison = c
}

func (s Status) judges() bool { return s == Resolved || s == Unresolved }

// lineID is the id that a task gets if its line gives none.
var lineID = regexp.MustCompile(`^line-\d+$`)

// identities tell which tasks of two batches are the same. A line may move, so a task without an id of its own is
// known by what it asks for, and among its exact repeats by its place.
func identities(tasks []Task) []string {
	all, repeats := make([]string, len(tasks)), map[string]int{}
	for i, task := range tasks {
		if all[i] = task.ID; lineID.MatchString(task.ID) {
			content := IDOf(task.Repo, task.Commit, task.Issue, task.Settings["test"])
			repeats[content]++
			all[i] = IDOf(content, repeats[content])
		}
	}
	return all
}
