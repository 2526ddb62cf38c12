package e2e

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"hydranet/internal/contract"
	"hydranet/internal/propose/model"
	"hydranet/internal/propose/model/modeltest"
	"hydranet/internal/ui/api"
)

// FixWhile does something to the repository after a run has copied it, and before the run delivers.
func (u *user) FixWhile(meanwhile func(), flags ...string) result {
	fix := u.StartFix(append(flags, "--approve", "final")...)
	fix.Sees("for approval")
	meanwhile()
	u.Hydra("approve", "last")
	return fix.Wait()
}

func (u *user) MoveRepository() {
	require.NoError(u, os.Rename(u.repo, u.repo+"-moved"))
	u.repo += "-moved"
}

// RewriteHistory replaces the last commit, and has git forget it.
func (u *user) RewriteHistory(files map[string]string) {
	u.Write(files)
	u.Git("add", "-A")
	u.Git("commit", "-q", "--amend", "-m", "rewritten")
	u.Git("reflog", "expire", "--expire=now", "--all")
	u.Git("gc", "-q", "--prune=now")
}

func (u *user) IsSuspended(r result, why string) {
	u.Helper()
	require.Equal(u, 75, r.Code, "%s\n%s", r.Stderr, r.Stdout)
	require.Regexp(u, "(?s)"+why, r.Stderr)
}

func TestAFixWhoseRepositoryHasMovedIsKeptUntilResumeDeliversIt(t *testing.T) {
	moved := make(chan struct{})
	u := newGuest(t, "median", func(req model.Request) modeltest.Response { <-moved; return replies(fixMedian)(req) })
	fix := u.StartFix("--apply")
	fix.Sees("baseline")
	u.MoveRepository()
	close(moved)
	r := fix.Wait()
	u.IsSuspended(r, "repository is not there.*--repo DIR")
	require.True(t, r.Undelivered)
	u.IsSuspended(u.Resume(), "repository is not there")
	other := newSerialUser(t, "duration", replies())
	require.Contains(t, u.Hydra("resume", "last", "--repo", other.repo).Stderr, "nor most of its files")

	r = u.Hydra("resume", "last", "--json", "--repo", u.repo)
	u.Is(r, contract.Verified)
	require.Equal(t, u.repo, r.Repo)
	require.Equal(t, "M stats.py", u.Git("status", "--porcelain"))
	require.Empty(t, u.Git("diff", r.Branch))
	require.Empty(t, other.Git("branch", "--list", "hydra/*"))
	require.Len(t, u.server.Requests(), 2)

	u.Git("branch", "-D", r.Branch)
	u.Is(u.Hydra("resume", "last", "--json", "--repo", u.repo), contract.Verified)
	require.Empty(t, u.Git("diff", r.Branch))
}

func TestResumeWaitsForTheServerToDeliverItsRun(t *testing.T) {
	u := newGuest(t, "median", replies(fixMedian))
	c := u.ServeAPI()
	run := ask[api.Started](c, "startRun", api.NewRun{Repo: u.repo, Settings: keyed{"approve": "final"}}).Run
	u.Until("the run waits", func() bool { return ask[api.Run](c, "showRun", nil, run).State == contract.Awaiting })
	u.MoveRepository()
	require.Equal(t, 75, u.Hydra("approve", run).Code)
	u.IsSuspended(u.Resume(), "repository is not there")
	r := u.Hydra("resume", run, "--json", "--repo", u.repo)
	u.Is(r, contract.Verified)
	require.Equal(t, "stats.py", u.Git("diff", "--name-only", "HEAD", r.Branch))
}

func TestARunThatClosedWithoutItsBranchIsStillDelivered(t *testing.T) {
	u := newUser(t, "median", replies(fixMedian))
	u.IsSuspended(u.FixWhile(u.MoveRepository), "repository is not there")
	u.OK("abort", "last")
	u.IsSuspended(u.Resume(), "not handed over")
	require.Contains(t, u.OK("gc", "--older-than", "0s"), "its fix has no branch")

	r := u.Hydra("resume", "last", "--json", "--repo", u.repo)
	u.Is(r, contract.Verified)
	require.Contains(t, u.OK("runs", "--json"), r.Branch)
	u.OK("evidence", "verify", r.Evidence, "--head", u.Git("rev-parse", r.Branch))
}

func TestAFixIsDeliveredWhenItsStartingCommitIsGone(t *testing.T) {
	rewritten := make(chan struct{})
	u := newGuest(t, "median", func(req model.Request) modeltest.Response { <-rewritten; return replies(fixMedian)(req) })
	fix := u.StartFix()
	fix.Sees("baseline")
	u.RewriteHistory(nil)
	close(rewritten)
	reworded := fix.Wait()
	u.Is(reworded, contract.Verified)
	require.Equal(t, u.Git("rev-parse", "HEAD"), u.Git("rev-parse", reworded.Branch+"^"))
	tested := u.Git("rev-parse", reworded.Branch+"^{tree}")
	u.Git("branch", "-qD", reworded.Branch)

	u.IsSuspended(u.FixWhile(func() { u.RewriteHistory(map[string]string{"ISSUE.md": "reworded", "new.txt": "new"}) }), "approved commit cannot be delivered.*which it is built on")
	r := u.Resume()
	u.Is(r, contract.Verified)
	require.True(t, r.Restored)
	require.False(t, r.Approved, "the branch has another commit than the one that was approved")
	require.Equal(t, tested, u.Git("rev-parse", r.Branch+"^{tree}"))
	require.Equal(t, u.Git("rev-parse", "HEAD"), u.Git("rev-parse", r.Branch+"^^"))
	require.Equal(t, "stats.py", u.Git("diff", "--name-only", r.Branch+"^", r.Branch))
}

func TestAFixThatCannotBeAppliedWaits(t *testing.T) {
	u := newGuest(t, "median", replies(fixMedian))
	u.IsSuspended(u.FixWhile(func() { u.Write(map[string]string{"stats.py": "mine"}) }, "--apply"), "stats.py changed.*on the branch hydra/fix-")
	u.Git("stash", "-q")
	r := u.Resume()
	u.Is(r, contract.Verified)
	require.Empty(t, u.Git("diff", r.Branch))
}

func TestOnlyTheUntrackedFilesThatAFixNeedsAreOnItsBranch(t *testing.T) {
	u := newGuest(t, "median", replies(edit("stats.py", middle, "    values = __import__('order').ordered(values)\n"+middle)+bash("echo seen >> diary.txt; rm old.txt; mv notes/plan.txt plan.bak")))
	u.Write(map[string]string{"local.ini": "example"})
	u.Git("add", "local.ini")
	u.Git("commit", "-qm", "settings")
	u.Git("rm", "-q", "--cached", "local.ini")
	u.Write(map[string]string{"staged.txt": "staged"})
	u.Git("add", "staged.txt")
	u.Write(map[string]string{
		"order.py": "ordered = sorted\n", "diary.txt": "private\n", "old.txt": "private", "notes/plan.txt": "private", "local.ini": "private",
		"tests/test_scratch.py": "def test_private():\n    pass\n",
	})
	r := u.Fix()
	u.Is(r, contract.Verified)
	require.Equal(t, []string{"order.py"}, r.Untracked)
	require.NotContains(t, u.Git("log", "--patch", "HEAD.."+r.Branch), "private")
	require.Equal(t, "D\tlocal.ini\nA\torder.py\nA\tstaged.txt\nM\tstats.py", u.Git("diff", "--name-status", "HEAD", r.Branch))
	require.Contains(t, u.OK("show", "last"), "since the fix needs them: order.py")
	require.FileExists(t, filepath.Join(u.repo, "notes", "plan.txt"))
	u.Is(u.Hydra("verify", "--json", "--repo", u.repo, "--base", r.Branch+"^", "--head", r.Branch), contract.Verified)
}

func TestAnUntrackedTestThatProvesTheFixIsOnItsBranch(t *testing.T) {
	u := newGuest(t, "median", replies(fixMedian))
	u.Git("rm", "-rq", "--cached", "tests")
	u.Git("commit", "-qm", "no tests")
	r := u.Fix()
	u.Is(r, contract.Verified)
	require.Equal(t, []string{"tests/test_median.py"}, r.Untracked)
}

func TestTheBranchHoldsTheFixWithoutTheModelsScratch(t *testing.T) {
	u := newUser(t, "median", replies(bash("cp stats.py stats.py.bak; echo 'import stats' > try_it.py")+edit("stats.py", meanDef, "print('here')\n"+meanDef), fixMedian))
	r := u.Fix()
	u.Is(r, contract.Verified)
	require.Equal(t, "stats.py", u.Git("diff", "--name-only", "HEAD", r.Branch))
	require.NotContains(t, u.Git("diff", "HEAD", r.Branch), "print")
	require.Empty(t, r.Proof.DebugPrints)
	require.NotContains(t, u.OK("diff", r.Run), "try_it")
	saved := u.Events(contract.CheckpointCreated)
	require.Equal(t, []string{"stats.py", "stats.py.bak", "try_it.py"}, saved[len(saved)-1].Checkpoint.Files)
}

func TestADebugPrintThatTheFixCannotDoWithoutIsNamed(t *testing.T) {
	u := newGuest(t, "median", replies(edit("stats.py", middle, "    values = list(values)\n    print('DEBUG', values.sort())\n"+middle)))
	r := u.Fix()
	u.Is(r, contract.Verified)
	file, line, _ := strings.Cut(u.Git("grep", "--line-number", "DEBUG", r.Branch)[len(r.Branch)+1:], ":")
	line, _, _ = strings.Cut(line, ":")
	require.Equal(t, []string{file + ":" + line}, r.Proof.DebugPrints)
	require.Contains(t, u.OK("show", "last"), "debug prints: stats.py:"+line)
}
