package batch

import (
	"log/slog"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"go.temporal.io/sdk/activity"
	"go.temporal.io/sdk/interceptor"
	"go.temporal.io/sdk/log"
	"go.temporal.io/sdk/temporal"
	"go.temporal.io/sdk/testsuite"
	"go.temporal.io/sdk/worker"

	"hydranet/internal/contract"
	"hydranet/workflows/durable"
)

// Against a server, the order of the refusal and the signal is a race. The SDK's environment fixes it.
func TestARefusalFromBeforeAResumeIsTriedAgainAndALaterOneSuspends(t *testing.T) {
	var suite testsuite.WorkflowTestSuite
	suite.SetLogger(log.NewStructuredLogger(slog.New(slog.DiscardHandler)))
	env := suite.NewTestWorkflowEnvironment()
	env.SetTestTimeout(time.Minute)
	env.SetWorkerOptions(worker.Options{Interceptors: []interceptor.WorkerInterceptor{durable.Interceptor()}, DeadlockDetectionTimeout: time.Minute})
	env.RegisterActivityWithOptions(func(contract.BatchInput) (contract.BatchPlan, error) {
		return contract.BatchPlan{Tasks: 1, Concurrency: 1}, nil
	}, activity.RegisterOptions{Name: contract.OpenBatch})
	tries := 0
	env.RegisterActivityWithOptions(func(contract.TaskInput) error {
		if tries++; tries > 1 {
			return temporal.NewApplicationError("no credit", contract.FailureOutage)
		}
		env.SignalWorkflow(contract.SignalResume, nil)
		return temporal.NewApplicationError("no such key", contract.FailureDenied)
	}, activity.RegisterOptions{Name: contract.PrepareTask})
	var status contract.BatchStatus
	env.RegisterDelayedCallback(func() {
		answer, err := env.QueryWorkflow(contract.StatusQuery)
		require.NoError(t, err)
		require.NoError(t, answer.Get(&status))
	}, time.Hour)

	env.ExecuteWorkflow(Batch, contract.BatchInput{Version: contract.Version})
	require.Equal(t, "no credit", status.Suspended)
	require.Equal(t, 2, tries)
}
