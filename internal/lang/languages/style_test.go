package languages_test

import (
	"testing"

	"github.com/stretchr/testify/require"

	"hydranet/internal/proof/prooftest"
)

func TestAPatchIsHeldToTheToolsThatItsProjectDeclares(t *testing.T) {
	const python = "def total(a, b):\n    return a + b\n"
	pythonProject := prooftest.Files{"requirements.txt": "six\n", "shop.py": python, "test_shop.py": "def test_nothing():\n    pass\n"}
	for name, c := range map[string]struct {
		base prooftest.Files
		// sloppy is mended to neat, and a linter says finding of faulty. Each takes the place of old in the source.
		source, old, sloppy, neat, faulty, finding string
		tools                                      []string
	}{
		"ruff": {
			pythonProject.With(prooftest.Files{".pre-commit-config.yaml": "repos:\n- repo: ../ruff-pre-commit\n  rev: v0.11.7\n  hooks:\n  - id: ruff\n  - id: ruff-format\n"}),
			"shop.py", "return a + b", "import sys\n    return a*b", "return a * b", "return a * c", "F821", []string{"ruff check", "ruff format"},
		},
		"black": {
			pythonProject.With(prooftest.Files{"pyproject.toml": "[tool.black]\n[tool.isort]\n", ".flake8": "[flake8]\n"}),
			"shop.py", "a + b", "a*b", "a * b", "a * c", "F821", []string{"black", "flake8", "isort"},
		},
		"Node": {
			prooftest.Files{
				"web/package.json":      `{"devDependencies": {"eslint": "9.25.1", "prettier": "3.5.3"}, "scripts": {"test": "node --test"}}`,
				"web/eslint.config.mjs": `export default [{rules: {"no-undef": "error", "prefer-const": "error"}}];`,
				"web/src/my shop.mjs":   "export function total(a, b) {\n  return a + b;\n}\n", "web/a.test.mjs": "",
			},
			"web/src/my shop.mjs", "return a + b;", "let c=a*b\nreturn c", "const c = a * b;\n  return c;", "return a * c;", "no-undef", []string{"eslint", "prettier"},
		},
		"Go": {
			prooftest.Files{"go.mod": "module shop\n\ngo 1.21\n", "shop.go": "package shop\n\nfunc Total(a, b int) int {\n\treturn a + b\n}\n"},
			"shop.go", "return a + b", "return a*b", "return a * b", "a = a\n\treturn a * b", "self-assignment", []string{"go vet", "gofmt"},
		},
		"Rust": {
			prooftest.Files{
				"Cargo.toml": rustShop.files["Cargo.toml"], "src/lib.rs": "pub fn total(a: i32, b: i32) -> i32 {\n    a + b\n}\n",
				".github/workflows/ci.yml": "jobs:\n  lint:\n    steps:\n      - run: cargo fmt --check && cargo clippy\n",
			},
			"src/lib.rs", "a + b", "a*b", "a * b", "return a * b;", "needless_return", []string{"clippy", "rustfmt"},
		},
		"C": {
			base:   prooftest.Files{".clang-format": "BasedOnStyle: LLVM\n", "shop.c": "int total(int a, int b) { return a + b; }\n"},
			source: "shop.c", old: "a + b", sloppy: "a*b", neat: "a * b", tools: []string{"clang-format"},
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			r := prooftest.New(t, c.base, prooftest.Options{Online: true})
			mended, style := r.Style(t, c.base.Edit(c.source, c.old, c.sloppy))
			require.Equal(t, c.tools, style.Passed, "%+v", style)
			require.Equal(t, c.base.Edit(c.source, c.old, c.neat), mended)
			if c.faulty != "" {
				_, style = r.Style(t, c.base.Edit(c.source, c.old, c.faulty))
				require.Len(t, style.Failed, 1)
				require.Contains(t, style.Findings, c.finding)
			}
		})
	}
}

func TestAToolThatDidNotPassBeforeIsNotHeldAgainstAPatch(t *testing.T) {
	t.Parallel()
	base := prooftest.Files{"go.mod": "module shop\n\ngo 1.21\n", "shop.go": "package shop\n\nfunc Total(a,b int) int {\n\ta = a\n\treturn a+b\n}\n"}
	patch := base.Edit("shop.go", "a+b", "a*b")
	mended, style := prooftest.New(t, base, prooftest.Options{}).Style(t, patch)
	require.Equal(t, patch, mended)
	require.Empty(t, style.Failed)
	require.Equal(t, []string{"go vet: it did not pass on these files before", "gofmt: it did not pass on these files before"}, style.Skipped)
}
