package workspace

import (
	"cmp"
	"context"
	"strings"
	"time"

	"hydranet/internal/fault"
)

// Upstream is where the checkout's HEAD has been pushed.
type Upstream struct {
	Remote string
	// Branch is empty when HEAD follows no branch of the remote.
	Branch string
}

// Upstream finds the remote for a pull request. It refuses a checkout that holds anything which
// is not there already, since pushing the fix would publish that too.
func (o Origin) Upstream(ctx context.Context) (Upstream, error) {
	if err := o.nothingPrivate(); err != nil {
		return Upstream{}, err
	}
	g := git{dir: o.Root}
	branch, _ := g.line(ctx, "symbolic-ref", "--quiet", "--short", "HEAD")
	remote, _ := g.line(ctx, "config", "branch."+branch+".remote")
	merge, _ := g.line(ctx, "config", "branch."+branch+".merge")
	u := Upstream{Remote: cmp.Or(remote, "origin"), Branch: strings.TrimPrefix(merge, "refs/heads/")}
	if _, err := g.line(ctx, "show-ref", "--verify", "refs/remotes/"+u.Remote+"/"+branch); err == nil {
		u.Branch = branch
	}
	if _, err := g.line(ctx, "config", "remote."+u.Remote+".url"); err != nil {
		return u, fault.New("--pr has nowhere to push: there is no remote %q", u.Remote).Remedy("add one with `git remote add`, or leave out --pr")
	}
	// The pull request's base must hold HEAD. Where that branch is unknown here, any of the remote's will do.
	for _, base := range []string{u.Remote + "/" + cmp.Or(u.Branch, "HEAD"), u.Remote} {
		if known, _ := g.line(ctx, "for-each-ref", "--count=1", "refs/remotes/"+base); known == "" {
			continue
		}
		if holding, _ := g.line(ctx, "for-each-ref", "--count=1", "--contains", o.Head, "refs/remotes/"+base); holding == "" {
			return u, fault.New("--pr would carry commits of yours that %s does not have", base).Remedy("push your branch first, or leave out --pr")
		}
	}
	return u, nil
}

func (o Origin) nothingPrivate() error {
	if n := len(o.Uncommitted); n > 0 {
		return fault.New("--pr would push your uncommitted work: %s", strings.Join(o.Uncommitted[:min(n, 5)], ", ")).Remedy("commit and push it, stash it, or leave out --pr")
	}
	return nil
}

// Push sends one commit as a branch, with the user's own git and credentials. It may be repeated.
func (o Origin) Push(ctx context.Context, to, commit, branch string) error {
	_, err := git{dir: o.Root}.run(ctx, "push", "--quiet", "--no-follow-tags", "--", to, commit+":refs/heads/"+branch)
	return err
}

// TryPush asks a remote, or an address, whether it would let the user's git push a new branch. It sends nothing.
func (o Origin) TryPush(ctx context.Context, to string) error {
	ctx, cancel := context.WithTimeout(ctx, time.Minute)
	defer cancel()
	_, err := git{dir: o.Root}.run(ctx, "push", "--dry-run", "--quiet", "--no-follow-tags", "--", to, o.Head+":refs/heads/hydra/fix-probe")
	return err
}
