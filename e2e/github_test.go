package e2e

import (
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"hydranet/internal/contract"
)

const githubToken = "stand-in-github-token"

// standInGitHub follows GitHub's REST API for one repository, with one issue whose comments take three pages.
type standInGitHub struct {
	mu     sync.Mutex
	pulls  []map[string]any
	called map[string]int
	remote string
	// proposed is pull request 12.
	proposed map[string]any
	// outsider is a user who may only read acme/stats. fork is where their fork's files are, once GitHub has copied them.
	outsider, unforkable, archived bool
	fork                           string
	copyFork                       func()
}

func (u *user) ConnectGitHub() *standInGitHub {
	g := &standInGitHub{called: map[string]int{}, remote: filepath.Join(u.TempDir(), "remote.git")}
	server := httptest.NewServer(g)
	u.Cleanup(server.Close)
	u.env = append(u.env, "GITHUB_API_URL="+server.URL, "GITHUB_TOKEN="+githubToken)
	u.Git("init", "-q", "--bare", g.remote)
	u.Git("remote", "add", "origin", "git@github.invalid:acme/stats.git")
	u.Git("config", "url."+g.remote+".insteadOf", "git@github.invalid:acme/stats.git")
	u.Git("checkout", "-qb", "release")
	u.Git("push", "-qu", "origin", "release")
	return g
}

func (g *standInGitHub) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	g.mu.Lock()
	defer g.mu.Unlock()
	reply := func(status int, body any) { w.WriteHeader(status); _ = json.NewEncoder(w).Encode(body) }
	limit := func(reset time.Duration) {
		w.Header().Set("X-RateLimit-Remaining", "0")
		w.Header().Set("X-RateLimit-Reset", fmt.Sprint(time.Now().Add(reset).Unix()))
		reply(403, map[string]string{"message": "API rate limit exceeded"})
	}
	route := r.Method + " " + r.URL.Path
	g.called[route]++
	switch first := g.called[route] == 1; {
	case r.Header.Get("Authorization") != "Bearer "+githubToken:
		reply(401, map[string]string{"message": "Bad credentials"})
	case route == "GET /repos/acme/stats":
		reply(200, object{"default_branch": "main", "archived": g.archived, "permissions": object{"pull": true, "push": !g.outsider}})
	case route == "POST /repos/acme/stats/forks" && g.unforkable:
		reply(403, object{"message": "The repository exists, but forking is disabled."})
	case route == "POST /repos/acme/stats/forks":
		// The user has another repository of that name, so the fork gets a new one.
		reply(202, object{"name": "stats-1", "owner": object{"login": "me"}, "created_at": time.Now().UTC()})
		go g.copyFork()
	case route == "GET /repos/me/stats-1":
		reply(200, object{"default_branch": "main", "permissions": object{"push": true}, "parent": object{"full_name": "acme/stats"}})
	case route == "GET /repos/acme/stats/branches/release":
		reply(200, object{"name": "release"})
	case strings.HasPrefix(route, "GET /repos/acme/stats/compare/release..."):
		_, head, _ := strings.Cut(route, "...")
		ahead, _ := exec.Command("git", "--git-dir", g.fork, "rev-list", "--count", "upstream.."+head).Output()
		reply(200, object{"ahead_by": json.Number(strings.TrimSpace(string(ahead)))})
	case route == "GET /repos/acme/stats/issues/7" && first:
		limit(0)
	case route == "GET /repos/acme/stats/issues/7":
		reply(200, map[string]string{"title": "median ignores order", "body": "It returns 1.\r\nIt should not."})
	case route == "GET /repos/acme/stats/issues/8":
		limit(time.Hour)
	case route == "GET /repos/acme/stats/issues/7/comments" && g.called[route] == 2:
		w.Header().Set("Retry-After", "1")
		reply(429, map[string]string{"message": "You have exceeded a secondary rate limit"})
	case route == "GET /repos/acme/stats/issues/7/comments":
		page, _ := strconv.Atoi(r.URL.Query().Get("page"))
		if page < 3 {
			w.Header().Set("Link", fmt.Sprintf(`<http://%s%s?page=%d>; rel="next"`, r.Host, r.URL.Path, page+1))
		}
		reply(200, []any{map[string]any{"body": fmt.Sprint("remark on page ", page), "user": map[string]string{"login": "reporter", "type": "User"}}})
	case route == "GET /repos/acme/stats/pulls/12":
		reply(200, g.proposed)
	case route == "GET /repos/acme/stats/pulls":
		found := []any{}
		for _, pull := range g.pulls {
			if r.URL.Query().Get("head") == fullHead(pull) {
				found = append(found, map[string]any{"html_url": "https://github.invalid/acme/stats/pull/9"})
			}
		}
		reply(200, found)
	case route == "POST /repos/acme/stats/pulls":
		// The pull request is opened, and its answer is lost on the way.
		var pull map[string]any
		_ = json.NewDecoder(r.Body).Decode(&pull)
		owner, branch, _ := strings.Cut(fullHead(pull), ":")
		if exec.Command("git", "--git-dir", map[string]string{"acme": g.remote, "me": g.fork}[owner], "show-ref", "--verify", "refs/heads/"+branch).Run() != nil {
			reply(422, object{"message": "Validation Failed", "errors": []object{{"resource": "PullRequest", "field": "head", "code": "invalid"}}})
			return
		}
		g.pulls = append(g.pulls, pull)
		reply(502, map[string]string{"message": "Bad gateway"})
	default:
		reply(404, map[string]string{"message": "Not Found"})
	}
}

// fullHead is OWNER:BRANCH. A head without an owner is a branch of the base's repository.
func fullHead(pull map[string]any) string {
	head := fmt.Sprint(pull["head"])
	if !strings.Contains(head, ":") {
		return "acme:" + head
	}
	return head
}

// ConnectGitHubAsOutsider refuses the user's pushes to acme/stats, as GitHub does before it reads any ref.
func (u *user) ConnectGitHubAsOutsider() *standInGitHub {
	g := u.ConnectGitHub()
	g.outsider, g.fork = true, filepath.Join(u.TempDir(), "fork.git")
	u.Git("config", "remote.origin.receivepack", "echo 'ERROR: Permission to acme/stats.git denied to me.' >&2; false")
	u.Git("config", "url."+g.fork+".insteadOf", "git@github.invalid:me/stats-1.git")
	u.Git("clone", "-q", "--bare", g.remote, g.fork+".new")
	u.Git("--git-dir", g.fork+".new", "tag", "upstream", "release")
	g.copyFork = func() { _ = os.Rename(g.fork+".new", g.fork) }
	return g
}

func (g *standInGitHub) Set(change func()) {
	g.mu.Lock()
	defer g.mu.Unlock()
	change()
}

func (g *standInGitHub) Propose(base, head string) {
	g.mu.Lock()
	defer g.mu.Unlock()
	g.proposed = map[string]any{"title": "Count the first price", "base": map[string]string{"sha": base}, "head": map[string]string{"sha": head}}
}

func (g *standInGitHub) Pulls() []map[string]any {
	g.mu.Lock()
	defer g.mu.Unlock()
	return g.pulls
}

const issueLink = "https://github.invalid/acme/stats/issues/"

func TestAnIssueGoesInAndOnePullRequestComesOut(t *testing.T) {
	u := newGuest(t, "median", replies(fixMedian))
	g := u.ConnectGitHub()
	u.Is(u.Fix("--pr", "--max-steps", "1"), contract.Failed)
	require.Empty(t, g.Pulls())

	lost := u.Fix("--issue", issueLink+"7#issuecomment-1", "--pr")
	require.Equal(t, 75, lost.Code, lost.Stderr)
	r := u.Resume()
	u.Is(r, contract.Verified)
	require.Regexp(t, `(?s)median ignores order\n\nIt returns 1.\nIt should not.*page 1.*page 2.*page 3`, prompt(u.server.Requests()[1]))
	require.Equal(t, "https://github.invalid/acme/stats/pull/9", r.PullRequest)
	require.Equal(t, r.Branch+"\nrelease", u.Git("--git-dir", g.remote, "branch", "--format=%(refname:short)"))
	require.Len(t, g.Pulls(), 1)
	pull := g.Pulls()[0]
	require.Equal(t, []any{true, "release", r.Branch, "Fix median in stats.py"}, []any{pull["draft"], pull["base"], pull["head"], pull["title"]})
	require.Regexp(t, `(?s)Closes acme/stats#7.*verified.*test_unsorted_values.*still pass`, pull["body"])
}

func TestAbortDuringAnOutageGivesUpOnlyThePullRequest(t *testing.T) {
	u := newGuest(t, "median", replies(fixMedian))
	u.ConnectGitHub()
	require.Equal(t, 75, u.Fix("--pr").Code)
	require.Regexp(t, `(?s)is verified.*branch +hydra/fix-.*fix.patch.*pull request was given up`, u.OK("abort", "last"))
	require.True(t, u.Hydra("show", "last", "--json").Undelivered)
}

func TestGitHubProblemsAreFoundBeforeAnyTokenIsSpent(t *testing.T) {
	u := newGuest(t, "median", replies(fixMedian))
	u.ConnectGitHub()
	refused := func(want string, flags ...string) {
		r := u.Fix(flags...)
		require.Equal(t, 2, r.Code)
		require.Contains(t, r.Stderr, want)
		require.NotContains(t, r.Stderr, githubToken)
	}
	refused("rate limit is used up", "--issue", issueLink+"8")
	refused("404 Not Found", "--issue", issueLink+"99")
	refused("not the link to a GitHub issue", "--issue", "https://github.invalid/acme")
	u.env = append(u.env, "GITHUB_TOKEN=")
	refused("set GITHUB_TOKEN", "--pr")
	u.Commit(map[string]string{"private.txt": "not for the world"})
	refused("commits of yours", "--pr")
	u.Git("push", "-q", "origin", "HEAD:backup")
	refused("origin/release does not have", "--pr")
	u.Git("reset", "-q", "HEAD^")
	refused("uncommitted work: private.txt", "--pr")
	require.Empty(t, u.server.Requests())
}

func TestWhoeverMayNotPushGoesThroughAFork(t *testing.T) {
	u := newGuest(t, "median", replies(fixMedian))
	g := u.ConnectGitHubAsOutsider()
	g.Set(func() { g.unforkable = true })
	require.Regexp(t, "may not push to acme/stats.*forking is disabled", u.Fix("--pr").Stderr)
	g.Set(func() { g.outsider = false })
	require.Regexp(t, "your git cannot.*Permission to acme/stats.git denied", u.Fix("--pr").Stderr)
	g.Set(func() { g.archived = true })
	require.Contains(t, u.Fix("--pr").Stderr, "is archived")
	require.Empty(t, u.server.Requests())

	g.Set(func() { g.outsider, g.unforkable, g.archived = true, false, false })
	u.IsSuspended(u.Fix("--pr"), "through your fork me/stats-1.*Bad gateway")
	r := u.Resume()
	u.Is(r, contract.Verified)
	require.NotEmpty(t, r.PullRequest)
	require.Len(t, g.Pulls(), 1)
	require.Equal(t, "me:"+r.Branch, g.Pulls()[0]["head"])
	require.Equal(t, r.Branch+"\nrelease", u.Git("--git-dir", g.fork, "branch", "--format=%(refname:short)"))
	require.Equal(t, "origin", u.Git("remote"))
}

func TestACloneOfAForkSendsItsFixToTheIssuesRepository(t *testing.T) {
	u := newGuest(t, "median", replies(fixMedian))
	g := u.ConnectGitHubAsOutsider()
	g.copyFork()
	u.Git("config", "--unset", "remote.origin.receivepack")
	u.Git("remote", "set-url", "origin", "git@github.invalid:me/stats-1.git")
	u.IsSuspended(u.Fix("--pr", "--issue", issueLink+"7"), "Bad gateway")
	require.Regexp(t, "^me:hydra/fix-", g.Pulls()[0]["head"])

	u.Commit(map[string]string{"mine.txt": "only in the fork"})
	u.Git("push", "-q")
	require.Contains(t, u.Fix("--pr", "--issue", issueLink+"7").Stderr, "release of acme/stats does not have")
}

func TestAPushThatIsRefusedAtTheEndWaitsForResume(t *testing.T) {
	u := newGuest(t, "median", replies(fixMedian))
	g := u.ConnectGitHub()
	hook := filepath.Join(g.remote, "hooks", "pre-receive")
	require.NoError(t, os.MkdirAll(filepath.Dir(hook), 0o755))
	require.NoError(t, os.WriteFile(hook, []byte("#!/bin/sh\necho a rule forbids it; false\n"), 0o755))
	u.Git("config", "remote.origin.receivepack", "git -c core.hooksPath=hooks receive-pack")
	u.IsSuspended(u.Fix("--pr"), "a rule forbids it")
	require.NoError(t, os.Remove(hook))
	u.IsSuspended(u.Resume(), "Bad gateway")
	require.NotEmpty(t, u.Resume().PullRequest)
}
