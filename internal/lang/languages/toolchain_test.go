package languages_test

import (
	"fmt"
	"io/fs"
	"maps"
	"path"
	"slices"
	"testing"
	"testing/fstest"

	"github.com/stretchr/testify/require"

	"hydranet/deploy"
	"hydranet/internal/lang"
	"hydranet/internal/lang/languages"
	"hydranet/internal/sandbox"
	"hydranet/internal/sandbox/environment"
	"hydranet/internal/sandbox/sandboxtest"
)

// generatingProjects holds a project for each language. It is called "shop", and its build turns the number in
// rate.txt into output that git ignores. The one test wants a 2.
var generatingProjects = map[string]map[string]string{
	"Python": {
		".gitignore":       "rate.py\n",
		"pyproject.toml":   "[project]\nname = 'shop'\nversion = '1'\n[build-system]\nrequires = []\nbuild-backend = 'backend'\nbackend-path = ['.']\n",
		"shop/__init__.py": "",
		"test_shop.py":     "import unittest\nfrom shop.rate import RATE\nclass T(unittest.TestCase):\n    def test(self): assert RATE == 2\n",
		"backend.py": `import zipfile
def build_wheel(folder, *args, **kwargs):
    with zipfile.ZipFile(folder + "/shop-1-py3-none-any.whl", "w") as wheel:
        wheel.writestr("shop/rate.py", "RATE = %d" % int(open("rate.txt").read()))
    return "shop-1-py3-none-any.whl"
`,
	},
	"Node": {
		".gitignore":   "dist\n",
		"package.json": `{"name": "shop", "main": "dist/rate.js", "scripts": {"build": "node build.js", "test": "node test/shop.js"}}`,
		"test/shop.js": `require("assert").equal(require(".."), 2)`,
		"build.js": `const fs = require("fs"); fs.mkdirSync("dist");
fs.writeFileSync("dist/rate.js", "module.exports = " + BigInt(fs.readFileSync("rate.txt", "utf8")))`,
	},
	"Rust": {
		"Cargo.toml": "[package]\nname = 'shop'\nversion = '1.0.0'\nedition = '2021'\n",
		"src/lib.rs": "#[test]\nfn rate() { assert_eq!(include!(\"../rate.txt\"), 2); }\n",
	},
	"C/C++": {
		"CMakeLists.txt": "cmake_minimum_required(VERSION 3.10)\nproject(shop C)\nenable_testing()\nadd_executable(rate test.c)\nadd_test(NAME rate COMMAND rate)\n",
		"test.c":         "int main(void) { return 2 !=\n#include \"rate.txt\"\n; }\n",
	},
	"Java": {
		"pom.xml": pom(junit4, "<resources><resource><directory>.</directory><includes><include>rate.txt</include></includes></resource></resources>"),
		"src/test/java/ShopTest.java": `public class ShopTest { @org.junit.Test public void rate() {
	org.junit.Assert.assertEquals(2, new java.util.Scanner(getClass().getResourceAsStream("/rate.txt")).nextInt()); } }`,
	},
	"Go": {
		".gitignore":   "rate.go\n",
		"go.mod":       "module shop\ngo 1.21\n",
		"shop.go":      "package shop\n\n//go:generate sh generate.sh\n",
		"shop_test.go": "package shop\nimport \"testing\"\nfunc TestRate(t *testing.T) { if rate != 2 { t.Fail() } }\n",
		"generate.sh":  `printf 'package shop\nconst rate = %d\n' "$(cat rate.txt)" >rate.go`,
	},
}

func generatingProject(t *testing.T, language lang.Language, dir string) map[string]string {
	require.Contains(t, generatingProjects, language.Name(), "add a project for the language")
	tree := map[string]string{path.Join(dir, "rate.txt"): "1"}
	for name, text := range generatingProjects[language.Name()] {
		tree[path.Join(dir, name)] = text
	}
	return tree
}

func scanFiles(tree map[string]string, main string) lang.Tree {
	fsys := fstest.MapFS{}
	for name, text := range tree {
		fsys[name] = &fstest.MapFile{Data: []byte(text)}
	}
	return lang.Scan(fsys, main)
}

func TestEachLanguageHasAnImageOfItsPreferredRelease(t *testing.T) {
	for _, language := range languages.All {
		traits := language.Traits()
		dockerfile, err := fs.ReadFile(deploy.Images, "images/"+lang.Slug(language.Name())+"/Dockerfile")
		require.NoError(t, err)
		require.Contains(t, string(dockerfile), "ARG BASE="+fmt.Sprintf(traits.BaseImage, traits.Releases[0])+"\n")

		tree := scanFiles(generatingProject(t, language, "."), "")
		rate := language.RateVersions(tree, language.FindProjects(tree)[0])
		for _, release := range traits.Releases {
			require.LessOrEqual(t, rate(release), rate(traits.Releases[0]), "%s %s", language.Name(), release)
		}
		require.True(t, slices.ContainsFunc(tree.Files, traits.Declarations.MatchString), language.Name())
	}
}

func TestEachLanguageFindsItsProjectsAndNoOthers(t *testing.T) {
	for _, language := range languages.All {
		find := func(owner lang.Language, dir, main string) []lang.Project {
			return slices.DeleteFunc(language.FindProjects(scanFiles(generatingProject(t, owner, dir), main)), func(p lang.Project) bool { return p.Suite == "" })
		}
		atRoot := find(language, ".", "")
		require.Len(t, atRoot, 1, language.Name())
		for dir, main := range map[string]string{"my parts/shop": "", "examples/shop": "examples/shop"} {
			want := lang.Project{Language: language.Name(), Dir: dir, Names: []string{"shop"}, Suite: lang.InDir(dir, atRoot[0].Suite)}
			require.Equal(t, []lang.Project{want}, find(language, dir, main))
		}
		require.Empty(t, find(language, "examples/shop", ""), language.Name())
		for _, other := range languages.All {
			if other != language {
				require.Empty(t, find(other, ".", ""), "%s in a %s project", language.Name(), other.Name())
			}
		}
	}
}

func TestAllLanguagesShareASandboxAndTheirBuildsFollowTheTree(t *testing.T) {
	tree := map[string]string{}
	for _, language := range languages.All {
		maps.Copy(tree, generatingProject(t, language, lang.Slug(language.Name())))
	}
	for _, backend := range sandboxtest.Backends {
		t.Run(backend, func(t *testing.T) {
			t.Parallel()
			env, err := environment.Prepare(t.Context(), environment.Options{
				Backend: backend, BaseImage: sandboxtest.CommonBase(), CacheDir: t.TempDir(), Dir: sandboxtest.Folder(t, tree),
			})
			require.NoError(t, err)
			require.Empty(t, env.SetupFailure)
			require.Len(t, env.Tools, len(languages.All))
			box, err := env.Start(t.Context(), sandboxtest.Folder(t, tree), sandbox.Owner{})
			require.NoError(t, err)
			defer box.Close()
			run := func(script string) sandbox.Result {
				result, err := box.Exec(t.Context(), sandbox.Command{Script: script})
				require.NoError(t, err)
				return result
			}
			build := env.BeforeTests("exit 99")
			require.Equal(t, sandbox.Result{}, run(build), "the base is built already")

			projects := environment.Projects(scanFiles(tree, "").FS, "")
			require.Len(t, projects, len(languages.All))
			for _, p := range projects {
				require.NotContains(t, []int{0, 99, 127}, run(build+p.Suite).ExitCode, p.Suite)
				// Cargo and Maven build as a part of their suites.
				if p.Language != "Rust" && p.Language != "Java" {
					broken := run("echo oops >" + p.Dir + "/rate.txt; " + build)
					require.Equal(t, 99, broken.ExitCode, p.Suite)
					require.Contains(t, broken.Stderr, "oops")
				}
				fixed := run("echo 2 >" + p.Dir + "/rate.txt; " + build + p.Suite)
				require.Zero(t, fixed.ExitCode, fixed.Stdout+fixed.Stderr)
			}
			require.Equal(t, sandbox.Result{}, run(build), "nothing has changed since the last build")
		})
	}
}
