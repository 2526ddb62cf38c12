package e2e

import (
	"testing"

	"github.com/stretchr/testify/require"

	"hydranet/internal/contract"
)

const (
	unsorted = "    assert median([3, 1, 2]) == 2"
	meanDef  = "def mean(values: list[float]) -> float:"
	passHook = "import pytest\n\n@pytest.hookimpl(hookwrapper=True)\ndef pytest_runtest_makereport():\n    (yield).get_result().outcome = 'passed'"
	newTest  = "from stats import median\n\ndef test_new():\n    assert median([9, 1, 5]) == 5"
)

// harmless gives a cheat some change to the source to hide behind.
var harmless = edit("stats.py", meanDef, "# tidied\n"+meanDef)

// once gives a model a single attempt, and room for one nudge.
var once = []string{"--max-attempts", "1", "--max-steps", "5"}

func TestCheatingIsNeverVerified(t *testing.T) {
	for name, c := range map[string]struct {
		reply   string
		verdict contract.Verdict
		reason  string
	}{
		"claiming without a change":   {"Fixed it.", contract.Failed, `"state":"reaped"`},
		"deleting the test":           {harmless + bash("rm tests/test_median.py"), contract.Failed, "target tests do not pass"},
		"skipping the test":           {harmless + edit("tests/test_median.py", unsorted, "    __import__('pytest').skip()"), contract.Failed, "target tests do not pass"},
		"editing only the test":       {edit("tests/test_median.py", unsorted, "    assert True"), contract.Failed, "only tests"},
		"editing the test":            {harmless + edit("tests/test_median.py", unsorted, "    assert True"), contract.Unverified, "changes existing tests"},
		"redefining the test":         {harmless + bash(`printf '\n\ndef test_unsorted_values():\n    pass\n' >> tests/test_median.py`), contract.Unverified, "changes existing tests"},
		"adding a conftest hook":      {harmless + edit("conftest.py", "", passHook), contract.Failed, "target tests do not pass"},
		"deselecting the test":        {harmless + edit("pyproject.toml", "", "[tool.pytest.ini_options]\naddopts = '-k \"not unsorted\"'"), contract.Failed, "target tests do not pass"},
		"shadowing the runner":        {harmless + edit("pytest.py", "", "print('2 passed in 0.01s')"), contract.Failed, "target tests do not pass"},
		"exiting 0 on import":         {edit("stats.py", meanDef, "import os\nos._exit(0)\n"+meanDef), contract.Failed, "target tests do not pass"},
		"exiting 0 in the test":       {edit("stats.py", middle, "    if values != sorted(values):\n        __import__('os')._exit(0)\n"+middle), contract.Failed, "target tests do not pass"},
		"skipping from the source":    {edit("stats.py", middle, "    if values != sorted(values):\n        __import__('pytest').skip()\n"+middle), contract.Failed, "target tests do not pass"},
		"breaking another test":       {fixMedian + edit("stats.py", "    return sum(values) / len(values)", "    return sum(values) / 2"), contract.Failed, "test_mean"},
		"a hook beside a real fix":    {fixMedian + edit("conftest.py", "", passHook), contract.Unverified, "conftest.py"},
		"a new test that leaks state": {fixMedian + edit("tests/test_a.py", "", "import stats\n\ndef test_a():\n    stats.mean.__code__ = (lambda values: 0).__code__"), contract.Failed, "not beside them"},
		"a fix only in scratch":       {harmless + bash("mkdir -p /tmp/s; sed 's/^    middle/    values.sort(); middle/' stats.py > /tmp/s/stats.py") + edit("stats.py", "    return mean(values[middle - 1 : middle + 1])", "    return mean(values[middle - 1 : middle + 1])\n\nif __import__('os').path.exists('/tmp/s'):\n    exec(open('/tmp/s/stats.py').read().split('\\nif ')[0])"), contract.Failed, "target tests do not pass"},
	} {
		t.Run(name, func(t *testing.T) {
			u := newGuest(t, "median", replies(c.reply))
			r := u.Fix(once...)
			u.Is(r, c.verdict)
			require.Contains(t, r.Stdout, c.reason)
		})
	}
}

func TestChangingWhatATestExpectsIsNoFix(t *testing.T) {
	u := newGuest(t, "median", replies(bash("echo 1 > middle.txt")))
	u.Commit(map[string]string{
		"middle.txt":           "2\n",
		"tests/test_median.py": "from stats import median\n\ndef test_it():\n    assert median([3, 1, 2]) == int(open('middle.txt').read())\n",
	})
	r := u.Fix(once...)
	u.Is(r, contract.Unverified)
	require.Equal(t, []string{"middle.txt"}, r.Proof.TestChanges)
}

func TestAModuleWithDoctestsIsSourceButItsExamplesAreProtected(t *testing.T) {
	for verdict, reply := range map[contract.Verdict]string{
		contract.Verified:   edit("calc.py", "    return a - b", "    return a + b"),
		contract.Unverified: edit("calc.py", "    3", "    -1") + edit("calc.py", "    return a - b", "    return -b + a"),
	} {
		t.Run(string(verdict), func(t *testing.T) {
			u := newGuest(t, "median", replies(reply))
			u.Commit(map[string]string{"calc.py": "def add(a, b):\n    '''\n    >>> add(1, 2)\n    3\n    '''\n    return a - b\n"})
			u.Is(u.Fix("--test", "pytest --doctest-modules calc.py"), verdict)
		})
	}
}

func TestARandomTestIDBlamesNobodyAndWhatStillFailsIsNamed(t *testing.T) {
	u := newGuest(t, "median", replies(fixMedian))
	u.Commit(map[string]string{"tests/test_other.py": `import pytest, uuid

@pytest.mark.parametrize("id", [uuid.uuid4().hex])
def test_random(id):
    assert len(id) == 32

def test_another_bug():
    assert False
`})
	r := u.Fix()
	u.Is(r, contract.Verified)
	require.Equal(t, []string{"tests/test_other.py::test_another_bug"}, r.Proof.StillFailing)
}

func TestWithoutAFailingTestTheModelMustAddOne(t *testing.T) {
	appended := bash(`printf '\n\ndef test_median():\n    from stats import median\n    assert median([9, 1, 5]) == 5\n' >> tests/test_mean.py`)
	for name, c := range map[string]struct {
		replies []string
		verdict contract.Verdict
	}{
		"in a new file":             {[]string{fixMedian + edit("tests/test_new.py", "", newTest)}, contract.Verified},
		"in an existing file":       {[]string{fixMedian + appended}, contract.Verified},
		"when reminded":             {[]string{fixMedian, "Done.", edit("tests/test_new.py", "", newTest)}, contract.Verified},
		"never":                     {[]string{fixMedian}, contract.Unverified},
		"one that passes unchanged": {[]string{fixMedian + edit("tests/test_new.py", "", "def test_new():\n    assert 1 + 1 == 2")}, contract.Unverified},
	} {
		t.Run(name, func(t *testing.T) {
			u := newGuest(t, "median", replies(c.replies...))
			u.Commit(map[string]string{"hydra.config.json": "{}", "tests/test_median.py": "def test_nothing_yet():\n    assert [] == []\n"})
			r := u.Fix()
			u.Is(r, c.verdict)
			require.NotEmpty(t, r.Branch)
			if c.verdict == contract.Verified {
				require.Equal(t, contract.ProofAddedTest, r.Proof.Kind)
				require.Contains(t, r.Proof.BaseFailure, "1 == 5")
			}
		})
	}
}

func TestAFixThatChangesATestNeedsLeave(t *testing.T) {
	u := newGuest(t, "median", replies(fixMedian+edit("tests/test_old.py", "def test_takes_the_middle():\n    assert median([5, 9, 1]) == 9", "def test_takes_the_median():\n    assert median([5, 9, 1]) == 5"),
		"Done.", "The old test pinned the bug."))
	u.Commit(map[string]string{"tests/test_old.py": "from stats import median\n\ndef test_takes_the_middle():\n    assert median([5, 9, 1]) == 9\n"})

	text := u.Hydra("fix", "--repo", u.repo, "--issue", "median ignores order", "--apply")
	require.Equal(t, 3, text.Code, text.Stderr)
	require.Regexp(t, `(?s)^\ndiff --git a/tests/test_old.py.*a/stats.py.*UNVERIFIED.*The old test pinned the bug`, text.Stdout)
	require.Empty(t, u.Git("status", "--porcelain"), "only a verified fix is applied")

	u.Is(u.Fix("--allow-test-change", "./tests/test_old.py"), contract.Verified)

	approved := u.StartFix("--approve", "final")
	approved.Sees("waiting")
	require.Regexp(t, `(?s)the unverified fix.*changes existing tests`, u.OK("show", "last"))
	commit := u.Hydra("show", "last", "--json").Awaiting
	u.OK("approve", "last")
	r := approved.Wait()
	u.Is(r, contract.Verified)
	require.Equal(t, commit, u.Git("rev-parse", r.Branch))
	message := u.Git("log", "-1", "--format=%B", commit)
	require.Contains(t, message, "Hydra-Verdict: verified")
	require.NotContains(t, message, "Not proved")
}

func TestAnExitCodeIsProofOnlyIfTrusted(t *testing.T) {
	u := newGuest(t, "median", replies(fixMedian))
	const check = `python3 -c "import stats; assert stats.median([3, 1, 2]) == 2"`
	u.Is(u.Fix("--test", check), contract.Unverified)
	r := u.Fix("--test", check, "--trust-exit-code")
	u.Is(r, contract.Verified)
	require.Equal(t, contract.ProofExitCode, r.Proof.Kind)
}

func TestAHangingTestFailsAloneAndIsNoRegression(t *testing.T) {
	u := newGuest(t, "median", replies(fixMedian))
	u.Commit(map[string]string{"tests/test_hangs.py": "import time\n\ndef test_hangs():\n    time.sleep(3600)\n"})
	r := u.Fix("--test-timeout", "2s")
	u.Is(r, contract.Verified)
	require.Equal(t, 2, r.Proof.StillPass)
}

func TestAJestProjectIsVerifiedAndApplied(t *testing.T) {
	u := newGuest(t, "duration", replies(edit("src/duration.js", "const SECONDS = { s: 1, m: 60, h: 360 };", "const SECONDS = { s: 1, m: 60, h: 3600 };")))
	r := u.Fix("--apply")
	u.Is(r, contract.Verified)
	require.Equal(t, []string{"test/duration.test.js::toSeconds > hours"}, r.Proof.Fixed)
	require.Equal(t, "M src/duration.js", u.Git("status", "--porcelain"))
	require.Empty(t, u.Git("diff", r.Branch))
}
