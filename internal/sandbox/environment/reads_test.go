package environment

import (
	"maps"
	"os"
	"testing"

	"github.com/stretchr/testify/require"

	"hydranet/internal/sandbox/sandboxtest"
)

func TestSetUpRunsAgainExactlyWhenSomethingThatItReadHasChanged(t *testing.T) {
	onBothBackends(t, func(t *testing.T, o Options) {
		o.Setup = "sh tools/make.sh >made"
		base := files{
			"tools/make.sh": `cat "data/$(cat data/pick)"; ls plugins; [ ! -f config/extra.ini ] || echo extra; echo "$FLAVOUR"; ls .git/refs/tags; cat .git/HEAD`,
			"data/pick":     "a", "data/a": "1\n", "data/b": "2\n", "plugins/one": "", "config/other": "", "src/code": "",
			".git/HEAD": "main\n", ".git/refs/tags/v1": "",
		}
		first := prepare(t, o, base)
		for _, change := range []struct {
			files files
			env   []string
			made  string // empty if the cache must serve
		}{
			{files: files{"src/code": "new", "src/more": "", "data/b": "3\n", "plugins/one": "new", "notes": ""}, env: []string{"DEBUG=1"}},
			{files: files{"data/a": "9\n"}, made: "9\none\n\nv1\nmain\n"},
			{files: files{"data/pick": "b"}, made: "2\none\n\nv1\nmain\n"},
			{files: files{"plugins/two": ""}, made: "1\none\ntwo\n\nv1\nmain\n"},
			{files: files{"config/extra.ini": ""}, made: "1\none\nextra\n\nv1\nmain\n"},
			{files: files{".git/refs/tags/v2": ""}, made: "1\none\n\nv1\nv2\nmain\n"},
			{env: []string{"FLAVOUR=mint"}, made: "1\none\nmint\nv1\nmain\n"},
			{},
		} {
			tree := maps.Clone(base)
			maps.Copy(tree, change.files)
			o.Env = change.env
			if env := prepare(t, o, tree); change.made == "" {
				require.Equal(t, first.Mounts, env.Mounts, change)
			} else {
				require.Equal(t, change.made, runIn(t, env, sandboxtest.Folder(t, tree), "cat made").Stdout)
			}
		}
	})
}

func TestASetUpThatCouldNotBeWatchedDependsOnEveryFile(t *testing.T) {
	seen := func(names ...string) map[string]bool { return setOf(names) }
	require.Equal(t, reads{Files: []string{"a"}}, concludeReads(seen(proofFile, "a"), nil, true))
	for _, read := range []reads{
		concludeReads(seen("a"), nil, true), concludeReads(seen(proofFile), nil, false), concludeReads(seen(proofFile, ".git/objects/pack/p"), nil, true),
	} {
		require.NotEqual(t, read.fingerprint(treeOf(files{"b": "1"}), "", nil), read.fingerprint(treeOf(files{"b": "2"}), "", nil))
	}
}

func TestWhatAScriptAsksAboutWithoutOpeningItCounts(t *testing.T) {
	of := func(script string, changed files, variables ...string) string {
		tree := files{"plugins/a.txt": "", "src/code.py": "", "tool": ""}
		maps.Copy(tree, changed)
		return reads{}.fingerprint(os.DirFS(sandboxtest.Folder(t, tree)), script, variables)
	}
	for script, changed := range map[string]files{
		`[ -f "plugins/$n.txt" ]`:                    {"plugins/b.txt": ""},
		`os.path.exists(os.path.join("plugins", n))`: {"plugins/b": ""},
		`[ -e $n.cfg ]`:                              {"b.cfg": ""},
		`exists(n + ".cfg")`:                         {"b.cfg": ""},
		`[ -x tool ]`:                                {"tool": "#!"},
	} {
		require.NotEqual(t, of(script, nil), of(script, changed), script)
		require.Equal(t, of(script, nil), of(script, files{"src/more.py": "", "README.md": ""}, "DEBUG=1"), script)
	}
	require.NotEqual(t, of("env | grep ^FO", nil, "FOO=1"), of("env | grep ^FO", nil, "FOO=2"))
}
