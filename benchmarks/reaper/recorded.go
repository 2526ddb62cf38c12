package main

import (
	"regexp"
	"slices"
	"strconv"
	"strings"

	"hydranet/benchmarks/jsonl"
	"hydranet/internal/search/reaper"
)

// run is one line of the file. This file is all that knows its format.
type run struct {
	ID       string `json:"id"`
	Agent    string `json:"agent"`
	Resolved bool   `json:"resolved"`
	Recorded []struct {
		Command    string `json:"command"`
		Output     string `json:"output"`
		ExitCode   *int   `json:"exit_code"`
		EditedFile string `json:"edited_file"`
	} `json:"steps"`
	steps []reaper.Step
}

var (
	editRange = regexp.MustCompile(`^edit (\d+):(\d+)`)
	// written finds the file that a shell command writes. A live run needs no guess: it compares trees.
	written = regexp.MustCompile(`(?m)(?:^|&& |; )(?:(?:cat|echo|printf)\b[^\n|]*?>>? *([\w./-]+)|sed -i[\s\S]* ([\w./-]+\.\w+)\s*(?:$|&&)|(?:rm|mv|cp|touch|git (?:checkout|restore|apply)) .*?([\w./-]+)\s*(?:$|&&))|open\(['"]?([\w./-]+)['"]?, *['"][wa]`)
	viewers = []string{"open", "goto", "scroll_up", "scroll_down", "search_dir", "search_file", "find_file"}
)

func load(path string) ([]run, error) {
	all, err := jsonl.Read[run](path)
	for i, r := range all {
		for _, s := range r.Recorded {
			all[i].steps = append(all[i].steps, translate(s.Command, s.Output, s.ExitCode, s.EditedFile))
		}
	}
	return all, err
}

func translate(command, output string, exitCode *int, edited string) reaper.Step {
	step := reaper.Step{Kind: reaper.Command, Action: command, Output: output}
	verb, rest, _ := strings.Cut(strings.TrimSpace(command), " ")
	switch {
	case verb == "edit":
		hunk := reaper.Hunk{File: edited, Text: rest}
		if lines := editRange.FindStringSubmatch(command); lines != nil {
			hunk.Start, _ = strconv.Atoi(lines[1])
			hunk.End, _ = strconv.Atoi(lines[2])
			hunk.End = max(hunk.End, hunk.Start+strings.Count(rest, "\n")-2)
		}
		step.Kind, step.Hunks, step.Failed = reaper.Edit, []reaper.Hunk{hunk}, !strings.HasPrefix(output, "[File:") && !strings.Contains(output, "File updated")
	case verb == "create":
		step.Kind, step.Hunks, step.Failed = reaper.Edit, []reaper.Hunk{{File: edited}}, strings.Contains(output, "already exists")
	case slices.Contains(viewers, verb):
		step.Kind = reaper.Look
	default:
		if step.Failed = reaper.ShowsError(output); exitCode != nil {
			step.Failed = *exitCode != 0
		}
		if file := written.FindStringSubmatch(command); file != nil && (!step.Failed || strings.Contains(command, "<<")) {
			step.Hunks = []reaper.Hunk{{File: strings.Join(file[1:], ""), Text: command}}
		}
	}
	return step
}
