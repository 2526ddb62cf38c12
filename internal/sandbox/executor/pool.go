package executor

import (
	"context"
	"sync"
)

// pool starts places ahead of need. A place leaves it once and never returns, so none serves two attempts.
type pool struct {
	mu      sync.Mutex
	waiting []warming
}

// warming is a place that is ready or being started. It yields nil if the start failed, which the caller's own
// start will then report.
type warming struct {
	ready  chan *place
	cancel context.CancelFunc
}

func (p *pool) fill(size int, start func(context.Context) (*place, error)) {
	p.mu.Lock()
	defer p.mu.Unlock()
	for len(p.waiting) < size {
		ctx, cancel := context.WithCancel(context.Background())
		w := warming{ready: make(chan *place, 1), cancel: cancel}
		p.waiting = append(p.waiting, w)
		go func() {
			defer cancel()
			started, _ := start(ctx)
			w.ready <- started
		}()
	}
}

// take returns the oldest place, or nil if there is none.
func (p *pool) take(ctx context.Context) *place {
	p.mu.Lock()
	if len(p.waiting) == 0 {
		p.mu.Unlock()
		return nil
	}
	w := p.waiting[0]
	p.waiting = p.waiting[1:]
	p.mu.Unlock()
	defer context.AfterFunc(ctx, w.cancel)()
	return <-w.ready
}

// drain returns once every place, even one that was still starting, is gone.
func (p *pool) drain() {
	p.mu.Lock()
	waiting := p.waiting
	p.waiting = nil
	p.mu.Unlock()
	for _, w := range waiting {
		w.cancel()
		(<-w.ready).discard()
	}
}
