package workspace

import (
	"context"
	"errors"
	"net/url"
	"path/filepath"
	"time"

	"hydranet/internal/fault"
)

// ErrNoBranch marks a branch that the server does not have.
var ErrNoBranch = errors.New("the branch is gone")

// fromVariables gives git the token of each process that calls it, which so stays off the disk and the command line.
const fromVariables = `!f() { echo username=x-access-token; echo "password=${GH_TOKEN:-$GITHUB_TOKEN}"; }; f`

// CloneHosted checks a branch of a hosted repository out into the new folder dir, with its history and its submodules.
func CloneHosted(ctx context.Context, address, branch, dir string) error {
	server, err := url.Parse(address)
	if err != nil {
		return err
	}
	helper := "credential." + server.Scheme + "://" + server.Host + ".helper="
	g := git{dir: filepath.Dir(dir)}
	// The empty value keeps the machine's own helpers from storing the token.
	if _, err := g.run(ctx, "clone", "--quiet", "--no-checkout", "--config", helper, "--config", helper+fromVariables, "--", address, dir); err != nil {
		return fault.New("cannot clone %s: %w", address, err).Remedy("give the job the permission `contents: read`, or a token that has it")
	}
	g.dir = dir
	if _, err := g.commit(ctx, "refs/remotes/origin/"+branch); err != nil {
		return ErrNoBranch
	}
	if _, err := g.run(ctx, "checkout", "--quiet", "-B", branch, "--track", "refs/remotes/origin/"+branch, "--"); err != nil {
		return err
	}
	overHTTP := "url." + server.Scheme + "://" + server.Host + "/.insteadOf=git@" + server.Hostname() + ":"
	if _, err := g.run(ctx, "-c", helper, "-c", helper+fromVariables, "-c", overHTTP, "submodule", "update", "--quiet", "--init", "--recursive"); err != nil {
		return fault.New("cannot fetch the submodules of %s: %w", address, err).Remedy("give the action a token that may read them")
	}
	return nil
}

// Fetch gets a commit from the remote origin, and checks nothing out.
func (o Origin) Fetch(ctx context.Context, commit string) error {
	_, err := git{dir: o.Root}.run(ctx, "fetch", "--quiet", "--no-tags", "--no-recurse-submodules", "--", "origin", commit)
	return err
}

// Message returns that of a revision.
func (o Origin) Message(ctx context.Context, revision string) (string, error) {
	return git{dir: o.Root}.line(ctx, "log", "-1", "--no-show-signature", "--format=%B", "--end-of-options", revision, "--")
}

// Follow makes a commit after parent that has the files and the message of a revision. It returns parent itself if that
// has those files already.
func (o Origin) Follow(ctx context.Context, parent, revision string) (string, error) {
	g := git{dir: o.Root, env: identity(time.Now())}.signingLikeUser(ctx, o)
	tree, err := g.line(ctx, "rev-parse", "--verify", revision+"^{tree}")
	if before, _ := g.line(ctx, "rev-parse", "--verify", parent+"^{tree}"); err != nil || before == tree {
		return parent, err
	}
	message, err := o.Message(ctx, revision)
	if err != nil {
		return "", err
	}
	return g.commitTree(ctx, parent, tree, message)
}
