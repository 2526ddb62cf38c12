package testreport

import (
	"cmp"
	"encoding/json"
	"slices"
	"strings"
)

// parsed is what one source of results says.
type parsed struct {
	runner  string
	cases   []Case
	problem string
}

func (p *parsed) distrust(problem string) { p.problem = cmp.Or(p.problem, problem) }

const unfinishedMessage = "the test run ended while this test was running"

// event is one line from a reporter under hooks/. A session is "open", then "start" and "case" for each test,
// then "close".
type event struct {
	Case
	Event   string `json:"event"`
	Runner  string `json:"runner"`
	Problem string `json:"problem"`
}

// parseEvents reads the sessions of one run, one after another. It returns false if there were none.
func parseEvents(text string) (parsed, bool) {
	var p parsed
	var open bool
	var running []Case
	// A test that started and never ended is the one that hung, crashed or called exit.
	endSession := func() {
		if open {
			p.distrust(p.runner + " ended before it had reported every test")
		}
		for _, c := range running {
			c.Status, c.Message = Failed, unfinishedMessage
			p.cases = append(p.cases, c)
		}
		open, running = false, nil
	}
	for line := range strings.Lines(text) {
		var e event
		if err := json.Unmarshal([]byte(line), &e); err != nil {
			p.distrust("the runner's report is damaged")
			continue
		}
		switch e.Event {
		case "open":
			endSession()
			open, p.runner = true, cmp.Or(p.runner, e.Runner)
		case "start":
			running = append(running, e.Case)
		case "case":
			if at := slices.IndexFunc(running, func(c Case) bool { return c.ID == e.ID }); at >= 0 {
				running = slices.Delete(running, at, at+1)
			}
			if !slices.Contains([]Status{Passed, Failed, Skipped}, e.Status) {
				e.Status = Errored
			}
			p.cases = append(p.cases, e.Case)
		case "close":
			open = false
			p.distrust(e.Problem)
		}
	}
	endSession()
	return p, p.runner != ""
}
