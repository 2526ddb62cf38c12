package e2e

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"hydranet/internal/batch"
	"hydranet/internal/contract"
	"hydranet/internal/propose/model"
	"hydranet/internal/propose/model/modeltest"
	"hydranet/internal/ui/api"
)

// asTheIssueSays is a scripted model that fixes the median, unless the issue tells it otherwise.
func asTheIssueSays(req model.Request) modeltest.Response {
	switch text := prompt(req); {
	case strings.Contains(text, "Now give up."):
		return say("Done.")
	case strings.Contains(text, "Now hang."):
		return say(bash("touch started; sleep 3600"))
	case strings.Contains(text, "Now lose the provider."):
		return modeltest.Response{Status: 402, Content: "no credit"}
	}
	return replies(fixMedian)(req)
}

func TestTheAPIListsAndShowsBatchesAsDescribed(t *testing.T) {
	u := newUser(t, "median", asTheIssueSays)
	c := u.ServeAPI().As("--role", "viewer")
	require.Equal(t, []api.BatchSummary{}, ask[[]api.BatchSummary](c, "listBatches", nil))
	c.Refused(404, `there is no batch "last"`, "showBatch", nil, "last")

	tasks := func(order string) string {
		return u.Tasks(object{"id": "a", "repo": "repo", "issue": "The median is wrong. " + order, "test": "python3 -m pytest tests/test_median.py"}, "{not json")
	}
	printed := u.Batch(tasks(""))
	first := ask[api.Batch](c, "showBatch", nil, printed.Batch[:4])
	require.Equal(t, api.Batch{BatchSummary: api.BatchSummary{Summary: printed.Summary, State: api.BatchComplete}, Tasks: printed.Tasks, Predictions: printed.Predictions}, first)
	require.Equal(t, map[batch.Status]int{batch.Resolved: 1, batch.Invalid: 1}, first.Counts)

	worker := u.Start("batch", tasks("Now hang."), "--concurrency", "1")
	u.DuringCommand("started")
	open := ask[api.Batch](c, "showBatch", nil, "last")
	require.Equal(t, []any{api.BatchRunning, batch.Pending, ""}, []any{open.State, open.Tasks[0].Status, open.Tasks[1].Run})
	require.Equal(t, contract.Running, ask[api.Run](c, "showRun", nil, open.Tasks[0].Run).State)
	worker.Kill()
	require.Equal(t, api.BatchInterrupted, ask[api.Batch](c, "showBatch", nil, "last").State)

	aborted := u.Batch("abort", "last")
	require.Equal(t, first.Batch, aborted.Comparison.Previous)
	require.Equal(t, []api.BatchSummary{{Summary: aborted.Summary, State: api.BatchComplete}, first.BatchSummary}, ask[[]api.BatchSummary](c, "listBatches", nil))
	c.Refused(404, "there is no batch", "showBatch", nil, "..%2Fbatches%2F"+first.Batch)

	require.NoError(t, os.WriteFile(filepath.Join(u.home, "batches", aborted.Batch, "report.json"), []byte("{"), 0o600))
	listed := ask[[]api.BatchSummary](c, "listBatches", nil)
	require.Equal(t, api.BatchDamaged, listed[0].State)
	require.Equal(t, first.BatchSummary, listed[1], "a damaged report hides no other")
}
