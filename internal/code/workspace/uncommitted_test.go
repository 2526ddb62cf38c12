package workspace

import (
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestTheBranchIsTheTreeThatWasTested(t *testing.T) {
	for name, c := range map[string]struct{ before, meanwhile string }{
		"an assume-unchanged file":  {before: "git update-index --assume-unchanged a; echo private > a"},
		"a skip-worktree file":      {before: "git update-index --skip-worktree a b; echo private > a; rm b"},
		"a sparse checkout":         {before: "git sparse-checkout set --sparse-index in"},
		"a changed submodule":       {before: "echo private > lib/lib.py"},
		"a submodule that is ahead": {before: "cd lib; echo private > lib.py; git commit -qam ahead"},
		"edits during the copy":     {meanwhile: "echo 2 > a; rm b; echo 2 > new; chmod +x in/c"},
		"a commit during the copy":  {meanwhile: "echo 2 > a; git commit -qam second"},
	} {
		t.Run(name, func(t *testing.T) {
			library := checkout(t, "echo lib > lib.py")
			dir := checkout(t, "mkdir in out; for f in bug a b in/c out/d; do echo 1 > $f; done; git -c protocol.file.allow=always submodule -q add "+library+" lib")
			sh(t, dir, c.before)
			origin, err := Inspect(t.Context(), dir)
			require.NoError(t, err)
			sh(t, dir, c.meanwhile)
			copied := copyFrom(t, origin)
			fix := copied.after(t, "echo fixed > bug")
			copied.deliver(t, fix)

			clone := filepath.Join(t.TempDir(), "clone")
			sh(t, dir, "git -c protocol.file.allow=always clone -q --recurse-submodules -b hydra/fix-1 . "+clone+"; rm "+clone+"/lib/.git")
			require.Equal(t, picture(t, clone), picture(t, copied.folder(t, fix).Dir()))
			require.Empty(t, sh(t, clone, "grep -r --exclude-dir=.git private . || true"))
		})
	}
}

func TestAnEditDuringTheCopyIsNotPushed(t *testing.T) {
	dir := checkout(t, "echo 1 > a")
	origin, err := Inspect(t.Context(), dir)
	require.NoError(t, err)
	origin.PullRequest = []byte("{}")
	sh(t, dir, "echo private > a")
	require.ErrorContains(t, Copy(t.Context(), &origin, filepath.Join(t.TempDir(), "repo.git")), "uncommitted work: a")
}
