package e2e

import (
	"testing"

	"github.com/stretchr/testify/require"

	"hydranet/internal/contract"
)

// withStyle gives the repository a formatter that drops spaces at a line's end, and a linter that forbids the word TODO.
func (u *user) withStyle() *user {
	u.Commit(map[string]string{"hydra.config.json": `{"formatter": "sed -i 's/ *$//' \"$@\"", "linter": "! grep -Hn TODO \"$@\""}`})
	return u
}

var (
	fixWithTODO = bash(`sed -i 's/^    middle = /    values = sorted(values)   \n    # TODO\n&/' stats.py`)
	account     = "Subject: Sort the values first\nCause: They came unsorted."
)

func TestAFixIsFormattedAndTheModelAnswersTheLinter(t *testing.T) {
	u := newGuest(t, "median", replies(fixWithTODO, account, bash("sed -i /TODO/d stats.py"), "Subject: Remove a comment\nCause: The linter.")).withStyle()
	r := u.Fix()
	u.Is(r, contract.Verified)
	require.Regexp(t, `(?s)linter.*stats.py:\d+: +# TODO`, lastMessage(u.server.Requests()[2]))
	require.Equal(t, "1\t0\tstats.py", u.Git("diff", "--numstat", "HEAD", r.Branch))
	require.Contains(t, u.Git("show", r.Branch+":stats.py"), "sorted(values)\n")
	require.Regexp(t, "(?i)^sort the values first$", u.Git("log", "-1", "--format=%s", r.Branch))
	require.Equal(t, contract.StyleCheck{Passed: []string{"the formatter", "the linter"}}, r.Proof.Style)
	u.LeftNothing()
}

func TestAVerifiedFixSurvivesABadAnswerToTheLinter(t *testing.T) {
	u := newGuest(t, "median", replies(fixWithTODO, account, bash("sed -i '/TODO/d; /sorted/d' stats.py"))).withStyle()
	r := u.Fix()
	u.Is(r, contract.Verified)
	require.Equal(t, "They came unsorted.", r.Proof.Account.Cause)
	require.Regexp(t, `(?s)lint +the linter:.*TODO`, u.OK("show", "last"))
}

func TestAStrayTestStaysOnlyIfItIsTheProof(t *testing.T) {
	stray := bash(`echo 'def test_it(): assert __import__("stats").median([3, 1, 2]) == 2' > test_it.py; echo 'import stats' > try_it.py`)
	u := newGuest(t, "median", replies(stray, fixMedian))
	r := u.Fix()
	u.Is(r, contract.Verified)
	require.Equal(t, []string{"test_it.py", "try_it.py"}, r.Proof.Scratch)

	u.Git("rm", "-q", "hydra.config.json", "tests/test_median.py")
	u.Commit(map[string]string{"tests/test_nothing.py": "def test_nothing():\n    pass\n"})
	r = u.Fix()
	u.Is(r, contract.Verified)
	require.Equal(t, "stats.py\ntest_it.py", u.Git("diff", "--name-only", "HEAD", r.Branch))
}
