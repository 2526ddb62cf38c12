package runs

import (
	"hydranet/internal/store"
	"hydranet/internal/workspace"
)

// Diff is what a checkpoint changes of the checkout that the run began with.
type Diff struct {
	Run    string   `json:"run"`
	Commit string   `json:"commit"`
	Files  []string `json:"files"`
	// Patch is what `git apply` takes, and Text the same without the content of binary files.
	Patch string `json:"diff"`
	Text  string `json:"-"`
}

// DiffAt computes it, in process.
func DiffAt(run store.Run, commit string) (Diff, error) {
	diff := Diff{Run: run.ID, Commit: commit}
	manifest, err := run.Manifest()
	if err != nil {
		return diff, err
	}
	repo, err := workspace.Open(run.RepoDir())
	if err != nil {
		return diff, err
	}
	defer repo.Close()
	at, _, err := repo.ReadCheckpoint(commit)
	if err != nil {
		return diff, err
	}
	base := manifest.Origin.Base.Tree
	changes, err := repo.Changes(base, at.Tree)
	if err != nil {
		return diff, err
	}
	diff.Files = workspace.Paths(changes)
	if diff.Patch, err = repo.Patch(base, at.Tree); err != nil {
		return diff, err
	}
	diff.Text, err = repo.Diff(base, at.Tree)
	return diff, err
}
