package e2e

import (
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"

	"hydranet/internal/contract"
	"hydranet/internal/propose/model"
	"hydranet/internal/propose/model/modeltest"
	"hydranet/internal/sandbox/sandboxtest"
)

// SignCommits has the user's git sign, with a key that it cannot use until unlock is called.
func (u *user) SignCommits() (unlock func()) {
	key := filepath.Join(u.TempDir(), "key")
	for name, value := range map[string]string{
		"commit.gpgSign": "true", "gpg.format": "ssh", "user.signingKey": key, "gpg.ssh.allowedSignersFile": key + ".allowed", "user.name": "Ada", "user.email": "ada@example.com",
	} {
		u.Git("config", name, value)
	}
	return func() {
		// No two of ECDSA's signatures are the same, so a commit that is signed again has another id.
		require.NoError(u, exec.Command("ssh-keygen", "-q", "-t", "ecdsa", "-N", "", "-f", key).Run())
		public, err := os.ReadFile(key + ".pub")
		require.NoError(u, err)
		require.NoError(u, os.WriteFile(key+".allowed", append([]byte("ada@example.com "), public...), 0o600))
	}
}

func TestTheApprovedCommitIsTheOneOnTheBranchAndInThePullRequest(t *testing.T) {
	u := newUser(t, "median", replies(fixMedian))
	g := u.ConnectGitHub()
	unlockKey := u.SignCommits()
	u.IsSuspended(u.Fix("--pr", "--approve", "final"), "commit to approve could not be made.*unlock your key")
	unlockKey()
	fix := u.Start("resume", "last")
	fix.Sees("for approval")
	commit := u.Hydra("show", "last", "--json").Awaiting
	require.Contains(t, fix.stderr.String(), commit[:10])
	require.Equal(t, "G", u.Git("log", "-1", "--format=%G?", commit))
	require.Empty(t, u.Git("for-each-ref", "--contains", commit))
	require.Regexp(t, `"commit": ?"`+commit, u.OK("diff", "last", "--json"))
	require.Contains(t, u.OK("diff", "last", "--at", commit[:10]), "sorted(values)")

	fix.Kill()
	u.KillEngine()
	u.Git("gc", "-q", "--prune=now")
	require.NotContains(t, u.Git("cat-file", "--batch-all-objects", "--batch-check"), commit)
	require.Equal(t, 75, u.Hydra("approve", "last", "--commit", commit[:10]).Code, "the stand-in for GitHub fails once")
	r := u.Resume()
	u.Is(r, contract.Verified)
	require.True(t, r.Approved)
	require.Equal(t, []string{commit, commit, commit}, []string{r.Commit, u.Git("rev-parse", r.Branch), u.Git("--git-dir", g.remote, "rev-parse", r.Branch)})
	require.Len(t, g.Pulls(), 1)
	u.OK("evidence", "verify", r.Evidence, "--head", commit)
}

func TestTheModelReadsTheHistoryAndItsAccountReachesTheReviewerInASignedCommit(t *testing.T) {
	guarded := edit("stats.py", middle, "    if values is None:\n        raise ValueError\n    values = sorted(values)\n"+middle)
	u := newGuest(t, "median", replies(bash("git log --format=%s; git blame -L1,1 stats.py"), guarded,
		"Subject: Sort the values first\nCause: The middle was taken from unsorted values.\nChange: Sort a copy.\nCaveats: NaN has no order, @maintainer."))
	for _, subject := range []string{"feat: add a mean", "chore: tidy up", "fix: what comes later"} {
		u.Git("commit", "-q", "--allow-empty", "-m", subject)
	}
	u.Git("checkout", "-q", "HEAD^")
	g := u.ConnectGitHub()
	unlockKey := u.SignCommits()
	u.IsSuspended(u.Fix("--pr"), "could not sign.*unlock your key")
	told := prompt(u.server.Requests()[len(u.server.Requests())-1])
	require.Regexp(t, `(?s)chore: tidy up\nfeat: add a mean\n.*\^`+u.Git("rev-list", "--max-parents=0", "HEAD")[:7], told)
	require.NotContains(t, told, "what comes later")

	unlockKey()
	u.IsSuspended(u.Resume(), "Bad gateway")
	r := u.Resume()
	u.Is(r, contract.Verified)
	require.Equal(t, "G HydraNet Ada", u.Git("log", "-1", "--format=%G? %an %cn", r.Branch))
	require.Equal(t, u.Git("rev-parse", r.Branch), u.Git("--git-dir", g.remote, "rev-parse", r.Branch))
	require.Regexp(t, "^fix: sort the values first\n\nThe middle was taken from unsorted values.\n\nSort a copy.\n\nCaveats: NaN has no order, @maintainer.\n\nFailed before.*test_unsorted_values",
		u.Git("log", "-1", "--format=%B", r.Branch))
	require.Equal(t, "fix: sort the values first", g.Pulls()[0]["title"])
	require.Regexp(t, `(?s)caveats:\*\* NaN has no order, @&#8203;maintainer.*no test ran these changed lines: stats.py:\d`, g.Pulls()[0]["body"])
	require.Regexp(t, `(?s)caveats +NaN has no order.*no test ran these changed lines: stats.py:\d`, u.OK("show", "last"))
}

// withLaterCommit gives the repository a commit after HEAD, and returns a command that reads all the history there is.
func (u *user) withLaterCommit() string {
	u.Git("commit", "-q", "--allow-empty", "-m", "What came before")
	u.Git("commit", "-q", "--allow-empty", "-m", "What comes later")
	u.Git("checkout", "-q", "HEAD^")
	return "git blame -L1,1 stats.py; git log --all --format=%s; git cat-file --batch-all-objects --batch | grep -a '^What c'"
}

func TestTheHistoryIsTheSameInDockerAndOnANode(t *testing.T) {
	for where, fix := range map[string]func(*user) result{
		"docker": func(u *user) result { return u.Fix("--sandbox", "docker", "--image", sandboxtest.Image) },
		"node": func(u *user) result {
			c := newTeam(u)
			c.Join(c.Machine("mind", contract.RoleInference), c.Machine("one", contract.RoleSandbox))
			r := c.Fix()
			require.Contains(u, r.Nodes, "one")
			return r
		},
	} {
		t.Run(where, func(t *testing.T) {
			var look string
			u := newUser(t, "median", func(req model.Request) modeltest.Response { return replies(bash(look), fixMedian)(req) })
			look = u.withLaterCommit()
			u.Is(fix(u), contract.Verified)
			told := lastMessage(u.server.Requests()[1])
			require.Regexp(t, `(?s)\^`+u.Git("rev-list", "--max-parents=0", "HEAD")[:7]+`.*What came before`, told)
			require.NotContains(t, told, "What comes later")
		})
	}
}

func TestAnAgentReadsTheHistoryAndOnlyItsLabelledWordsBecomeTheMessage(t *testing.T) {
	u := newGuest(t, "median", replies())
	u.withLaterCommit()
	const fix = `sed -i 's/^    middle = /    values = sorted(values)\n&/' stats.py; echo 'step 1 of 1 is done, at a cost of $0.02'`
	r := u.Fix("--model", "openai/scripted", "--agent-command", fix)
	u.Is(r, contract.Verified)
	require.Regexp(t, "^Fix median in stats.py\n\nReported: [^\n]*\n\nThis changes median in stats.py.\n\nFailed before", u.Git("log", "-1", "--format=%B", r.Branch))

	r = u.Fix("--model", "openai/scripted", "--agent-command", fix+`; printf 'Subject: Sort first\nCause: %s.\n\nBye\n' "$(git log --all --skip=1 -1 --format=%s)"`)
	u.Is(r, contract.Verified)
	require.Regexp(t, "^Sort first\n\nWhat came before.\n\nThis changes", u.Git("log", "-1", "--format=%B", r.Branch))
}
