package batch

import (
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"hydranet/internal/runs/store"
)

func TestANightThatJudgedNothingHidesNoChange(t *testing.T) {
	home := &store.Home{Dir: t.TempDir()}
	var last Report
	for night, statuses := range [][]Status{
		{Resolved, Unresolved, Resolved, Invalid},
		{NotRun, Environment, Unresolved, Invalid},
		{Unresolved, Resolved, Unresolved, Resolved},
	} {
		b, err := Create(home, Manifest{
			Version: format, ID: IDOf(night), Created: time.Unix(int64(night), 0), Tasks: []Task{{ID: "a"}, {ID: "b"}, {ID: "c"}, {ID: "d"}},
		})
		require.NoError(t, err)
		for task, status := range statuses {
			require.NoError(t, b.record(task, Result{Status: status}))
		}
		require.NoError(t, b.Close(""))
		last, err = b.Report()
		require.NoError(t, err)
	}
	require.Equal(t, &Comparison{Previous: IDOf(1), Fixed: []string{"b"}, Regressed: []string{"a"}}, last.Comparison)
}
