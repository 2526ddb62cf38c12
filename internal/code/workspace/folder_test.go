package workspace

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"testing/fstest"
	"time"

	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"hydranet/internal/contract"
)

// mutate changes a folder at random. Few names and equal lengths make collisions and equal stamps likely.
func mutate(t *rapid.T, dir string) {
	names := rapid.SampledFrom([]string{"a", "b", "a.b", "with space", "é\"q"})
	for range rapid.IntRange(1, 4).Draw(t, "changes") {
		path := dir
		for i, depth := 1, rapid.IntRange(1, 3).Draw(t, "depth"); i <= depth; i++ {
			path = filepath.Join(path, names.Draw(t, "name"))
			if info, err := os.Lstat(path); i < depth && (err != nil || !info.IsDir()) {
				require.NoError(t, errors.Join(os.RemoveAll(path), os.Mkdir(path, 0o755)))
			}
		}
		info, _ := os.Lstat(path)
		regular := info != nil && info.Mode().IsRegular()
		switch kind := rapid.SampledFrom([]string{"write", "write", "remove", "link", "chmod", "move"}).Draw(t, "kind"); {
		case kind == "move":
			to := filepath.Join(dir, names.Draw(t, "to"))
			if os.Rename(path, filepath.Join(dir, "..", "moving")) == nil {
				require.NoError(t, errors.Join(os.RemoveAll(to), os.Rename(filepath.Join(dir, "..", "moving"), to)))
			}
		case kind == "remove":
			require.NoError(t, os.RemoveAll(path))
		case kind == "link":
			require.NoError(t, errors.Join(os.RemoveAll(path), os.Symlink(rapid.SampledFrom([]string{"nowhere", "../gone"}).Draw(t, "target"), path)))
		case kind == "chmod" && regular:
			require.NoError(t, os.Chmod(path, info.Mode().Perm()^0o111))
		default:
			if !regular {
				require.NoError(t, os.RemoveAll(path))
			}
			content := rapid.SampledFrom([]string{"", "x\ny\n", "y\nx\n", "x\ny", "x\r\ny", "\x00\x01\x02\xff"}).Draw(t, "content")
			require.NoError(t, os.WriteFile(path, []byte(content), 0o644))
		}
	}
}

func TestAnySnapshotCanBeRestoredDiffedAndSyncedTo(t *testing.T) {
	c := copyOf(t, checkout(t, "echo one > a; mkdir b; echo two > b/a"))
	rapid.Check(t, func(t *rapid.T) {
		live := c.folder(t, c.origin.Base.Tree)
		defer live.Remove() //nolint:errcheck // the test's folder goes anyway
		trees, pictures := []string{live.Tree()}, []map[string]string{picture(t, live.Dir())}
		for range 4 {
			mutate(t, live.Dir())
			tree, _, err := live.Snapshot()
			require.NoError(t, err)
			trees, pictures = append(trees, tree), append(pictures, picture(t, live.Dir()))

			checksum := c.folder(t, tree)
			require.Equal(t, picture(t, live.Dir()), picture(t, checksum.Dir()))

			back := len(trees) - 1 - rapid.IntRange(0, len(trees)-1).Draw(t, "back")
			require.NoError(t, live.Sync(trees[back]))
			require.Equal(t, pictures[back], picture(t, live.Dir()))
		}
		from, to := rapid.IntRange(0, 4).Draw(t, "from"), rapid.IntRange(0, 4).Draw(t, "to")
		restored := c.folder(t, trees[from])
		require.Equal(t, pictures[from], picture(t, restored.Dir()))
		require.Equal(t, trees[from], sh(t, restored.Dir(), "git add -A && git write-tree"), "git computes the same tree")

		changes, err := c.Changes(trees[from], trees[to])
		require.NoError(t, err)
		grafted, err := c.With(trees[from], changes)
		require.NoError(t, err)
		require.Equal(t, trees[to], grafted)

		patch, err := c.Patch(trees[from], trees[to])
		require.NoError(t, err)
		file := filepath.Join(c.work, "patch")
		require.NoError(t, os.WriteFile(file, []byte(patch), 0o600))
		if patch != "" {
			require.Equal(t, trees[to], sh(t, restored.Dir(), "git apply --cached --whitespace=nowarn "+file+" && git write-tree"), patch)
		}
	})
	sh(t, c.dir, "git fsck --strict --no-dangling")
}

func TestAnEditThatKeepsSizeAndTimeIsStillSeen(t *testing.T) {
	c := copyOf(t, checkout(t, "echo 'a+b' > calc.py"))
	f := c.folder(t, c.origin.Base.Tree)
	path := filepath.Join(f.Dir(), "calc.py")
	for i := range 200 {
		before, content := f.Tree(), fmt.Sprintf("%03d\n", i)
		require.NoError(t, errors.Join(os.WriteFile(path, []byte(content), 0o644), os.Chtimes(path, time.Unix(1, 0), time.Unix(1, 0))))
		tree, _, err := f.Snapshot()
		require.NoError(t, err)
		require.NotEqual(t, before, tree)
	}
}

func TestChangesThatAFolderHearsNothingOfAreStillSeen(t *testing.T) {
	c := copyOf(t, checkout(t, "mkdir -p a/b busy; echo 1 > a/b/file; echo 1 > a/b/other; touch busy/x busy/y"))
	for _, script := range []string{
		"for i in $(seq 10000); do echo > busy/x; echo > busy/y; done; echo 2 > a/b/file", // overflows the queue of events
		"ln a/b/file busy/z; echo 2 > busy/z",
	} {
		f := c.folder(t, c.origin.Base.Tree)
		_, _, err := f.Snapshot()
		require.NoError(t, err)
		sh(t, f.Dir(), script)
		tree, _, err := f.Snapshot()
		require.NoError(t, err)
		require.Contains(t, c.changed(t, tree), "a/b/file")
	}
}

func TestScratchStaysOutOfTreesByTheRulesOfTheBase(t *testing.T) {
	c := copyOf(t, checkout(t, "printf 'build/\\n*.log\\n' > .gitignore; mkdir build; echo 1 > build/kept; git add -f build/kept"))
	tree := c.after(t, `echo '*.py' > .gitignore; touch new.py run.log build/out; echo 2 > build/kept
		mkdir -p __pycache__ node_modules/.cache .venv sub/.git empty; touch __pycache__/x.pyc node_modules/.cache/x .venv/x sub/.git/HEAD; mkfifo pipe`)
	require.Equal(t, []string{".gitignore", "build/kept", "new.py"}, c.changed(t, tree))
}

func TestALinkOutOfTheFolderIsStoredAndNeverFollowed(t *testing.T) {
	outside := t.TempDir()
	sh(t, outside, "echo private > file")
	c := copyOf(t, checkout(t, "mkdir src; echo 1 > src/file"))
	f := c.folder(t, c.origin.Base.Tree)
	sh(t, f.Dir(), "rm -r src; ln -s "+outside+" src")
	tree, _, err := f.Snapshot()
	require.NoError(t, err)
	files, err := c.Files(tree)
	require.NoError(t, err)
	require.Len(t, files, 1)
	require.True(t, files[0].IsLink())

	require.NoError(t, f.Sync(c.origin.Base.Tree))
	require.Equal(t, "private", sh(t, outside, "cat file"))
	require.Equal(t, "1", sh(t, f.Dir(), "cat src/file"))
}

func TestAHugeNewFileIsReportedAndNotStored(t *testing.T) {
	c := copyOf(t, checkout(t, "truncate -s 33M old.bin"))
	f := c.folder(t, c.origin.Base.Tree)
	sh(t, f.Dir(), "truncate -s 10G dump.bin; touch old.bin")
	tree, tooLarge, err := f.Snapshot()
	require.NoError(t, err)
	require.Equal(t, []string{"dump.bin"}, tooLarge)
	require.Equal(t, c.origin.Base.Tree, tree)
}

func TestASandboxSeesAThrowawayGitWithTheBaseAndItsTag(t *testing.T) {
	dir := checkout(t, "echo 1 > a")
	sh(t, dir, "git tag -a v1.2 -m v1.2; echo 2 > a; git commit -qam second; git tag staging; git tag docs-2026")
	c := copyOf(t, dir)
	f := c.folder(t, c.after(t, "echo 3 > a"))
	require.Equal(t, "v1.2\n1\nM a", sh(t, f.Dir(), "git describe; git rev-list --count HEAD; git status --short | sed 's/^ //'"))
	sh(t, f.Dir(), "git checkout -q a; chmod -R u+w .git; for p in .git/objects/pack/*; do echo ruined > $p; done")
	tree, _, err := f.Snapshot()
	require.NoError(t, err)
	require.Equal(t, c.origin.Base.Tree, tree)
	sh(t, c.dir, "git fsck --strict --no-dangling")
}

func TestACheckpointThatIsRepeatedLaterIsTheFirstCommit(t *testing.T) {
	c := copyOf(t, checkout(t, "echo 1 > d"))
	in := contract.CheckpointInput{Attempt: 1, Parent: c.origin.Base.Commit, Tree: c.after(t, "echo 2 > d"), Time: time.Unix(1e9, 0), Saved: contract.Saved{Action: "edit"}}
	first, err := c.Checkpoint(in)
	require.NoError(t, err)
	in.Time = in.Time.Add(time.Hour)
	again, err := c.Checkpoint(in)
	require.NoError(t, err)
	require.Equal(t, first, again)

	in.Parent = first
	next, err := c.Checkpoint(in)
	require.NoError(t, err)
	require.NotEqual(t, first, next, "the same action on the same tree, one step later, is a new checkpoint")
}

func TestACheckpointCutShortAtAnyWriteIsInvisibleAndRepeatable(t *testing.T) {
	user := checkout(t, "mkdir -p a/b; echo 1 > a/b/c; echo 1 > d")
	step := func(c copied, parent, content string) (string, error) {
		tree, err := c.WithContents(c.origin.Base.Tree, map[string][]byte{"a/b/c": []byte(content), "d": []byte(content + "d")})
		if err != nil {
			return "", err
		}
		return c.Checkpoint(contract.CheckpointInput{Attempt: 1, Parent: parent, Tree: tree, Time: time.Unix(1e9, 0), Saved: contract.Saved{Action: "edit", Files: []string{"d"}, Tests: "pytest", ExitCode: 1}})
	}
	commits := map[string]bool{}
	for cut := 0; ; cut++ {
		c := copyOf(t, user)
		first, err := step(c, c.origin.Base.Commit, "first")
		require.NoError(t, err)
		writes := 0
		c.rename = func(from, to string) error {
			if writes++; writes > cut {
				return errors.New("killed")
			}
			return os.Rename(from, to)
		}
		if _, err := step(c, first, "second"); err == nil {
			require.Equal(t, 7, cut, "two files, three trees, the commit and the ref")
			break
		}
		require.Equal(t, first, sh(t, c.dir, "git fsck --strict --no-dangling && git rev-parse hydra/attempt-001"))

		c.Repository, err = Open(c.dir)
		require.NoError(t, err)
		for range 2 {
			commit, err := step(c, first, "second")
			require.NoError(t, err)
			require.Equal(t, commit, sh(t, c.dir, "git fsck --strict --no-dangling && git rev-parse hydra/attempt-001"))
			commits[commit] = true
			_, saved, err := c.ReadCheckpoint(commit)
			require.NoError(t, err)
			require.Equal(t, contract.Saved{Commit: commit, Action: "edit", Files: []string{"d"}, Tests: "pytest", ExitCode: 1}, saved)
		}
		_, err = step(c, first, "a rival")
		require.ErrorContains(t, err, "is at")
	}
	require.Len(t, commits, 1)
}

func TestAnEditKeepsTheExecutableBit(t *testing.T) {
	c := copyOf(t, checkout(t, "echo 'echo 1' > run.sh; chmod +x run.sh"))
	tree, err := c.WithContents(c.origin.Base.Tree, map[string][]byte{"run.sh": []byte("echo 2\n")})
	require.NoError(t, err)
	require.Equal(t, "2", sh(t, c.folder(t, tree).Dir(), "./run.sh"))
}

func TestADiffShowsTheRealLineEndings(t *testing.T) {
	c := copyOf(t, checkout(t, `printf 'a\r\nb\n' > f`))
	diff, err := c.Diff(c.origin.Base.Tree, c.after(t, `printf 'a\nb\n' > f`))
	require.NoError(t, err)
	require.True(t, strings.HasSuffix(diff, "-a\r\n+a\n b\n"), diff)
}

func TestATreeIsAFileSystem(t *testing.T) {
	c := copyOf(t, checkout(t, "mkdir -p a/b; echo 1 > a/b/c; echo 2 > d"))
	require.NoError(t, fstest.TestFS(c.FS(c.origin.Base.Tree), "a/b/c", "d"))
}
