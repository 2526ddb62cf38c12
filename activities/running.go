package activities

import (
	"context"
	"sync"
)

// runningSteps are the steps that this process is doing.
type runningSteps struct {
	mu  sync.Mutex
	all map[*runningStep]bool
}

type runningStep struct {
	activityID, key string
	cancel          context.CancelFunc
	ended           chan struct{}
}

type runningKey struct{}

// begin waits for any earlier execution of the same key, which may be about to publish a paid-for result.
func (f *runningSteps) begin(ctx context.Context, activityID, key string) (context.Context, func()) {
	ctx, cancel := context.WithCancel(ctx)
	own := &runningStep{activityID, key, cancel, make(chan struct{})}
	f.mu.Lock()
	earlier := f.matching(func(other *runningStep) bool { return other.key == key })
	if f.all == nil {
		f.all = map[*runningStep]bool{}
	}
	f.all[own] = true
	f.mu.Unlock()
	for _, other := range earlier {
		<-other.ended
	}
	return context.WithValue(ctx, runningKey{}, own), func() {
		f.mu.Lock()
		delete(f.all, own)
		f.mu.Unlock()
		cancel()
		close(own.ended)
	}
}

// stop cancels every step but the caller's own, and waits for them.
func (f *runningSteps) stop(ctx context.Context) {
	own, _ := ctx.Value(runningKey{}).(*runningStep)
	f.mu.Lock()
	others := f.matching(func(other *runningStep) bool { return own == nil || other.key != own.key })
	f.mu.Unlock()
	for _, other := range others {
		other.cancel()
	}
	for _, other := range others {
		<-other.ended
	}
}

func (f *runningSteps) has(activityID string) bool {
	f.mu.Lock()
	defer f.mu.Unlock()
	return len(f.matching(func(other *runningStep) bool { return other.activityID == activityID })) > 0
}

func (f *runningSteps) matching(keep func(*runningStep) bool) []*runningStep {
	var found []*runningStep
	for each := range f.all {
		if keep(each) {
			found = append(found, each)
		}
	}
	return found
}
