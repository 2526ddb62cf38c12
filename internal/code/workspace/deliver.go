package workspace

import (
	"context"
	"strings"
	"time"

	"hydranet/internal/fault"
)

// CreateBranch adds one branch to the user's repository, and may be repeated. It returns the commit of the branch that
// has the files of tip, also if an earlier delivery made it at another time, and the user has built on it since.
func (o Origin) CreateBranch(ctx context.Context, branch, tip string) (string, error) {
	g, ref := git{dir: o.Root, env: identity(time.Now())}, "refs/heads/"+branch
	if _, err := g.commit(ctx, ref); err != nil {
		_, err = g.run(ctx, "update-ref", ref, tip, "")
		return tip, err
	}
	tree, _ := g.line(ctx, "rev-parse", tip+"^{tree}")
	// What lies below tip is left out: a fix that reverts a commit has the files of an ancestor.
	commits, err := g.line(ctx, "rev-list", "--max-count=1000", "--format=%H %T", ref, "--not", tip+"^@")
	found := ""
	for line := range strings.SplitSeq(commits, "\n") {
		if commit, has := strings.CutSuffix(line, " "+tree); has {
			found = commit // the oldest, below any of the user's
		}
	}
	if found == "" && err == nil {
		err = fault.New("there is a branch %s already, with other files", branch).Remedy("rename it: git branch -m %s NEW-NAME", branch)
	}
	return found, err
}
