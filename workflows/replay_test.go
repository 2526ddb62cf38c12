package workflows

import (
	"log/slog"
	"path/filepath"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"
	historypb "go.temporal.io/api/history/v1"
	"go.temporal.io/sdk/interceptor"
	"go.temporal.io/sdk/log"
	"go.temporal.io/sdk/worker"

	"hydranet/internal/contract"
	"hydranet/internal/runs"
)

func replay(t *testing.T, history *historypb.History) error {
	replayer, err := worker.NewWorkflowReplayerWithOptions(worker.WorkflowReplayerOptions{
		Interceptors: []interceptor.WorkerInterceptor{Interceptor()}, DisableDeadlockDetection: true,
	})
	require.NoError(t, err)
	replayer.RegisterWorkflow(Fix)
	replayer.RegisterWorkflow(VerifyChange)
	replayer.RegisterWorkflow(App)
	replayer.RegisterWorkflow(Batch)
	return replayer.ReplayWorkflowHistory(log.NewStructuredLogger(slog.New(slog.DiscardHandler)), history)
}

// The histories come from the end-to-end tests (their -record flag), with a scripted model. Once released, they are never
// recorded again: a change that breaks one would strand users' open runs, and needs workflow.GetVersion.
func TestRecordedHistoriesReplay(t *testing.T) {
	paths, _ := filepath.Glob("testdata/*/*.pb.gz")
	require.NotEmpty(t, paths)
	for _, path := range paths {
		t.Run(filepath.Base(path), func(t *testing.T) {
			history, err := runs.ReadSegment(path)
			require.NoError(t, err)
			require.NoError(t, replay(t, history))
		})
	}
}

func TestReplayNoticesAHistoryOfOtherSteps(t *testing.T) {
	history, err := runs.ReadSegment("testdata/v1/reaper-1.v1.pb.gz")
	require.NoError(t, err)
	rollback := slices.IndexFunc(history.Events, func(e *historypb.HistoryEvent) bool {
		return e.GetActivityTaskScheduledEventAttributes().GetActivityType().GetName() == contract.Rollback
	})
	history.Events[rollback].GetActivityTaskScheduledEventAttributes().ActivityType.Name = contract.Retrieve
	require.ErrorContains(t, replay(t, history), "nondeterministic")
}
