package testreport

import (
	"cmp"
	"encoding/json"
	"slices"
	"strings"

	"hydranet/internal/lang"
)

// event is one line from a reporter among the languages' hooks. A session is "open", then "start" and "case" for each test,
// then "close".
type event struct {
	lang.Case
	Event   string `json:"event"`
	Runner  string `json:"runner"`
	Problem string `json:"problem"`
}

// parseEvents reads the sessions of one run, one after another. It returns false if there were none.
func parseEvents(text string) (lang.Results, bool) {
	var p lang.Results
	var open bool
	var running []lang.Case
	// A test that started and never ended is the one that hung, crashed or called exit.
	endSession := func() {
		if open {
			p.Distrust(p.Runner + " ended before it had reported every test")
		}
		for _, c := range running {
			p.Cases = append(p.Cases, lang.UnfinishedCase(c))
		}
		open, running = false, nil
	}
	for line := range strings.Lines(text) {
		var e event
		if err := json.Unmarshal([]byte(line), &e); err != nil {
			p.Distrust("the runner's report is damaged")
			continue
		}
		switch e.Event {
		case "open":
			endSession()
			open, p.Runner = true, cmp.Or(p.Runner, e.Runner)
		case "start":
			running = append(running, e.Case)
		case "case":
			if at := slices.IndexFunc(running, func(c lang.Case) bool { return c.ID == e.ID }); at >= 0 {
				running = slices.Delete(running, at, at+1)
			}
			if !slices.Contains([]lang.Status{lang.Passed, lang.Failed, lang.Skipped}, e.Status) {
				e.Status = lang.Errored
			}
			p.Cases = append(p.Cases, e.Case)
		case "close":
			open = false
			p.Distrust(e.Problem)
		}
	}
	endSession()
	return p, p.Runner != ""
}
