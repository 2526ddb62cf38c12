package runs

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"time"

	commonpb "go.temporal.io/api/common/v1"
	"go.temporal.io/api/workflowservice/v1"

	"hydranet/internal/contract"
	"hydranet/internal/disk"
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
}

func removal(kind, id string, err error) Removal {
	if err != nil {
		return Removal{kind, id, "not removed: " + err.Error(), true}
	}
	return Removal{Kind: kind, ID: id, Outcome: sandbox.OutcomeRemoved}
}

// Collect removes what dead processes left behind. With a cutoff it also removes the runs that
// closed before it. Open runs stay, and a fork needs nothing of its parent.
func (s Upkeep) Collect(ctx context.Context, cutoff time.Time) ([]Removal, error) {
	removals := s.sweep(ctx)
	all, _, err := s.Home.Runs()
	if err != nil || cutoff.IsZero() {
		return removals, err
	}
	inUse := map[string]bool{}
	for _, run := range all {
		switch summary, err := s.history.Summary(ctx, run); {
		case err != nil:
			removals = append(removals, removal("run", run.ID, err))
		case summary.State == contract.Complete && summary.Updated.Before(cutoff) && summary.Verdict == contract.Verified && summary.Branch == "" && summary.Verifies == nil:
			removals, inUse[summary.Repo] = append(removals, Removal{Kind: "run", ID: run.ID, Outcome: "kept: its fix has no branch; `hydra resume` makes one"}), true
		case summary.State == contract.Complete && summary.Updated.Before(cutoff) && !run.HasWorker():
			removals = append(removals, removal("run", run.ID, s.remove(ctx, run)))
		case summary.Created.Before(cutoff) && summary.State != contract.Complete:
			removals = append(removals, Removal{Kind: "run", ID: run.ID, Outcome: "kept: it is open; `hydra abort` closes it"})
			fallthrough
		default:
			inUse[summary.Repo] = true
		}
	}
	for _, app := range s.abandonedApps() {
		if manifest, err := app.Manifest(); err == nil && manifest.Created.Before(cutoff) {
			removals = append(removals, removal("app", app.ID, s.apps.Remove(ctx, app)))
		}
	}
	for kind, dir := range map[string]string{"baseline": s.Home.Cache("baselines"), "demo": s.Home.Demos()} {
		entries, _ := os.ReadDir(dir)
		for _, entry := range entries {
			path := filepath.Join(dir, entry.Name())
			resolved, _ := filepath.EvalSymlinks(path)
			if info, err := entry.Info(); err == nil && info.ModTime().Before(cutoff) && !inUse[resolved] {
				removals = append(removals, removal(kind, entry.Name(), disk.RemoveAll(path)))
			}
		}
	}
	return removals, ctx.Err()
}

// sweep removes the sandboxes and folders whose process is gone.
func (s *Base) sweep(ctx context.Context) []Removal {
	removals := []Removal{}
	for _, swept := range sandbox.Sweep(ctx, s.Home.ID, sandbox.Owner.Gone) {
		removals = append(removals, Removal{"sandbox", swept.ID, swept.Outcome, swept.Outcome != sandbox.OutcomeRemoved})
	}
	all, unfinished, _ := s.Home.Runs()
	_, unfinishedApps, _ := s.Home.Apps()
	all, unfinished = append(all, s.abandonedApps()...), append(unfinished, unfinishedApps...)
	for _, run := range unfinished {
		// Its maker takes the lock just after making the folder.
		if info, err := os.Stat(run.Dir); err == nil && time.Since(info.ModTime()) > 2*time.Second && !run.HasWorker() {
			removals = append(removals, removal("unfinished copy", run.ID, run.Remove()))
		}
	}
	for _, run := range all {
		// Listed before the lock is looked at: a worker that starts later makes folders with new names.
		if left, _ := os.ReadDir(run.WorkDir()); len(left) > 0 && !run.HasWorker() {
			removals = append(removals, removal("working folders", run.ID, RemoveFolders(run, left)))
		}
	}
	return removals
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
		_, err = conn.WorkflowService().DeleteWorkflowExecution(ctx, &workflowservice.DeleteWorkflowExecutionRequest{
			Namespace: conn.Namespace, WorkflowExecution: &commonpb.WorkflowExecution{WorkflowId: contract.WorkflowID(run.ID), RunId: history.ExecutionOf(recorded)},
		})
		if err != nil && !isNotFound(err) {
			return err
		}
	}
	return run.Remove()
}
