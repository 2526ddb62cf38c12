package verdict

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"hydranet/internal/contract"
	"hydranet/internal/proof/testreport"
)

// report reads "a+ b- c~ f!": passed, failed, skipped, and a file that did not load.
func report(spec string) testreport.Report {
	r := testreport.Report{Source: testreport.SourceStructured}
	for _, word := range strings.Fields(spec) {
		id := word[:len(word)-1]
		file, _, _ := strings.Cut(id, "::")
		c := testreport.Case{ID: id, File: file, Message: "ValueError: " + id, Status: map[byte]testreport.Status{
			'+': testreport.Passed, '-': testreport.Failed, '~': testreport.Skipped, '!': testreport.Errored,
		}[word[len(word)-1]]}
		if r.Cases = append(r.Cases, c); c.Broken() {
			r.ExitCode = 1
		}
	}
	return r
}

func trial(before, after string, flaky ...string) *Trial {
	return &Trial{Before: report(before), After: report(after), Flaky: flaky}
}

func with(t *Trial, change func(*Trial)) *Trial { change(t); return t }

func TestDecide(t *testing.T) {
	fixed, source := trial("a-", "a+"), Patch{Source: []string{"lib.py"}}
	altered, proposed := Patch{Source: source.Source, Altered: []string{"f"}}, report("f::new+")
	exits := func(before, after int) *Trial {
		return &Trial{Before: testreport.Report{Source: testreport.SourceExitCode, ExitCode: before}, After: testreport.Report{Source: testreport.SourceExitCode, ExitCode: after}}
	}
	for name, c := range map[string]struct {
		facts Facts
		want  contract.Verdict
	}{
		"a fix":                               {Facts{Patch: source, Target: fixed, Suite: trial("a- b+ c-", "a+ b+ c-")}, contract.Verified},
		"no change":                           {Facts{Target: fixed}, contract.Failed},
		"half a fix":                          {Facts{Patch: source, Target: trial("a- b-", "a+ b-")}, contract.Failed},
		"a skipped target":                    {Facts{Patch: source, Target: trial("a-", "a~")}, contract.Failed},
		"a missing target":                    {Facts{Patch: source, Target: trial("a- b+", "b+")}, contract.Failed},
		"a target that passed already":        {Facts{Patch: source, Target: trial("a+", "a+")}, contract.Unverified},
		"a target that fails only at times":   {Facts{Patch: source, Target: trial("a-", "a+", "a")}, contract.Unverified},
		"a test file that loads now":          {Facts{Patch: source, Target: trial("f!", "f::a+ f::b+")}, contract.Verified},
		"one that loads and fails":            {Facts{Patch: source, Target: trial("f!", "f::a+ f::b-")}, contract.Failed},
		"one that loads and is skipped":       {Facts{Patch: source, Target: trial("f!", "f::a~")}, contract.Failed},
		"passes and a failing exit code":      {Facts{Patch: source, Target: with(trial("a-", "a+"), func(t *Trial) { t.After.ExitCode = 1 })}, contract.Failed},
		"code from outside the workspace":     {Facts{Patch: source, Target: with(trial("a-", "a+"), func(t *Trial) { t.After.Problem = "imported from elsewhere" })}, contract.Unverified},
		"a regression":                        {Facts{Patch: source, Target: fixed, Suite: trial("b+", "b-")}, contract.Failed},
		"a regression to skipped":             {Facts{Patch: source, Target: fixed, Suite: trial("b+", "b~")}, contract.Failed},
		"a flaky test is no regression":       {Facts{Patch: source, Target: fixed, Suite: trial("b+", "b-", "b")}, contract.Verified},
		"an incomplete baseline":              {Facts{Patch: source, Target: fixed, Suite: with(trial("b+", "b+"), func(t *Trial) { t.Before.Problem, t.After.Problem = "timed out", "timed out" })}, contract.Unverified},
		"a suite that was not run":            {Facts{Patch: source, Target: fixed, Unchecked: "too slow"}, contract.Unverified},
		"an exit code":                        {Facts{Patch: source, Target: exits(1, 0)}, contract.Unverified},
		"a trusted exit code":                 {Facts{Patch: source, Target: exits(1, 0), TrustExitCode: true}, contract.Verified},
		"a trusted exit code that fails":      {Facts{Patch: source, Target: exits(1, 1), TrustExitCode: true}, contract.Failed},
		"a suite with only an exit code":      {Facts{Patch: source, Target: fixed, Suite: exits(0, 0)}, contract.Unverified},
		"such a suite that breaks":            {Facts{Patch: source, Target: fixed, Suite: exits(0, 1)}, contract.Failed},
		"an added test":                       {Facts{Patch: source, Added: fixed}, contract.Verified},
		"an added test that fails":            {Facts{Patch: source, Target: fixed, Added: trial("n-", "n-")}, contract.Failed},
		"an added test that skips an old":     {Facts{Patch: source, Target: fixed, Suite: trial("b+", "b+"), Added: trial("b~", "b~")}, contract.Failed},
		"an added line that skips the target": {Facts{Patch: source, Target: fixed, Added: trial("a~", "a~")}, contract.Failed},
		"an added test that hides an old":     {Facts{Patch: Patch{Source: source.Source, NewTests: []string{"f"}}, Target: fixed, Suite: trial("f::b+", "f::b+"), Added: trial("f::n+", "f::n+")}, contract.Failed},
		"an added test that ends the runner":  {Facts{Patch: source, Target: fixed, Added: with(trial("", ""), func(t *Trial) { t.After.Problem = "ended early" })}, contract.Unverified},
		"an added test that disturbs an old":  {Facts{Patch: source, Target: fixed, Together: trial("b+", "n+ b-")}, contract.Failed},
		"one that leaves the old in peace":    {Facts{Patch: source, Target: fixed, Together: trial("b+ c-", "n+ b+ c-")}, contract.Verified},
		"data that a test may expect":         {Facts{Patch: Patch{Source: []string{"a.txt"}, MaybeData: []string{"a.txt"}}, Target: fixed}, contract.Unverified},
		"a replaced test":                     {Facts{Patch: altered, Target: fixed, Suite: trial("f::old+", "f::old-"), Proposed: &proposed}, contract.Unverified},
		"a replaced test and a regression":    {Facts{Patch: altered, Target: fixed, Suite: trial("f::old+ g::b+", "f::old- g::b-"), Proposed: &proposed}, contract.Failed},
		"a removed target, though allowed":    {Facts{Patch: Patch{Source: []string{"f"}, Allowed: []string{"f"}}, Target: trial("f::a- f::b+", "f::b+")}, contract.Failed},
	} {
		t.Run(name, func(t *testing.T) {
			d := Decide(c.facts)
			require.Equal(t, c.want, d.Verdict, d.Reasons)
			require.Equal(t, c.want == contract.Verified, len(d.Reasons) == 0)
		})
	}
}

func TestClassify(t *testing.T) {
	old := func(path, before, after string) Change {
		return Change{Path: path, Before: []byte(before), After: []byte(after)}
	}
	added := func(path string) Change { return Change{Path: path, After: []byte("x")} }
	got := Classify([]Change{
		old("django/test/testcases.py", "a", "b"), old("sympy/testing/runtests.py", "a", "b"),
		old("pyproject.toml", "[project]\nversion='1'", "[project]\nversion='2'"), old("package.json", `{"main":"a"}`, `{"main":"b"}`),
		added("tests/test_new.py"), added("src/a.test.ts"),
		old("tests/data/expected.json", "1", "2"), old("check.sh", "a", "b"), {Path: "pkg/a_test.go", Before: []byte("a")}, old("tests/old/test_a.py", "a", "b"),
		added("tests/conftest.py"), added("sitecustomize.py"), added("unittest/__init__.py"), added("x.dist-info/entry_points.txt"), added("jest.config.js"),
		old("setup.cfg", "", "[tool:pytest]\naddopts = -k x\n"), old("web/package.json", `{}`, `{"scripts":{"test":"true"}}`),
	}, Protection{Known: []string{"check.sh"}, Allowed: []string{"tests/old"}})
	require.Equal(t, Patch{
		Source:   []string{"django/test/testcases.py", "sympy/testing/runtests.py", "pyproject.toml", "package.json", "tests/old/test_a.py"},
		Allowed:  []string{"tests/old/test_a.py"},
		NewTests: []string{"tests/test_new.py", "src/a.test.ts"},
		Altered:  []string{"tests/data/expected.json", "check.sh", "pkg/a_test.go"},
		Hooks:    []string{"tests/conftest.py", "sitecustomize.py", "unittest/__init__.py", "x.dist-info/entry_points.txt", "jest.config.js", "setup.cfg", "web/package.json"},
	}, got)
}

func TestDataThatTestsMayExpectIsToldFromTheProductsOwn(t *testing.T) {
	var changes []Change
	for _, name := range []string{"fixtures/a.html", "sum.txt", "allowed/sum.txt", "rates.json", "sum.py"} {
		changes = append(changes, Change{Path: name, Before: []byte("1"), After: []byte("2")})
	}
	changes = append(changes, Change{Path: "fixtures/new.txt", After: []byte("2")})
	got := Classify(changes, Protection{Allowed: []string{"allowed"}, InTests: func(text string) bool { return strings.HasPrefix(text, "sum") }})
	require.Equal(t, []string{"fixtures/a.html", "sum.txt"}, got.MaybeData)
}

func TestExtends(t *testing.T) {
	const python = "from lib import a\n\nclass TestA:\n    def test_a(self):\n        assert a()\n"
	const jest = "describe('a', () => {\n  test('a', () => {\n    expect(a()).toBe(1);\n  });\n});\n"
	for _, c := range []struct {
		name, before, from, to string
		want                   bool
	}{
		{"test_a.py", python, "a()\n", "a()\n\n    def test_b(self):\n        assert b()\n", true},
		{"test_a.py", python, "import a", "import a, b", true},
		{"test_a.py", python, "assert a()", "assert True", false},
		{"test_a.py", python, "        assert", "        return\n        assert", false},
		{"test_a.py", python, "    def", "    @skip\n    def", false},
		{"test_a.py", python, "a()\n", "a()\n\n    def test_a(self):\n        pass\n", false},
		{"a.test.js", jest, "  });\n", "  });\n  test('b', () => {\n    expect(b()).toBe(2);\n  });\n", true},
		{"a.test.js", jest, "    expect", "    return;\n    expect", false},
		{"a.test.js", jest, "test(", "test.skip(", false},
	} {
		require.Equal(t, c.want, Extends(t.Context(), c.name, []byte(c.before), []byte(strings.Replace(c.before, c.from, c.to, 1))), c.to)
	}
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
