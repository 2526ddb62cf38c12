package runs

import (
	"encoding/json"
	"testing"

	"github.com/stretchr/testify/require"

	"hydranet/internal/contract"
)

func TestARunThatWasStoredWithoutCodesStillHasItsDoubts(t *testing.T) {
	var stored contract.Event
	require.NoError(t, json.Unmarshal([]byte(`{"type": "RUN_COMPLETE", "state": "complete",
		"outcome": {"verdict": "unverified", "proof": {"verdict": "unverified", "reasons": ["no test fails without the fix"]}}}`), &stored))
	var report Report
	report.Add(stored)
	require.Equal(t, []contract.Doubt{{Code: contract.DoubtUncoded, Detail: "no test fails without the fix"}}, report.Doubts)
}
