package workspace

import (
	"context"
	"slices"
	"strings"
	"time"

	"hydranet/internal/fault"
)

// signingTime is how long a person has to unlock or touch their key.
const signingTime = 2 * time.Minute

// signingLikeUser returns a git that signs its commits, if the user's does. The user is then the committer, since git
// finds the key by that name, and a forge holds the signature against it.
func (g git) signingLikeUser(ctx context.Context, origin Origin) git {
	if wanted, _ := g.line(ctx, "config", "--type=bool", "commit.gpgSign"); wanted != "true" || origin.Temporary {
		return g
	}
	g.signs = true
	g.env = slices.DeleteFunc(slices.Clone(g.env), func(variable string) bool {
		return strings.HasPrefix(variable, "GIT_COMMITTER_NAME=") || strings.HasPrefix(variable, "GIT_COMMITTER_EMAIL=")
	})
	return g
}

// commitTree makes a commit, and moves no branch.
func (g git) commitTree(ctx context.Context, parent, tree, message string) (string, error) {
	if g = g.with([]byte(message)); !g.signs {
		return g.line(ctx, "commit-tree", "--no-gpg-sign", "-p", parent, tree)
	}
	ctx, cancel := context.WithTimeout(ctx, signingTime)
	defer cancel()
	commit, err := g.line(ctx, "commit-tree", "--gpg-sign", "-p", parent, tree)
	if err != nil {
		return "", fault.New("commit.gpgSign is set, and git could not sign: %w", err).Remedy("unlock your key in its agent, since hydra cannot ask for a passphrase")
	}
	return commit, nil
}
