package github

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	api "github.com/google/go-github/v84/github"

	"hydranet/internal/fault"
)

// Target is where a pull request goes.
type Target struct {
	Repo
	// Remote is the git remote that the user's branch follows, and Base the branch that the fix would join.
	Remote string `json:"remote"`
	Base   string `json:"base"`
	// Fork is set if the branch is pushed to a fork of Repo. ForkURLs are its addresses, as GitHub gives them.
	Fork     *Repo    `json:"fork,omitempty"`
	ForkURLs []string `json:"fork_urls,omitempty"`
	// Closes is the issue that the run was given, if it came from GitHub.
	Closes string `json:"closes,omitempty"`
	// Note is set by the GitHub Action.
	Note *Note `json:"note,omitempty"`
}

var (
	remoteURL  = regexp.MustCompile(`^(?:\w+://)?(?:[^/@]+@)?([^/:]*)(?::\d+)?[:/](?:.*/)?([\w.-]+)/([\w.-]+?)(?:\.git)?/?$`)
	errNoToken = fault.New("opening a pull request needs a token").Remedy("set GITHUB_TOKEN to one that may write pull requests")
)

// Checkout is what NewTarget needs to know of the user's repository.
type Checkout struct {
	// Remotes are the addresses of the remotes, by name. Remote is the one that has Head, the starting commit.
	Remotes      map[string]string
	Remote, Head string
	// Branch is empty when HEAD follows no branch of that remote.
	Branch string
	// TryPush asks whether the user's git may push to a remote or an address. It pushes nothing.
	TryPush func(ctx context.Context, to string) error
	// Progress receives notices for the user.
	Progress func(string)
}

// NewTarget proves that a pull request could be opened for a checkout, and forks the repository if the user may not
// push to it. issue may be nil. Without a branch, the base is the default one.
func NewTarget(ctx context.Context, checkout Checkout, issue *Issue, getenv func(string) string) (*Target, error) {
	own, is := repoAt(checkout.Remotes[checkout.Remote])
	if !is {
		return nil, fault.New("the remote %s is not a GitHub repository", checkout.Remote).Remedy("point it at one, or leave out --pr")
	}
	if Token(getenv) == "" {
		return nil, errNoToken
	}
	client, err := connect(own.Host, getenv)
	if err != nil {
		return nil, err
	}
	repo, err := showWritable(ctx, client, own)
	if err != nil {
		return nil, err
	}
	t := &Target{Repo: own, Remote: checkout.Remote, Base: cmp.Or(checkout.Branch, repo.GetDefaultBranch())}
	if issue != nil {
		t.Closes = issue.String()
	}
	refused := checkout.TryPush(ctx, checkout.Remote)
	switch permissions := repo.GetPermissions(); {
	case refused == nil && issue != nil && strings.EqualFold(repo.GetParent().GetFullName(), issue.Repo.String()):
		return t, t.aimAtParent(ctx, client, repo, issue.Repo, checkout.Head)
	case refused == nil && (permissions == nil || permissions.GetPush()):
		return t, nil
	case permissions.GetPush():
		return nil, fault.New("you may push to %s, but your git cannot: %w", own, refused).Remedy("give git your credentials, as `gh auth setup-git` does, or leave out --pr")
	}
	fork, err := createFork(ctx, client, own)
	if err != nil && refused == nil && !errors.Is(err, ErrUnavailable) {
		return t, nil // an app's token shows no permissions and cannot fork, and yet git can push
	} else if err != nil {
		return nil, fmt.Errorf("you may not push to %s, so --pr needs a fork, and %w", own, err)
	}
	return t, t.useFork(ctx, fork, checkout)
}

// showWritable reads a repository, and refuses one in which this token could open no pull request.
func showWritable(ctx context.Context, client *api.Client, r Repo) (repo *api.Repository, err error) {
	var response *api.Response
	if err := call(ctx, "show "+r.String(), func() error { repo, response, err = client.Repositories.Get(ctx, r.Owner, r.Name); return err }); err != nil {
		return nil, err
	}
	// Only a classic token has scopes.
	header, classic := response.Header["X-Oauth-Scopes"]
	scopes := strings.Fields(strings.ReplaceAll(strings.Join(header, " "), ",", " "))
	switch {
	case repo.GetArchived():
		return nil, fault.New("%s is archived, and takes no pull request", r).Remedy("leave out --pr")
	case classic && !slices.Contains(scopes, "repo") && (repo.GetPrivate() || !slices.Contains(scopes, "public_repo")):
		return nil, fault.New("GITHUB_TOKEN may not open a pull request in %s", r).Remedy("give it the scope repo, or public_repo for a public repository")
	}
	return repo, nil
}

func repoAt(address string) (Repo, bool) {
	parts := remoteURL.FindStringSubmatch(address)
	if parts == nil {
		return Repo{}, false
	}
	return Repo{parts[1], parts[2], parts[3]}, true
}

// head is the repository that the branch is pushed to.
func (t Target) head() Repo { return *cmp.Or(t.Fork, &t.Repo) }

// ways lists the ways to that repository, best first, given a checkout's remotes: a remote, then an address in the
// form of the followed one's, so that the same credentials work. No such address is stored, since it may hold a password.
func (t Target) ways(remotes map[string]string) (found []string) {
	for _, name := range slices.Concat([]string{t.Remote}, slices.Sorted(maps.Keys(remotes))) {
		if at, _ := repoAt(remotes[name]); strings.EqualFold(at.String(), t.head().String()) && (name == t.Remote || at.Host == t.Host) && !slices.Contains(found, name) {
			found = append(found, name)
		}
	}
	if address := remotes[t.Remote]; len(found) == 0 {
		if at, _ := repoAt(address); at.Host == t.Host {
			parts := remoteURL.FindStringSubmatchIndex(address)
			found = append(found, address[:parts[4]]+t.head().String()+address[parts[7]:])
		}
	}
	return append(found, t.ForkURLs...)
}

// maxBody is GitHub's limit.
const maxBody = 65_000

func clipBody(body string) string { return strings.ToValidUTF8(body[:min(len(body), maxBody)], "") }

// Open returns the address of the draft pull request for a pushed branch, and opens it only if there is none yet.
func (t Target) Open(ctx context.Context, getenv func(string) string, branch, title, body string) (address string, err error) {
	if Token(getenv) == "" {
		return "", fmt.Errorf("%w: %w", ErrUnavailable, errNoToken)
	}
	client, err := connect(t.Host, getenv)
	if err != nil {
		return "", fmt.Errorf("%w: %w", ErrUnavailable, err)
	}
	if t.Note != nil {
		body = t.Note.around(body)
	}
	if t.Closes != "" {
		body = "Closes " + t.Closes + "\n\n" + body
	}
	body = clipBody(body)
	head := t.head().Owner + ":" + branch
	pull := &api.NewPullRequest{Title: &title, Head: &branch, Base: &t.Base, Body: &body, Draft: new(true)}
	if t.Fork != nil {
		pull.Head = &head
		// GitHub tells two repositories of one owner apart only by this.
		if strings.EqualFold(t.Fork.Owner, t.Owner) {
			pull.HeadRepo = new(t.Fork.String())
		}
	}
	err = call(ctx, "open a pull request in "+t.String(), func() error {
		existing, _, err := client.PullRequests.List(ctx, t.Owner, t.Name, &api.PullRequestListOptions{State: "all", Head: head})
		if err != nil {
			return err
		}
		if len(existing) > 0 {
			address = existing[0].GetHTMLURL()
			return nil
		}
		opened, _, err := client.PullRequests.Create(ctx, t.Owner, t.Name, pull)
		address = opened.GetHTMLURL()
		return err
	})
	return address, err
}
