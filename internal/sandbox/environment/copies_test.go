package environment

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"

	"hydranet/internal/sandbox"
	"hydranet/internal/sandbox/sandboxtest"
)

func TestWhatToolsWriteInNodeModulesReachesNeitherTheCheckoutNorAnotherSandbox(t *testing.T) {
	const list = "cd node_modules; find . | sort; cat a/index a/b/deep; readlink link"
	tree := files{"package.json": "{}"}
	for _, o := range []Options{{Backend: sandbox.BackendBubblewrap}, {Image: sandboxtest.Image}} {
		o.CacheDir, o.Repo = t.TempDir(), sandboxtest.Folder(t, files{"node_modules/a/index": "1\n", "node_modules/a/b/deep": "2\n", "node_modules/c/gone": ""})
		require.NoError(t, os.Symlink("a", o.Repo+"/node_modules/link"))
		outside := sandboxtest.Folder(t, files{"deep": "mine\n"})
		env := prepare(t, o, tree)
		pristine := runIn(t, env, sandboxtest.Folder(t, tree), list)

		box, err := env.Start(t.Context(), sandboxtest.Folder(t, tree), sandbox.Owner{})
		require.NoError(t, err)
		result, err := box.Exec(t.Context(), sandbox.Command{Script: `set -e; cd node_modules
touch -r a/index /tmp/time; echo 9 >a/index; touch -r /tmp/time a/index
mkdir -p a/cache/locked; chmod 0 a/cache; rm -r c a/b link; ln -s c link; ln -s ` + outside + ` a/b`})
		require.NoError(t, err)
		require.Zero(t, result.ExitCode, result.Stderr)
		require.Equal(t, pristine, runIn(t, env, sandboxtest.Folder(t, tree), list), "while the writer runs")
		require.NoError(t, box.Close())
		require.Equal(t, pristine, runIn(t, env, sandboxtest.Folder(t, tree), list), "in the copy that it used")

		for name, want := range map[string]string{o.Repo + "/node_modules/a/index": "1\n", outside + "/deep": "mine\n"} {
			text, err := os.ReadFile(name)
			require.NoError(t, err)
			require.Equal(t, want, string(text))
		}
		copies, _ := filepath.Glob(env.CopiesDir + "/*.lock")
		require.Len(t, copies, 2, "one for each sandbox that ran at the same time")

		sandboxtest.Write(t, o.Repo, files{"node_modules/a/index": "3\n"})
		require.Equal(t, "3\n", runIn(t, env, sandboxtest.Folder(t, tree), "cat node_modules/a/index").Stdout)
	}
}
