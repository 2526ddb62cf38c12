package environment

import (
	"strings"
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

func TestDetectSuite(t *testing.T) {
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
		"Node with a helper script": {files{"package.json": `{"scripts": {"test": "x"}}`, "a.py": "", "b.py": ""}, "npm test"},
		"a broken package.json":     {files{"package.json": "{"}, ""},
		"a Go module":               {files{"go.mod": "module m\n"}, "go test ./..."},
		"a Go workspace":            {files{"go.work": "use ./a\nuse ./b\n", "a/go.mod": ""}, "go test ./a/... ./b/..."},
		"a module below the root":   {files{"api/go.mod": "", "api/a.go": ""}, "cd api && go test ./..."},
		"two packages below the root": {files{
			"a/package.json": `{"scripts": {"test": "x"}}`, "b/package.json": `{"scripts": {"test": "x"}}`, "b/b.js": "",
		}, "failed=0; (cd a && npm test) || failed=1; (cd b && npm test) || failed=1; exit $failed"},
		"only a Makefile": {files{"Makefile": "test: all\n\t./check\n"}, "make test"},
		"nothing":         {nil, ""},
	} {
		require.Equal(t, c.want, DetectSuite(treeOf(c.tree)), name)
	}
}

func TestEveryPackageOfAMonorepoIsOnTheImportPath(t *testing.T) {
	project := Detect(treeOf(files{
		"libs/core/pyproject.toml": "", "libs/core/src/core/__init__.py": "", "libs/api/setup.py": "", "libs/api/api.py": "",
		"examples/demo/setup.py": "", "tool/setup.py": "", "tool/__init__.py": "",
	}))
	require.Equal(t, []string{"libs/api", "libs/core/src", "libs/core", "."}, project.pythonRoots)
}

func TestEachProjectIsInstalledWithItsOwnTool(t *testing.T) {
	const dependent = `{"dependencies": {"a": "1"}}`
	for want, tree := range map[string]files{
		"^pip install -r requirements.txt -r requirements-test.txt$": {
			"requirements.txt": "", "requirements-test.txt": "mock", "requirements-dev.txt": "", "requirements-docs.txt": "",
		},
		`^pip install -e '.\[tests\]' -e ./libs/core 'mock>1'$`: {
			"pyproject.toml":     "[project]\n[project.optional-dependencies]\ntests=[]\ndocs=[]\n[dependency-groups]\ndev=['mock>1']",
			"libs/core/setup.py": "", "examples/setup.py": "",
		},
		`^pip install -e '.\[testing\]'$`: {"setup.py": "", "setup.cfg": "[options.extras_require]\ntesting =\n  x"},
		"uv sync --frozen":                {"pyproject.toml": "[project]", "uv.lock": ""},
		"--no-install-package gone$": {
			"pyproject.toml": "[project]", "uv.lock": "name = \"gone\"\nversion = \"1\"\nsource = { editable = \"libs/gone\" }\n",
		},
		`^\(cd web && npm ci\)$`: {"web/package.json": dependent, "web/package-lock.json": "", "web/a.js": ""},
		"^pip install -r api/requirements.txt -r api/requirements-dev.txt$": {
			"api/requirements.txt": "a", "api/requirements-dev.txt": "b", "api/app.py": "", "docs/requirements.txt": "c",
		},
		"poetry install":         {"pyproject.toml": "[tool.poetry]"},
		"^npm ci$":               {"package.json": dependent, "package-lock.json": ""},
		"pnpm@8 && pnpm install": {"package.json": dependent, "pnpm-lock.yaml": "lockfileVersion: '6.0'"},
		"pnpm@10.2.0 && ":        {"package.json": `{"packageManager": "pnpm@10.2.0+sha512.ab; x"}`},
		"yarn@1 && yarn install": {"package.json": dependent, "yarn.lock": ""},
		"^go mod download$":      {"go.mod": "", "go.sum": ""},
		"^$":                     {"pyproject.toml": "[project]\ndependencies = [ ]", "requirements.txt": "# none\n"},
	} {
		require.Regexp(t, want, strings.Join(Detect(treeOf(tree)).install, " && "))
	}
}

func TestTheCacheFollowsWhatSetUpReads(t *testing.T) {
	inputs := scan(treeOf(files{
		"requirements.txt": "-r deps/base.txt", "deps/base.txt": "-c pins.txt", "deps/pins.txt": "",
		"package.json": `{"main": "index.js", "scripts": {"postinstall": "node gen.js"}}`, "gen.js": "read('./schema.txt')", "schema.txt": "",
		"tools/setup.sh": "", "index.js": "", "app.py": "",
	})).inputs("sh tools/setup.sh")
	require.Equal(t, []string{"deps/base.txt", "deps/pins.txt", "gen.js", "package.json", "requirements.txt", "schema.txt", "tools/setup.sh"}, inputs)
}

func TestWorkspacePackagesThatOthersImportAreBuiltInOrder(t *testing.T) {
	const built = `"scripts": {"build": "tsc"}`
	tree := files{
		"package.json":        `{"workspaces": ["*"], "scripts": {"test": "jest"}}`,
		"app/package.json":    `{"name": "app", "main": "dist/a.js", "dependencies": {"cart": "1", "source": "1", "kept": "1"}, ` + built + `}`,
		"cart/package.json":   `{"name": "cart", "main": "./lib/a.js", "dependencies": {"tax": "1"}, ` + built + `}`,
		"tax/package.json":    `{"name": "tax", "exports": {".": {"import": "./dist/a.mjs"}}, "devDependencies": {"cart": "1"}, ` + built + `}`,
		"source/package.json": `{"name": "source", "main": "src/a.ts", ` + built + `}`,
		"kept/package.json":   `{"name": "kept", "main": "dist/a.js", ` + built + `}`,
		"kept/dist/a.js":      "",
	}
	require.Equal(t, "(cd tax && rm -rf dist && npm run build); (cd cart && rm -rf lib && npm run build) || true", Detect(treeOf(tree)).build)

	tree["package.json"] = `{"workspaces": ["*"], "scripts": {"test": "npm run build && jest"}}`
	require.Empty(t, Detect(treeOf(tree)).build)
}
