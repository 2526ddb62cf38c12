package workspace

import (
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/go-git/go-git/v5/plumbing"
	"github.com/go-git/go-git/v5/plumbing/object"

	"hydranet/internal/contract"
	"hydranet/internal/disk"
)

const (
	baseRef = "refs/heads/base"
	// prunedRefs keep the checkpoints of pruned branches, so that they can still be shown and forked.
	prunedRefs = "refs/pruned/"
	// metadataTrailer carries a checkpoint's metadata as JSON; the number is its format.
	metadataTrailer = "Hydra-Checkpoint-1: "

	authorName  = "HydraNet"
	authorEmail = "hydra@localhost"
)

func signature(when time.Time) object.Signature {
	return object.Signature{Name: authorName, Email: authorEmail, When: when.UTC()}
}

// Checkpoint commits a tree to an attempt's branch. The branch moves last, so a crash leaves it at the old checkpoint or
// the new. A repeat may come with another time, and then gets the commit that was made first.
func (r *Repository) Checkpoint(in contract.CheckpointInput) (string, error) {
	metadata, err := json.Marshal(in.Saved)
	if err != nil {
		return "", err
	}
	subject := strings.Join(strings.Fields(strings.ReplaceAll(in.Saved.Action, "\x00", "")), " ")
	wanted := &object.Commit{
		Author: signature(in.Time), Committer: signature(in.Time),
		Message:  fmt.Sprintf("%s\n\nHydra-Attempt: %d\n%s%s\n", subject, in.Attempt, metadataTrailer, metadata),
		TreeHash: plumbing.NewHash(in.Tree), ParentHashes: []plumbing.Hash{plumbing.NewHash(in.Parent)},
	}
	r.checkpointing.Lock()
	defer r.checkpointing.Unlock()
	branch := "refs/heads/" + contract.AttemptBranch(in.Attempt)
	if tip, made := r.holds(branch, wanted); made {
		return tip, nil
	}
	commit, err := r.write(func(to sink) (plumbing.Hash, error) { return putEncoded(to, wanted) })
	if err != nil {
		return "", err
	}
	return commit.String(), r.move(branch, in.Parent, commit.String())
}

// holds reports whether a branch's tip is a commit but for its time.
func (r *Repository) holds(branch string, commit *object.Commit) (tip string, same bool) {
	text, _ := os.ReadFile(filepath.Join(r.dir, branch)) // move reports a ref that cannot be read
	if tip = strings.TrimSpace(string(text)); !plumbing.IsHash(tip) || tip == commit.ParentHashes[0].String() {
		return tip, false
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	var found object.Commit
	return tip, r.decode(plumbing.NewHash(tip), &found) == nil &&
		found.Message == commit.Message && found.TreeHash == commit.TreeHash && slices.Equal(found.ParentHashes, commit.ParentHashes)
}

// ReadCheckpoint returns a commit's tree and the metadata in its message, of which the base has none.
func (r *Repository) ReadCheckpoint(commit string) (contract.Position, contract.Saved, error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	saved := contract.Saved{Commit: commit}
	var found object.Commit
	err := r.decode(plumbing.NewHash(commit), &found)
	if err != nil {
		return contract.Position{}, saved, err
	}
	if _, metadata, has := strings.Cut(found.Message, "\n"+metadataTrailer); has {
		err = json.Unmarshal([]byte(metadata), &saved)
	}
	return contract.Position{Commit: commit, Tree: found.TreeHash.String()}, saved, err
}

// move is a compare-and-swap that may be repeated: it creates the ref, moves it from old, or finds it moved.
func (r *Repository) move(ref, old, to string) error {
	r.refs.Lock()
	defer r.refs.Unlock()
	path := filepath.Join(r.dir, ref)
	current, err := os.ReadFile(path)
	switch at := strings.TrimSpace(string(current)); {
	case err != nil && !errors.Is(err, fs.ErrNotExist):
		return &disk.Damage{Path: path, Cause: err, Remedy: "remove it, and the run writes it again"}
	case at == to:
		return nil
	case plumbing.IsHash(at) && at != old:
		return &disk.Damage{Path: path, Cause: fmt.Errorf("it is at %s, not at %s", at, old), Remedy: "remove it, and the run writes it again"}
	}
	temp := filepath.Join(r.dir, "tmp", "ref")
	if err := errors.Join(os.WriteFile(temp, []byte(to+"\n"), 0o600), os.MkdirAll(filepath.Dir(path), 0o700)); err != nil {
		return err
	}
	if err := disk.Sync(temp); err != nil {
		return err
	}
	if err := r.rename(temp, path); err != nil {
		return err
	}
	return disk.Sync(filepath.Dir(path))
}

// Prune hides every attempt's branch but one.
func (r *Repository) Prune(keep int) error {
	r.refs.Lock()
	defer r.refs.Unlock()
	branches, _ := fs.Glob(os.DirFS(r.dir), "refs/heads/hydra/attempt-*") // only a malformed pattern fails
	hidden := filepath.Join(r.dir, prunedRefs)
	if err := os.MkdirAll(hidden, 0o700); err != nil {
		return err
	}
	for _, branch := range branches {
		if strings.HasSuffix(branch, contract.AttemptBranch(keep)) {
			continue
		}
		if err := r.rename(filepath.Join(r.dir, branch), filepath.Join(hidden, filepath.Base(branch))); err != nil {
			return err
		}
	}
	return disk.Sync(hidden)
}
