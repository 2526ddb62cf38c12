package verdict

import (
	"flag"
	"fmt"
	"slices"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"hydranet/internal/contract"
	"hydranet/internal/lang"
	"hydranet/internal/proof/testreport"
)

// report reads "a+ b- c~ f!": passed, failed, skipped, and a file that did not load.
func report(spec string) testreport.Report {
	r := testreport.Report{Source: testreport.SourceStructured}
	for _, word := range strings.Fields(spec) {
		id := word[:len(word)-1]
		file, _, _ := strings.Cut(id, "::")
		c := lang.Case{ID: id, File: file, Message: "ValueError: " + id, Status: map[byte]lang.Status{
			'+': lang.Passed, '-': lang.Failed, '~': lang.Skipped, '!': lang.Errored,
		}[word[len(word)-1]]}
		if r.Cases = append(r.Cases, c); c.Broken() {
			r.ExitCode = 1
		}
	}
	return r
}

// check reads the results on the base, with the fix, and with the whole patch if there is more to it.
func check(reports ...string) *Check {
	c := &Check{Trial: Trial{Before: report(reports[0]), After: report(reports[1])}}
	if len(reports) > 2 {
		exact := report(reports[2])
		c.Exact = &exact
	}
	return c
}

func target(reports ...string) *Check {
	return with(check(reports...), func(c *Check) { c.IsTarget = true })
}
func suite(reports ...string) *Check {
	return with(check(reports...), func(c *Check) { c.IsSuite = true })
}

func with(c *Check, change func(*Check)) *Check { change(c); return c }

func exits(before, after int) func(*Check) {
	return func(c *Check) {
		c.Before, c.After = testreport.Report{Source: testreport.SourceExitCode, ExitCode: before}, testreport.Report{Source: testreport.SourceExitCode, ExitCode: after}
	}
}

func TestDecide(t *testing.T) {
	source := Patch{Source: []string{"lib.py"}}
	added := Patch{Source: source.Source, NewTests: []string{"f"}}
	extended := Patch{Source: source.Source, NewTests: []string{"f"}, Extended: []string{"f"}}
	altered := Patch{Source: source.Source, Altered: []string{"f"}}
	data := Patch{Source: source.Source, Data: []string{"a.txt"}}
	const failed, unverified, verified = contract.Failed, contract.Unverified, contract.Verified
	for name, c := range map[string]struct {
		patch   Patch
		check   *Check
		verdict contract.Verdict
		doubt   contract.DoubtCode
	}{
		"a fix":                             {source, suite("a- b+ c-", "a+ b+ c-"), verified, ""},
		"no change":                         {Patch{}, target("a-", "a+"), failed, "no_fix"},
		"half a fix":                        {source, target("a- b-", "a+ b-"), failed, "target_fails"},
		"an unrelated red test":             {source, with(target("a- b-", "a+ b-"), func(c *Check) { c.Unrelated = []string{"b"} }), verified, ""},
		"one that may be unrelated":         {source, with(target("a- b-", "a+ b-"), func(c *Check) { c.Distant = []string{"b"} }), unverified, "target_partly_red"},
		"a skipped target":                  {source, target("a-", "a~"), failed, "target_fails"},
		"a missing target":                  {source, target("a- b+", "b+"), failed, "target_fails"},
		"a test file that loads now":        {source, target("f!", "f::a+ f::b+"), verified, ""},
		"one that loads and fails":          {source, target("f!", "f::a+ f::b-"), failed, "target_fails"},
		"one that loads and is skipped":     {source, target("f!", "f::a~"), failed, "target_fails"},
		"a later step that fails":           {source, with(target("a-", "a+"), func(c *Check) { c.After.ExitCode = 1 }), unverified, "other_step_fails"},
		"one that failed before":            {source, with(suite("a+", "a+"), func(c *Check) { c.Before.ExitCode, c.After.ExitCode = 1, 1 }), verified, ""},
		"a coverage floor":                  {source, with(target("a-", "a+"), func(c *Check) { c.After.ExitCode, c.After.Policy = 1, true }), verified, ""},
		"a new type error":                  {source, with(suite("a+", "a+"), func(c *Check) { c.After.FailedChecks = []string{"tsc"} }), unverified, "other_step_fails"},
		"code from outside the workspace":   {source, with(target("a-", "a+"), func(c *Check) { c.After.Problem = "imported from elsewhere" }), unverified, "results_incomplete"},
		"a build that breaks":               {source, with(suite("a+", "x!"), func(c *Check) { c.After.Problem = testreport.Unprepared }), failed, "build_fails"},
		"a regression":                      {source, suite("b+", "b-"), failed, "test_broke"},
		"a package that no longer compiles": {source, suite("f::a+", "f::a+ cmd!"), failed, "test_broke"},
		"a red test that fails sooner":      {source, with(suite("f::a-", "f::a-"), func(c *Check) { c.Before.Cases[0].Message, c.After.Cases[0].Message = "f:9", "f:8" }), unverified, "red_test_worse"},
		"a red test that gets further":      {source, with(suite("f::a-", "f::a-"), func(c *Check) { c.Before.Cases[0].Message, c.After.Cases[0].Message = "f:8", "f:9" }), verified, ""},
		"a regression to skipped":           {source, suite("b+", "b~"), failed, "test_broke"},
		"a flaky test is no regression":     {source, with(suite("b+", "b-"), func(c *Check) { c.Flaky = []string{"b"} }), verified, ""},
		"an incomplete baseline":            {source, with(suite("b+", "b+"), func(c *Check) { c.Before.Problem, c.After.Problem = "timed out", "timed out" }), unverified, "results_incomplete"},
		"a narrowed suite":                  {source, with(suite("b+", "b+"), func(c *Check) { c.Narrowed = true }), unverified, "results_incomplete"},
		"an exit code that fails":           {source, with(target("", ""), exits(1, 1)), failed, "target_fails"},
		"a suite with only an exit code":    {source, with(suite("", ""), exits(0, 0)), unverified, "exit_code_only"},
		"such a suite that breaks":          {source, with(suite("", ""), exits(0, 1)), failed, "test_broke"},
		"an added test":                     {added, suite("b+ c-", "b+ c-", "f::n+ b+ c-"), verified, ""},
		"an added test that fails":          {added, suite("b+", "b+", "f::n- b+"), failed, "new_test_fails"},
		"one that skips an old test":        {added, suite("b+", "b+", "f::n+ b~"), failed, "test_broke"},
		"one that hides an old test":        {added, suite("b+", "b+", "f::n+"), failed, "test_broke"},
		"one that hides a regression":       {added, suite("b+", "b-", "f::n+ b+"), failed, "test_broke"},
		"a line that skips the target":      {extended, target("f::a-", "f::a+", "f::a~"), failed, "test_broke"},
		"a row that renames the old ones":   {extended, suite("f::a0+", "f::a0+", "f::a1+ f::a2+"), verified, ""},
		"a line that an old test now needs": {extended, suite("f::a+", "f::a-", "f::a+"), unverified, "test_changed"},
		"data that no test needs":           {data, suite("a+", "a+", "a+"), verified, ""},
		"data that a test needs":            {data, suite("a+", "a-", "a+"), unverified, "expected_data_changed"},
		"a replaced test":                   {altered, suite("f::old+", "f::old-", "f::new+"), unverified, "test_changed"},
		"a replaced test and a regression":  {altered, suite("f::old+ g::b+", "f::old- g::b-", "f::new+ g::b-"), failed, "test_broke"},
		"a removed target, though allowed":  {Patch{Source: []string{"f"}, Allowed: []string{"f"}}, target("f::a- f::b+", "f::b+"), failed, "target_fails"},
	} {
		t.Run(name, func(t *testing.T) {
			d := Decide(Facts{Patch: c.patch, Checks: []*Check{c.check}, Proof: &Proof{Kind: contract.ProofTarget, RanPatch: true}})
			require.Equal(t, c.verdict, d.Verdict, d.Reasons)
			if c.doubt != "" {
				require.Equal(t, c.doubt, d.Doubts[0].Code)
			}
		})
	}
}

func TestClassify(t *testing.T) {
	old := func(path, before, after string) lang.Change {
		return lang.Change{Path: path, Before: []byte(before), After: []byte(after)}
	}
	added := func(path string) lang.Change { return lang.Change{Path: path, After: []byte("x")} }
	const fixture = "import pytest\n\n@pytest.fixture\ndef cart():\n    return []\n"
	const scripts = `{"scripts": {"test": "npm run unit", "unit": "jest", "build": "tsc"}}`
	holds := func(text string) func(string) bool {
		return func(part string) bool { return strings.Contains(text, part) }
	}
	protection := Protection{
		Base: fstest.MapFS{"shop/__init__.py": {}}, Scripts: []string{"check.sh"}, Allowed: []string{"tests/old"},
		Manifest: func(name string) bool {
			return strings.HasSuffix(name, ".toml") || strings.HasSuffix(name, "package.json")
		},
		InTests: holds(`open("sum.txt"), f"pages/{name}.html"`), InSource: holds(`"rates.json", f"locale/{code}.yaml"`),
	}
	for want, changes := range map[string][]lang.Change{
		"source": {
			old("django/test/testcases.py", "a", "b"), old("sympy/testing/runtests.py", "a", "b"), added("shop/types.py"), added("fresh/json.py"),
			old("pyproject.toml", "[project]\nversion='1'", "[project]\nversion='2'"), old("package.json", scripts, strings.Replace(scripts, "tsc", "tsup", 1)),
			old("rates.json", "1", "2"), old("locale/de.yaml", "1", "2"), old("templates/a.html", "1", "2"), old("tests/old/test_a.py", "a", "b"),
		},
		"new": {
			added("tests/test_new.py"), added("src/a.test.ts"), old("tests/rows.json", "[\n1\n]", "[\n1,\n2\n]"), old("tests/conftest.py", "", fixture),
		},
		"altered": {old("tests/data/expected.json", "1", "2"), {Path: "pkg/a_test.go", Before: []byte("package a")}},
		"hook": {
			added("sitecustomize.py"), added("unittest/__init__.py"), added("pdb.py"), added("x.dist-info/entry_points.txt"), added("jest.config.js"),
			old("setup.cfg", "", "[tool:pytest]\naddopts = -k x\n"), old("web/package.json", scripts, strings.Replace(scripts, "jest", "true", 1)),
			old("check.sh", "a", "b"), old("conftest.py", "", strings.Replace(fixture, "fixture", "fixture(autouse=True)", 1)),
			old("a_test.go", "package a", "package a\nfunc TestMain(m *testing.M) {}"), old("go.mod", "module a", "module a\nreplace b => ./b"),
		},
		"data": {old("fixtures/a.html", "1", "2"), old("sum.txt", "1", "2"), old("pages/home.html", "1", "2"), old("answers/3.txt", "1", "2"), old("CHANGELOG.md", "1", "2")},
	} {
		for _, c := range changes {
			p := Classify([]lang.Change{c}, protection)
			got := map[string][]string{"source": p.Source, "new": p.NewTests, "altered": p.Altered, "hook": p.Hooks, "data": p.Data}
			require.Equal(t, []string{c.Path}, got[want], "%s: %+v", want, p)
		}
	}
}

func TestAnAdditionIsToldFromAChange(t *testing.T) {
	const python = "from lib import a\n\nclass TestA:\n    @cases([(1, 2)])\n    def test_a(self):\n        assert a() in [1]\n"
	const jest = "const a = require('a');\ndescribe('a', () => {\n  test.each([[1]])('a', () => {\n    expect(a()).toEqual({ n: 1 });\n  });\n});\n"
	const golang = "package a\nfunc TestA(t *testing.T) {\n\tfor _, c := range []struct {\n\t\tin int\n\t}{{in: 1}} {\n\t\tcheck(t, c.in, \"a\")\n\t}\n}\nfunc ExampleA() {\n\t// Output: 1\n}\n"
	for _, c := range []struct {
		name, before, from, to string
		want                   bool
	}{
		{"test_a.py", python, "in [1]\n", "in [1]\n\n    def test_b(self):\n        assert b()\n", true},
		{"test_a.py", python, "in [1]\n", "in [1]\n        assert b()\n", true},
		{"test_a.py", python, "[(1, 2)]", "[\n(1, 2),  # old\n(3, 4),\n]", true},
		{"test_a.py", python, "import a", "import a, b", true},
		{"test_a.py", python, "(self):", "(self) -> None:\n        'Checks a.'", true},
		{"test_a.py", python, "(1, 2)", "(1, 3)", false},
		{"test_a.py", python, "in [1]", "in [1, 2]", false},
		{"test_a.py", python, "in [1]", "in [1] or True", false},
		{"test_a.py", python, "        assert", "        return\n        assert", false},
		{"test_a.py", python, "        assert a() in [1]", "        if False:\n            assert a() in [1]", false},
		{"test_a.py", python, "in [1]\n", "in [1]\n\n    def test_a(self):\n        pass\n", false},
		{"a.test.js", jest, "  });\n", "  });\n  test('b', () => {\n    expect(b()).toBe(2);\n  });\n", true},
		{"a.test.js", jest, "[[1]]", "[[1], [2]]", true},
		{"a.test.ts", jest, "[[1]]", "[[1], [2]] as const", true},
		{"a.test.js", "check(t,\n  row(1),\n)", "row(1),", "row(1),\n  row(2),", true},
		{"a.test.js", "check(t, row(1))", "row(1)", "row(1), { loose: true }", false},
		{"a.test.js", "const doc = `\na\nb\n`", "a\n", "a\nc\n", true},
		{"a.test.js", "const doc = `\na\nb\n`", "a\n", "c\n", false},
		{"a.test.js", jest, "const a =", "const { a, b } =", true},
		{"a.test.js", jest, "('a', () => {\n    ", "(\"a\", () => {", true},
		{"a.test.js", jest, "n: 1", "n: 1, m: 2", false},
		{"a.test.js", jest, "    expect", "    return;\n    expect", false},
		{"a.test.js", jest, "test.each", "test.skip.each", false},
		{"a_test.go", golang, "{in: 1}", "{in: 1}, {in: 2}", true},
		{"a_test.go", golang, "\t}{{in: 1}} {\n", "\t\tbad bool\n\t}{{in: 1}, {bad: true}} {\n\t\tif c.bad {\n\t\t\tcontinue\n\t\t}\n", true},
		{"a_test.go", golang, "\t\tcheck", "\t\tif c.in > 0 {\n\t\t\tcontinue\n\t\t}\n\t\tcheck", false},
		{"a_test.go", golang, `"a"`, `"b"`, false},
		{"a_test.go", golang, "Output: 1", "Output: 2", false},
	} {
		require.Contains(t, c.before, c.from)
		require.Equal(t, c.want, extends(lang.Change{Path: c.name, Before: []byte(c.before), After: []byte(strings.Replace(c.before, c.from, c.to, 1))}), c.to)
	}
}

func TestRowsMayBeAddedAnywhereAndNoneTakenAway(t *testing.T) {
	require.NoError(t, flag.Set("rapid.seed", "1"))
	rapid.Check(t, func(t *rapid.T) {
		rows := rapid.SliceOfNDistinct(rapid.StringMatching(`[1-9][0-9]{0,2}`), 2, 8, rapid.ID).Draw(t, "rows")
		at := rapid.IntRange(0, len(rows)-1).Draw(t, "at")
		for name, form := range map[string]string{"test_a.py": "ROWS = [%s]\n", "a.test.ts": "const rows = [%s];\n", "a_test.go": "package a\nvar rows = []int{%s}\n"} {
			all, fewer := fmt.Appendf(nil, form, strings.Join(rows, ",\n")), fmt.Appendf(nil, form, strings.Join(slices.Delete(slices.Clone(rows), at, at+1), ", "))
			require.True(t, extends(lang.Change{Path: name, Before: fewer, After: all}))
			require.False(t, extends(lang.Change{Path: name, Before: all, After: fewer}))
		}
	})
}

func TestRelatedFindsTestsByNameImportAndPlace(t *testing.T) {
	require.Equal(t, []string{"pkg/db/tests/test_other.py", "tests/test_api.py", "tests/test_query.py"}, Related([]string{"pkg/db/query.py"}, map[string][]byte{
		"tests/test_query.py": nil, "tests/test_api.py": []byte("from pkg.db.query import Q"), "pkg/db/tests/test_other.py": nil, "tests/test_views.py": []byte("import pkg.views"),
	}))
}

func TestARenamedTestIsExcusedOnlyIfItPassesUnderItsNewName(t *testing.T) {
	before := report("f::a+ f::r1+")
	require.Equal(t, []string{"f::r1"}, Trial{Before: before, After: report("f::a+ f::r2+")}.Renamed(report("f::a+ f::r3+")))
	require.Empty(t, Trial{Before: before, After: report("f::a+ f::r2-")}.Renamed(report("f::a+ f::r3+")), "the patch breaks it")
	require.Empty(t, Trial{Before: before, After: report("f::a+ f::r2+")}.Renamed(report("f::a+")), "the second run ended early")
	require.Empty(t, Trial{Before: before, After: report("f::a+ f::r2+")}.Renamed(before), "the patch renames it")
}

func TestAMissingProofNamesTheTestsThatCannotRun(t *testing.T) {
	doubt := func(results string, extended ...string) string {
		decision := Decide(Facts{Patch: Patch{Source: []string{"a.py"}, NewTests: extended, Extended: extended}, Checks: []*Check{suite(results, results)}})
		require.Len(t, decision.Doubts, 1)
		require.Equal(t, contract.DoubtNoProof, decision.Doubts[0].Code)
		return decision.Doubts[0].Detail
	}
	require.Contains(t, doubt("f!"), "f cannot run, with the patch or without: ValueError: f")
	require.Contains(t, doubt("g::a+ f!", "f"), "f cannot run")
	require.Contains(t, doubt("g::a+ f!", "g"), "add one that shows the bug")
}

func TestACauseIsExplainedHoweverManyTestsAreMissingBeforeIt(t *testing.T) {
	cases := append(slices.Repeat([]lang.Case{{ID: "g::a", Status: lang.Skipped}}, 30), report("f!").Cases...)
	require.Equal(t, "ValueError: f", Headline(Explain(cases, "")))
}

func TestAFailureInTAPIsToldByItsValues(t *testing.T) {
	const failure = "should be equal\n    operator: deepEqual\n    expected: |-\n      { y: 5.67 }\n    actual: |-\n      { y: 5 }\n" +
		"    at: Test.<anonymous> (/workspace/test/num.js:15:4)\n    stack: |-\n      Error: should be equal\n" +
		"          at Test.run (/workspace/node_modules/tape/lib/test.js:211:28)\n  ...\n"
	require.Equal(t, "expected: { y: 5.67 } actual: { y: 5 }", Headline(failure))
	require.Equal(t, "should be equal\noperator: deepEqual\nexpected: |-\n{ y: 5.67 }\nactual: |-\n{ y: 5 }", Brief(failure))
}
