package batch

import "slices"

// Comparison sets a batch against the one before. A task which that one could not judge is set against the last that could.
type Comparison struct {
	Previous  string   `json:"previous"`
	Fixed     []string `json:"fixed"`
	Regressed []string `json:"regressed"`
	// Cost and Tokens are this batch's less that one's.
	Cost        float64 `json:"cost_usd"`
	CostUnknown bool    `json:"cost_unknown,omitempty"`
	Tokens      int     `json:"tokens"`
}

// compare adds to a report what has happened since the batch before.
func (b *Batch) compare(r *Report) error {
	all, err := All(b.home)
	if err != nil {
		return err
	}
	// These are the batches of the same schedule, or without one of the same tasks, oldest first.
	earlier := slices.DeleteFunc(all, func(other *Batch) bool {
		mine, theirs := b.Request, other.Request
		return !other.Created.Before(b.Created) || theirs.Schedule != mine.Schedule ||
			mine.Schedule == "" && (theirs.File != mine.File || theirs.Only != mine.Only || theirs.Grade != mine.Grade)
	})
	r.Missed = b.Missed
	if n := len(earlier); n > 0 && earlier[n-1].Missed <= b.Missed { // a schedule that was made anew counts from zero
		r.Missed -= earlier[n-1].Missed
	}
	var before Report
	judged := map[string]Status{}
	for _, other := range earlier {
		if !other.Closed() || other.Problem != "" {
			continue
		}
		if before, err = other.Report(); err != nil {
			return err
		}
		for _, result := range before.Tasks {
			if result.Status == Resolved || result.Status == Unresolved {
				judged[result.ID] = result.Status
			}
		}
	}
	if before.Batch == "" {
		return nil
	}
	c := &Comparison{Previous: before.Batch, Fixed: []string{}, Regressed: []string{}, Cost: r.Spent.Cost - before.Spent.Cost, CostUnknown: r.Spent.CostUnknown || before.Spent.CostUnknown, Tokens: r.Spent.Tokens - before.Spent.Tokens}
	for _, result := range r.Tasks {
		switch [2]Status{judged[result.ID], result.Status} {
		case [2]Status{Unresolved, Resolved}:
			c.Fixed = append(c.Fixed, result.ID)
		case [2]Status{Resolved, Unresolved}:
			c.Regressed = append(c.Regressed, result.ID)
		}
	}
	r.Comparison = c
	return nil
}
