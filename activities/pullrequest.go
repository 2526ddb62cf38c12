package activities

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"hydranet/internal/contract"
	"hydranet/internal/github"
	"hydranet/internal/view"
)

// openPullRequest pushes the branch and opens its draft. An outage suspends the run; a refusal is only reported.
func (s *Session) openPullRequest(ctx context.Context, outcome contract.Outcome, delivery *contract.Delivery) error {
	origin := s.manifest.Origin
	target := origin.PullRequest
	if target == nil || delivery.Branch == "" {
		return nil
	}
	err := origin.Push(ctx, target.Remote, delivery.Branch)
	if err != nil {
		err = fmt.Errorf("%w\n  push it yourself: git push %s %s", err, target.Remote, delivery.Branch)
	} else {
		var body strings.Builder
		view.PullRequest(&body, s.run.ID, *outcome.Proof)
		delivery.PullRequest, err = target.Open(ctx, s.getenv, delivery.Branch, "Fix: "+s.manifest.Input.Task.Title, body.String())
	}
	if err == nil || ctx.Err() != nil || errors.Is(err, github.ErrUnavailable) {
		return err
	}
	delivery.Problem += "\nno pull request was opened: " + s.redact(err.Error())
	return nil
}
