package runs

import (
	"context"
	"os"
	"path/filepath"
	"slices"

	"hydranet/internal/cache"
	index "hydranet/internal/code/retrieval/store"
	"hydranet/internal/code/workspace"
	"hydranet/internal/disk"
	"hydranet/internal/runs/engine"
	"hydranet/internal/runs/store"
	"hydranet/internal/sandbox"
)

// Usage is what one kind of thing takes on the disk.
type Usage struct {
	Kind  string `json:"kind"`
	Count int    `json:"count"`
	Bytes int64  `json:"bytes"`
	// InUse is the part of Bytes that cannot be freed now. It and Freed are set only for a kind of the cache.
	InUse int64 `json:"in_use_bytes"`
	Freed int64 `json:"freed_bytes"`
}

func (u *Usage) add(bytes int64, inUse, freed bool) {
	if freed {
		u.Freed += bytes
		return
	}
	if u.Count, u.Bytes = u.Count+1, u.Bytes+bytes; inUse {
		u.InUse += bytes
	}
}

// trimCache drops what c asks for, and then the least recently used entries until the rest is within limit.
func (s Upkeep) trimCache(ctx context.Context, r *remover, c Collection, limit int64) ([]Usage, error) {
	caches := cache.Cache{Dir: s.Home.CacheDir(), EmptyIndex: index.EmptySQLite}
	if !r.dryRun {
		if err := caches.Sweep(); err != nil {
			r.remove(Removal{Kind: "leftovers", ID: caches.Dir}, func() error { return err })
		}
	}
	entries, err := caches.List(ctx)
	if err != nil {
		return nil, err
	}
	// The runs are read after the entries: one that is published later holds its entries until then.
	needed, err := s.needed()
	if err != nil {
		return nil, err
	}
	usage, dropped := map[cache.Kind]*Usage{}, map[string]bool{}
	for _, kind := range cache.Kinds {
		usage[kind] = &Usage{Kind: string(kind)}
	}
	excess := cache.Total(entries) - limit
	drop := func(wanted func(cache.Entry) bool) {
		for _, e := range entries {
			if ctx.Err() == nil && !dropped[e.Path] && wanted(e) && !e.InUse && !needed[resolved(e.Path)] &&
				r.remove(Removal{Kind: e.Kind.One(), ID: filepath.Base(e.Path), Bytes: e.Bytes}, func() error { return caches.Drop(e) }) {
				dropped[e.Path], excess = true, excess-e.Bytes
			}
		}
	}
	drop(func(e cache.Entry) bool {
		return slices.Contains(c.Free, e.Kind) || e.Kind == cache.Baselines && e.Used.Before(c.Cutoff)
	})
	drop(func(cache.Entry) bool { return excess > 0 })
	for _, e := range entries {
		usage[e.Kind].add(e.Bytes, e.InUse || e.Kind != cache.Baselines && needed[resolved(e.Path)], dropped[e.Path])
	}
	var listed []Usage
	for _, kind := range cache.Kinds {
		if kind != cache.Images {
			listed = append(listed, *usage[kind])
		}
	}
	return listed, ctx.Err()
}

// needed returns the paths in the cache, and the ids of the images, that stored runs need although no process may
// hold them. An open run needs its environment. Any run of a batch needs its checkout, which has its branch.
func (s Upkeep) needed() (map[string]bool, error) {
	all, _, err := s.Home.Runs()
	if err != nil {
		return nil, err
	}
	apps, _, err := s.Home.Apps()
	needed, repos := map[string]bool{}, map[string]bool{}
	for _, run := range append(all, apps...) {
		if summary, closed := closedSummary(run); closed {
			repos[summary.Repo] = true
			continue
		}
		m, err := run.ManifestOrSpare()
		if repos[m.Origin.Root] = true; err != nil || Closed(run) {
			continue
		}
		for _, env := range append(m.WithAgents, m.Environment) {
			needed[env.Image] = true
			for _, path := range env.Cached(s.site().CacheDir) {
				needed[resolved(path)] = true
			}
		}
	}
	for repo := range repos {
		needed[repo], needed[resolved(workspace.BorrowsFrom(repo))] = true, true
	}
	return needed, err
}

// resolved spells a path as git does, without links.
func resolved(path string) string {
	if real, err := filepath.EvalSymlinks(path); err == nil {
		return real
	}
	return path
}

// trimImages counts the images that hydra has built, and with free removes those that this home does not need. They
// are never removed unasked, since other homes may share the Docker engine.
func (s Upkeep) trimImages(ctx context.Context, r *remover, free bool) []Usage {
	docker, err := sandbox.NewDocker(ctx)
	if err != nil {
		return nil
	}
	defer docker.Close()
	usage := Usage{Kind: string(cache.Images)}
	trim := func(busy bool) error {
		images, err := docker.OwnImages(ctx)
		if err != nil || len(images) == 0 {
			return err
		}
		needed, err := s.needed()
		if err != nil {
			return err
		}
		for _, image := range images {
			inUse, target := busy || needed[image.ID], Removal{Kind: cache.Images.One(), ID: image.Name, Bytes: image.Bytes}
			if free && busy {
				r.keep(target.Kind, target.ID, "a process of this home is using Docker")
			}
			usage.add(image.Bytes, inUse, free && !inUse && r.remove(target, func() error { return docker.RemoveImage(ctx, image) }))
		}
		return nil
	}
	unheld := false
	if err = cache.Unheld(s.Home.Cache(cache.Images), func() error { unheld = true; return trim(false) }); !unheld {
		err = trim(true)
	}
	if err != nil && free {
		r.remove(Removal{Kind: cache.Images.One(), ID: docker.Host()}, func() error { return err })
	}
	return []Usage{usage}
}

// storedUsage measures what is no cache.
func (s Upkeep) storedUsage() (usage []Usage) {
	for _, folder := range []string{string(store.RunNames), string(store.BatchNames)} {
		dir := filepath.Join(s.Home.Dir, folder)
		entries, _ := os.ReadDir(dir)
		bytes, _ := disk.Usage(dir)
		usage = append(usage, Usage{Kind: folder, Count: len(entries), Bytes: bytes})
	}
	bytes, names := disk.Usage(engine.FilesIn(s.Home.Dir).Dir)
	return append(usage, Usage{Kind: "engine", Count: min(1, names), Bytes: bytes})
}
