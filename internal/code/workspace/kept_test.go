package workspace

import (
	"bytes"
	"os"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestAKeptCommitIsPutBackAfterGitHasRemovedIt(t *testing.T) {
	dir := checkout(t, "echo 1 > bug; echo 1 > dirty")
	sh(t, dir, "echo 2 > dirty")
	c := copyOf(t, dir)
	refs := sh(t, dir, "git for-each-ref")
	made := c.commit(t, c.after(t, "echo fixed > bug"))
	require.NoError(t, c.Keep(t.Context(), c.origin, made))
	require.Equal(t, refs, sh(t, dir, "git for-each-ref"))
	require.Equal(t, "gone", sh(t, dir, "git gc -q --prune=now; git cat-file -e "+made.Commit+" || echo gone"))

	clone := c.origin
	clone.Root = t.TempDir()
	sh(t, clone.Root, "git clone -q --depth 1 file://"+dir+" .")
	for _, origin := range []Origin{c.origin, clone} {
		back, err := c.PutBack(t.Context(), origin, made.Commit)
		require.NoError(t, err)
		require.Equal(t, made, back)
		require.Equal(t, "fixed\n2", sh(t, origin.Root, "git fsck --no-dangling && git show "+made.Commit+":bug "+made.Commit+":dirty"))
	}
}

func TestAKeptCommitIsLostWithItsFileOrItsParent(t *testing.T) {
	dir := checkout(t, "echo 1 > bug")
	c := copyOf(t, dir)
	made := c.commit(t, c.after(t, "echo fixed > bug"))
	require.NoError(t, c.Keep(t.Context(), c.origin, made))
	whole, err := os.ReadFile(c.keptPath(made.Commit))
	require.NoError(t, err)
	isLost := func(content []byte, why string) {
		require.NoError(t, os.WriteFile(c.keptPath(made.Commit), content, 0o600))
		_, err := c.PutBack(t.Context(), c.origin, made.Commit)
		require.ErrorIs(t, err, ErrCommitLost)
		require.ErrorContains(t, err, why)
	}
	isLost(whole[:len(whole)/2], "cannot be read")
	isLost(bytes.Replace(whole, []byte("UEFDS"), []byte("AAAAA"), 1), "is damaged") // "PACK", in base64
	sh(t, dir, "git commit -q --amend -m reworded; git reflog expire --expire=now --all; git gc -q --prune=now")
	isLost(whole, "which it is built on")
}
