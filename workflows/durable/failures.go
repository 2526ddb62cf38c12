package durable

import (
	"errors"
	"time"

	"go.temporal.io/sdk/temporal"
	"go.temporal.io/sdk/workflow"

	"hydranet/internal/contract"
)

const (
	// MaxReissues is generous, because an interruption says nothing against the step.
	MaxReissues = 1000
	// MaxRetries is for a failure of no known kind.
	MaxRetries = 3
	// Steps bound their own time, so longestStep is only a backstop.
	longestStep = 30 * 24 * time.Hour
	// A run's next worker hands a dead one's tasks back, and the coordinator those of a lost node. So these timeouts
	// only find a task that Temporal has lost on the way. Each heartbeat is a write there, which a wait must not cost.
	workTimeout = 45 * time.Second
	waitTimeout = 5 * time.Minute
	holdTimeout = time.Hour
)

// ActivityOptions leave all retrying to the workflow, so that each failure is in the history and none uses up time.
func ActivityOptions(activity, summary string) workflow.ActivityOptions {
	options := workflow.ActivityOptions{
		Summary: summary, StartToCloseTimeout: longestStep, HeartbeatTimeout: workTimeout, RetryPolicy: &temporal.RetryPolicy{MaximumAttempts: 1},
	}
	if activity == contract.Hold {
		options.HeartbeatTimeout = holdTimeout
	} else if contract.OnlyWaits(activity) {
		options.HeartbeatTimeout = waitTimeout
	}
	return options
}

// FailureKind is one of the contract's, or empty.
func FailureKind(err error) string {
	if failure, is := errors.AsType[*temporal.ApplicationError](err); is {
		return failure.Type()
	}
	return ""
}

// Interrupted is true of a failure that says nothing against the step.
func Interrupted(err error) bool {
	kind := FailureKind(err)
	return kind == contract.FailureInterrupted || kind == contract.FailureUnseated || errors.Is(err, errUnseated) ||
		temporal.IsTimeoutError(err) || temporal.IsCanceledError(err)
}

// IsRefusal is true of a kind of failure that no retry cures at once.
func IsRefusal(kind string) bool {
	return kind == contract.FailureOutage || kind == contract.FailureRejected || kind == contract.FailureDenied
}
