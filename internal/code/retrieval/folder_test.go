package retrieval_test

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"hydranet/internal/code/retrieval"
)

func write(t *testing.T, dir string, files tree) {
	for name, content := range files {
		require.NoError(t, os.MkdirAll(filepath.Dir(filepath.Join(dir, name)), 0o755))
		require.NoError(t, os.WriteFile(filepath.Join(dir, name), []byte(content), 0o644))
	}
}

func git(t *testing.T, dir string, args ...string) string {
	out, err := exec.Command("git", append([]string{"-C", dir}, args...)...).CombinedOutput()
	require.NoError(t, err, "%s", out)
	return strings.TrimSpace(string(out))
}

func TestAFolderListsWhatGitWouldWithOrWithoutARepository(t *testing.T) {
	for _, repository := range []bool{false, true} {
		dir, outside := t.TempDir(), t.TempDir()
		write(t, dir, tree{".gitignore": "out/\r\n*.tmp\r\n", "a.py": "a\n", "out/b.py": "", "sub/.gitignore": "!keep.tmp\n", "sub/keep.tmp": "", "sub/drop.tmp": "", "inner/é c.py": "", "gone.py": ""})
		write(t, outside, tree{"secret.py": ""})
		require.NoError(t, os.Symlink(filepath.Join(outside, "secret.py"), filepath.Join(dir, "link.py")))
		if repository {
			git(t, dir, "init", "-q")
			git(t, dir, "add", "a.py", "gone.py", "link.py")
			git(t, filepath.Join(dir, "inner"), "init", "-q")
		}
		require.NoError(t, os.Remove(filepath.Join(dir, "gone.py")))

		folder, err := retrieval.ScanFolder(t.Context(), dir)
		require.NoError(t, err)
		var names []string
		for _, f := range folder.Files() {
			names = append(names, f.Path)
		}
		require.Equal(t, []string{".gitignore", "a.py", "inner/é c.py", "sub/.gitignore", "sub/keep.tmp"}, names)
		require.Equal(t, []string{"out/", "sub/drop.tmp"}, folder.Ignored)
		require.Equal(t, git(t, dir, "hash-object", "a.py"), folder.Files()[1].Hash)
	}
	_, err := retrieval.ScanFolder(t.Context(), filepath.Join(t.TempDir(), "missing"))
	require.ErrorContains(t, err, "is not a folder")
}

func TestAFileChangedAfterTheScanIsNeverCachedUnderItsOldHash(t *testing.T) {
	dir := t.TempDir()
	write(t, dir, tree{"a.py": "one\n"})
	folder, err := retrieval.ScanFolder(t.Context(), dir)
	require.NoError(t, err)
	write(t, dir, tree{"a.py": "two\n"})
	_, err = folder.Read(folder.Files()[0])
	require.ErrorContains(t, err, "changed")

	folder, err = folder.Rescan(t.Context())
	require.NoError(t, err)
	require.Equal(t, []string{"a.py"}, paths(retrieve(t, folder, retrieval.Query{Issue: "two"})))
}
