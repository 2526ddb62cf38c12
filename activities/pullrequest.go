package activities

import (
	"context"
	"encoding/json"
	"fmt"
	"strings"

	"hydranet/internal/code/workspace"
	"hydranet/internal/contract"
	"hydranet/internal/fault"
	"hydranet/internal/forge/github"
	"hydranet/internal/ui/view"
)

// openPullRequest pushes the fix, and returns the address of its draft.
func (s *deliverySteps) openPullRequest(ctx context.Context, origin workspace.Origin, branch string, made workspace.Commits, proof contract.Proof) (address string, err error) {
	defer func() {
		if err != nil {
			err = fmt.Errorf("no pull request was opened: %w", err)
		}
	}()
	// History may have been rewritten to get rid of something, and a push must not bring that back.
	if made.Restored {
		return "", fault.New("the commit that the run began at is gone, and the branch puts its files back").
			Remedy("cherry-pick %s onto today's branch, and open one for that", branch)
	} else if made.Start != origin.Head {
		origin.Head = made.Start
		if _, err := origin.Upstream(ctx); err != nil {
			return "", err
		}
	}
	var target github.Target
	if err := json.Unmarshal(origin.PullRequest, &target); err != nil {
		return "", err
	}
	if err := target.Push(origin.RemoteURLs(ctx), func(to string) error { return origin.Push(ctx, to, made.Commit, branch) }); err != nil {
		return "", fault.With(err, "see that `git push` works in %s", origin.Root)
	}
	var body strings.Builder
	view.PullRequest(&body, s.run.ID, proof)
	subject, _, _ := strings.Cut(made.Message, "\n")
	return target.Open(ctx, s.getenv, branch, subject, body.String())
}
