package store

import (
	"context"
	"errors"
	"time"

	"github.com/gofrs/flock"
)

// ErrBusy means that another process holds a lock.
var ErrBusy = errors.New("another process is working on this run")

// Lock takes the lock file at path, until this process unlocks it or dies.
func Lock(path string) (unlock func(), err error) {
	// A short wait outlasts another command's look at the lock, and a killed holder's last moments.
	ctx, cancel := context.WithTimeout(context.Background(), 300*time.Millisecond)
	defer cancel()
	lock := flock.New(path)
	if _, err := lock.TryLockContext(ctx, 10*time.Millisecond); errors.Is(err, context.DeadlineExceeded) {
		return nil, ErrBusy
	} else if err != nil {
		return nil, err
	}
	return func() { _ = lock.Close() }, nil
}
