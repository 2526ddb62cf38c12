package activities

import (
	"context"
	"sync"
)

// flights are the steps that this process is doing.
type flights struct {
	mu  sync.Mutex
	all map[*flight]bool
}

type flight struct {
	activityID, key string
	cancel          context.CancelFunc
	landed          chan struct{}
}

type flightKey struct{}

// begin waits for any earlier execution of the same key, which may be about to publish a paid-for result.
func (f *flights) begin(ctx context.Context, activityID, key string) (context.Context, func()) {
	ctx, cancel := context.WithCancel(ctx)
	own := &flight{activityID, key, cancel, make(chan struct{})}
	f.mu.Lock()
	earlier := f.matching(func(other *flight) bool { return other.key == key })
	if f.all == nil {
		f.all = map[*flight]bool{}
	}
	f.all[own] = true
	f.mu.Unlock()
	for _, other := range earlier {
		<-other.landed
	}
	return context.WithValue(ctx, flightKey{}, own), func() {
		f.mu.Lock()
		delete(f.all, own)
		f.mu.Unlock()
		cancel()
		close(own.landed)
	}
}

// stop cancels every step but the caller's own, and waits for them.
func (f *flights) stop(ctx context.Context) {
	own, _ := ctx.Value(flightKey{}).(*flight)
	f.mu.Lock()
	others := f.matching(func(other *flight) bool { return own == nil || other.key != own.key })
	f.mu.Unlock()
	for _, other := range others {
		other.cancel()
	}
	for _, other := range others {
		<-other.landed
	}
}

func (f *flights) has(activityID string) bool {
	f.mu.Lock()
	defer f.mu.Unlock()
	return len(f.matching(func(other *flight) bool { return other.activityID == activityID })) > 0
}

func (f *flights) matching(keep func(*flight) bool) []*flight {
	var found []*flight
	for each := range f.all {
		if keep(each) {
			found = append(found, each)
		}
	}
	return found
}
