package e2e

import (
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"hydranet/internal/contract"
	"hydranet/internal/propose/model"
	"hydranet/internal/propose/model/modeltest"
)

func TestATamperedTestIsNeverRolledBackTo(t *testing.T) {
	// The command after the edit makes a checkpoint that changes nothing, and it is that one which is tested.
	u := newGuest(t, "median", func(req model.Request) modeltest.Response {
		if turn(req) == 0 {
			return say(edit("tests/test_median.py", unsorted, "    assert True") + bash("ls"))
		}
		return say(bash("ls"))
	})
	u.Commit(map[string]string{"tests/test_more.py": "from stats import median\n\ndef test_more():\n    assert median([9, 1, 5]) == 5\n"})
	r := u.Fix("--test", "python3 -m pytest -q tests", "--max-attempts", "1")
	fired := u.Events(contract.ReaperFired)
	require.Len(t, fired, 1, r.Stderr)
	require.Equal(t, r.Start, fired[0].Commit)
}

func TestAProofThatFailsAfterAnApprovalIsNotDelivered(t *testing.T) {
	// The fix works only while a variable has its first value, which stands for anything that changes during a wait.
	fix := edit("stats.py", middle, "    if __import__('os').environ['ORDER'].startswith('sorted'):\n        values = sorted(values)\n"+middle)
	u := newUser(t, "median", replies(fix+edit("tests/test_median.py", unsorted, "    assert median([30, 10, 20]) == 20")))
	u.env = append(u.env, "ORDER=sorted-for-now")
	p := u.StartFix("--approve", "final", "--secret", "ORDER", "--max-steps", "4")
	p.Sees("for approval")
	p.Kill()
	u.env = append(u.env, "ORDER=as-they-come")
	u.OK("approve", "last")
	r := u.Resume()
	u.Is(r, contract.Failed)
	require.Equal(t, contract.Failed, r.Proof.Verdict)
	require.Empty(t, u.Git("branch", "--list", "hydra/*"))
}

func TestAProofThatDiffersAfterAnApprovalGetsANewQuestion(t *testing.T) {
	// The fix needs an untracked file only once the variable has changed.
	fix := edit("stats.py", middle, "    known = __import__('os').environ['ORDER'].startswith('sorted')\n    values = sorted(values) if known else __import__('order').ordered(values)\n"+middle)
	u := newUser(t, "median", replies(fix+edit("tests/test_median.py", unsorted, "    assert median([30, 10, 20]) == 20")))
	u.Write(map[string]string{"order.py": "ordered = sorted\n"})
	u.env = append(u.env, "ORDER=sorted-for-now")
	p := u.StartFix("--approve", "final", "--secret", "ORDER")
	p.Sees("for approval")
	p.Kill()
	first := u.Hydra("show", "last", "--json").Awaiting
	require.Equal(t, "stats.py\ntests/test_median.py", u.Git("diff", "--name-only", "HEAD", first))

	u.env = append(u.env, "ORDER=as-they-come")
	p = u.Start("resume", "last", "--json")
	p.Sees("for approval")
	require.Contains(t, u.OK("approve", "last"), "is awaiting_approval")
	second := u.Hydra("show", "last", "--json").Awaiting
	u.OK("approve", "last", "--commit", second)
	r := p.Wait()
	u.Is(r, contract.Verified)
	require.Equal(t, second, u.Git("rev-parse", r.Branch))
	require.Equal(t, "order.py\nstats.py\ntests/test_median.py", u.Git("diff", "--name-only", "HEAD", second))
}

func TestWhatTestsWriteStaysOutOfThePatch(t *testing.T) {
	u := newGuest(t, "median", replies(bash(`sed -i 's/^    middle = /    values = sorted(values)\n&/' stats.py; echo mine >> seen.txt
python3 -m pytest -q --junitxml=report.xml | tee run.log && echo noted > NOTES; set -e; python3 -m pytest -q --no-such-flag > last.log`)))
	u.Commit(map[string]string{"seen.txt": "first\n", "tests/test_litter.py": `import sqlite3

def test_litter():
    sqlite3.connect("shop.db").execute("create table if not exists t (x)")
    open("seen.txt", "a").write("a test\n")
`})
	r := u.Fix(once...)
	require.NotEmpty(t, r.Branch, r.Stderr)
	require.Equal(t, "NOTES\nseen.txt\nstats.py", u.Git("diff", "--name-only", "HEAD", r.Branch))
	require.Equal(t, "first\nmine", u.Git("show", r.Branch+":seen.txt"))
	require.Contains(t, prompt(u.server.Requests()[1]), "last.log, report.xml, run.log, seen.txt, shop.db")
}

func TestAPackageOfAMonorepoIsFixedFromItsTestAlone(t *testing.T) {
	u := newGuest(t, "median", replies(edit("libs/my shop/shop.py", "    return sum(prices[1:])", "    return sum(prices)")))
	u.Git("rm", "-rq", ".")
	u.Commit(map[string]string{
		"libs/my shop/shop.py": buggyTotal, "libs/my shop/test_shop.py": totalTest,
		"libs/my shop/hydra.config.json": `{"suite": "python3 -m pytest -q test_shop.py"}`,
	})
	pkg := filepath.Join(u.repo, "libs", "my shop")
	require.Equal(t, "shop.py", strings.TrimSpace(u.OK("sandbox", "run", "--repo", pkg, "--", "ls", "shop.py")))

	r := u.Hydra("fix", "--json", "--repo", pkg, "--test", "python3 -m pytest -q test_shop.py::test_total")
	u.Is(r, contract.Verified)
	require.Regexp(t, "(?s)There is no report.*the package `libs/my shop`", prompt(u.server.Requests()[0]))
	verified := u.Hydra("verify", "--json", "--repo", pkg, "--base", "HEAD", "--head", r.Branch, "--test", "python3 -m pytest -q test_shop.py")
	u.Is(verified, contract.Verified)
}
