package mesh

import (
	"context"
	"crypto/rand"
	"errors"
	"maps"
	"slices"
	"strings"
	"sync"
	"time"
)

const (
	// seatGrace is how long a seat outlives its Hold activity, which a run issues anew after any interruption.
	seatGrace = 10 * time.Second
	// seatIdle frees the seat of a run that is paused, or waits for something else.
	seatIdle = 15 * time.Minute
)

// Why a step finds no seat.
var (
	ErrUnseated  = errors.New("the node has given the attempt's seat up")
	ErrRestarted = errors.New("has restarted")
)

// Seat is one attempt's place on this node. All that the attempt has here goes with it.
type Seat struct {
	ID, Run string
	// Life ends with the seat. Steps run under it, so one that Temporal issues again finds its first execution still at work.
	Life context.Context
	end  context.CancelFunc
	gone chan struct{}

	// The rest is guarded by the lock of Seats.
	holds, steps       int
	lastHold, lastStep time.Time
	working            sync.WaitGroup
	cleanups           []func()
}

// Seats are a node's attempts. It schedules nothing: it only says when the node has room to ask Temporal for more.
type Seats struct {
	capacity int // zero for no limit
	boot     string

	mu              sync.Mutex
	all             map[string]*Seat
	unfit, draining bool
	changed         chan struct{}
	lastChange      time.Time
}

func newSeats(capacity int) *Seats {
	return &Seats{capacity: capacity, boot: rand.Text()[:8], all: map[string]*Seat{}, unfit: true, changed: make(chan struct{})}
}

// update changes the seats, and wakes whoever waits for a change.
func (s *Seats) update(edit func()) {
	s.mu.Lock()
	defer s.mu.Unlock()
	edit()
	close(s.changed)
	s.changed, s.lastChange = make(chan struct{}), time.Now()
}

func (s *Seats) hasRoom() bool {
	return !s.unfit && !s.draining && (s.capacity == 0 || len(s.all) < s.capacity)
}

// AwaitRoom returns once Grant would succeed.
func (s *Seats) AwaitRoom(ctx context.Context) error {
	for {
		s.mu.Lock()
		room, changed := s.hasRoom(), s.changed
		s.mu.Unlock()
		if room {
			return nil
		}
		select {
		case <-changed:
		case <-ctx.Done():
			return ctx.Err()
		}
	}
}

// Grant gives an attempt of a run a seat.
func (s *Seats) Grant(run string) (id string, err error) {
	s.update(func() {
		if !s.hasRoom() {
			err = ErrUnseated
			return
		}
		seat := &Seat{ID: s.boot + "-" + rand.Text()[:8], Run: run, gone: make(chan struct{}), lastHold: time.Now(), lastStep: time.Now()}
		seat.Life, seat.end = context.WithCancel(context.Background())
		id, s.all[seat.ID] = seat.ID, seat
	})
	return id, err
}

func (s *Seats) find(id string) (*Seat, error) {
	switch seat := s.all[id]; {
	case !strings.HasPrefix(id, s.boot):
		return nil, ErrRestarted
	case seat == nil || seat.Life.Err() != nil:
		return nil, ErrUnseated
	default:
		return seat, nil
	}
}

// Enter starts a step at a seat. The seat is not cleaned up before the step has left.
func (s *Seats) Enter(id string) (seat *Seat, leave func(), err error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if seat, err = s.find(id); err != nil {
		return nil, nil, err
	}
	if s.draining && seat.steps == 0 {
		s.vacate(seat)
		return nil, nil, ErrUnseated
	}
	seat.steps++
	seat.working.Add(1)
	return seat, func() {
		s.mu.Lock()
		defer s.mu.Unlock()
		seat.steps, seat.lastStep = seat.steps-1, time.Now()
		seat.working.Done()
	}, nil
}

// AtEnd adds to a seat's clean-up, from within a step.
func (s *Seats) AtEnd(seat *Seat, cleanup func()) {
	s.mu.Lock()
	defer s.mu.Unlock()
	seat.cleanups = append(seat.cleanups, cleanup)
}

// Hold keeps a seat until ctx ends. It returns nil if the seat ends first.
func (s *Seats) Hold(ctx context.Context, id string) error {
	s.mu.Lock()
	seat, err := s.find(id)
	if err == nil {
		seat.holds++
	}
	s.mu.Unlock()
	if err != nil {
		return err
	}
	select {
	case <-seat.Life.Done():
	case <-ctx.Done():
		err = ctx.Err()
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	seat.holds, seat.lastHold = seat.holds-1, time.Now()
	return err
}

// vacate ends a seat's steps, and then cleans up. Only after that is its room free.
func (s *Seats) vacate(seat *Seat) {
	if seat.Life.Err() != nil {
		return
	}
	seat.end()
	go func() {
		seat.working.Wait()
		for _, cleanup := range slices.Backward(seat.cleanups) {
			cleanup()
		}
		s.update(func() { delete(s.all, seat.ID) })
		close(seat.gone)
	}()
}

// vacateAll ends the seats that ends picks, and returns a function that waits until they are gone.
func (s *Seats) vacateAll(ends func(*Seat) bool) (wait func()) {
	s.mu.Lock()
	defer s.mu.Unlock()
	ending := slices.DeleteFunc(slices.Collect(maps.Values(s.all)), func(seat *Seat) bool { return !ends(seat) })
	for _, seat := range ending {
		s.vacate(seat)
	}
	return func() {
		for _, seat := range ending {
			<-seat.gone
		}
	}
}

// Release returns once nothing of a seat is left.
func (s *Seats) Release(id string) { s.vacateAll(func(seat *Seat) bool { return seat.ID == id })() }

// Close ends every seat, and grants no more.
func (s *Seats) Close() {
	s.update(func() { s.draining, s.capacity = true, -1 })
	s.vacateAll(func(*Seat) bool { return true })()
}

// expire ends the seats that no run holds any more, and those without a step that are drained, idle, or of idleRuns.
func (s *Seats) expire(idleRuns []string) {
	s.vacateAll(func(seat *Seat) bool {
		return seat.holds == 0 && time.Since(seat.lastHold) > seatGrace ||
			seat.steps == 0 && (s.draining || time.Since(seat.lastStep) > seatIdle || slices.Contains(idleRuns, seat.Run))
	})
}

// idleSince reports whether there are seats, and none has had a step or been given up since then.
func (s *Seats) idleSince(then time.Time) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, seat := range s.all {
		if seat.steps > 0 || seat.lastStep.After(then) {
			return false
		}
	}
	return len(s.all) > 0 && s.lastChange.Before(then)
}

// snapshot lists the run of each seat.
func (s *Seats) snapshot() (runs []string, draining bool, changed <-chan struct{}) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, seat := range s.all {
		runs = append(runs, seat.Run)
	}
	return runs, s.draining, s.changed
}
