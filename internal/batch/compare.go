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
	r.Missed = b.Missed
	if n := len(earlier); n > 0 && earlier[n-1].Missed <= b.Missed { // a schedule that was made anew counts from zero
		r.Missed -= earlier[n-1].Missed
	}
	var before Report
	var agent string
	type taskOf struct{ agent, identity string }
	judged := map[taskOf]Status{}
	for _, other := range earlier {
		// One that is open has no final report yet, and one whose report is damaged must not keep this one from closing.
		report, err := other.FinalReport()
		if err != nil || other.Problem != "" || len(report.Tasks) != len(other.Tasks) {
			continue
		}
		before, agent = report, cmp.Or(report.Agent, agent)
		for task, identity := range identities(other.Tasks) {
			if status := before.Tasks[task].Status; status == Resolved || status == Unresolved {
				judged[taskOf{agent, identity}] = status
			}
		}
	}
	if before.Batch == "" {
		return
	}
	c := &Comparison{Previous: before.Batch, Agent: agent, Fixed: []string{}, Regressed: []string{}, Cost: r.Spent.Cost - before.Spent.Cost, CostUnknown: r.Spent.CostUnknown || before.Spent.CostUnknown, Tokens: r.Spent.Tokens - before.Spent.Tokens}
	for task, identity := range identities(b.Tasks) {
		switch result := r.Tasks[task]; [2]Status{judged[taskOf{agent, identity}], result.Status} {
		case [2]Status{Unresolved, Resolved}:
			c.Fixed = append(c.Fixed, result.ID)
		case [2]Status{Resolved, Unresolved}:
			c.Regressed = append(c.Regressed, result.ID)
		}
	}
	r.Comparison = c
}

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
