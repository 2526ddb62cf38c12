package runs

import (
	"context"
	"regexp"

	"hydranet/internal/code/workspace"
	"hydranet/internal/runs/store"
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

var wholeCommit = regexp.MustCompile(`^[0-9a-f]{40}$`)

// Diff compares two checkpoints, named as for Report.Resolve. By default they are the base and Report.Latest.
func (s History) Diff(ctx context.Context, run store.Run, from, at string) (Diff, error) {
	// Whole commits need no history, which is slow to read for a long run.
	if wholeCommit.MatchString(at) && (from == "" || wholeCommit.MatchString(from)) {
		if diff, err := diffBetween(run, from, at); err == nil {
			return diff, nil
		}
	}
	report, err := s.Report(ctx, run)
	if err != nil {
		return Diff{}, err
	}
	if at == "" {
		at = report.Latest()
	} else if at, err = report.Resolve(at); err != nil {
		return Diff{}, err
	}
	if from != "" {
		if from, err = report.Resolve(from); err != nil {
			return Diff{}, err
		}
	}
	diff, err := diffBetween(run, from, at)
	if report.offered[report.Awaiting] == at {
		diff.Commit = report.Awaiting // the id that an approval must name
	}
	return diff, err
}

// DiffAt compares a commit with the base, in process.
func DiffAt(run store.Run, commit string) (Diff, error) { return diffBetween(run, "", commit) }

func diffBetween(run store.Run, from, commit string) (Diff, error) {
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
	if from != "" {
		earlier, _, err := repo.ReadCheckpoint(from)
		if err != nil {
			return diff, err
		}
		base = earlier.Tree
	}
	changes, err := repo.Changes(base, at.Tree)
	if err != nil {
		return diff, err
	}
	diff.Files = append([]string{}, workspace.Paths(changes)...)
	if diff.Patch, err = repo.Patch(base, at.Tree); err != nil {
		return diff, err
	}
	diff.Text, err = repo.Diff(base, at.Tree)
	return diff, err
}
