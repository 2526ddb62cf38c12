package api

import (
	"context"
	"sync"
	"time"

	"hydranet/internal/contract"
	"hydranet/internal/runs"
	"hydranet/internal/runs/store"
)

const (
	// linger keeps a feed for a client that is reconnecting.
	linger = 30 * time.Second
	// startPoll is the wait for a run that is recorded, but whose workflow has yet to start.
	startPoll = 100 * time.Millisecond
)

// feed is one run's events, read once for all who follow it. It only ever appends and knows no client:
// each keeps its own place, which is why a slow one can hold nothing up.
type feed struct {
	mu  sync.Mutex
	now snapshot

	followers int // guarded by feeds.mu
	stop      context.CancelFunc
}

type snapshot struct {
	// events[i] has the seq i+1.
	events []contract.Event
	// current says that the events include all that had happened when the feed opened.
	current bool
	err     error
	changed chan struct{}
}

func (s snapshot) complete() bool {
	return len(s.events) > 0 && s.events[len(s.events)-1].Type == contract.RunComplete
}

func (f *feed) snapshot() snapshot {
	f.mu.Lock()
	defer f.mu.Unlock()
	return f.now
}

func (f *feed) update(change func(*snapshot)) {
	f.mu.Lock()
	defer f.mu.Unlock()
	change(&f.now)
	close(f.now.changed)
	f.now.changed = make(chan struct{})
}

func (f *feed) read(ctx context.Context, history runs.History, run store.Run) {
	add := func(e contract.Event) error {
		if e.Seq > len(f.snapshot().events) {
			f.update(func(s *snapshot) { s.events = append(s.events, e) })
		}
		return nil
	}
	err := history.Events(ctx, run, false, add)
	f.update(func(s *snapshot) { s.current = err == nil })
	for err == nil && !f.snapshot().complete() {
		if err = history.Events(ctx, run, true, add); err == nil {
			time.Sleep(startPoll)
			err = ctx.Err()
		}
	}
	f.update(func(s *snapshot) { s.err = err })
}

type feeds struct {
	history runs.History
	mu      sync.Mutex
	open    map[string]*feed
}

// follow returns a run's feed, which lasts until some time after its last follower has left.
func (all *feeds) follow(run store.Run) (f *feed, leave func()) {
	all.mu.Lock()
	defer all.mu.Unlock()
	if f = all.open[run.ID]; f == nil || f.snapshot().err != nil {
		ctx, stop := context.WithCancel(context.Background())
		f = &feed{now: snapshot{changed: make(chan struct{})}, stop: stop}
		all.open[run.ID] = f
		go f.read(ctx, all.history, run)
	}
	f.followers++
	return f, func() {
		time.AfterFunc(linger, func() {
			all.mu.Lock()
			defer all.mu.Unlock()
			if f.followers--; f.followers > 0 {
				return
			}
			if f.stop(); all.open[run.ID] == f {
				delete(all.open, run.ID)
			}
		})
	}
}
