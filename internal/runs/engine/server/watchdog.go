package server

import (
	"context"
	"errors"
	"time"

	"go.temporal.io/server/common/log"
	"go.temporal.io/server/common/log/tag"

	"hydranet/internal/disk"
	"hydranet/internal/runs/engine"
)

const (
	// checkPatience is how long the start waits for the first check. That of a large database goes on beside the server.
	checkPatience = time.Second
	// checkPause lies between two checks, however many errors there are.
	checkPause = 5 * time.Second
)

// watchdog is the server's logger. Temporal retries a query on a damaged database for ever, so each error that it
// logs leads to a check of the file.
type watchdog struct {
	log.Logger
	errors chan struct{}
}

func newWatchdog(logger log.Logger) watchdog { return watchdog{logger, make(chan struct{}, 1)} }

func (w watchdog) Error(message string, tags ...tag.Tag) {
	w.Logger.Error(message, tags...)
	select {
	case w.errors <- struct{}{}:
	default:
	}
}

// watch calls stop once the database is found damaged.
func (w watchdog) watch(ctx context.Context, files engine.Files, stop func()) {
	patience := time.After(checkPatience)
	if files.KnownDamage() != nil {
		patience = nil // the user may have restored the file
	}
	checked := make(chan struct{})
	go func() {
		for first := true; ; first = false {
			began := time.Now()
			if errors.Is(files.Check(ctx), disk.ErrDamaged) {
				stop()
				return
			} else if first {
				close(checked)
			}
			time.Sleep(max(checkPause, 20*time.Since(began)))
			<-w.errors
		}
	}()
	select {
	case <-checked:
	case <-patience:
	case <-ctx.Done():
	}
}
