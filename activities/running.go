package activities

import (
	"context"
	"slices"
	"sync"

	"go.temporal.io/sdk/activity"

	"hydranet/internal/contract"
)

// runningSteps are the steps that this process is doing.
type runningSteps struct {
	mu  sync.Mutex
	all []*runningStep
}

type runningStep struct {
	activityID, key string
	waits           bool
	cancel          context.CancelFunc
	ended           chan struct{}
}

type runningKey struct{}

// begin waits for any earlier execution of the same key, which may be about to publish a paid-for result.
func (f *runningSteps) begin(ctx context.Context, task activity.Info, key string) (context.Context, func()) {
	ctx, cancel := context.WithCancel(ctx)
	own := &runningStep{task.ActivityID, key, contract.OnlyWaits(task.ActivityType.Name), cancel, make(chan struct{})}
	if task.IsLocalActivity {
		own.activityID = "" // these are numbered apart, and Temporal holds no task for one
	}
	f.mu.Lock()
	earlier := slices.DeleteFunc(slices.Clone(f.all), func(other *runningStep) bool { return other.key != key })
	f.all = append(f.all, own)
	f.mu.Unlock()
	for _, other := range earlier {
		<-other.ended
	}
	return context.WithValue(ctx, runningKey{}, own), func() {
		f.mu.Lock()
		f.all = slices.DeleteFunc(f.all, func(other *runningStep) bool { return other == own })
		f.mu.Unlock()
		cancel()
		close(own.ended)
	}
}

// stop cancels every step but the caller's own, and waits for them.
func (f *runningSteps) stop(ctx context.Context) {
	own, _ := ctx.Value(runningKey{}).(*runningStep)
	f.mu.Lock()
	others := slices.DeleteFunc(slices.Clone(f.all), func(other *runningStep) bool { return own != nil && other.key == own.key })
	f.mu.Unlock()
	for _, other := range others {
		other.cancel()
	}
	for _, other := range others {
		<-other.ended
	}
}

// cancel ends the executions of one key.
func (f *runningSteps) cancel(key string) {
	f.mu.Lock()
	defer f.mu.Unlock()
	for _, other := range f.all {
		if other.key == key {
			other.cancel()
		}
	}
}

// working counts the steps that keep this machine busy.
func (f *runningSteps) working() (n int) {
	f.mu.Lock()
	defer f.mu.Unlock()
	for _, other := range f.all {
		if !other.waits {
			n++
		}
	}
	return n
}

func (f *runningSteps) has(activityID string) bool {
	f.mu.Lock()
	defer f.mu.Unlock()
	return slices.ContainsFunc(f.all, func(other *runningStep) bool { return other.activityID == activityID })
}
