package github

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"regexp"
	"strings"

	api "github.com/google/go-github/v84/github"
)

// Target is where a pull request goes.
type Target struct {
	Repo
	// Remote is the git remote that the branch is pushed to, and Base the branch that it would join.
	Remote string `json:"remote"`
	Base   string `json:"base"`
	// Closes is the issue that the run was given, if it came from GitHub.
	Closes string `json:"closes,omitempty"`
}

var (
	remoteURL  = regexp.MustCompile(`^(?:\w+://)?(?:[^/@]+@)?([^/:]*)(?::\d+)?[:/](?:.*/)?([\w.-]+)/([\w.-]+?)(?:\.git)?/?$`)
	errNoToken = errors.New("opening a pull request needs a token\n  set GITHUB_TOKEN to one that may write pull requests")
)

// NewTarget proves that a pull request could be opened at a remote. Without a base, it takes the default branch.
func NewTarget(ctx context.Context, remote, address, base string, getenv func(string) string) (*Target, error) {
	parts := remoteURL.FindStringSubmatch(address)
	if parts == nil {
		return nil, fmt.Errorf("the remote %s is not a GitHub repository\n  point it at one, or leave out --pr", remote)
	}
	if Token(getenv) == "" {
		return nil, errNoToken
	}
	t := &Target{Repo: Repo{parts[1], parts[2], parts[3]}, Remote: remote}
	client, err := connect(t.Host, getenv)
	if err != nil {
		return nil, err
	}
	return t, call(ctx, "show "+t.String(), func() error {
		repo, _, err := client.Repositories.Get(ctx, t.Owner, t.Name)
		t.Base = cmp.Or(base, repo.GetDefaultBranch())
		return err
	})
}

// maxBody is GitHub's limit.
const maxBody = 65_000

// Open returns the address of the draft pull request for a pushed branch, and opens it only if there is none yet.
func (t Target) Open(ctx context.Context, getenv func(string) string, branch, title, body string) (address string, err error) {
	if Token(getenv) == "" {
		return "", fmt.Errorf("%w: %w", ErrUnavailable, errNoToken)
	}
	client, err := connect(t.Host, getenv)
	if err != nil {
		return "", fmt.Errorf("%w: %w", ErrUnavailable, err)
	}
	if t.Closes != "" {
		body = "Closes " + t.Closes + "\n\n" + body
	}
	body = strings.ToValidUTF8(body[:min(len(body), maxBody)], "")
	err = call(ctx, "open a pull request in "+t.String(), func() error {
		existing, _, err := client.PullRequests.List(ctx, t.Owner, t.Name, &api.PullRequestListOptions{State: "all", Head: t.Owner + ":" + branch})
		if err != nil {
			return err
		}
		if len(existing) > 0 {
			address = existing[0].GetHTMLURL()
			return nil
		}
		opened, _, err := client.PullRequests.Create(ctx, t.Owner, t.Name, &api.NewPullRequest{Title: &title, Head: &branch, Base: &t.Base, Body: &body, Draft: new(true)})
		address = opened.GetHTMLURL()
		return err
	})
	return address, err
}
