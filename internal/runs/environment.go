package runs

import (
	"cmp"
	"context"
	"time"

	"hydranet/internal/cache"
	"hydranet/internal/contract"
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

// RestoreEnvironment prepares a run's environment again if a part of it is gone, and the run has commands left to run
// on this machine. The caller holds the run's lock.
func (s Control) RestoreEnvironment(ctx context.Context, run store.Run, progress func(string)) error {
	manifest, err := run.Manifest()
	if err != nil || manifest.Input.Mesh || manifest.Environment.ID == "" || manifest.Environment.Intact(ctx, s.site().CacheDir, time.Now()) {
		return err
	}
	if report, err := s.history.Report(ctx, run); err != nil || report.Undelivered || report.State == contract.Complete {
		return err
	}
	var holds cache.Holds
	defer holds.Release()
	if made, err := s.ensureEnvironment(ctx, &holds, run, &manifest, time.Now(), progress); err != nil || !made {
		return err
	}
	return run.Publish(manifest)
}
