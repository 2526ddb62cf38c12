package environment

import (
	"fmt"
	"maps"
	"testing"
	"testing/fstest"

	"github.com/stretchr/testify/require"
)

type files = map[string]string

func treeOf(tree files) fstest.MapFS {
	fsys := fstest.MapFS{}
	for name, text := range tree {
		fsys[name] = &fstest.MapFile{Data: []byte(text)}
	}
	return fsys
}

const unittestCase = "import unittest\nclass T(unittest.TestCase):\n    def test(self): pass\n"

func TestTheSuiteIsDetected(t *testing.T) {
	for name, c := range map[string]struct {
		tree files
		want string
	}{
		"django itself, with its decoy": {files{
			"setup.py": "", "django/__init__.py": "", "tests/runtests.py": "", "package.json": `{"scripts": {"test": "grunt"}}`, "Gruntfile.js": "",
		}, "python3 tests/runtests.py"},
		"a Django site":           {files{"manage.py": "", "app/tests.py": unittestCase}, "python3 manage.py test"},
		"a site that uses pytest": {files{"manage.py": "", "requirements-dev.txt": "pytest-django==4\n"}, "python3 -m pytest"},
		"pytest in setup.cfg":     {files{"setup.cfg": "[tool:pytest]\r\n"}, "python3 -m pytest"},
		"plain test functions":    {files{"a/tests/test_a.py": "def test_a(): pass\n"}, "python3 -m pytest"},
		"unittest in a package":   {files{"tests/__init__.py": "", "tests/test_a.py": unittestCase}, "python3 -m unittest discover"},
		"unittest in a folder":    {files{"tests/test_a.py": unittestCase}, "python3 -m unittest discover -s tests"},
		"unittest in two folders": {files{"a/test_a.py": unittestCase, "b/test_b.py": unittestCase}, "python3 -m pytest"},
		"Python without tests":    {files{"a.py": ""}, ""},
		"a test script, with BOM": {files{"package.json": "\uFEFF" + `{"scripts": {"test": "jest"}}`}, "npm test"},
		"npm's placeholder": {files{
			"package.json": `{"scripts": {"test": "echo no test specified"}, "devDependencies": {"jest": "29"}}`,
		}, "npx jest"},
		"Node with a helper script":  {files{"package.json": `{"scripts": {"test": "x"}}`, "a.py": "", "b.py": ""}, "npm test"},
		"a broken package.json":      {files{"package.json": "{"}, ""},
		"a Go module":                {files{"go.mod": "module m\n"}, "go test ./..."},
		"a Go workspace":             {files{"go.work": "use ./a\nuse ./b\n", "a/go.mod": ""}, "go test ./a/... ./b/..."},
		"a module below the root":    {files{"api/go.mod": "", "api/a.go": ""}, "cd api && go test ./..."},
		"a Django app with a runner": {files{"setup.py": "", "runtests.py": "import django"}, "python3 runtests.py"},
		"a Django app with settings": {files{"setup.py": "", "tests/settings.py": "INSTALLED_APPS = []"}, "python3 -m django test --settings=tests.settings"},
		"a file that pytest skips":   {files{"setup.py": "", "tests.py": "def test(): pass\n"}, "python3 -m pytest tests.py"},
		"mocha without a script":     {files{"package.json": `{"devDependencies": {"mocha": "10"}}`}, "npx mocha --recursive"},
		"Node's own runner":          {files{"a.test.js": `require("node:test")`}, "node --test"},
		"only a Makefile":            {files{"Makefile": "test: all\n\t./check\n"}, "make test"},
		"nothing":                    {nil, ""},
	} {
		require.Equal(t, c.want, Projects(treeOf(c.tree), "")[0].Suite, name)
	}
}

func TestARepositoryIsAListOfProjects(t *testing.T) {
	const tested, test = `{"scripts": {"test": "mocha"}}`, "def test(): pass\n"
	packages := files{
		"p/a/pyproject.toml": "[project]\nname = 'a'", "p/a/tests/test_a.py": test, "p/b/pyproject.toml": "[project]\nname = 'b'", "p/b/test_b.py": test,
		"examples/c/pyproject.toml": "", "examples/c/test_c.py": test,
	}
	with := func(tree files, name, text string) files {
		tree = maps.Clone(tree)
		tree[name] = text
		return tree
	}
	workspace := files{"w/a/package.json": `{"name": "a", "scripts": {"test": "jest"}}`, "w/b/package.json": `{"name": "b"}`, "website/package.json": tested}
	for name, c := range map[string]struct {
		tree files
		main string
		want []string
	}{
		"two languages": {
			files{"pyproject.toml": "", "api/test_a.py": test, "web/package.json": tested, "cli/go.mod": "module cli", "cli/a_test.go": ""}, "",
			[]string{"[] python3 -m pytest", "[] cd web && npm test", "[cli] cd cli && go test ./..."},
		},
		"packages with no common suite": {packages, "p/b", []string{"[b] cd p/b && python3 -m pytest", "[a] cd p/a && python3 -m pytest"}},
		"a sample that the user names": {
			packages, "examples/c", []string{"[] cd examples/c && python3 -m pytest", "[a] cd p/a && python3 -m pytest", "[b] cd p/b && python3 -m pytest"},
		},
		"a root that tests all packages": {with(packages, "pytest.ini", ""), "", []string{"[a b] python3 -m pytest"}},
		"a root that tests one package": {
			with(packages, "pytest.ini", "[pytest]\ntestpaths = p/a\n"), "", []string{"[a] python3 -m pytest", "[b] cd p/b && python3 -m pytest"},
		},
		"a workspace that tests its members": {
			with(workspace, "package.json", `{"workspaces": ["w/*"], "scripts": {"test": "npm test --workspaces"}}`), "", []string{"[a b] npm test"},
		},
		"a workspace that does not": {with(workspace, "package.json", `{"workspaces": ["w/*"]}`), "", []string{"[a] cd w/a && npm test", "[] ", "[b] "}},
		"Go modules in and out of a workspace": {
			files{"go.work": "use ./a", "a/go.mod": "module a", "a/a.go": "", "b/go.mod": "module b", "b/b_test.go": "", "a/testdata/go.mod": ""}, "",
			[]string{"[a] go test ./a/...", "[b] cd b && GOWORK=off go test ./..."},
		},
		"helper scripts": {files{"go.mod": "module m", "m.go": "", "hack/test_release.py": "print()", "site.js": ""}, "", []string{"[m] go test ./..."}},
	} {
		var got []string
		for _, p := range Projects(treeOf(c.tree), c.main) {
			got = append(got, fmt.Sprint(p.Names, " ", p.Suite))
		}
		require.Equal(t, c.want, got, name)
	}
}
