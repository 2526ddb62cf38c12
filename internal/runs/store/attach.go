package store

import (
	"context"
	"crypto/rand"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"

	"golang.org/x/sync/errgroup"

	"hydranet/internal/disk"
	"hydranet/internal/fault"
	"hydranet/internal/runs/store/bucket"
)

// transfers is how many folders go to a bucket, or come from it, at once.
const transfers = 8

// Attach keeps the home in a bucket from now on, and saves all that it holds. A repeat goes on where the last one stopped.
func (h *Home) Attach(ctx context.Context, url, endpoint string) error {
	b, begun, err := h.choose(ctx, url, endpoint)
	if err != nil {
		return err
	}
	if taken, err := b.Has(ctx, h.own().Log); err != nil {
		return err
	} else if taken && !begun {
		return fault.New("%s holds a home already", url).Remedy("name another prefix, or go on with that home: `hydra store take-over` in an empty HYDRA_HOME")
	} else if !taken {
		b.Writer = rand.Text() // whatever was saved under the old name is somewhere else
	} else if err := b.Owns(ctx, h.own()); err != nil {
		return err
	}
	if err := h.use(b); err != nil {
		return err
	}
	return h.SaveAll(ctx)
}

// SaveAll saves whatever has changed in any folder.
func (h *Home) SaveAll(ctx context.Context) error {
	if err := h.Save(ctx); err != nil || h.bucket == nil {
		return err
	}
	all, _, err := h.Runs()
	batches, _ := os.ReadDir(filepath.Join(h.Dir, string(BatchNames)))
	var folders []bucket.Folder
	for _, run := range all {
		folders = append(folders, h.part(RunNames, run.ID))
	}
	for _, entry := range batches {
		if entry.IsDir() && entry.Name()[0] != '.' {
			folders = append(folders, h.part(BatchNames, entry.Name()))
		}
	}
	return errors.Join(err, each(ctx, folders, func(ctx context.Context, f bucket.Folder) error {
		if err := h.bucket.Save(ctx, f); !errors.Is(err, fs.ErrNotExist) {
			return err
		}
		return nil // it has been removed meanwhile
	}))
}

// TakeOver makes this home the one in a bucket, whose last machine can then save nothing more. The home must be opened
// again afterwards. A repeat goes on where the last one stopped. leftOut hears of each folder that the bucket has only in part.
func (h *Home) TakeOver(ctx context.Context, url, endpoint string, leftOut func(error)) error {
	b, begun, err := h.choose(ctx, url, endpoint)
	if err != nil {
		return err
	} else if begun && !h.takingOver() && h.CheckOwner(ctx) == nil {
		return fault.New("%s is the home of %s already", h.Dir, url).Remedy("`hydra serve` goes on with it")
	}
	for _, name := range []string{string(RunNames), string(BatchNames), string(ScheduleNames), "cluster"} {
		if held, _ := os.ReadDir(filepath.Join(h.Dir, name)); len(held) > 0 && !h.takingOver() {
			return fault.New("%s has %s of its own", h.Dir, name).Remedy("set HYDRA_HOME to an empty folder")
		}
	}
	if has, err := b.Has(ctx, h.own().Log); err != nil {
		return err
	} else if !has {
		return fault.New("%s holds no home", url).Remedy("give the address that `hydra store attach` was given")
	}
	if err := errors.Join(os.MkdirAll(h.draftsDir(), 0o700), h.use(b)); err != nil {
		return err
	}
	if err := b.Restore(ctx, h.own()); err != nil {
		return err
	}
	var folders []bucket.Folder
	for _, kind := range []Named{RunNames, BatchNames} {
		ids, err := b.Logs(ctx, string(kind))
		if err != nil {
			return err
		}
		for _, id := range slices.DeleteFunc(ids, func(id string) bool { return id[0] == '.' }) {
			folders = append(folders, h.part(kind, id))
		}
	}
	if err := each(ctx, folders, func(ctx context.Context, f bucket.Folder) error {
		err := h.restore(ctx, f)
		if !errors.Is(err, bucket.ErrIncomplete) {
			return err
		}
		// Some servers list the folder of a removed run for a while after its last object has gone.
		has, unasked := b.Has(ctx, f.Log)
		if has {
			leftOut(err)
		}
		return unasked
	}); err != nil {
		return err
	}
	return disk.RemoveAll(h.draftsDir())
}

// draftsDir is there for as long as a take-over is unfinished.
func (h *Home) draftsDir() string { return filepath.Join(h.Dir, ".taking-over") }

func (h *Home) takingOver() bool {
	_, err := os.Stat(h.draftsDir())
	return err == nil
}

// restore brings a folder back under another name, so that none is ever seen in part.
func (h *Home) restore(ctx context.Context, f bucket.Folder) error {
	if _, err := os.Stat(f.Dir); err == nil {
		return nil
	}
	draft := f
	draft.Dir = filepath.Join(h.draftsDir(), f.Log)
	err := disk.RemoveAll(draft.Dir)
	if err == nil {
		err = h.bucket.Restore(ctx, draft)
	}
	if err = errors.Join(err, os.MkdirAll(filepath.Dir(f.Dir), 0o700)); err != nil {
		return err
	}
	return errors.Join(os.Rename(draft.Dir, f.Dir), disk.Sync(filepath.Dir(f.Dir)))
}

// Detach keeps the home on its disk alone from now on. The bucket stays as it is.
func (h *Home) Detach() error {
	if h.bucket == nil {
		return fault.New("%s is kept in no bucket", h.Dir).Remedy("`hydra store attach` names one")
	} else if err := h.checkIdle(); err != nil {
		return err
	}
	h.bucket = nil
	return errors.Join(os.Remove(h.backendPath()), disk.Sync(h.Dir))
}

// choose returns a bucket that works. begun says that it is the home's already.
func (h *Home) choose(ctx context.Context, url, endpoint string) (b *bucket.Bucket, begun bool, err error) {
	b = &bucket.Bucket{URL: url, Endpoint: endpoint, Writer: rand.Text()}
	if begun = h.bucket != nil; begun && h.bucket.URL != url {
		return nil, false, fault.New("%s is kept in %s already", h.Dir, h.bucket.URL).Remedy("`hydra store detach` ends that")
	} else if begun {
		b.Writer = h.bucket.Writer
	}
	if err := h.checkIdle(); err != nil {
		return nil, false, err
	}
	return b, begun, b.Probe(ctx)
}

func (h *Home) use(b *bucket.Bucket) error {
	h.bucket = b
	return disk.WriteJSON(h.backendPath(), backendFile{version, b})
}

// checkIdle refuses while a process works that has read where the home is kept.
func (h *Home) checkIdle() error {
	locks, _ := fs.Glob(os.DirFS(h.Dir), "*/*/worker.lock") // only a malformed pattern fails
	if slices.ContainsFunc(append(locks, "server/lock"), func(name string) bool {
		_, missing := os.Stat(filepath.Join(h.Dir, name))
		return missing == nil && disk.Locked(filepath.Join(h.Dir, name))
	}) {
		return fault.New("another hydra is working in %s", h.Dir).Remedy("stop `hydra serve` and every run's process, which loses nothing, and try again")
	}
	return nil
}

func each(ctx context.Context, folders []bucket.Folder, do func(context.Context, bucket.Folder) error) error {
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(transfers)
	for _, f := range folders {
		group.Go(func() error { return do(ctx, f) })
	}
	return group.Wait()
}
