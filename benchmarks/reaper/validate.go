package main

import (
	"fmt"
	"hash/crc32"
	"strings"

	"hydranet/internal/contract"
	"hydranet/internal/search/reaper"
)

const (
	folds = 5
	// harmWeight is how many points of caught runs one point of harmed runs must buy.
	harmWeight = 5
)

// fold keeps each project's runs together, so that no project is both tuned on and scored.
func fold(r run) int {
	project := r.ID[:max(0, strings.LastIndex(r.ID, "-"))]
	if project == "django__django" { // too large to hold out whole
		project = r.ID
	}
	return int(crc32.ChecksumIEEE([]byte(project)) % folds)
}

func crossValidate(all []run, settings contract.Reaper) {
	cache := map[reaper.Limits][folds]tally{}
	byFold := func(limits reaper.Limits) [folds]tally {
		tallies, known := cache[limits]
		if !known {
			for _, r := range all {
				tallies[fold(r)] = tallies[fold(r)].plus(tallyOf(r, firedAt(r, settings, limits)))
			}
			cache[limits] = tallies
		}
		return tallies
	}
	var heldOut tally
	for out := range folds + 1 {
		limits := choose(func(limits reaper.Limits) float64 {
			var training tally
			for i, t := range byFold(limits) {
				if i != out {
					training = training.plus(t)
				}
			}
			return training.caught.rate() - harmWeight*training.harmed.rate()
		})
		if out == folds {
			fmt.Printf("held out, all folds: %s\nchosen on all runs: %+v\n", heldOut, limits)
			break
		}
		heldOut = heldOut.plus(byFold(limits)[out])
		fmt.Printf("fold %d: %+v: %s\n", out+1, limits, byFold(limits)[out])
	}
}

// choose improves one limit at a time. Below the lowest candidates, a model would be stopped without room to
// heed its warning, or in the middle of a fix of five edits.
func choose(merit func(reaper.Limits) float64) reaper.Limits {
	best := reaper.Limits{Repeats: 4, Retraced: 6, Errors: 6, Refusals: 6, Rewrites: 6, Returns: 3, Idle: 45}
	for _, axis := range []struct {
		limit      *int
		candidates []int
	}{
		{&best.Idle, []int{35, 60}}, {&best.Refusals, []int{4, 5, 8}}, {&best.Retraced, []int{4, 5}},
		{&best.Errors, []int{8}}, {&best.Rewrites, []int{4, 5}}, {&best.Repeats, []int{5}},
	} {
		for _, candidate := range axis.candidates {
			was, before := *axis.limit, merit(best)
			if *axis.limit = candidate; merit(best) <= before {
				*axis.limit = was
			}
		}
	}
	return best
}
