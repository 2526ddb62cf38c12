package view

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"hydranet/internal/contract"
)

func TestAPullRequestNamesEachDoubtTheDebugPrintsAndTheLinesThatNoTestRan(t *testing.T) {
	proof := contract.Proof{Verdict: contract.Unverified, NotRun: []string{"shop.py:7-9"}, DebugPrints: []string{"shop.py:3"}}
	proof.Doubt(contract.DoubtPatchNotRun, "no test runs a changed line")
	var body strings.Builder
	PullRequest(&body, "run", proof)
	require.Contains(t, body.String(), "- **doubt:** `patch_not_run`: no test runs a changed line\n")
	require.Contains(t, body.String(), "- **not run:** no test ran these changed lines: shop.py:7-9\n")
	require.Contains(t, body.String(), "- **prints:** the fix still adds what look like debug prints: shop.py:3\n")
}
