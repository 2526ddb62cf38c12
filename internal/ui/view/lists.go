package view

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"
	"text/tabwriter"
	"time"

	"github.com/docker/go-units"

	"hydranet/internal/cache"
	"hydranet/internal/runs"
	"hydranet/internal/sandbox/environment"
	"hydranet/internal/text/shell"
)

// table aligns a row for each item under a header, whose columns are parted by tabs. With no items it is empty.
func table[T any](header string, items []T, cells func(T) []any) string {
	var text strings.Builder
	columns := tabwriter.NewWriter(&text, 0, 0, 2, ' ', 0)
	for i, item := range items {
		if i == 0 {
			fmt.Fprintln(columns, header)
		}
		row := cells(item)
		fmt.Fprintf(columns, strings.Repeat("%v\t", len(row)-1)+"%v\n", row...)
	}
	_ = columns.Flush()
	return text.String()
}

// lines joins a text for each item.
func lines[T any](items []T, line func(T) string) string {
	var text strings.Builder
	for _, item := range items {
		text.WriteString(line(item) + "\n")
	}
	return text.String()
}

// Runs is the table of `hydra runs`.
func Runs(listed []runs.Summary) string {
	return table("RUN\tSTARTED\tSTATE\tATTEMPTS\tFIRINGS\tTOKENS\tISSUE", listed, func(s runs.Summary) []any {
		return []any{s.Run, s.Created.Local().Format(time.DateTime), Standing(s), s.Attempts, s.Firings, s.Spent.Tokens, s.Title}
	})
}

// Schedules is the table of `hydra schedule list`.
func Schedules(listed []runs.Schedule) string {
	return table("NAME\tCRON\tNEXT\tSTARTED\tMISSED\tSKIPPED\tFILE", listed, func(s runs.Schedule) []any {
		next := map[bool]string{true: "paused", false: "never"}[s.Paused]
		if zone, err := time.LoadLocation(s.Zone); err == nil && !s.Next.IsZero() {
			next = s.Next.In(zone).Format(time.DateTime) + " " + s.Zone
		}
		return []any{s.Name, s.Cron, next, s.Started, s.Missed, s.Skipped, s.File}
	})
}

// Removals says what came of each thing that was to be removed, stopped or started.
func Removals(all []runs.Removal) string {
	return cmp.Or(lines(all, func(r runs.Removal) string { return r.Kind + " " + r.ID + ": " + r.Outcome }), "nothing to remove\n")
}

// Collected is what `hydra gc` removed, and what is left.
func Collected(c runs.Collected) string {
	size := func(bytes int64) string { return units.BytesSize(float64(bytes)) }
	return Removals(c.Targets) + "\n" + table("KIND\tCOUNT\tSIZE\tIN USE\tFREED", c.Usage, func(u runs.Usage) []any {
		if !slices.Contains(cache.Kinds, cache.Kind(u.Kind)) {
			return []any{u.Kind, u.Count, size(u.Bytes), "-", "-"}
		}
		return []any{u.Kind, u.Count, size(u.Bytes), size(u.InUse), size(u.Freed)}
	}) + "\nthe cache's limit is " + size(c.CacheLimit) + ", without images\n"
}

// Findings are the lines of `hydra doctor`.
func Findings(all runs.Findings) string {
	return lines(all, func(f environment.Finding) string {
		text := fmt.Sprintf("%-4s %-11s %s\n%s", map[bool]string{true: "ok", false: "FAIL"}[f.OK], f.Name, f.Detail, f.Remedy)
		return strings.ReplaceAll(strings.TrimSpace(text), "\n", "\n                 ")
	})
}

// Exports sets variables in a shell.
func Exports(variables map[string]string) string {
	return lines(slices.Sorted(maps.Keys(variables)), func(name string) string { return "export " + name + "=" + shell.Quote(variables[name]) })
}
