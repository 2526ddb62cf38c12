package store

import (
	"bytes"
	"errors"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
)

func TestOverlappingExecutionsAllReturnTheFirstPublishedResult(t *testing.T) {
	run := Run{Dir: t.TempDir()}
	_, err := Once(run, "key", func() (int, error) { return 0, errors.New("crashed") })
	require.Error(t, err)

	var computing, all sync.WaitGroup
	results := make([]int, 8)
	computing.Add(len(results))
	for i := range results {
		all.Go(func() {
			results[i], _ = Once(run, "key", func() (int, error) { computing.Done(); computing.Wait(); return i + 1, nil })
		})
	}
	all.Wait()
	stored, err := Once(run, "key", func() (int, error) { return 0, errors.New("computed again") })
	require.NoError(t, err)
	for _, result := range results {
		require.Equal(t, stored, result)
	}
}

func TestLongTextLeavesHistoryAndDamageIsNoticed(t *testing.T) {
	run := Run{Dir: t.TempDir()}
	for text, inline := range map[string]bool{"short": true, "not \xff UTF-8": false, strings.Repeat("x", 600): false} {
		kept, err := run.Keep(text)
		require.NoError(t, err)
		require.Equal(t, inline, kept.Ref == "")
		back, err := run.Text(kept)
		require.NoError(t, err)
		require.Equal(t, text, back)
		if !inline {
			require.NoError(t, os.WriteFile(run.blobPath(kept.Ref), []byte("other"), 0o600))
			_, err = run.Text(kept)
			require.ErrorContains(t, err, "damaged")
		}
	}
}

func TestARunIsNamedByAPrefixOrAsLast(t *testing.T) {
	home, err := OpenHome(filepath.Join(t.TempDir(), "new"))
	require.NoError(t, err)
	info, _ := os.Stat(home.Dir)
	require.Equal(t, os.FileMode(0o700), info.Mode().Perm())
	for i, id := range []string{"bb1", "ab2", "aa3"} {
		require.NoError(t, home.Run(id).Publish(Manifest{Created: time.Unix(int64(i), 0)}))
	}
	_, err = home.NewRun()
	require.NoError(t, err)
	for name, want := range map[string]string{"b": "bb1", "ab": "ab2", "last": "aa3"} {
		run, err := home.Find(name)
		require.NoError(t, err)
		require.Equal(t, want, run.ID)
	}
	for name, want := range map[string]string{"a": "fits several runs", "z": "there is no run", "": "there is no run"} {
		_, err := home.Find(name)
		require.ErrorContains(t, err, want)
	}
}

func TestAHomeFromALaterReleaseIsRefusedUnchanged(t *testing.T) {
	dir := t.TempDir()
	require.NoError(t, os.WriteFile(filepath.Join(dir, "home.json"), []byte(`{"version": 99, "id": []}`), 0o600))
	_, err := OpenHome(dir)
	require.ErrorContains(t, err, "upgrade hydra")
}

func TestARunAdmitsOneWorker(t *testing.T) {
	run := Run{Dir: t.TempDir()}
	unlock, err := run.Lock()
	require.NoError(t, err)
	_, err = run.Lock()
	require.ErrorIs(t, err, ErrBusy)
	require.True(t, run.HasWorker())
	unlock()
	require.False(t, run.HasWorker())
}

func TestATornResultIsComputedAgainAndADamagedBlobIsWrittenAgain(t *testing.T) {
	run := Run{Dir: t.TempDir()}
	for want := range 2 {
		got, err := Once(run, "key", func() (int, error) { return want, nil })
		require.NoError(t, err)
		require.Equal(t, want, got)
		ref, err := run.Put([]byte("text"))
		require.NoError(t, err)
		_, err = run.Get(ref)
		require.NoError(t, err)
		require.NoError(t, errors.Join(os.Truncate(run.stepPath("key"), 0), os.Truncate(run.blobPath(ref), 1)))
	}
}

func TestAManifestThatIsDamagedAndStillJSONIsRefused(t *testing.T) {
	run := Run{Dir: t.TempDir()}
	require.NoError(t, run.Publish(Manifest{Issue: "unsealed: the total is 12"}))
	read, err := run.Manifest()
	require.NoError(t, err)
	require.Equal(t, "unsealed: the total is 12", read.Issue)

	data, err := os.ReadFile(run.manifestPath())
	require.NoError(t, err)
	require.NoError(t, os.WriteFile(run.manifestPath(), bytes.Replace(data, []byte("is 12"), []byte("is 13"), 1), 0o600))
	_, err = run.Manifest()
	require.ErrorContains(t, err, "checksum")
	require.ErrorContains(t, err, "spare copy")
}
