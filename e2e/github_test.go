package e2e

import (
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"path/filepath"
	"strconv"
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
		reply(200, map[string]string{"default_branch": "main"})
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
			if r.URL.Query().Get("head") == fmt.Sprint("acme:", pull["head"]) {
				found = append(found, map[string]any{"html_url": "https://github.invalid/acme/stats/pull/9"})
			}
		}
		reply(200, found)
	case route == "POST /repos/acme/stats/pulls":
		// The pull request is opened, and its answer is lost on the way.
		var pull map[string]any
		_ = json.NewDecoder(r.Body).Decode(&pull)
		g.pulls = append(g.pulls, pull)
		reply(502, map[string]string{"message": "Bad gateway"})
	default:
		reply(404, map[string]string{"message": "Not Found"})
	}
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
	u := newUser(t, "median", replies(fixMedian))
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
	require.Equal(t, []any{true, "release", r.Branch, "Fix: median ignores order"}, []any{pull["draft"], pull["base"], pull["head"], pull["title"]})
	require.Regexp(t, `(?s)Closes acme/stats#7.*verified.*test_unsorted_values.*still pass`, pull["body"])
}

func TestAbortDuringAnOutageGivesUpOnlyThePullRequest(t *testing.T) {
	u := newUser(t, "median", replies(fixMedian))
	u.ConnectGitHub()
	require.Equal(t, 75, u.Fix("--pr").Code)
	require.Regexp(t, `(?s)is verified.*branch +hydra/fix-.*fix.patch.*pull request was given up`, u.OK("abort", "last"))
}

func TestGitHubProblemsAreFoundBeforeAnyTokenIsSpent(t *testing.T) {
	u := newUser(t, "median", replies(fixMedian))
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
