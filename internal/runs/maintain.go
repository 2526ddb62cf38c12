package runs

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/gofrs/flock"
	"go.temporal.io/api/workflowservice/v1"

	"hydranet/internal/config"
	"hydranet/internal/contract"
	"hydranet/internal/runs/engine"
)

const (
	// maintainEvery is the time between two rounds of maintenance in a home, whichever processes do them.
	maintainEvery = 10 * time.Minute
	// keepInEngine is how long the embedded engine keeps a history that has closed. Its run's folder has it for good.
	keepInEngine = 14 * 24 * time.Hour
)

// beforeWork clears away what dead processes have left in a new run's way, and has the home maintained meanwhile.
func (s *Base) beforeWork(ctx context.Context) {
	s.sweep(ctx, &remover{})
	go s.upkeep.maintainIfDue(s.life, true)
}

// Maintain keeps the home small until ctx ends.
func (s Upkeep) Maintain(ctx context.Context) {
	for {
		s.maintainIfDue(ctx, true)
		select {
		case <-ctx.Done():
			return
		case <-time.After(maintainEvery):
		}
	}
}

// MaintainIfDue is one round of that, for a command that has no engine and must not start one.
func (s Upkeep) MaintainIfDue(ctx context.Context) { s.maintainIfDue(ctx, false) }

func (s Upkeep) upkeepLock() (*flock.Flock, error) {
	return flock.New(filepath.Join(s.Home.CacheDir(), ".upkeep.lock")), os.MkdirAll(s.Home.CacheDir(), 0o700)
}

// maintainIfDue does what `hydra gc` does, unless that was done a short while ago or another process is at it.
// The process may end at any moment of it. The next one then goes on, since the time is noted last.
func (s Upkeep) maintainIfDue(ctx context.Context, mayStartEngine bool) {
	done := filepath.Join(s.Home.CacheDir(), ".maintained")
	if info, err := os.Stat(done); err == nil && time.Since(info.ModTime()).Abs() < maintainEvery {
		return
	}
	lock, err := s.upkeepLock()
	if free, _ := lock.TryLock(); err != nil || !free {
		return
	}
	defer lock.Close()
	r := &remover{}
	settings, err := config.LoadUpkeep(s.Home.Dir, s.Getenv)
	if !mayStartEngine {
		settings.KeepRuns = 0
	}
	if err == nil {
		_, err = s.collect(ctx, r, Collection{}, settings)
	}
	if conn := s.connected(); err == nil && conn != nil {
		err = s.expireHistories(ctx, conn, time.Now().Add(-keepInEngine))
	}
	if ctx.Err() != nil {
		return
	} else if err != nil {
		s.Logger.Warn("the home could not be maintained", "error", err)
	}
	for _, removal := range r.removals {
		if removal.Failed {
			s.Logger.Warn("the home could not be maintained", removal.Kind, removal.ID, "error", removal.Outcome)
		}
	}
	_ = os.WriteFile(done, []byte("\n"), 0o600)
}

// expireHistories deletes from the embedded engine what closed before cutoff, so that its database levels off. The
// history of a run or an app goes only once its folder has all of it. Someone else's cluster has its own retention.
func (s Upkeep) expireHistories(ctx context.Context, conn *engine.Connection, cutoff time.Time) error {
	if engine.Cluster(s.Getenv) != "" {
		return nil
	}
	request := &workflowservice.ListWorkflowExecutionsRequest{Namespace: conn.Namespace, Query: fmt.Sprintf("CloseTime < %q", cutoff.UTC().Format(time.RFC3339Nano))}
	for {
		page, err := conn.ListWorkflow(ctx, request)
		if err != nil {
			return err
		}
		for _, closed := range page.GetExecutions() {
			if id, isOurs := strings.CutPrefix(closed.GetExecution().GetWorkflowId(), contract.WorkflowID("")); isOurs && s.awaitsArchive(ctx, id) {
				continue
			}
			if err := deleteExecution(ctx, conn, closed.GetExecution()); err != nil {
				return err
			}
		}
		if request.NextPageToken = page.GetNextPageToken(); len(request.NextPageToken) == 0 {
			return nil
		}
	}
}

// awaitsArchive archives the history of the run with this id, if there is one, and reports whether any of it is missing even so.
func (s Upkeep) awaitsArchive(ctx context.Context, id string) bool {
	run := s.Home.Run(id)
	if _, err := os.Stat(run.Dir); os.IsNotExist(err) {
		return false
	}
	return s.history.Events(ctx, run, false, func(contract.Event) error { return nil }) != nil || !Closed(run)
}
