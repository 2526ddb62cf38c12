package workspace

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"

	"hydranet/internal/disk"
)

// ErrCommitLost means that a kept commit cannot be put back, so that its changes need a new one.
var ErrCommitLost = errors.New("the approved commit cannot be delivered")

// kept holds commits that no ref of the user's repository leads to. `git gc` may remove those, and a signed one cannot
// be made a second time.
type kept struct {
	Version int
	Commits
	// Pack has every object that the commits add to Start.
	Pack []byte
}

const keptVersion = 1

func (r *Repository) keptPath(commit string) string {
	return filepath.Join(r.dir, "kept", commit+".json")
}

// Keep stores commits that have no branch yet beside the run's own, for PutBack.
func (r *Repository) Keep(ctx context.Context, origin Origin, made Commits) error {
	wanted := git{dir: origin.Root}.with([]byte(made.Commit + "\n^" + made.Start + "\n"))
	pack, err := wanted.run(ctx, "pack-objects", "--quiet", "--revs", "--stdout", "--no-use-bitmap-index")
	if err != nil {
		return err
	}
	return disk.WriteJSON(r.keptPath(made.Commit), kept{keptVersion, made, pack})
}

// PutBack makes sure that the user's repository, which may be another clone by now, has a commit that was kept.
func (r *Repository) PutBack(ctx context.Context, origin Origin, commit string) (Commits, error) {
	if err := r.CanReceive(ctx, origin); err != nil {
		return Commits{}, err
	}
	var k kept
	if data, err := os.ReadFile(r.keptPath(commit)); err != nil || json.Unmarshal(data, &k) != nil || k.Commit != commit {
		return Commits{}, fmt.Errorf("%w: %s cannot be read", ErrCommitLost, r.keptPath(commit))
	}
	g := git{dir: origin.Root}
	if _, err := g.commit(ctx, k.Start); err != nil {
		return Commits{}, fmt.Errorf("%w: %s no longer has %.12s, which it is built on", ErrCommitLost, origin.Root, k.Start)
	}
	if _, err := g.with(k.Pack).run(ctx, "unpack-objects", "-q", "-n"); err != nil {
		return Commits{}, fmt.Errorf("%w: %s is damaged", ErrCommitLost, r.keptPath(commit))
	}
	_, err := g.with(k.Pack).run(ctx, "unpack-objects", "-q")
	return k.Commits, err
}
