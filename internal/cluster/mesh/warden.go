package mesh

import (
	"context"
	"log/slog"
	"sync"
	"time"

	enumspb "go.temporal.io/api/enums/v1"
	taskqueuepb "go.temporal.io/api/taskqueue/v1"
	"go.temporal.io/api/workflowservice/v1"
	"go.temporal.io/sdk/temporal"

	"hydranet/internal/contract"
	"hydranet/internal/runs/engine"
)

const (
	// rosterLooks is after how many looks the roster is read again.
	rosterLooks = 8
	// longestPoll outlasts the minute for which Temporal holds a poll.
	longestPoll = 70 * time.Second
)

// warden fails the tasks that no node will answer, so that their runs go on at once and not after a timeout.
type warden struct {
	cluster *Cluster
	engine  *engine.Connection
	logger  *slog.Logger
	lives   liveness

	background sync.WaitGroup
	// emptying holds the lost nodes whose queue is being polled.
	emptying sync.Map
}

// watch runs until ctx ends.
func (w *warden) watch(ctx context.Context) {
	defer w.background.Wait()
	var members []member
	for looks := 0; sleep(ctx, lookInterval); looks++ {
		if looks%rosterLooks == 0 {
			if all, err := w.cluster.members(); err == nil {
				members = all
			}
		}
		for _, m := range members {
			lost, forfeits := w.lives.look(m.Name)
			for _, task := range forfeits {
				w.background.Go(func() { w.fail(ctx, task) })
			}
			if _, already := w.emptying.Load(m.Name); lost && !already {
				w.emptying.Store(m.Name, true)
				w.background.Go(func() { w.cluster.markDown(m.Name); w.empty(ctx, m.Name); w.emptying.Delete(m.Name) })
			}
		}
	}
}

// fail ignores an error: the task has ended already, or its timeout ends it.
func (w *warden) fail(ctx context.Context, task forfeit) {
	failure := temporal.NewApplicationError("the task was lost on its way", contract.FailureInterrupted)
	if task.lost {
		failure = temporal.NewApplicationError("has missed four pulses", contract.FailureNodeLost)
	}
	_ = w.engine.CompleteActivity(ctx, task.token, nil, failure)
}

// empty takes a lost node's place at its queue. The last poll is left to end by itself, since cancelling one can lose a task.
func (w *warden) empty(ctx context.Context, name string) {
	for ctx.Err() == nil && w.lives.isLost(name) {
		limited, cancel := context.WithTimeout(ctx, longestPoll)
		task, err := w.engine.WorkflowService().PollActivityTaskQueue(limited, &workflowservice.PollActivityTaskQueueRequest{
			Namespace: w.engine.Namespace, Identity: CoordinatorName,
			TaskQueue: &taskqueuepb.TaskQueue{Name: contract.NodeQueue(name), Kind: enumspb.TASK_QUEUE_KIND_NORMAL},
		})
		if cancel(); err != nil {
			sleep(ctx, pulseInterval)
		} else if len(task.GetTaskToken()) > 0 {
			w.fail(ctx, forfeit{task.GetTaskToken(), w.lives.isLost(name)})
		}
	}
}

// inherit has the seats that nodes held under the last coordinator watched anew, since it took its books with it.
// It is called before any node can report.
func (w *warden) inherit(ctx context.Context) {
	members, _ := w.cluster.members()
	runs := map[string]bool{}
	for _, m := range members {
		for _, id := range w.cluster.lastHeartbeat(m.Name).Runs {
			runs[id] = true
		}
	}
	w.background.Go(func() {
		for id := range runs {
			if err := w.engine.Interrupt(ctx, contract.WorkflowID(id), contract.Hold); err != nil && ctx.Err() == nil {
				w.logger.Warn("a lost node will be noticed only after a timeout", "run", id, "error", err)
			}
		}
	})
}
