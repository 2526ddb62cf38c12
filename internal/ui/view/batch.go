package view

import (
	"cmp"
	"fmt"
	"io"
	"strings"
	"text/tabwriter"
	"time"

	"hydranet/internal/batch"
	"hydranet/internal/propose/demo"
)

// Counts says how a batch's tasks stand, in one line.
func Counts(s batch.Summary) string {
	var parts []string
	for _, status := range batch.Statuses {
		if n := s.Counts[status]; n > 0 || status == batch.Resolved {
			parts = append(parts, fmt.Sprint(n, " ", strings.ReplaceAll(string(status), "_", " ")))
		}
	}
	return strings.Join(parts, ", ")
}

// Batch prints a batch's report.
func Batch(out io.Writer, r batch.Report) error {
	table := tabwriter.NewWriter(out, 0, 0, 2, ' ', 0)
	fmt.Fprintln(table, "TASK\tSTATUS\tVERDICT\tRUN\tTOKENS\tWHY")
	scripted := false
	for _, t := range r.Tasks {
		cause, _, _ := strings.Cut(t.Reason, "\n")
		if runes := []rune(cause); len(runes) > 140 {
			cause = string(runes[:140]) + "…"
		}
		fmt.Fprintf(table, "%s\t%s\t%s\t%s\t%d\t%s\n", Safe(t.ID), t.Status, cmp.Or(string(t.Verdict), "-"), cmp.Or(t.Run, "-"), t.Spent.Tokens, Safe(cause))
		scripted = scripted || t.Model == demo.Model
	}
	var s sheet
	s.add("batch", r.Batch+": "+Counts(r.Summary))
	s.add("problem", r.Problem)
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
		s.add("against", fmt.Sprintf("%s: %d fixed, %d regressed, %+d tokens, %s", c.Previous, len(c.Fixed), len(c.Regressed), c.Tokens, cost))
		s.add("fixed", strings.Join(c.Fixed, ", "))
		s.add("regressed", strings.Join(c.Regressed, ", "))
	}
	s.add("predictions", r.Predictions)
	if r.Counts[batch.Environment]+r.Counts[batch.Invalid] > 0 {
		s.add("remedies", "hydra batch show "+r.Batch+" --full")
	}
	fmt.Fprintln(table)
	for _, row := range s {
		fmt.Fprintf(table, "%s\t%s\n", row[0], Safe(strings.ReplaceAll(row[1], "\n  ", "; ")))
	}
	return table.Flush()
}
