package workspace

import (
	"context"
	"errors"
	"fmt"
	"os"

	"github.com/go-git/go-git/v5/plumbing/filemode"
)

var (
	// ErrElsewhere means that a folder is not, or is no longer, the repository that a run began in.
	ErrElsewhere = errors.New("the run's repository is not there")
	// ErrStartGone means that history was rewritten, and HEAD has other files than the run began with.
	ErrStartGone = errors.New("the commit that the run began at is gone")
)

const restoredMessage = `The files as the run found them

The commit that the run began at is gone. This one puts its files back,
since the fix was tested on them. It is not part of the fix.
`

// CanReceive fails with ErrElsewhere unless origin's Root is a repository that a result can be delivered to.
func (r *Repository) CanReceive(ctx context.Context, origin Origin) error {
	_, _, err := r.findStart(ctx, origin)
	return err
}

// findStart returns the commit that a result branch begins at: the run's own, or HEAD if that is gone. restore then
// leads from HEAD to the committed files that the run began with.
func (r *Repository) findStart(ctx context.Context, origin Origin) (start string, restore []Change, err error) {
	g := git{dir: origin.Root}
	if root, err := g.line(ctx, "rev-parse", "--show-toplevel"); err != nil || !sameFolder(root, origin.Root) {
		return "", nil, fmt.Errorf("%w: %s is no git checkout that can be read", ErrElsewhere, origin.Root)
	}
	if _, err := g.commit(ctx, origin.Head); err == nil {
		return origin.Head, nil, nil
	}
	unrelated := fmt.Errorf("%w: %s has neither the commit %.12s nor most of its files", ErrElsewhere, origin.Root, origin.Head)
	if start, err = g.commit(ctx, "HEAD"); err != nil {
		return "", nil, unrelated
	}
	head, err := g.recorded(ctx, start)
	if err != nil {
		return "", nil, err
	}
	copied, err := r.Files(origin.Base.Tree)
	if err != nil {
		return "", nil, err
	}
	uncommitted := setOf(origin.Uncommitted)
	committed := func(name string) bool {
		return !uncommitted[name] && !origin.InSubmodule(name) && !origin.OutsideSlice(name)
	}
	now := map[string]recorded{}
	for _, entry := range head {
		now[entry.path] = entry
	}
	shared, total := 0, 0
	for _, file := range copied {
		entry, has := now[file.Path]
		if delete(now, file.Path); !committed(file.Path) {
			continue
		}
		if total++; has {
			shared++
		}
		if entry.id != file.Hash.String() || entry.mode != file.Mode {
			restore = append(restore, Change{Path: file.Path, After: file.Entry})
		}
	}
	for name, entry := range now {
		if committed(name) && entry.mode != filemode.Submodule {
			restore = append(restore, Change{Path: name})
		}
	}
	if 2*shared < total {
		return "", nil, unrelated
	}
	return start, restore, nil
}

func sameFolder(a, b string) bool {
	first, firstErr := os.Stat(a)
	second, secondErr := os.Stat(b)
	return firstErr == nil && secondErr == nil && os.SameFile(first, second)
}
