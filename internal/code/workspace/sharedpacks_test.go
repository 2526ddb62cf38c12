package workspace

import (
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/stretchr/testify/require"
)

// largeCheckout has 8 MB in 200 files, and returns a function that copies it with one cache of packs.
func largeCheckout(t *testing.T) (dir string, copyNow func() copied) {
	dir, shared := checkout(t, "echo first >notes"), t.TempDir()
	content, random := make([]byte, 40<<10), rand.NewChaCha8([32]byte{})
	for i := range 200 {
		_, _ = random.Read(content)
		require.NoError(t, os.WriteFile(filepath.Join(dir, fmt.Sprint("file", i)), content, 0o644))
	}
	sh(t, dir, "git add -A && git commit -qm large")
	return dir, func() copied {
		origin, err := Inspect(t.Context(), dir)
		require.NoError(t, err)
		origin.SharedPacks = shared
		return copyFrom(t, origin)
	}
}

// packFiles returns a repository's packs and indexes with their sizes, by inode.
func packFiles(t *testing.T, c copied) map[uint64]os.FileInfo {
	files := map[uint64]os.FileInfo{}
	entries, err := os.ReadDir(packDir(c.dir))
	require.NoError(t, err)
	for _, entry := range entries {
		info, err := entry.Info()
		require.NoError(t, err)
		files[info.Sys().(*syscall.Stat_t).Ino] = info
	}
	return files
}

func addedBytes(t *testing.T, earlier, later copied) (bytes int64) {
	had := packFiles(t, earlier)
	for inode, info := range packFiles(t, later) {
		if had[inode] == nil {
			bytes += info.Size()
		}
	}
	return bytes
}

func requireOnlyItsBase(t *testing.T, c copied) {
	sh(t, c.dir, "git fsck --strict")
	require.Equal(t, sh(t, c.dir, "git rev-list --objects --no-object-names base | sort"), sh(t, c.dir, "git cat-file --batch-all-objects --batch-check='%(objectname)' | sort"))
}

func TestCopiesShareWhatIsCommittedAndHoldNothingOfAnotherBase(t *testing.T) {
	dir, copyNow := largeCheckout(t)
	first, same := copyNow(), copyNow()
	require.Equal(t, copyOf(t, dir).origin.Base, same.origin.Base)
	require.Less(t, addedBytes(t, first, same), int64(16<<10))

	sh(t, dir, "echo fixed >file50; git rm -q file51; git commit -qam fix; echo private >untracked")
	changed := copyNow()
	require.Less(t, addedBytes(t, first, changed), int64(2<<20))
	require.NoError(t, os.RemoveAll(first.dir))
	require.NoError(t, os.RemoveAll(first.origin.SharedPacks))
	requireOnlyItsBase(t, same)
	requireOnlyItsBase(t, changed)
}

func TestDamageToSharedPacksLosesNoRunItsUncommittedWork(t *testing.T) {
	dir, copyNow := largeCheckout(t)
	damaged := copyNow()
	sh(t, dir, "echo only here >notes")
	other := copyNow()
	require.False(t, RestoreBase(t.Context(), other.origin, other.dir))
	for _, info := range packFiles(t, damaged) {
		if strings.HasSuffix(info.Name(), ".pack") {
			require.NoError(t, os.WriteFile(filepath.Join(packDir(damaged.dir), info.Name()), make([]byte, info.Size()), 0o600))
		}
	}
	requireOnlyItsBase(t, copyNow())

	sh(t, dir, "git checkout -q notes; echo later >file7; git commit -qam later")
	for _, c := range []copied{other, damaged} {
		require.True(t, RestoreBase(t.Context(), c.origin, c.dir))
		requireOnlyItsBase(t, c)
	}
	require.Equal(t, "only here", sh(t, other.dir, "git show base:notes"))
}

func TestAMissingPackIsMadeAgain(t *testing.T) {
	_, copyNow := largeCheckout(t)
	c := copyNow()
	pack := packsIn(packDir(c.dir))[0]
	require.NoError(t, os.Remove(pack+".pack"))
	require.NoError(t, os.Remove(pack+".idx"))
	require.True(t, RestoreBase(t.Context(), c.origin, c.dir))
	requireOnlyItsBase(t, c)
}
