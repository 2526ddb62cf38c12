package main

import (
	"testing"

	"github.com/stretchr/testify/require"

	"hydranet/internal/code/retrieval"
)

func TestFittingFavoursTheSignalThatTellsTheTruth(t *testing.T) {
	var examples []example
	for range 30 {
		examples = append(examples, example{signals: [][]float64{{0, 1}, {0.5, 0}}, right: 1})
	}
	prior := []float64{commonWeight, commonWeight}
	weights := descend(examples, prior)
	require.Greater(t, weights[0], 2*weights[1])
	require.Equal(t, "100.0% | 100.0% | 100.0% | 100.0% |", rates(crossValidate(examples, prior)))
}

func TestAFileThatIsNotFoundIsAMiss(t *testing.T) {
	task := task{Patch: "diff --git a/b.py b/b.py\n"}
	found, missed := task.position([]retrieval.Hit{{Path: "a.py"}, {Path: "b.py"}}), task.position([]retrieval.Hit{{Path: "a.py"}})
	require.Equal(t, "0.0% | 50.0% | 50.0% | 50.0% |", rates([]int{found, missed}))
}
