package runs

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"time"

	commonpb "go.temporal.io/api/common/v1"
	"go.temporal.io/api/workflowservice/v1"

	"hydranet/internal/cache"
	"hydranet/internal/code/workspace"
	"hydranet/internal/config"
	"hydranet/internal/contract"
	"hydranet/internal/disk"
	"hydranet/internal/fault"
	"hydranet/internal/runs/engine"
	"hydranet/internal/runs/history"
	"hydranet/internal/runs/store"
	"hydranet/internal/sandbox"
)

// Upkeep examines, repairs and cleans a home.
type Upkeep struct {
	*Base
	history   History
	apps      Apps
	schedules Schedules
}

// Removal is one thing that Collect looked at, and what came of it.
type Removal struct {
	Kind    string `json:"kind"`
	ID      string `json:"id"`
	Outcome string `json:"outcome"`
	Failed  bool   `json:"failed,omitempty"`
	// Bytes is the size of an entry of the cache, or of an image.
	Bytes int64 `json:"bytes,omitempty"`
}

// Collection says what to remove beside what dead processes left behind, and the cache beyond its limit.
type Collection struct {
	// Cutoff, if set, removes the runs that closed before it, and with Batches the batches too.
	Cutoff  time.Time
	Batches bool
	// Free are the kinds of which nothing is to stay that is not in use.
	Free []cache.Kind
	// Histories frees the embedded engine of every closed history that a run's folder has too.
	Histories bool
	// DryRun removes nothing.
	DryRun bool
}

// Collected is what came of a Collection.
type Collected struct {
	Targets []Removal `json:"targets"`
	// Usage is what is left, or would be.
	Usage      []Usage `json:"usage"`
	CacheLimit int64   `json:"cache_limit"`
}

// remover removes things, or in a dry run pretends to, and notes the outcomes.
type remover struct {
	dryRun   bool
	removals []Removal
}

// remove reports whether the thing is gone.
func (r *remover) remove(target Removal, do func() error) bool {
	var err error
	if target.Outcome = "would be removed"; !r.dryRun {
		target.Outcome, err = sandbox.OutcomeRemoved, do()
	}
	if errors.Is(err, cache.ErrInUse) {
		return false
	} else if err != nil {
		cause, _ := fault.Split(err)
		target.Outcome, target.Failed = "not removed: "+cause, true
	}
	r.removals = append(r.removals, target)
	return err == nil
}

func (r *remover) keep(kind, id, why string) {
	r.removals = append(r.removals, Removal{Kind: kind, ID: id, Outcome: "kept: " + why})
}

// Collect cleans the home. Open runs stay with all that they need, and a fork needs nothing of its parent.
func (s Upkeep) Collect(ctx context.Context, c Collection) (Collected, error) {
	settings, err := config.LoadUpkeep(s.Home.Dir, s.Getenv)
	if err != nil {
		return Collected{}, err
	}
	lock, err := s.upkeepLock()
	if err == nil {
		defer lock.Close()
		_, err = lock.TryLockContext(ctx, 50*time.Millisecond)
	}
	if err != nil && !disk.IsFull(err) {
		return Collected{}, err
	}
	r := &remover{dryRun: c.DryRun, removals: []Removal{}}
	usage, err := s.collect(ctx, r, c, settings)
	if err != nil {
		return Collected{}, err
	}
	if c.Histories && engine.Cluster(s.Getenv) == "" {
		r.remove(Removal{Kind: "engine", ID: "closed histories"}, func() error {
			conn, err := s.Engine(ctx)
			if err != nil {
				return err
			}
			return s.expireHistories(ctx, conn, time.Now())
		})
	}
	usage = append(usage, s.trimImages(ctx, r, slices.Contains(c.Free, cache.Images))...)
	return Collected{Targets: r.removals, Usage: append(usage, s.storedUsage()...), CacheLimit: settings.CacheLimit}, ctx.Err()
}

// collect is all of Collect that also happens by itself. The caller holds the lock.
func (s Upkeep) collect(ctx context.Context, r *remover, c Collection, settings config.Upkeep) ([]Usage, error) {
	s.sweep(ctx, r)
	var kept time.Time
	if settings.KeepRuns > 0 {
		kept = time.Now().Add(-settings.KeepRuns)
	}
	if c.Batches {
		s.removeBatches(r, later(kept, c.Cutoff))
	} else {
		s.removeBatches(r, kept)
	}
	if err := s.removeRuns(ctx, r, later(kept, c.Cutoff)); err != nil {
		return nil, err
	}
	if !r.dryRun {
		s.dropScratch()
		disk.CapLog(engine.FilesIn(s.Home.Dir).Path("engine.log"))
	}
	return s.trimCache(ctx, r, c, settings.CacheLimit)
}

func later(a, b time.Time) time.Time {
	if a.After(b) {
		return a
	}
	return b
}

// removeRuns removes the runs that closed before cutoff, and the app sandboxes and demos of that age.
func (s Upkeep) removeRuns(ctx context.Context, r *remover, cutoff time.Time) error {
	if cutoff.IsZero() {
		return nil
	}
	all, _, err := s.Home.Runs()
	if err != nil {
		return err
	}
	inUse := map[string]bool{}
	for _, run := range all {
		if err := ctx.Err(); err != nil {
			return err
		}
		switch summary, err := s.history.Summary(ctx, run); {
		case err != nil:
			r.removals = append(r.removals, Removal{Kind: "run", ID: run.ID, Outcome: "not removed: " + err.Error(), Failed: true})
		case summary.State == contract.Complete && summary.Updated.Before(cutoff) && summary.Verdict == contract.Verified && summary.Branch == "" && summary.Verifies == nil:
			r.keep("run", run.ID, "its fix has no branch; `hydra resume` makes one")
			inUse[summary.Repo] = true
		case summary.State == contract.Complete && summary.Updated.Before(cutoff) && !run.HasWorker():
			r.remove(Removal{Kind: "run", ID: run.ID}, func() error { return s.remove(ctx, run) })
		case summary.Created.Before(cutoff) && summary.State != contract.Complete:
			r.keep("run", run.ID, "it is open; `hydra abort` closes it")
			fallthrough
		default:
			inUse[summary.Repo] = true
		}
	}
	for _, app := range s.abandonedApps() {
		if manifest, err := app.Manifest(); err == nil && manifest.Created.Before(cutoff) {
			r.remove(Removal{Kind: "app", ID: app.ID}, func() error { return s.apps.Remove(ctx, app) })
		}
	}
	demos, _ := os.ReadDir(s.Home.Demos())
	for _, entry := range demos {
		path := filepath.Join(s.Home.Demos(), entry.Name())
		if info, err := entry.Info(); err == nil && info.ModTime().Before(cutoff) && !inUse[resolved(path)] {
			r.remove(Removal{Kind: "demo", ID: entry.Name()}, func() error { return disk.RemoveAll(path) })
		}
	}
	return nil
}

// removeBatches removes the batches that ended before cutoff.
func (s Upkeep) removeBatches(r *remover, cutoff time.Time) {
	for _, id := range s.Home.BatchesEndedBefore(cutoff) {
		r.remove(Removal{Kind: "batch", ID: id}, func() error { return s.Home.RemoveBatch(id) })
	}
}

// sweep removes the sandboxes and folders whose process is gone.
func (s *Base) sweep(ctx context.Context, r *remover) {
	for _, box := range sandbox.List(ctx, s.Home.ID) {
		if box.Owner.Gone() {
			r.remove(Removal{Kind: "sandbox", ID: box.ID}, func() error { return box.Remove(ctx) })
		}
	}
	all, unfinished, _ := s.Home.Runs()
	_, unfinishedApps, _ := s.Home.Apps()
	for _, run := range append(unfinished, unfinishedApps...) {
		if run.IsAbandoned() {
			r.remove(Removal{Kind: "unfinished copy", ID: run.ID}, run.Remove)
		}
	}
	for _, run := range append(all, s.abandonedApps()...) {
		// Listed before the lock is looked at: a worker that starts later makes folders with new names.
		if left, _ := os.ReadDir(run.WorkDir()); len(left) > 0 && !run.HasWorker() {
			r.remove(Removal{Kind: "working folders", ID: run.ID}, func() error { return RemoveFolders(run, left) })
		}
	}
}

// dropScratch removes from closed runs what only their workers needed.
func (s *Base) dropScratch() {
	all, _, _ := s.Home.Runs()
	for _, run := range all {
		if workspace.HasScratch(run.RepoDir()) && Closed(run) {
			_ = workspace.DropScratch(run.RepoDir(), time.Now().Add(-time.Hour)) // the next round tries again
		}
	}
}

// RemoveFolders removes working folders of a run.
func RemoveFolders(run store.Run, folders []fs.DirEntry) error {
	var err error
	for _, folder := range folders {
		err = errors.Join(err, disk.RemoveAll(filepath.Join(run.WorkDir(), folder.Name())))
	}
	return err
}

// remove deletes a run's history from the embedded engine, and then its folder.
// Someone else's cluster keeps its copy until its own retention ends.
func (s *Base) remove(ctx context.Context, run store.Run) error {
	manifest, err := run.Manifest()
	if err != nil {
		return err
	}
	for segment := 1; manifest.Cluster == "" && engine.Cluster(s.Getenv) == ""; segment++ {
		recorded, err := history.ReadSegment(segmentPath(run, segment))
		if errors.Is(err, fs.ErrNotExist) {
			break
		} else if err != nil {
			return err
		}
		conn, err := s.Engine(ctx)
		if err != nil {
			return err
		}
		if err := deleteExecution(ctx, conn, &commonpb.WorkflowExecution{WorkflowId: contract.WorkflowID(run.ID), RunId: history.ExecutionOf(recorded)}); err != nil {
			return err
		}
	}
	return run.Remove()
}

func deleteExecution(ctx context.Context, conn *engine.Connection, execution *commonpb.WorkflowExecution) error {
	_, err := conn.WorkflowService().DeleteWorkflowExecution(ctx, &workflowservice.DeleteWorkflowExecutionRequest{Namespace: conn.Namespace, WorkflowExecution: execution})
	if isNotFound(err) {
		return nil
	}
	return err
}
