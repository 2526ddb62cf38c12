package testreport_test

import (
	"testing"

	"github.com/stretchr/testify/require"

	"hydranet/internal/proof/testreport"
	"hydranet/internal/sandbox"
	"hydranet/internal/sandbox/environment"
	"hydranet/internal/sandbox/sandboxtest"
)

func TestVitestIsReported(t *testing.T) {
	p := newProject(t, files{
		"package.json":   `{"type": "module", "scripts": {"test": "vitest --globals"}}`,
		"broken.test.js": `import "not-installed";`,
		"cart.test.js": `describe("cart", () => {
  test("adds", () => {});
  test("adds", () => { expect(1 + 1).toBe(3); });
  test.skip("later", () => {});
  test.fails("known", () => { throw new Error(); });
});`,
	})
	report := p.run("npm test")
	p.expect(report, statuses{
		"broken.test.js": errored, "cart.test.js::cart > adds": passed, "cart.test.js::cart > adds #2": failed,
		"cart.test.js::cart > later": skipped, "cart.test.js::cart > known": skipped,
	})
	require.Equal(t, "vitest", report.Runner)
	require.Equal(t, []string{"not-installed"}, report.Missing)
	require.Contains(t, caseOf(report, "cart.test.js::cart > adds #2").Message, "expected 2 to be 3")
	p.expect(p.narrowed("vitest run --globals", "broken.test.js"), statuses{"broken.test.js": errored})
}

func TestGoTestIsReported(t *testing.T) {
	p := newProjectIn(t, environment.Options{Backend: sandbox.BackendBubblewrap, CacheDir: t.TempDir(), Offline: true}, files{
		"go.mod":                "module shop\ngo 1.21\n",
		"Makefile":              "test:\n\tgo test -vet=off ./cart ./broken\n",
		"broken/broken_test.go": "package broken\nvar x int = \"\"\n",
		"exits/exits_test.go":   "package exits\nimport (\"syscall\"; \"testing\")\nfunc TestLeaves(t *testing.T) { syscall.Exit(0) }\n",
		"cart/cart_test.go": `package cart
import "testing"
func TestGood(t *testing.T) {}
func TestLater(t *testing.T) { t.Skip() }
func TestTable(t *testing.T) {
	t.Run("one", func(t *testing.T) {})
	t.Run("two", func(t *testing.T) { t.Error("got 3") })
}
`,
	})
	report := p.run("make test")
	p.expect(report, statuses{
		"shop/broken": errored, "shop/cart::TestGood": passed, "shop/cart::TestLater": skipped,
		"shop/cart::TestTable": failed, "shop/cart::TestTable/one": passed, "shop/cart::TestTable/two": failed,
	})
	require.Contains(t, caseOf(report, "shop/cart::TestTable/two").Message, "cart_test.go:7: got 3")
	require.Equal(t, "cart/cart_test.go", caseOf(report, "shop/cart::TestTable/two").File)
	require.Contains(t, caseOf(report, "shop/broken").Message, "cannot use")
	require.Contains(t, report.Output, "got 3")
	require.NotContains(t, report.Output, `"Action"`)
	require.NotEmpty(t, p.narrowed("go test -vet=off ./...", "exits/exits_test.go").Problem)
}

func TestAnyRunnerThatWritesJUnitXMLIsReported(t *testing.T) {
	p := newProject(t, files{
		"stale.xml": `<testsuite><testcase name="old"/></testsuite>`,
		"test_a.py": "import pytest\ndef test_good(): pass\ndef test_bad(): assert 1 == 2\ndef test_skip(): pytest.skip()\n",
	})
	for _, target := range []string{"$HYDRA_JUNIT", "build/reports/any.xml"} {
		report := p.run("pytest -p no:hydra_pytest --junitxml " + target)
		p.expect(report, statuses{"test_a::test_good": passed, "test_a::test_bad": failed, "test_a::test_skip": skipped})
		require.Contains(t, caseOf(report, "test_a::test_bad").Message, "assert 1 == 2")
	}
	require.Contains(t, p.run(`echo '<testsuite tests="2"><testcase name="a"/></testsuite>' >$HYDRA_JUNIT`).Problem, "does not list")
	require.Contains(t, p.run(`echo '<testsuite><testcase name="a"/>' >$HYDRA_JUNIT`).Problem, "damaged")
	require.Equal(t, testreport.SourceExitCode, p.run("true").Source)
}

func TestTheBuildRunsBeforeEachTestRun(t *testing.T) {
	p := newProjectIn(t, environment.Options{Backend: sandbox.BackendBubblewrap, Build: "cp source built.py"},
		files{"source": "n = 1", "test_a.py": "from built import n\ndef test(): assert n == 2\n"})
	p.expect(p.run("pytest"), statuses{"test_a.py::test": failed})
	sandboxtest.Write(t, p.dir, files{"source": "n = 2"})
	p.expect(p.run("pytest; rm source"), statuses{"test_a.py::test": passed})

	broken := p.run("pytest")
	require.Contains(t, broken.Problem, "the build or a service failed")
	require.Contains(t, broken.Cases[0].Message, "No such file")
}
