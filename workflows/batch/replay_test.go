package batch

import (
	"log/slog"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"
	"go.temporal.io/sdk/interceptor"
	"go.temporal.io/sdk/log"
	"go.temporal.io/sdk/worker"

	"hydranet/internal/runs/history"
	"hydranet/workflows/durable"
)

// A release wrote these histories, and they are never recorded again: a change that breaks one would strand open batches.
func TestReleasedHistoriesReplay(t *testing.T) {
	paths, _ := filepath.Glob("testdata/*.pb.gz")
	require.NotEmpty(t, paths)
	for _, path := range paths {
		recording, err := history.ReadSegment(path)
		require.NoError(t, err)
		replayer, err := worker.NewWorkflowReplayerWithOptions(worker.WorkflowReplayerOptions{
			Interceptors: []interceptor.WorkerInterceptor{durable.Interceptor()}, DisableDeadlockDetection: true,
		})
		require.NoError(t, err)
		replayer.RegisterWorkflow(Batch)
		require.NoError(t, replayer.ReplayWorkflowHistory(log.NewStructuredLogger(slog.New(slog.DiscardHandler)), recording), path)
	}
}
