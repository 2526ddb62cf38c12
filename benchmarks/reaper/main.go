// Command reaper feeds recorded agent runs, step by step, to the scorer that the workflow uses.
//
//	go run ./benchmarks/reaper --runs FILE [--json | --cross-validate]
package main

import (
	"encoding/json"
	"flag"
	"fmt"
	"os"

	"hydranet/internal/config"
	"hydranet/internal/contract"
	"hydranet/internal/search/reaper"
)

func main() {
	file := flag.String("runs", "", "recorded runs, one JSON object a line, gzipped or not")
	asJSON := flag.Bool("json", false, "print {id, fired_at} for each run: the index of the step, from 0, or null")
	validate := flag.Bool("cross-validate", false, "choose the limits anew on each of five folds, and score the runs that were held out")
	flag.Parse()
	all, err := load(*file)
	if err != nil {
		fmt.Fprintf(os.Stderr, "reaper: %v\n  give --runs a file of {id, agent, resolved, steps} lines\n", err)
		os.Exit(2)
	}
	settings := config.Defaults().Reaper
	switch {
	case *asJSON:
		for _, r := range all {
			_ = json.NewEncoder(os.Stdout).Encode(map[string]any{"id": r.ID, "fired_at": firedAt(r, settings, reaper.Calibrated)})
		}
	case *validate:
		crossValidate(all, settings)
	default:
		fmt.Println("| Threshold | Unresolved SWE-agent runs | Resolved runs | Steps of the former after a firing |\n|---|---|---|---|")
		for _, settings.Threshold = range []float64{0.55, 0.65, 0.75, 0.85, 0.95} {
			fmt.Printf("| %.2f | %s |\n", settings.Threshold, measure(all, settings, reaper.Calibrated))
		}
	}
}

func firedAt(r run, settings contract.Reaper, limits reaper.Limits) *int {
	tracker := reaper.Tracker{Limits: limits}
	for i, step := range r.steps {
		if tracker.Observe(settings, nil, step).Fire {
			return &i
		}
	}
	return nil
}

// share is a part of a whole.
type share struct{ part, whole int }

func (s share) rate() float64          { return float64(s.part) / float64(max(1, s.whole)) }
func (s share) plus(other share) share { return share{s.part + other.part, s.whole + other.whole} }

// tally counts the firings that were wanted, those that were not, and the steps that the former would have saved.
type tally struct{ caught, harmed, saved share }

func (t tally) String() string {
	return fmt.Sprintf("%.1f%% (%d of %d) | %.1f%% (%d of %d) | %.1f%%",
		100*t.caught.rate(), t.caught.part, t.caught.whole, 100*t.harmed.rate(), t.harmed.part, t.harmed.whole, 100*t.saved.rate())
}

func (t tally) plus(other tally) tally {
	return tally{t.caught.plus(other.caught), t.harmed.plus(other.harmed), t.saved.plus(other.saved)}
}

func tallyOf(r run, at *int) tally {
	fired, after := share{0, 1}, share{0, len(r.steps)}
	if at != nil {
		fired.part, after.part = 1, len(r.steps)-1-*at
	}
	switch {
	case r.Resolved:
		return tally{harmed: fired}
	case r.Agent == "swe-agent":
		return tally{caught: fired, saved: after}
	default:
		return tally{}
	}
}

func measure(all []run, settings contract.Reaper, limits reaper.Limits) tally {
	var total tally
	for _, r := range all {
		total = total.plus(tallyOf(r, firedAt(r, settings, limits)))
	}
	return total
}
