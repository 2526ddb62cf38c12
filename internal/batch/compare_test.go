package batch

import (
	"os"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"hydranet/internal/runs"
	"hydranet/internal/runs/store"
)

// closeNight records a batch whose tasks have ended with these statuses.
func closeNight(t *testing.T, home *store.Home, night int, tasks []Task, statuses ...Status) (*Batch, *Comparison) {
	var results []Result
	for _, status := range statuses {
		results = append(results, Result{Status: status})
	}
	return closeWith(t, home, night, tasks, results...)
}

func closeWith(t *testing.T, home *store.Home, night int, tasks []Task, results ...Result) (*Batch, *Comparison) {
	b, err := Create(home, Manifest{Version: format, ID: IDOf(night), Created: time.Unix(int64(night), 0), Tasks: tasks})
	require.NoError(t, err)
	for task, result := range results {
		require.NoError(t, b.record(task, result))
	}
	require.NoError(t, b.Close(t.Context(), runs.History{}, ""))
	report, err := b.FinalReport()
	require.NoError(t, err)
	return b, report.Comparison
}

func TestANightThatJudgedNothingHidesNoChange(t *testing.T) {
	home, tasks := &store.Home{Dir: t.TempDir()}, []Task{{ID: "a"}, {ID: "b"}, {ID: "c"}, {ID: "d"}}
	closeNight(t, home, 0, tasks, Resolved, Unresolved, Resolved, Invalid)
	closeNight(t, home, 1, tasks, NotRun, Environment, Unresolved, Invalid)
	_, last := closeNight(t, home, 2, tasks, Unresolved, Resolved, Unresolved, Resolved)
	require.Equal(t, &Comparison{Previous: IDOf(1), Fixed: []string{"b"}, Regressed: []string{"a"}}, last)
}

func TestATaskWithoutAnIDIsComparedByWhatItAsksFor(t *testing.T) {
	home := &store.Home{Dir: t.TempDir()}
	closeNight(t, home, 0, []Task{{ID: "line-1", Issue: "hard"}, {ID: "line-2", Issue: "easy"}, {ID: "line-3", Issue: "easy"}}, Unresolved, Resolved, Unresolved)
	_, moved := closeNight(t, home, 1, []Task{{ID: "line-1", Issue: "easy"}, {ID: "line-2", Issue: "easy"}, {ID: "line-3", Issue: "hard"}}, Resolved, Resolved, Unresolved)
	require.Equal(t, &Comparison{Previous: IDOf(0), Fixed: []string{"line-2"}, Regressed: []string{}}, moved)
}

func TestATaskIsComparedOnlyWithTheAgentThatTheComparisonNames(t *testing.T) {
	home, tasks := &store.Home{Dir: t.TempDir()}, []Task{{ID: "a"}, {ID: "b"}}
	stored := Result{Model: "ollama/old", Status: Unresolved}
	closeWith(t, home, 0, tasks, stored, stored)
	_, second := closeWith(t, home, 1, tasks, Result{Agent: "codex", Status: Resolved}, Result{Agent: "codex", Status: NotRun})
	require.Equal(t, &Comparison{Previous: IDOf(0), Agent: "hydra", Fixed: []string{"a"}, Regressed: []string{}}, second)
	_, third := closeWith(t, home, 2, tasks, Result{Agent: "aider", Status: Unresolved}, Result{Agent: "aider", Status: Resolved})
	require.Equal(t, &Comparison{Previous: IDOf(1), Agent: "codex", Fixed: []string{}, Regressed: []string{"a"}}, third)
}

func TestADamagedBatchKeepsNoOtherFromClosing(t *testing.T) {
	home, tasks := &store.Home{Dir: t.TempDir()}, []Task{{ID: "a"}}
	closeNight(t, home, 0, tasks, Unresolved)
	for night, file := range []string{manifestFile, reportFile} {
		b, _ := closeNight(t, home, 1+night, tasks, Resolved)
		require.NoError(t, os.WriteFile(b.Path(file), []byte("{"), 0o600))
	}
	_, last := closeNight(t, home, 3, tasks, Resolved)
	require.Equal(t, &Comparison{Previous: IDOf(0), Fixed: []string{"a"}, Regressed: []string{}}, last)
	_, err := Find(home, IDOf(1))
	require.ErrorContains(t, err, manifestFile)
}
