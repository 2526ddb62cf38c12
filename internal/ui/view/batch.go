package view

import (
	"cmp"
	"fmt"
	"path/filepath"
	"strings"
	"time"

	"hydranet/internal/batch"
	"hydranet/internal/contract"
	"hydranet/internal/propose/demo"
)

// counts says how a batch's tasks stand, in one line.
func counts(s batch.Summary) string {
	if s.Damaged {
		return "damaged; `hydra batch show " + s.Batch + "` says how"
	}
	var parts []string
	for _, status := range batch.Statuses {
		if n := s.Counts[status]; n > 0 || status == batch.Resolved {
			parts = append(parts, fmt.Sprint(n, " ", strings.ReplaceAll(string(status), "_", " ")))
		}
	}
	return strings.Join(parts, ", ")
}

// Batches is the table of `hydra batch list`.
func Batches(listed []batch.Summary) string {
	return table("BATCH\tSTARTED\tOF\tAGENT\tFIXED\tREGRESSED\tCOST\tTASKS", listed, func(s batch.Summary) []any {
		change := "-\t-"
		if c := s.Comparison; c != nil {
			change = fmt.Sprintf("%d\t%d", len(c.Fixed), len(c.Regressed))
		}
		return []any{s.Batch, s.Created.Local().Format(time.DateTime), cmp.Or(s.Schedule, filepath.Base(s.File)), cmp.Or(s.Agent, "-"), change, cost(s.Spent), counts(s)}
	})
}

// Batch is a batch's report. With full, the whole of each task's reason comes first.
func Batch(r batch.Report, full bool) string {
	scripted, reasons := false, ""
	tasks := table("TASK\tSTATUS\tVERDICT\tRUN\tTOKENS\tWHY", r.Tasks, func(t batch.Result) []any {
		if scripted = scripted || t.Model == demo.Model; full && t.Reason != "" {
			reasons += t.ID + ": " + t.Reason + "\n\n"
		}
		cause, _, _ := strings.Cut(t.Reason, "\n")
		if runes := []rune(cause); len(runes) > 140 {
			cause = string(runes[:140]) + "…"
		}
		return []any{t.ID, t.Status, cmp.Or(contract.Conclusion(t.Verdict, t.Ending), "-"), cmp.Or(t.Run, "-"), t.Spent.Tokens, cause}
	})
	var s sheet
	s.add("batch", r.Batch+": "+counts(r.Summary))
	s.add("agent", r.Agent)
	s.add("problem", r.Problem)
	s.add("outage", r.Outage)
	s.add("stopped", r.Stopped)
	if r.Graded != "" {
		s.add("graded", r.Graded+"; no model was called, so this is no solve rate")
	} else {
		s.add("spent", fmt.Sprintf("%d tokens%s, %s of work", r.Spent.Tokens, andCost(r.Spent.Cost, r.Spent.CostUnknown, 2), r.Spent.Time.Round(time.Second)))
	}
	if scripted {
		s.add("model", "scripted: this shows the machinery, not what a real model can solve")
	}
	if r.Missed > 0 {
		s.add("missed", fmt.Sprintf("%d of the schedule's times since the batch before: no server was up, or a batch was still running", r.Missed))
	}
	if c := r.Comparison; c != nil {
		cost := fmt.Sprintf("%+.2f dollars", c.Cost)
		if c.CostUnknown {
			cost = "cost unknown"
		}
		previous := c.Previous
		if r.Agent != "" && c.Agent != "" && c.Agent != r.Agent {
			previous += ", whose agent was " + c.Agent
		}
		s.add("against", fmt.Sprintf("%s: %d fixed, %d regressed, %+d tokens, %s", previous, len(c.Fixed), len(c.Regressed), c.Tokens, cost))
		if judged := r.Counts[batch.Resolved] + r.Counts[batch.Unresolved]; judged < len(r.Tasks) {
			s.add("unjudged", fmt.Sprintf("%d of %d tasks, so a regression there would not show", len(r.Tasks)-judged, len(r.Tasks)))
		}
		s.add("fixed", strings.Join(c.Fixed, ", "))
		s.add("regressed", strings.Join(c.Regressed, ", "))
	}
	s.add("predictions", r.Predictions)
	if r.Counts[batch.Environment]+r.Counts[batch.Invalid] > 0 {
		s.add("remedies", "hydra batch show "+r.Batch+" --full")
	}
	return reasons + tasks + table("", s, func(row [2]string) []any { return []any{row[0], strings.ReplaceAll(row[1], "\n  ", "; ")} })
}
