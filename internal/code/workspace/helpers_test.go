package workspace

import (
	"flag"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
)

func TestMain(m *testing.M) {
	// No name, no email and no settings of whoever runs the tests.
	_ = os.Setenv("GIT_CONFIG_GLOBAL", os.DevNull)
	_ = os.Setenv("GIT_CONFIG_NOSYSTEM", "1")
	_ = flag.Set("rapid.seed", "1")
	_ = flag.Set("rapid.checks", "40")
	os.Exit(m.Run())
}

var me = Owner{UID: os.Getuid(), GID: os.Getgid()}

func sh(t require.TestingT, dir, script string) string {
	cmd := exec.Command("bash", "-euc", script)
	cmd.Dir, cmd.Env = dir, append(os.Environ(), identity(time.Now())...)
	out, err := cmd.CombinedOutput()
	require.NoError(t, err, "%s\n%s", script, out)
	return strings.TrimSpace(string(out))
}

// checkout is a user's repository in which script has made the first commit's files.
func checkout(t *testing.T, script string) string {
	dir := t.TempDir()
	sh(t, dir, "git init -q -b main\n"+script+"\ngit add -A && git commit -qm first")
	return dir
}

type copied struct {
	*Repository
	origin Origin
	rules  *Rules
	work   string
}

func copyOf(t testing.TB, dir string) copied {
	origin, err := Inspect(t.Context(), dir)
	require.NoError(t, err)
	return copyFrom(t, origin)
}

func copyFrom(t testing.TB, origin Origin) copied {
	home := t.TempDir()
	require.NoError(t, Copy(t.Context(), &origin, filepath.Join(home, "repo.git")))
	repo, err := Open(filepath.Join(home, "repo.git"))
	require.NoError(t, err)
	t.Cleanup(func() { _ = repo.Close() })
	rules, err := repo.Rules(origin.Base.Tree, []string{".venv"})
	require.NoError(t, err)
	return copied{repo, origin, rules, filepath.Join(home, "work")}
}

func (c copied) folder(t require.TestingT, tree string) *Folder {
	f, err := c.Checkout(c.work, tree, c.rules, me)
	require.NoError(t, err)
	return f
}

// after is the tree that a command leaves on the base.
func (c copied) after(t require.TestingT, script string) string {
	f := c.folder(t, c.origin.Base.Tree)
	sh(t, f.Dir(), script)
	tree, _, err := f.Snapshot()
	require.NoError(t, err)
	return tree
}

func (c copied) changed(t require.TestingT, tree string) []string {
	changes, err := c.Changes(c.origin.Base.Tree, tree)
	require.NoError(t, err)
	return Paths(changes)
}

func (c copied) deliver(t *testing.T, tree string) {
	_, err := c.origin.CreateBranch(t.Context(), "hydra/fix-1", c.commit(t, tree).Commit)
	require.NoError(t, err)
}

func (c copied) commit(t *testing.T, tree string) Commits {
	made, err := c.Commit(t.Context(), c.origin, Result{Tree: tree, Message: "Fix\n", Time: time.Unix(1e9, 0)})
	require.NoError(t, err)
	return made
}

// picture describes every file below dir, with its type, executable bit and bytes.
func picture(t require.TestingT, dir string) map[string]string {
	files := map[string]string{}
	require.NoError(t, filepath.WalkDir(dir, func(path string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			if entry.Name() == ".git" {
				return fs.SkipDir
			}
			return err
		}
		info, _ := entry.Info()
		content, _ := os.ReadFile(path)
		if target, err := os.Readlink(path); err == nil {
			content = []byte(target)
		}
		files[strings.TrimPrefix(path, dir+"/")] = modeOf(info).String() + " " + string(content)
		return nil
	}))
	return files
}
