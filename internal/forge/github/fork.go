package github

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	api "github.com/google/go-github/v84/github"

	"hydranet/internal/fault"
)

// forkTimeout is how long a new fork may take to get its files. GitHub copies them in the background.
const forkTimeout = 5 * time.Minute

const firstPause = 250 * time.Millisecond

// createFork returns the user's fork of a repository. GitHub answers with the one that they have, if there is one.
func createFork(ctx context.Context, client *api.Client, of Repo) (fork *api.Repository, err error) {
	err = call(ctx, "fork "+of.String(), func() (err error) {
		fork, _, err = client.Repositories.CreateFork(ctx, of.Owner, of.Name, &api.RepositoryCreateForkOptions{})
		if _, accepted := errors.AsType[*api.AcceptedError](err); accepted {
			return nil
		}
		return err
	})
	return fork, err
}

// useFork sends the branch through a fork, once git can push there.
func (t *Target) useFork(ctx context.Context, fork *api.Repository, checkout Checkout) error {
	t.Fork = &Repo{t.Host, fork.GetOwner().GetLogin(), fork.GetName()}
	t.ForkURLs = slices.DeleteFunc([]string{fork.GetCloneURL(), fork.GetSSHURL()}, func(address string) bool { return address == "" })
	for pause := firstPause; ; pause = min(2*pause, 10*time.Second) {
		err := t.Push(checkout.Remotes, func(to string) error { return checkout.TryPush(ctx, to) })
		if err == nil {
			return nil
		} else if time.Since(fork.GetCreatedAt().Time) > forkTimeout {
			return fault.New("you may not push to %s, and your git cannot push to your fork %s: %w", t.Repo, t.Fork, err).
				Remedy("give git your credentials, as `gh auth setup-git` does, or leave out --pr")
		}
		if pause == firstPause {
			checkout.Progress(fmt.Sprintf("waiting for GitHub to make your fork %s, which can take a few minutes", t.Fork))
		}
		select {
		case <-ctx.Done():
			return ctx.Err()
		case <-time.After(pause):
		}
	}
}

// Push calls push for each way to the branch's repository until one works, and otherwise returns why the best one fails.
func (t Target) Push(remotes map[string]string, push func(to string) error) error {
	var first error
	for _, to := range t.ways(remotes) {
		err := push(to)
		if err == nil {
			return nil
		}
		first = cmp.Or(first, err)
	}
	return cmp.Or(first, fmt.Errorf("no remote leads to %s", t.head()))
}

// aimAtParent is for a checkout of the user's fork and an issue of its parent, which is where the fix belongs.
func (t *Target) aimAtParent(ctx context.Context, client *api.Client, fork *api.Repository, parent Repo, start string) error {
	repo, err := showWritable(ctx, client, parent)
	if err != nil {
		return err
	}
	parent.Host = t.Host
	t.Fork, t.Repo = new(t.Repo), parent
	if _, _, err := client.Repositories.GetBranch(ctx, t.Owner, t.Name, t.Base, 1); err != nil || t.Base == fork.GetDefaultBranch() {
		t.Base = repo.GetDefaultBranch()
	}
	var compared *api.CommitsComparison
	err = call(ctx, "compare "+t.Fork.String()+" with "+t.String(), func() (err error) {
		compared, _, err = client.Repositories.CompareCommits(ctx, t.Owner, t.Name, t.Base, start, &api.ListOptions{PerPage: 1})
		return err
	})
	if err == nil && compared.GetAheadBy() > 0 {
		err = fault.New("--pr would carry commits of yours that the branch %s of %s does not have", t.Base, t.Repo).Remedy("start from that branch, or leave out --pr")
	}
	return err
}
