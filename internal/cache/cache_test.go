package cache

import (
	"context"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"golang.org/x/sync/errgroup"
)

// put makes an entry that was last used some hours ago. Its folder is read-only, as in Go's module cache.
func put(t *testing.T, c Cache, name string, hours time.Duration) string {
	path := filepath.Join(c.Dir, name)
	require.NoError(t, os.MkdirAll(filepath.Join(path, "module"), 0o700))
	require.NoError(t, os.WriteFile(filepath.Join(path, "module", "file"), make([]byte, 64<<10), 0o400))
	require.NoError(t, os.Chmod(filepath.Join(path, "module"), 0o500))
	t.Cleanup(func() { _ = os.Chmod(filepath.Join(path, "module"), 0o700) })
	require.NoError(t, os.Chtimes(path, time.Time{}, time.Now().Add(-hours*time.Hour)))
	return path
}

func list(t *testing.T, c Cache) (entries []Entry, paths []string) {
	entries, err := c.List(t.Context())
	require.NoError(t, err)
	for _, entry := range entries {
		paths = append(paths, entry.Path)
	}
	return entries, paths
}

func TestEntriesAreListedByTheirLastUse(t *testing.T) {
	c := Cache{Dir: t.TempDir()}
	held, touched := put(t, c, "environments/held", 9), put(t, c, "objects/touched", 8)
	copies, index := put(t, c, "environments/copies/repo", 3), put(t, c, "index", 2)
	put(t, c, "environments/key.draft", 9)
	var holds Holds
	require.NoError(t, holds.Add(held))
	holds.Release()
	Touch(touched)

	entries, paths := list(t, c)
	require.Equal(t, []string{copies, index, held, touched}, paths)
	require.InDelta(t, 4*64<<10, Total(entries), 64<<10)
}

func TestAnEntryIsDroppedOnlyIfNobodyHasUsedItSinceItWasListed(t *testing.T) {
	c := Cache{Dir: t.TempDir()}
	path := put(t, c, "environments/layer", 1)
	before, _ := list(t, c)
	var holds Holds
	require.NoError(t, holds.Add(path))
	during, _ := list(t, c)
	require.ErrorIs(t, c.Drop(before[0]), ErrInUse)
	require.ErrorIs(t, Unheld(path, func() error { return nil }), ErrInUse)
	holds.Release()
	require.ErrorIs(t, c.Drop(before[0]), ErrInUse)
	require.ErrorIs(t, c.Drop(during[0]), ErrInUse)

	after, _ := list(t, c)
	require.NoError(t, c.Drop(after[0]))
	left, _ := filepath.Glob(filepath.Join(c.Path(Environments), "*", "*"))
	require.Empty(t, left)
}

func TestSweepFinishesWhatDeadProcessesBegan(t *testing.T) {
	c := Cache{Dir: t.TempDir()}
	whole, busy := put(t, c, "environments/whole", 1), put(t, c, "environments/busy.draft", 1)
	young := put(t, c, "objects/.tmp-young", 0)
	dead := []string{put(t, c, "environments/dead.draft", 0), put(t, c, "mirrors/"+droppedPrefix+"1", 0), put(t, c, "objects/.tmp-old", 2)}
	var holds Holds
	defer holds.Release()
	require.NoError(t, holds.Add(filepath.Join(c.Path(Environments), "busy")))
	_, paths := list(t, c)
	require.Equal(t, []string{whole}, paths)

	require.NoError(t, c.Sweep())
	for _, path := range dead {
		require.NoDirExists(t, path)
	}
	for _, path := range []string{whole, busy, young} {
		require.FileExists(t, filepath.Join(path, "module", "file"))
	}
}

func TestAHeldEntryStaysWhileOthersDropAllThatTheyCan(t *testing.T) {
	c := Cache{Dir: t.TempDir()}
	path := filepath.Join(c.Path(Environments), "layer")
	ctx, stop := context.WithCancel(t.Context())
	var droppers, users errgroup.Group
	droppers.Go(func() error {
		for ctx.Err() == nil {
			entries, _ := c.List(ctx)
			for _, entry := range entries {
				_ = c.Drop(entry)
			}
			_ = c.Sweep()
		}
		return nil
	})
	for range 2 {
		users.Go(func() (err error) {
			for i := 0; i < 200 && err == nil; i++ {
				var holds Holds
				if err = holds.Add(path); err == nil {
					_ = os.MkdirAll(filepath.Join(path, "deps"), 0o700)
					time.Sleep(200 * time.Microsecond)
					_, err = os.Stat(filepath.Join(path, "deps"))
				}
				holds.Release()
				time.Sleep(time.Millisecond)
			}
			return err
		})
	}
	err := users.Wait()
	stop()
	require.NoError(t, droppers.Wait())
	require.NoError(t, err)
}
