package view

import (
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"hydranet/internal/batch"
	"hydranet/internal/contract"
	"hydranet/internal/runs"
)

func TestAnUnknownCostIsNeverShownAsAnAmount(t *testing.T) {
	spent := contract.Spend{Tokens: 900}.Plus(contract.Spend{Cost: 1.5, CostUnknown: true, Written: 50, Writing: 4 * time.Second})
	require.Contains(t, spend(spent, contract.Budget{Cost: 10}), "cost unknown (at most $1.50/$10), 12.5 tokens/s")
	require.Equal(t, "unknown", cost(spent))
	require.Contains(t, attemptFacts(&runs.Attempt{Model: "m", Tokens: 900, Cost: 1.5, CostUnknown: true}), [2]string{"cost", "900 tokens of m, cost unknown"})
	require.Contains(t, attemptFacts(&runs.Attempt{Model: "m", Tokens: 900}), [2]string{"cost", "900 tokens of m"})

	var report batch.Report
	report.Spent, report.Comparison = spent, &batch.Comparison{Cost: 1, CostUnknown: true}
	out := Batch(report, false)
	require.Equal(t, 2, strings.Count(out, "cost unknown"))
	require.NotContains(t, out, "$")
}
