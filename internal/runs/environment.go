package runs

import (
	"cmp"
	"context"
	"time"

	"hydranet/internal/cache"
	"hydranet/internal/runs/store"
)

// ensureEnvironment gives a manifest an environment, unless it has one that is as it was at a certain time.
// It reports whether it has made one.
func (s *Base) ensureEnvironment(ctx context.Context, holds *cache.Holds, run store.Run, m *store.Manifest, at time.Time, progress func(string)) (made bool, err error) {
	site, settings := s.site(), m.Input.Settings
	if m.Environment.ID != "" {
		if err := holds.Add(m.Environment.Cached(site.CacheDir)...); err != nil || m.Environment.Intact(ctx, site.CacheDir, at) {
			return false, err
		}
		progress("the environment has left the cache, and is prepared again")
		settings.Sandbox = cmp.Or(settings.Sandbox, m.Environment.Backend)
	}
	m.Environment, err = site.Prepare(ctx, holds, run, m.Origin, settings, progress)
	return true, err
}

// RestoreEnvironment prepares an open run's environment again if someone has deleted a part of it. The caller holds the run's lock.
func (s Control) RestoreEnvironment(ctx context.Context, run store.Run, manifest store.Manifest, progress func(string)) error {
	if manifest.Environment.ID == "" {
		return nil
	}
	var holds cache.Holds
	defer holds.Release()
	if made, err := s.ensureEnvironment(ctx, &holds, run, &manifest, time.Now(), progress); err != nil || !made {
		return err
	}
	return run.Publish(manifest)
}
