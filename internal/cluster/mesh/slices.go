package mesh

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"sync"

	"hydranet/internal/cache"
	"hydranet/internal/code/workspace"
	"hydranet/internal/disk"
	"hydranet/internal/runs/store"
)

// sliceCache keeps the last slice of each repository, so that the next one costs only what differs.
type sliceCache struct {
	dir   string
	turns sync.Map
}

func short(values ...any) string {
	return fmt.Sprintf("%x", sha256.Sum256(fmt.Appendf(nil, "%q", values)))[:24]
}

// clone makes a run's repository. Runs of one repository take turns, so that its slice travels once.
func (c *sliceCache) clone(ctx context.Context, run store.Run, origin workspace.Origin, excludes []byte, from workspace.Source) error {
	dir := filepath.Join(c.dir, "v1-"+short(origin.Root))
	turn, _ := c.turns.LoadOrStore(dir, make(chan struct{}, 1))
	select {
	case turn.(chan struct{}) <- struct{}{}:
		defer func() { <-turn.(chan struct{}) }()
	case <-ctx.Done():
		return ctx.Err()
	}
	var holds cache.Holds
	defer holds.Release()
	if err := holds.Add(dir); err != nil {
		return err
	}
	slice := filepath.Join(dir, short(origin.Base.Tree, origin.Tag))
	if _, err := os.Stat(slice); err != nil {
		if err := c.replace(slice, origin, from); err != nil {
			return err
		}
	}
	repo, err := workspace.Open(slice)
	if err != nil {
		return errors.Join(err, disk.RemoveAll(slice))
	}
	defer repo.Close()
	if err := errors.Join(disk.RemoveAll(run.RepoDir()), repo.SetExcludes(excludes)); err != nil {
		return err
	}
	return repo.Share(run.RepoDir())
}

// replace builds a slice beside the earlier one, and then removes that.
func (c *sliceCache) replace(slice string, origin workspace.Origin, from workspace.Source) error {
	dir := filepath.Dir(slice)
	draft := filepath.Join(dir, "draft")
	if err := disk.RemoveAll(draft); err != nil {
		return err
	}
	defer disk.RemoveAll(draft) //nolint:errcheck // the next one tries again
	var earlier *workspace.Repository
	old, _ := os.ReadDir(dir)
	if len(old) > 0 {
		if earlier, _ = workspace.Open(filepath.Join(dir, old[0].Name())); earlier != nil {
			defer earlier.Close()
		}
	}
	err := workspace.Clone(draft, origin, earlier, from)
	if err == nil {
		err = os.Rename(draft, slice)
	}
	// Unless the link was at fault, the earlier slice may have been, and the next try must do without it.
	if !errors.Is(err, ErrUnreachable) {
		for _, entry := range old {
			_ = disk.RemoveAll(filepath.Join(dir, entry.Name()))
		}
	}
	return err
}
