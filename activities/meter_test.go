package activities

import (
	"testing"

	"github.com/stretchr/testify/require"

	"hydranet/internal/contract"
	"hydranet/internal/propose/model"
	"hydranet/internal/runs/store"
)

func TestASecondRequestIsAdmittedByWhatTheFirstReallyCost(t *testing.T) {
	m, err := openMeter(store.Run{Dir: t.TempDir()}, "key", contract.Allowance{TokensLeft: 2_000_000, CostLeft: new(10.0)}, contract.Price{Input: 30, Output: 180})
	require.NoError(t, err)
	_, err = m.Admit(1000, 30_000)
	require.NoError(t, err)
	require.NoError(t, m.Charge(model.Usage{Input: 100_000, Output: 30_000}))
	_, err = m.Admit(1000, 30_000)
	require.Equal(t, overBudget("cost"), err)
}
