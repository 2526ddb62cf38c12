package testreport_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"hydranet/internal/proof/testreport"
)

var jestProject = files{
	"package.json":   `{"scripts": {"test": "NODE_OPTIONS=--no-warnings jest"}}`,
	"broken.test.js": `require("not-installed");`,
	"cart.test.js": `describe("cart", () => {
  describe("total", () => {
    test("adds", () => {});
    test("adds", () => { expect(1 + 1).toBe(3); });
  });
  test("calls back", (done) => { setTimeout(done, 1); });
  test.skip("later", () => {});
});
test("alone", async () => {});
`,
}

var jestResults = statuses{
	"broken.test.js":                       errored,
	"cart.test.js::cart > total > adds":    passed,
	"cart.test.js::cart > total > adds #2": failed,
	"cart.test.js::cart > calls back":      passed,
	"cart.test.js::cart > later":           skipped,
	"cart.test.js::alone":                  passed,
}

func TestJestNeverLetsAPassHideAFailureOfTheSameName(t *testing.T) {
	p := newProject(t, jestProject)
	before := p.listing()
	for _, report := range []testreport.Report{
		p.run("npm test"), p.run("jest --maxWorkers 2 --colors"), p.narrowed("jest -i old", "cart.test.js", "broken.test.js"),
	} {
		p.expect(report, jestResults)
		require.Equal(t, "jest", report.Runner)
		require.NotContains(t, report.Output, ".hydra")
		require.Equal(t, []string{"not-installed"}, report.Missing)
		require.Regexp(t, `(?s)Expected: 3.*cart\.test\.js:4`, caseOf(report, "cart.test.js::cart > total > adds #2").Message)
	}
	require.Equal(t, before, p.listing(), "a test run wrote to the workspace")
}

func TestJestsConsoleIsReadWhenTheReporterIsShutOut(t *testing.T) {
	p := newProject(t, jestProject)
	report := p.run("unset HYDRA_REPORT; jest --verbose --colors")
	require.Equal(t, testreport.SourceConsole, report.Source)
	require.Equal(t, jestResults, statusesOf(report), report.Output)
	require.Empty(t, report.Problem)
	require.Equal(t, "jest counts 3 passed tests, but its output names 0", p.run("unset HYDRA_REPORT; jest").Problem)
}

func TestJestExitingEarlyIsNeverTrusted(t *testing.T) {
	report := newProject(t, files{
		"package.json": "{}",
		"a.test.js":    `test("leaves", () => process.exit(0)); test("fails", () => { throw 1; });`,
	}).run("jest")
	require.Zero(t, report.ExitCode)
	require.Equal(t, "jest ended before it had reported every test", report.Problem)
}

func TestAnEndlessLoopFailsOneJestTest(t *testing.T) {
	p := newProject(t, files{
		"package.json": "{}",
		"a.test.js":    `test("spins", () => { for (;;); }); test("after", () => {});`,
		"b.test.js":    `test.each([1])("each %d", (n) => { expect(n).toBe(1); });`,
	})
	for _, command := range []string{"jest --maxWorkers 2", "jest -i"} {
		report := p.runWith(testreport.Options{Command: command, PerTest: 2 * time.Second, Timeout: time.Minute})
		p.expect(report, statuses{"a.test.js::spins": failed, "a.test.js::after": passed, "b.test.js::each 1": passed})
		require.Contains(t, caseOf(report, "a.test.js::spins").Message, "did not finish within 2 s")
	}
}
