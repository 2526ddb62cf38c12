package workspace

import (
	"context"
	"strings"

	"github.com/go-git/go-git/v5/plumbing"
	"github.com/go-git/go-git/v5/plumbing/object"
)

// Subjects returns those of the latest commits up to Head, without merges and bots. With paths, only commits that
// changed one of them count. There are none if the commit is gone.
func (o Origin) Subjects(ctx context.Context, paths ...string) []string {
	args := []string{"--literal-pathspecs", "log", "-z", "--max-count=50", "--no-merges", "--no-show-signature", "--no-follow", "--encoding=UTF-8", "--format=%an%n%s", o.Head, "--"}
	commits, _ := git{dir: o.Root}.list(ctx, append(args, paths...)...)
	var subjects []string
	for _, commit := range commits {
		if author, subject, _ := strings.Cut(commit, "\n"); !strings.HasSuffix(author, "[bot]") {
			subjects = append(subjects, subject)
		}
	}
	return subjects
}

// LatestAction returns the rest of the nearest checkpoint's action that begins with prefix, from a commit back to the base.
func (r *Repository) LatestAction(commit, prefix string) (string, error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	for at := plumbing.NewHash(commit); ; {
		var found object.Commit
		if err := r.decode(at, &found); err != nil || len(found.ParentHashes) == 0 {
			return "", err
		}
		subject, _, _ := strings.Cut(found.Message, "\n")
		if rest, has := strings.CutPrefix(subject, prefix); has {
			return rest, nil
		}
		at = found.ParentHashes[0]
	}
}
