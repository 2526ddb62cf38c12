package e2e

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"hydranet/internal/contract"
	"hydranet/internal/proof/evidence"
)

const (
	buggyTotal = "def total(prices):\n    return sum(prices[1:])\n\n\ndef count(prices):\n    return len(prices)\n"
	oldTests   = "from shop import count, total\n\n\ndef test_count():\n    assert count([1]) == 1\n"
	totalTest  = oldTests + "\n\ndef test_total():\n    assert total([1, 2]) == 3\n"
)

var (
	fixedTotal = strings.Replace(buggyTotal, "prices[1:]", "prices", 1)
	shopFix    = map[string]string{"shop.py": fixedTotal, "test_shop.py": totalTest}
)

// newShop is a user whose branch main has a bug that no test shows yet.
func newShop(t *testing.T) *user {
	u := newUser(t, "median", replies())
	u.Git("rm", "-rq", ".")
	u.Commit(map[string]string{"shop.py": buggyTotal, "test_shop.py": oldTests})
	u.Git("branch", "-M", "main")
	return u
}

func (u *user) Verify(args ...string) result {
	return u.Hydra(append([]string{"verify", "--json", "--repo", u.repo}, args...)...)
}

// repositoryState changes with any file of the checkout, and of its .git.
func (u *user) repositoryState() map[string]string {
	files := map[string]string{}
	require.NoError(u, filepath.WalkDir(u.repo, func(path string, entry os.DirEntry, err error) error {
		content, _ := os.ReadFile(path)
		files[path] = string(content)
		return err
	}))
	return files
}

func TestVerifyJudgesABranchWithNoModelAndLeavesARun(t *testing.T) {
	u := newShop(t)
	base := u.Git("rev-parse", "HEAD")
	u.Git("checkout", "-qb", "fix")
	u.Commit(shopFix)
	u.Git("checkout", "-q", "main")
	u.Commit(map[string]string{"test_later.py": "def test_later():\n    assert False\n"})
	before, head := u.repositoryState(), u.Git("rev-parse", "fix")

	r := u.Verify("--head", "fix")
	u.Is(r, contract.Verified)
	require.Contains(t, r.Stdout, `"doubts":[]`)
	require.Equal(t, &contract.Change{Base: base, Head: head}, r.Verifies)
	require.Empty(t, u.Gate(r.Evidence, head))
	require.Empty(t, u.server.Requests())
	require.Equal(t, before, u.repositoryState())
	u.LeftNothing()

	u.Is(u.Resume(), contract.Verified)
	require.Regexp(t, `(?s)Verify `+head[:12]+`.*VERIFIED.*test_total`, u.OK("show", "last"))
	require.Contains(t, u.OK("diff", "last"), "+    return sum(prices)\n")
	require.Regexp(t, r.Run+` .* verified .*Verify`, u.OK("runs"))
	require.Len(t, u.Events(contract.TestPassed), 1)
	u.Record("verify")

	forked := u.Hydra("fork", "last", "--json", "--at", "1")
	u.Is(forked, contract.Verified)
	require.Empty(t, u.Git("diff", "fix", forked.Branch))
}

func TestVerifyJudgesTheWorkingTreeByTheBasesSettings(t *testing.T) {
	u := newShop(t)
	u.Write(map[string]string{"shop.py": fixedTotal})
	r := u.Verify()
	u.Is(r, contract.Unverified)
	require.NotEmpty(t, r.Doubts)
	require.Contains(t, u.OK("show", "last", "--markdown"), "`"+string(r.Doubts[0].Code)+"`")

	u.Write(map[string]string{"test_total.py": totalTest, "__pycache__/shop.pyc": "stale"})
	r = u.Verify()
	u.Is(r, contract.Verified)
	require.NotContains(t, u.OK("diff", "last"), "pycache")
	require.Equal(t, []evidence.Code{evidence.ProducerFailed}, u.Gate(r.Evidence, u.Git("rev-parse", "HEAD")))

	u.Write(map[string]string{"shop.py": strings.Replace(fixedTotal, "len(prices)", "0", 1), "hydra.config.json": `{"suite": "python3 -m pytest -k test_total"}`})
	r = u.Verify()
	u.Is(r, contract.Failed)
	require.Contains(t, r.Proof.Broken, "test_shop.py::test_count")
	require.NotContains(t, r.Proof.Suite, "-k")
}

func TestVerifyGoesOnAfterAKill(t *testing.T) {
	u := newShop(t)
	u.Write(shopFix)
	u.Git("diff", "--output=../fix.patch")
	u.Git("checkout", "-q", ".")
	p := u.Start("verify", "--repo", u.repo, "--patch", "fix.patch")
	p.Sees("baseline")
	p.Kill()
	u.KillEngine()
	require.NoError(t, os.Remove(filepath.Join(u.repo, "..", "fix.patch")))
	u.Is(u.Resume(), contract.Verified)
	require.Len(t, u.Events(contract.RunComplete), 1)
}

func TestVerifyFetchesAPullRequestWithoutWritingTheRepository(t *testing.T) {
	u := newShop(t)
	g := u.ConnectGitHub()
	own := u.repo
	u.repo = filepath.Join(t.TempDir(), "contributor")
	require.NoError(t, os.CopyFS(u.repo, os.DirFS(own)))
	u.Commit(shopFix)
	head := u.Git("rev-parse", "HEAD")
	u.Git("push", "-q", "origin", "HEAD:refs/pull/12/head")
	u.Git("reset", "-q", "--hard", "HEAD^")
	u.Commit(map[string]string{"later.txt": "the base has moved on"})
	u.Git("push", "-q", "origin", "release")
	g.Propose(u.Git("rev-parse", "HEAD"), head)
	u.repo = own
	before := u.repositoryState()

	r := u.Verify("https://github.invalid/acme/stats/pull/12/files")
	u.Is(r, contract.Verified)
	require.Equal(t, "Verify acme/stats#12 (Count the first price)", r.Title)
	require.Empty(t, u.Gate(r.Evidence, head))
	require.NotContains(t, u.OK("diff", "last"), "later.txt")
	require.Equal(t, before, u.repositoryState())
	require.Contains(t, u.Verify("https://github.invalid/acme/stats/pull/13").Stderr, "404 Not Found")
}

func TestVerifySaysWhatIsWrongAndLeavesNoRun(t *testing.T) {
	u := newShop(t)
	u.Write(map[string]string{"../other.patch": "--- a/shop.py\n+++ b/shop.py\n@@ -1 +1 @@\n-no such line\n+x\n", "../notes.txt": "no diff"})
	for want, args := range map[string][]string{
		"nothing to verify.*--base HEAD~1":       {},
		"nowhere names no commit.*--head":        {"--head", "nowhere"},
		"nowhere names no commit.*--base":        {"--base", "nowhere"},
		"--head is empty":                        {"--head", ""},
		"name the change once":                   {"--head", "main", "--patch", "other.patch"},
		"does not apply.*shop.py.*--base":        {"--patch", "other.patch"},
		"notes.txt holds no unified diff":        {"--patch", "notes.txt"},
		"cannot read the patch":                  {"--patch", "absent.patch"},
		"not the link to a pull request.*--head": {"main"},
	} {
		r := u.Verify(args...)
		require.Equal(t, 2, r.Code, r.Stderr)
		require.Regexp(t, "(?s)"+want, r.Stderr)
	}
	left, _ := filepath.Glob(filepath.Join(u.home, "runs", "*"))
	require.Empty(t, left)
}
