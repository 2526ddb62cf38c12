package github

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"hydranet/internal/fault"
)

// PullRequest is a change that someone has proposed.
type PullRequest struct {
	Issue
	Title string
	// Base and Head are commits.
	Base, Head string
	CloneURL   string
}

var (
	pullURL  = regexp.MustCompile(`^https?://([^/@]+)/([\w.-]+)/([\w.-]+)/pull/(\d{1,9})([/?#.].*)?$`)
	commitID = regexp.MustCompile(`^[0-9a-f]{40,64}$`)
)

// ReadPullRequest asks GitHub about the pull request that a link names.
func ReadPullRequest(ctx context.Context, link string, getenv func(string) string) (PullRequest, error) {
	parts := pullURL.FindStringSubmatch(link)
	if parts == nil {
		return PullRequest{}, fault.New("%s is not the link to a pull request", link).Remedy("give one such as https://github.com/OWNER/REPO/pull/12; name a branch with {head}, and a file with {patch}")
	}
	number, _ := strconv.Atoi(parts[4])
	p := PullRequest{Issue: Issue{Repo{parts[1], parts[2], parts[3]}, number}}
	client, err := connect(p.Host, getenv)
	if err != nil {
		return p, err
	}
	err = call(ctx, "read "+p.String(), func() error {
		found, _, err := client.PullRequests.Get(ctx, p.Owner, p.Name, p.Number)
		p.Title, p.Base, p.Head, p.CloneURL = found.GetTitle(), found.GetBase().GetSHA(), found.GetHead().GetSHA(), found.GetBase().GetRepo().GetCloneURL()
		return err
	})
	if err == nil && (!commitID.MatchString(p.Base) || !commitID.MatchString(p.Head)) {
		err = fault.New("GitHub does not name the commits of %s", p).Remedy("fetch it yourself, and name it with {head}")
	}
	return p, err
}

// Ref is where the repository keeps the pull request's head, also one that comes from a fork.
func (p PullRequest) Ref() string { return fmt.Sprintf("refs/pull/%d/head", p.Number) }

// Source says where to fetch from, given the addresses of a checkout's remotes by name. A remote comes first,
// because the user's credentials work there.
func (p PullRequest) Source(remotes map[string]string) string {
	for _, name := range slices.Sorted(maps.Keys(remotes)) {
		if at, is := repoAt(remotes[name]); is && strings.EqualFold(at.String(), p.Repo.String()) {
			return name
		}
	}
	return cmp.Or(p.CloneURL, "origin")
}
