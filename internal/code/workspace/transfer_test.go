package workspace

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"os"
	"path"
	"path/filepath"
	"strings"
	"testing"
	"testing/iotest"

	"github.com/go-git/go-git/v5/plumbing"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"
)

// counted is a Source that adds up what travels, both ways.
func counted(from *Repository, total *int) Source {
	return func(wants []Want) (io.Reader, error) {
		var answer bytes.Buffer
		err := from.Send(&answer, wants)
		for _, want := range wants {
			*total += len(want.Hash) + len(want.Signature)
		}
		*total += answer.Len()
		return &answer, err
	}
}

func cloneOf(t *testing.T, c copied, earlier *Repository, total *int) *Repository {
	dir := filepath.Join(t.TempDir(), "clone.git")
	require.NoError(t, Clone(dir, c.origin, earlier, counted(c.Repository, total)))
	repo, err := Open(dir)
	require.NoError(t, err)
	t.Cleanup(func() { _ = repo.Close() })
	return repo
}

func TestACloneIsTheSameCommitAndTheNextCostsOnlyWhatChanged(t *testing.T) {
	dir := checkout(t, fmt.Sprintf(`mkdir -p a/b wide; seq 100000 | shuf > a/b/long.txt; for i in $(seq 2000); do echo $i > wide/$i; done
		head -c %d /dev/zero > large; echo x > run; chmod +x run; ln -s ../run a/link; cp -r a twin`, MaxFileSize+1))
	sh(t, dir, "git tag v1")
	var cold, warm int
	first := copyOf(t, dir)
	earlier := cloneOf(t, first, nil, &cold)
	require.Equal(t, first.origin.Base.Commit+"\nv1", sh(t, earlier.dir, "git fsck --strict --no-progress; git rev-parse HEAD; git describe"))

	sh(t, dir, "sed -i 50000s/^/edited/ a/b/long.txt; echo edited > wide/7")
	second := copyOf(t, dir)
	later := cloneOf(t, second, earlier, &warm)
	require.Equal(t, second.origin.Base.Commit, sh(t, later.dir, "git fsck --strict --no-progress; git rev-parse HEAD"))
	require.Less(t, warm, 15_000)
	require.Greater(t, cold, 20*warm)
}

func TestAnyTreeArrivesWholeAndOnlyOnce(t *testing.T) {
	c := copyOf(t, checkout(t, "mkdir -p a/b; seq 2000 > a/b/c; echo x > b"))
	var total int
	far := cloneOf(t, c, nil, &total)
	name := rapid.Custom(func(t *rapid.T) string {
		return strings.Join(rapid.SliceOfN(rapid.SampledFrom([]string{"a", "b", "c", "é d"}), 0, 3).Draw(t, "folders"), "/") + "/file"
	})
	like := c.origin.Base.Tree
	rapid.Check(t, func(t *rapid.T) {
		contents := map[string][]byte{}
		for path, repeats := range rapid.MapOfN(name, rapid.IntRange(0, 900), 1, 5).Draw(t, "files") {
			contents["new/"+strings.TrimPrefix(path, "/")] = bytes.Repeat([]byte("some line\n"), repeats)
		}
		tree, err := c.WithContents(like, contents)
		require.NoError(t, err)
		require.NoError(t, far.Receive(tree, like, counted(c.Repository, &total)))
		want, _ := c.Patch(c.origin.Base.Tree, tree)
		got, err := far.Patch(c.origin.Base.Tree, tree)
		require.NoError(t, err)
		require.Equal(t, want, got)
		before := total
		require.NoError(t, far.Receive(tree, like, counted(c.Repository, &total)))
		require.Equal(t, before, total)
		like = tree
	})
	sh(t, far.dir, "git fsck --strict --no-progress")
}

func TestABundleNeedsNoQuestionsWhateverElseItsReceiverHas(t *testing.T) {
	c := copyOf(t, checkout(t, "mkdir -p a/b; seq 2000 > a/b/file; echo x > file"))
	var total int
	far := cloneOf(t, c, nil, &total)
	name := rapid.Custom(func(t *rapid.T) string {
		return path.Join(append(rapid.SliceOfN(rapid.SampledFrom([]string{"a", "b", "é d"}), 0, 3).Draw(t, "folders"), "file")...)
	})
	trees := []string{c.origin.Base.Tree}
	rapid.Check(t, func(t *rapid.T) {
		contents := map[string][]byte{}
		for name, repeats := range rapid.MapOfN(name, rapid.SampledFrom([]int{0, 1, 200, 900}), 1, 5).Draw(t, "files") {
			contents[name] = bytes.Repeat([]byte("some line\n"), repeats)
		}
		tree, err := c.WithContents(trees[len(trees)-1], contents)
		require.NoError(t, err)
		bundle, err := c.Bundle(tree, append(trees, "")[rapid.IntRange(0, 1000).Draw(t, "like")%(len(trees)+1)])
		require.NoError(t, err)
		require.NoError(t, far.Unbundle(bundle))
		want, _ := c.Patch(c.origin.Base.Tree, tree)
		got, err := far.Patch(c.origin.Base.Tree, tree)
		require.NoError(t, err)
		require.Equal(t, want, got)
		trees = append(trees, tree)
	})
	sh(t, far.dir, "git fsck --strict --no-progress")

	_, err := c.Bundle(c.after(t, fmt.Sprintf("head -c %d /dev/urandom > noise", maxBundle)), trees[0])
	require.ErrorIs(t, err, ErrLargeChange)
	short, err := c.Bundle(c.after(t, "echo new > a/b/other"), trees[0])
	require.NoError(t, err)
	short.Answers = short.Answers[:len(short.Answers)-1]
	require.ErrorIs(t, far.Unbundle(short), ErrRefused)
	require.False(t, far.Has(short.Tree))
}

func TestATransferThatIsCutOffOrAlteredLeavesNothing(t *testing.T) {
	c := copyOf(t, checkout(t, "echo x > x"))
	var total int
	far := cloneOf(t, c, nil, &total)
	tree := c.after(t, "mkdir d; echo one > d/one; echo two > two")
	other, _ := c.Lookup(c.origin.Base.Tree, "x")
	cut := errors.New("cut")
	for want, spoil := range map[error]func([]Want) (io.Reader, error){
		cut: func([]Want) (io.Reader, error) { return iotest.ErrReader(cut), nil },
		ErrRefused: func(wants []Want) (io.Reader, error) {
			wants[0].Hash = other.Hash
			return counted(c.Repository, &total)(wants)
		},
	} {
		asked := 0
		err := far.Receive(tree, "", func(wants []Want) (io.Reader, error) {
			if asked++; asked == 3 {
				return spoil(wants)
			}
			return counted(c.Repository, &total)(wants)
		})
		require.ErrorIs(t, err, want)
		require.False(t, far.has(plumbing.NewHash(tree)))
		staged, _ := os.ReadDir(filepath.Join(far.dir, "tmp"))
		require.Empty(t, staged)
	}
}

func TestNamesThatLeadOutOfTheFolderAndHugeFilesAreRefused(t *testing.T) {
	c := copyOf(t, checkout(t, "echo x > x"))
	var total int
	far := cloneOf(t, c, nil, &total)
	put := func(kind plumbing.ObjectType, content string) string {
		hash, err := c.write(func(to sink) (plumbing.Hash, error) { return to.put(kind, []byte(content)) })
		require.NoError(t, err)
		return string(hash[:])
	}
	file, huge := put(plumbing.BlobObject, "x\n"), put(plumbing.BlobObject, strings.Repeat("x", MaxFileSize+1))
	folder := put(plumbing.TreeObject, "100644 x\x00"+file)
	for _, entries := range []string{
		"100644 ..\x00" + file, "40000 ..\x00" + folder, "100644 ../x\x00" + file, "100644 /etc/x\x00" + file, "40000 .\x00" + folder,
		"40000 .git\x00" + folder, "40000 .GIT \x00" + folder, "120000 a\x00" + file + "40000 a\x00" + folder, "160000 sub\x00" + file, "100644 huge\x00" + huge,
	} {
		tree := fmt.Sprintf("%x", put(plumbing.TreeObject, "40000 top\x00"+put(plumbing.TreeObject, entries)))
		require.ErrorIs(t, far.Receive(tree, "", counted(c.Repository, &total)), ErrRefused, "%q", entries)
	}
	c.origin.Tag = "../../../outside"
	require.ErrorIs(t, Clone(t.TempDir(), c.origin, nil, counted(c.Repository, &total)), ErrRefused)
}
