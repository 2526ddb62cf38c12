package workspace

import (
	"bytes"
	"os"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
)

func (c copied) withAncestors(t *testing.T) string {
	f := c.folder(t, c.origin.Base.Tree)
	sh(t, f.Dir(), "mkfifo .git/shallow")
	require.NoError(t, f.ShowAncestors(t.Context(), c.origin, c.origin.OwnAncestors(t.Context(), func(content []byte) bool { return bytes.Contains(content, []byte("hunter2")) })))
	sh(t, f.Dir(), "[ ! -p .git/shallow ] || rm .git/shallow")
	return f.Dir()
}

func TestASandboxReadsTheBasesAncestorsAndNothingLater(t *testing.T) {
	dir := checkout(t, "echo one >a")
	sh(t, dir, `echo two >>a && git commit -qam second && git tag v1.0 && echo "the fix" >>a && git commit -qam later && git tag v1.1
git checkout -q HEAD^ && git gc -q && git replace --graft v1.0^ "$(git commit-tree -m stray 'main^{tree}')" && echo mine >>a`)
	require.NoError(t, os.Rename(dir, dir+`:"x`))
	dir += `:"x`
	before := sh(t, dir, "find .git -type f | sort")
	c := copyOf(t, dir)
	inside := c.withAncestors(t)

	require.Equal(t, "The checkout as the run found it\nsecond\nfirst", sh(t, inside, "git log --format=%s"))
	require.Equal(t, "first\nsecond\nThe checkout as the run found it", sh(t, inside, "git blame --line-porcelain a | sed -n 's/^summary //p'"))
	require.Equal(t, c.origin.Base.Commit+"\n"+c.origin.Head+"\nv1.0", sh(t, inside, "git rev-parse HEAD HEAD^; git describe; git status --short"))
	require.NotRegexp(t, "the fix|later|stray", sh(t, inside, "git cat-file --batch-all-objects --batch; git for-each-ref"))
	require.Equal(t, before, sh(t, dir, "find .git -type f | sort"))
}

func TestHistoryEndsWhereItMust(t *testing.T) {
	dir := checkout(t, "echo one >a")
	sh(t, dir, "for text in hunter2 three four; do echo $text >a; git commit -qam ${text%2}; done")
	subjects := func(c copied) string {
		return sh(t, c.withAncestors(t), "git log -p >/dev/null; git log --skip=1 --format=%s")
	}
	require.Equal(t, "four\nthree", subjects(copyOf(t, dir)), "before a secret")

	shallow := t.TempDir()
	sh(t, shallow, "git clone -q --depth 1 file://"+dir+" .")
	require.Equal(t, "four", subjects(copyOf(t, shallow)))

	slice := copyOf(t, dir)
	slice.origin.Slice = []string{"a"}
	require.Empty(t, subjects(slice))

	moved := copyOf(t, dir)
	require.NoError(t, os.RemoveAll(dir))
	require.Empty(t, subjects(moved))
}

func TestDroppingScratchSparesWhatMayStillBeWritten(t *testing.T) {
	c := copyOf(t, checkout(t, "echo 1 >a"))
	require.False(t, HasScratch(c.dir))
	sh(t, c.dir, "mkdir -p ancestors/objects; touch tmp/young; touch -t 200001010000 tmp/old")
	require.True(t, HasScratch(c.dir))
	require.NoError(t, DropScratch(c.dir, time.Now().Add(-time.Hour)))
	require.NoDirExists(t, c.dir+"/ancestors")
	require.Equal(t, "young", sh(t, c.dir, "ls tmp"))
}
