package testreport_test

import (
	"testing"

	"github.com/stretchr/testify/require"

	"hydranet/internal/proof/testreport"
	"hydranet/internal/sandbox/sandboxtest"
)

const cartTests = `
describe("cart", () => {
  it("adds", () => {});
  describe("total", () => {
    it("adds", () => { require("assert").equal(1 + 1, 3); });
  });
  it.skip("later", () => {});
});
it("alone", async () => {});
`

var cartResults = statuses{
	"test/cart.js::cart > adds": passed, "test/cart.js::cart > total > adds": failed, "test/cart.js::cart > later": skipped, "test/cart.js::alone": passed,
}

func TestMochaGivesTheSameReportHoweverItIsStarted(t *testing.T) {
	p := newProject(t, files{
		"package.json": `{"scripts": {"pretest": "npm run lint", "lint": "exit 1", "test": "mocha --bail --reporter tap"}}`,
		"test/cart.js": cartTests, "broken.js": `require("not-installed");`,
	})
	for _, command := range []string{"npm test", "mocha --parallel --jobs 2", "mocha --no-warnings --check-leaks >/dev/null"} {
		report := p.run(command)
		p.expect(report, cartResults)
		require.Contains(t, caseOf(report, "test/cart.js::cart > total > adds").Message, "2 == 3")
	}
	p.expect(p.runWith(testreport.Options{Command: "mocha", Only: testreport.Select("alone")}), statuses{"test/cart.js::alone": passed})
	broken := p.run("mocha broken.js")
	require.Equal(t, []string{"not-installed"}, broken.Missing)
	require.NotEmpty(t, broken.Problem)
}

func TestNodesOwnRunnerGivesTheSameReportHoweverItIsStarted(t *testing.T) {
	p := newProject(t, files{
		"package.json": `{"scripts": {"test": "node --test --test-reporter=dot"}}`,
		"test/cart.js": `const { describe, it } = require("node:test");` + cartTests,
		"broken.js":    `require("not-installed");`,
		"leaves.js":    `const t = require("node:test"); t("a", () => {}); t("b", async () => { await new Promise(setImmediate); process.exit(0); }); t("c", () => { throw 1; });`,
	})
	for _, command := range []string{"npm test", "node --test", "node test/cart.js"} {
		p.expect(p.run(command), cartResults)
	}
	broken := p.run("node --test broken.js")
	p.expect(broken, statuses{"broken.js": errored})
	require.Equal(t, []string{"not-installed"}, broken.Missing)
	require.NotEmpty(t, p.run("node leaves.js").Problem)
}

func TestTapeIsReportedThroughAPipe(t *testing.T) {
	p := newProject(t, files{"package.json": "{}", "test.js": `const test = require("tape");
test("good", (t) => { t.equal(1, 1); t.end(); });
test("bad", (t) => { t.equal(1, 1); t.equal(1, 2); t.end(); });
`})
	report := p.run("set -o pipefail; NODE_PATH=" + sandboxtest.Tool(t, "node/node_modules") + " tape test.js | wc -l")
	p.expect(report, statuses{"good": passed, "bad": failed})
	require.Contains(t, caseOf(report, "bad").Message, "expected: 2")
}

func TestALintStepIsSkippedUnlessItIsAllThatRuns(t *testing.T) {
	p := newProject(t, files{
		"Makefile":  "test: lint\n\tflake8 .\n\tpython3 lint.py\n\tpytest\nlint:\n\tfalse\n",
		"lint.py":   "raise SystemExit(4)\n",
		"test_a.py": "import subprocess\ndef test(): assert subprocess.call(['python3', 'lint.py']) == 4\n",
	})
	p.expect(p.run("make test"), statuses{"test_a.py::test": passed})
	require.Equal(t, 4, p.run("python3 lint.py").ExitCode)
}

func TestATypeErrorIsNotedAndTheTestsStillRun(t *testing.T) {
	p := newProject(t, files{"package.json": "{}", "a.ts": `const a: number = "";`, "test/a.js": `it("a", () => {});`})
	report := p.run("tsc --noEmit --types '' --lib es5 a.ts && mocha")
	p.expect(report, statuses{"test/a.js::a": passed})
	require.Equal(t, []string{"tsc"}, report.FailedChecks)
}
