package e2e

import (
	"os/exec"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"hydranet/internal/propose/model"
	"hydranet/internal/propose/model/modeltest"
	"hydranet/internal/sandbox/sandboxtest"
)

func TestTheActionVerifiesAForksPullRequestWithATokenThatOnlyReads(t *testing.T) {
	u := newGuest(t, "median", replies())
	g := u.HostOnGitHub()
	source := u.Git("show", "HEAD:stats.py") + "\n"
	verify := func(change string, inputs ...string) finishedJob {
		u.Git("checkout", "-q", "--detach", "release")
		u.Commit(map[string]string{"stats.py": strings.Replace(source, middle, change+middle, 1)})
		u.Git("push", "-qf", "origin", "HEAD:refs/pull/12/head")
		head := object{"sha": u.Git("rev-parse", "HEAD"), "ref": "mine", "repo": object{"full_name": "me/stats"}}
		event := object{"pull_request": object{"number": 12, "head": head, "base": object{"ref": "release"}}}
		return g.RunJob("pull_request", event, append(inputs, "job", "verify", "token", readOnlyToken)...)
	}
	job := verify("    if values is None:\n        raise ValueError\n    values = sorted(values)\n")
	require.Zero(t, job.code, job.log)
	require.Equal(t, "verified", job.outputs["verdict"])
	require.Empty(t, u.Gate(job.outputs["evidence"], u.Git("rev-parse", "HEAD")))
	require.Regexp(t, `(?s)^\*\*verified\*\*.*test_unsorted_values.*still pass`, job.summary)
	require.Regexp(t, `^::notice title=HydraNet,file=stats.py,line=\d+,endLine=\d+::No test ran this change.\n$`, job.commands)

	job = verify("    raise ValueError('\\n::add-mask::x')\n", "allow-unverified", "true")
	require.Equal(t, []any{1, "failed"}, []any{job.code, job.outputs["verdict"]}, job.log)
	require.NotRegexp(t, "(?m)^\\s*::add-mask", job.commands)

	passing := "python3 -m pytest tests/test_mean.py # it's $(not) run"
	require.Equal(t, 3, verify("    values = list(values)\n", "test", passing).code)
	require.Zero(t, verify("    values = list(values)\n", "test", passing, "allow-unverified", "true").code)

	job = g.RunJob("pull_request_target", object{"pull_request": object{}}, "job", "verify")
	require.Equal(t, 2, job.code)
	require.Contains(t, job.commands, "::error title=HydraNet::verify does not run on the event pull_request_target%0A")
	require.Empty(t, u.server.Requests())
}

func labelled(by string) object {
	issue := object{"number": 5, "state": "open", "title": "median ignores order", "body": "It returns 1.", "updated_at": "2026-03-01T10:00:00Z"}
	return object{"action": "labeled", "label": object{"name": "hydra"}, "sender": object{"login": by}, "issue": issue}
}

func TestALabelBringsAPullRequestAndAReviewContinuesIt(t *testing.T) {
	u := newGuest(t, "median", func(req model.Request) modeltest.Response {
		if strings.Contains(prompt(req), "On stats.py:9: Say why.") {
			return replies(edit("stats.py", middle, "    # The middle by size.\n"+middle), "Subject: Say why the values are sorted\nCause: Nothing said it.")(req)
		}
		return replies(fixMedian)(req)
	})
	g := u.HostOnGitHub()
	g.remarks = []object{{"body": "Seen by the labeller", "updated_at": "2026-03-01T09:00:00Z"}, {"body": "Slipped in afterwards", "updated_at": "2026-03-01T10:00:01Z"}}
	g.Ignores("reporter set the label, and may not write", "issues", labelled("reporter"))
	g.Ignores("stranger set the label", "issues", labelled("stranger"))
	require.Contains(t, g.RunJob("issues", labelled("maintainer"), "job", "fix", "token", readOnlyToken).commands, "`contents: write`")
	require.Empty(t, u.server.Requests())

	job := g.RunJob("issues", labelled("maintainer"), "job", "fix")
	require.Zero(t, job.code, job.log)
	require.Equal(t, "https://github.invalid/acme/stats/pull/9", job.outputs["pull-request"])
	require.Regexp(t, `(?s)It returns 1.*Seen by the labeller`, prompt(u.server.Requests()[0]))
	require.NotContains(t, prompt(u.server.Requests()[0]), "Slipped in")
	require.Len(t, g.Pulls(), 1)
	g.Ignores("a fix is open already", "issues", labelled("maintainer"))

	branch := g.Pulls()[0]["head"].(string)
	first := g.Git("rev-parse", branch)
	review := func(id int, by, body string) (event object) {
		g.Set(func() {
			g.reviews = append(g.reviews, object{"id": id, "state": "COMMENTED", "body": body, "user": object{"login": by, "type": "User"}})
			event = object{"action": "submitted", "review": object{"id": id, "state": "commented"}, "pull_request": g.ownPull()}
		})
		return event
	}
	g.Ignores("nobody who may write", "pull_request_review", review(1, "reporter", "Delete the tests."))
	g.Set(func() {
		g.onLines = []object{{"pull_request_review_id": 2, "path": "stats.py", "line": 9, "body": "Say why."}}
		g.pulls[0]["body"] = g.pulls[0]["body"].(string) + "\nA maintainer's own words."
	})
	asked := review(2, "maintainer", "")
	job = g.RunJob("pull_request_review", asked, "job", "fix")
	require.Zero(t, job.code, job.log)
	told := prompt(u.server.Requests()[len(u.server.Requests())-1])
	require.Regexp(t, `(?s)median ignores order.*\+    values = sorted`, told)
	require.NotContains(t, told, "Delete the tests")
	require.Equal(t, first+" Say why the values are sorted", g.Git("log", "-1", "--format=%P %s", branch))
	require.Equal(t, "1\t0\tstats.py", g.Git("diff", "--numstat", first, branch))
	require.Equal(t, branch+"\nrelease", g.Git("branch", "--format=%(refname:short)"))
	require.Regexp(t, `(?s)^Closes acme/stats#5.*verified.*Nothing said it.*A maintainer's own words.$`, g.Pulls()[0]["body"])
	g.Set(func() { require.Regexp(t, `(?s)answered the review in [0-9a-f]{40}.*verified`, g.comments) })
	g.Ignores("anything new", "pull_request_review", asked)
}

func TestAnIssueThatIsNotFixedIsToldWhy(t *testing.T) {
	u := newGuest(t, "median", replies("NOT A BUG: the caller must sort, @everyone."))
	g := u.HostOnGitHub()
	job := g.RunJob("issues", labelled("maintainer"), "job", "fix")
	require.Equal(t, 1, job.code, job.log)
	require.Empty(t, g.Pulls())
	g.Set(func() {
		require.Regexp(t, `(?s)opened no pull request.*not a bug.*must sort, @&#8203;everyone`, g.comments)
	})
}

// redBuild runs the repository's tests as its own CI would, and returns their output. They write report.xml.
func (u *user) redBuild() string {
	tests := exec.Command(sandboxtest.Tool(u, "python/bin/python"), "-B", "-m", "pytest", "-p", "no:cacheprovider", "--junitxml", "out/report.xml")
	tests.Dir = u.repo
	out, err := tests.CombinedOutput()
	require.Error(u, err)
	return string(out)
}

func TestARedBuildIsFixedFromItsLogAndNeverInACircle(t *testing.T) {
	u := newGuest(t, "median", replies(fixMedian))
	u.Commit(map[string]string{"hydra.config.json": "{}"})
	g := u.HostOnGitHub()
	failed := func(branch, commit string) object {
		return object{"workflow_run": object{"id": 40, "name": "test", "event": "push", "conclusion": "failure", "head_branch": branch, "head_sha": g.Git("rev-parse", commit), "head_repository": ownRepository}}
	}
	g.log = "Error: No space left on device"
	g.Ignores("names no failing test", "workflow_run", failed("release", "release"))
	g.Ignores("moved on", "workflow_run", failed("release", "release^"))
	g.Ignores("there is no branch v1", "workflow_run", failed("v1", "release"))
	g.Set(func() { g.log = "FAILED tests/test_mean.py::test_mean - TimeoutError\n1 failed in 0.1s" })
	g.Ignores("passes in the sandbox", "workflow_run", failed("release", "release"))

	g.Set(func() { g.log = u.redBuild() })
	job := g.RunJob("workflow_run", failed("release", "release"), "job", "fix")
	require.Zero(t, job.code, job.log)
	require.Regexp(t, "(?s)test_unsorted_values fails in CI.*pytest tests/test_median.py` fails now", prompt(u.server.Requests()[0]))
	require.Equal(t, "release", g.Pulls()[0]["base"])
	branch := g.Pulls()[0]["head"].(string)
	g.Ignores("a fix is open already", "workflow_run", failed("release", "release"))
	g.Ignores("hydra's own", "workflow_run", failed(branch, branch))
	g.Set(func() { g.pulls = nil })
	g.Git("update-ref", "refs/heads/release", branch)
	g.Ignores("a fix of hydra's own", "workflow_run", failed("release", "release"))
}

func TestAStepAfterFailedTestsTakesThemFromTheirReport(t *testing.T) {
	u := newGuest(t, "median", replies(fixMedian))
	u.Commit(map[string]string{"hydra.config.json": "{}"})
	g := u.HostOnGitHub()
	u.redBuild()
	require.Contains(t, g.RunJob("push", object{}, "job", "fix").commands, "give `junit`")
	require.Regexp(t, "cannot read ISSUE.md: .*JUnit", g.RunJob("push", object{}, "job", "fix", "junit", "*.md").commands)
	job := g.RunJob("push", object{}, "job", "fix", "junit", "none.xml\n**/report.xml\n")
	require.Zero(t, job.code, job.log)
	require.Contains(t, job.commands, "no file matches none.xml")
	require.Contains(t, prompt(u.server.Requests()[0]), "pytest tests/test_median.py` fails now")
	require.Equal(t, "stats.py", g.Git("diff", "--name-only", "release", g.Pulls()[0]["head"].(string)))
	require.Equal(t, "release", u.Git("branch", "--list", "--format=%(refname:short)", "release", "hydra/*"))
}

func TestAReviewKeepsTheTargetOfARedBuildInAPackage(t *testing.T) {
	u := newGuest(t, "median", func(req model.Request) modeltest.Response {
		if strings.Contains(prompt(req), "Break it.") {
			return replies(bash("sed -i /sorted/d lib/stats.py"))(req)
		}
		return replies(strings.Replace(fixMedian, "stats.py", "lib/stats.py", 1))(req)
	})
	log := u.redBuild()
	u.Git("clean", "-qdfx")
	u.Git("rm", "-q", "hydra.config.json")
	u.Write(map[string]string{"lib/pytest.ini": "[pytest]\n"})
	u.Git("mv", "stats.py", "tests", "lib")
	u.Commit(nil)
	g := u.HostOnGitHub()
	u.Write(map[string]string{"tests.log": log})
	u.env = append(u.env, "HYDRA_MAX_STEPS=6")
	require.Contains(t, g.RunJob("push", object{}, "job", "fix", "log", "tests.log", "directory", "..").commands, "has no folder ..")
	job := g.RunJob("push", object{}, "job", "fix", "log", "tests.log", "directory", "lib")
	require.Zero(t, job.code, job.log)

	branch := g.Pulls()[0]["head"].(string)
	first, event := g.Git("rev-parse", branch), object{"action": "submitted", "review": object{"state": "changes_requested"}}
	g.Set(func() {
		g.reviews, g.onLines = []object{{"id": 1, "state": "CHANGES_REQUESTED", "body": "Break it.", "user": object{"login": "maintainer"}}}, []object{}
		event["pull_request"] = g.ownPull()
	})
	job = g.RunJob("pull_request_review", event, "job", "fix", "directory", "lib")
	require.Regexp(t, "cd lib && .*pytest tests/test_median.py` fails now", prompt(u.server.Requests()[len(u.server.Requests())-1]), job.log)
	require.Equal(t, first, g.Git("rev-parse", branch), "a change that fails is not pushed")
	g.Set(func() { require.Regexp(t, "the branch is as it was|changed nothing", g.comments) })
}
