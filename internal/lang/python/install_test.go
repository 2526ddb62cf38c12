package python

import (
	"strings"
	"testing"
	"testing/fstest"

	"github.com/stretchr/testify/require"

	"hydranet/internal/lang"
)

func treeWithCode(files map[string]string) lang.Tree {
	fsys := fstest.MapFS{"app.py": {}}
	for name, text := range files {
		fsys[name] = &fstest.MapFile{Data: []byte(text)}
	}
	return lang.Scan(fsys, "")
}

func TestTestDependenciesAreFoundWhereverTheyAreDeclared(t *testing.T) {
	type files = map[string]string
	for name, c := range map[string]struct {
		tree files
		want string
	}{
		"nothing to install": {files{"pyproject.toml": "[project]\ndependencies = [ ]", "requirements.txt": "# none\n"}, ""},
		"files": {
			files{"requirements.txt": "a", "requirements/tests.txt": "b", "requirements/tests-min.txt": "c", "requirements-dev.txt": "d"},
			"pip install -r requirements.txt -r requirements/tests.txt",
		},
		"a file among the tests":         {files{"tests/requirements.txt": "a", "docs/requirements.txt": "b"}, "pip install -r tests/requirements.txt"},
		"development as the last resort": {files{"dev-requirements.txt": "a"}, "pip install -r dev-requirements.txt"},
		"an extra":                       {files{"pyproject.toml": "[project.optional-dependencies]\ntests = []\ndocs = []"}, "pip install -e '.[tests]'"},
		"groups within groups": {
			files{"pyproject.toml": "[dependency-groups]\ntest = ['a', {include-group = 'Base_Tools'}]\nbase-tools = ['b', {include-group = 'test'}]\ntest-random = ['c']"},
			"pip install a b",
		},
		"setup.cfg": {
			files{"setup.py": "", "setup.cfg": "[options]\ntests_require =\n  a\n[options.extras_require]\ntesting =\n  x"}, "pip install -e '.[testing]' a",
		},
		"setup.py": {files{"setup.py": "setup(tests_require=['a[b]>=1',  # it's needed\n 'c'])"}, "pip install -e . 'a[b]>=1' c"},
		"tox.ini": {
			files{"ci/pins.txt": "x", "tox.ini": "[base]\ndeps = a\n[testenv]\ndeps =\n  {[base]deps}\n\n  # why\n  -r{toxinidir}/ci/pins.txt\n  py27: b\n  !pypy: c>1\n[testenv:docs]\ndeps = d"},
			"pip install -r ci/pins.txt a 'c>1'",
		},
		"tox in pyproject.toml": {files{"pyproject.toml": "[dependency-groups]\ncheck = ['b']\n[tool.tox.env_run_base]\ndeps = ['a']\ndependency_groups = ['check']"}, "pip install a b"},
		"nox": {
			files{"noxfile.py": "def lint(session):\n    session.install('x')\n\ndef tests(session):\n    session.install(\n        'a', '-e', '.', *read('b')\n    )\n"}, "pip install a",
		},
		"Hatch":   {files{"pyproject.toml": "[tool.hatch.envs.hatch-test]\nextra-dependencies = ['a']\n[tool.hatch.envs.docs]\ndependencies = ['b']"}, "pip install a"},
		"PDM":     {files{"pyproject.toml": "[tool.pdm.dev-dependencies]\ntest = ['a']\nlint = ['b']"}, "pip install a"},
		"Pipfile": {files{"Pipfile": "[packages]\na = '*'\n[dev-packages]\nb = '*'", "Pipfile.lock": `{"default": {"a": {"version": "==1.2"}}}`}, "pip install a==1.2 b"},
		"CI": {files{".github/workflows/ci.yml": `jobs:
  lint: {steps: [{run: pip install x}]}
  test:
    steps:
      - run: |
          python -m pip install -U pip codecov "a>1" django==${{ matrix.django }} \
            --index-url other b
      - run: pytest`}, "pip install 'a>1' b"},
		"a pytest too old to report": {files{"tox.ini": "[testenv]\ndeps =\n  pytest==2.9.2\n  pytest-a==2.1"}, "pip install pytest-a==2.1"},
		"pytest's options":           {files{"pytest.ini": "[pytest]\naddopts = --cov=app"}, "pip install pytest-cov"},
		"uv":                         {files{"pyproject.toml": "[project]", "uv.lock": ""}, "uv sync"},
		"Poetry":                     {files{"pyproject.toml": "[tool.poetry]"}, "poetry install"},
		"a package of the same repository": {
			files{"pyproject.toml": "[project]\ndependencies = ['Shop_Core']", "core/setup.py": "setup(name='shop-core')"}, "pip install -e . -e ./core",
		},
	} {
		tree := treeWithCode(c.tree)
		var summaries []string
		for _, step := range (Language{}).PlanInstall(lang.Site{Tree: tree, Projects: Language{}.FindProjects(tree)[:1]}).Steps {
			summaries = append(summaries, step.Summary)
		}
		require.Equal(t, c.want, strings.Join(summaries, "; "), name)
	}
}

func TestAPinnedStyleToolIsAnnouncedOnlyAsAFallback(t *testing.T) {
	tree := treeWithCode(map[string]string{
		"requirements.txt": "ruff", ".pre-commit-config.yaml": "repos:\n- repo: ../ruff-pre-commit\n  rev: v0.11.7\n  hooks:\n  - id: ruff\n",
	})
	install := Language{}.PlanInstall(lang.Site{Tree: tree, Projects: Language{}.FindProjects(tree)})
	require.Equal(t, "pip install ruff==0.11.7, unless the project has brought its own", install.Last[0].Summary)
}

func TestRequiresPythonIsReadAsPythonReadsIt(t *testing.T) {
	for specifier, want := range map[string]string{
		">=3.10": "3.10.4 3.12", ">3.10": "3.10.4 3.12", "~=3.9": "3.9.1 3.10.4 3.12", "~=3.9.0": "3.9.1", "==3.10.*": "3.10.4",
		">=2.7, !=3.9.*, <3.12": "3.10.4", "^3.10": "3.10.4 3.12", "nonsense": "3.9.1 3.10.4 3.12",
	} {
		var allowed []string
		for _, version := range []string{"3.9.1", "3.10.4", "3.12"} {
			if allowedBy(specifier, version) {
				allowed = append(allowed, version)
			}
		}
		require.Equal(t, want, strings.Join(allowed, " "), specifier)
	}
}
