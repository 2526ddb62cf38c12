package main

import (
	"context"
	"fmt"
	"math"
	"os"
	"slices"

	"hydranet/internal/code/retrieval"
	"hydranet/internal/propose/model"
)

// A hundred tasks cannot settle thirty weights, so each is pulled towards one common value.
const (
	commonWeight = 0.7
	pull         = 5.0
	folds        = 6
)

// example is one task: the signals of its candidates, and which candidate is right, or -1.
type example struct {
	signals [][]float64
	right   int
}

// fit prints the weights under which the right files of the tune split are most likely.
func fit(ctx context.Context, o options) error {
	o.split = "tune"
	tasks, err := readTasks(o)
	if err != nil {
		return err
	}
	engine, err := retrieval.OpenEnv(ctx, o.cache, os.Getenv, model.OpenEmbedder)
	if err != nil {
		return err
	}
	defer engine.Close()
	weights := retrieval.DefaultWeights()
	var examples []example
	for _, t := range tasks {
		if err := withSnapshot(ctx, o.repos, engine, t, func(_ *commit, snapshot *retrieval.Snapshot) error {
			result, err := search(ctx, engine, snapshot, retrieval.Query{Issue: t.Issue, Limit: depth})
			e := example{right: t.position(result.Files) - 1}
			for _, hit := range result.Files {
				row := make([]float64, len(weights))
				for i, w := range weights {
					row[i] = hit.Signals[w.Signal]
				}
				e.signals = append(e.signals, row)
			}
			examples = append(examples, e)
			return err
		}); err != nil {
			return err
		}
	}
	// These keep their values: no task has a past fix or a dead attempt, or a bug outside source code.
	prior := make([]float64, len(weights))
	for i, w := range weights {
		if prior[i] = commonWeight; slices.Contains([]retrieval.Signal{retrieval.SourceCode, retrieval.PastFix, retrieval.Upstream}, w.Signal) {
			prior[i] = w.Value
		}
	}
	for i, value := range descend(examples, prior) {
		fmt.Printf("%-16s %5.1f (now %.1f)\n", weights[i].Signal, value, weights[i].Value)
	}
	fmt.Println("first, in 3, in 5 and in 10, cross-validated:", rates(crossValidate(examples, prior)))
	return nil
}

func crossValidate(examples []example, prior []float64) (ranks []int) {
	for fold := range folds {
		from, to := fold*len(examples)/folds, (fold+1)*len(examples)/folds
		weights := descend(slices.Concat(examples[:from], examples[to:]), prior)
		for _, e := range examples[from:to] {
			rank, chances := 0, e.chances(weights)
			for _, chance := range chances {
				if e.right >= 0 && chance >= chances[e.right] {
					rank++
				}
			}
			ranks = append(ranks, rank)
		}
	}
	return ranks
}

// chances is the softmax of the candidates' scores.
func (e example) chances(weights []float64) []float64 {
	chances, total := make([]float64, len(e.signals)), 0.0
	for i, row := range e.signals {
		score := 0.0
		for j, value := range row {
			score += weights[j] * value
		}
		chances[i] = math.Exp(score)
		total += chances[i]
	}
	for i := range chances {
		chances[i] /= total
	}
	return chances
}

// descend minimises the cross-entropy by gradient descent, keeping every weight above zero.
func descend(examples []example, prior []float64) []float64 {
	weights := slices.Clone(prior)
	for range 500 {
		gradient := make([]float64, len(weights))
		for _, e := range examples {
			if e.right < 0 {
				continue
			}
			for i, chance := range e.chances(weights) {
				for j, value := range e.signals[i] {
					gradient[j] += chance * (value - e.signals[e.right][j])
				}
			}
		}
		for j := range weights {
			weights[j] = max(weights[j]-(gradient[j]+pull*(weights[j]-prior[j]))/float64(len(examples)), 0.1)
		}
	}
	return weights
}
