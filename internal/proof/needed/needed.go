// Package needed decides which of the user's untracked files a fix needs: those without which its tests no longer pass.
package needed

import (
	"errors"
	"slices"
	"strings"

	"hydranet/internal/contract"
	"hydranet/internal/lang"
	"hydranet/internal/proof/testreport"
	"hydranet/internal/proof/verdict"
)

// ErrEnough may be returned by a trial, to end the search with what it has found.
var ErrEnough = errors.New("there is no time for another trial")

// maxTrials bounds the test runs for a project of which hundreds of files are untracked, and needed.
const maxTrials = 48

// Spare returns the files that can all be left out together, and holds was last true of exactly those.
// It asks once if none is needed but the known ones, and otherwise splits the files by folder, then by halves.
func Spare(files, known []string, holds func(without []string) (bool, error)) (spare []string, err error) {
	var queue [][]string
	if rest := slices.DeleteFunc(slices.Sorted(slices.Values(files)), func(name string) bool { return slices.Contains(known, name) }); len(rest) > 0 {
		queue = append(queue, rest)
	}
	// A file is asked about once more at the end: a test may have failed by chance, or only a file that has gone since needed it.
	var again [][]string
	for trials, final := 0, false; trials < maxTrials; trials++ {
		if len(queue) == 0 && !final {
			queue, final = again, true
		}
		if len(queue) == 0 {
			break
		}
		group := queue[0]
		queue = queue[1:]
		without := slices.Sorted(slices.Values(slices.Concat(spare, group)))
		switch held, err := holds(without); {
		case errors.Is(err, ErrEnough):
			return spare, nil
		case err != nil:
			return nil, err
		case held:
			spare = without
		case len(group) > 1:
			at := middle(group)
			queue = append(queue, group[:at], group[at:])
		case !final:
			again = append(again, group)
		}
	}
	return spare, nil
}

// middle is where to split sorted paths: between the outermost entries in which they differ, so that a folder stays whole.
func middle(paths []string) int {
	for depth := 1; ; depth++ {
		entry := func(i int) []string {
			parts := strings.Split(paths[i], "/")
			return parts[:min(depth, len(parts))]
		}
		var borders []int
		for i := 1; i < len(paths); i++ {
			if !slices.Equal(entry(i-1), entry(i)) {
				borders = append(borders, i)
			}
		}
		if len(borders) > 0 {
			return borders[len(borders)/2]
		}
	}
}

// ProofFiles are the files of the tests that prove a fix. They are needed without a trial.
func ProofFiles(d verdict.Decision) (files []string) {
	for _, run := range d.Runs {
		for _, c := range run.Report.Cases {
			if c.File != "" && slices.Contains(d.Fixed, c.ID) {
				files = append(files, c.File)
			}
		}
	}
	return files
}

// Holds reports whether a command shows as much without some files as it did with them. Only the tests of those very
// files may be gone, and not the ones that prove the fix.
func Holds(proof contract.Proof, with, without testreport.Report, leftOut []string) bool {
	before, after := byID(with), byID(without)
	flaky, stays := false, false
	for id, was := range before {
		now, still := after[id]
		switch gone := !still && (was.File == "" || slices.Contains(leftOut, was.File)); {
		case gone && !slices.Contains(proof.Fixed, id):
			continue
		case slices.Contains(proof.Flaky, id):
			flaky = flaky || now.Broken()
		case was.Status == lang.Passed && now.Status != lang.Passed:
			return false
		}
		stays = true
	}
	for id, now := range after {
		if now.Broken() && !before[id].Broken() && !slices.Contains(proof.Flaky, id) {
			return false
		}
	}
	// A suite that had only the user's own untracked tests is empty now, which many runners take for a failure.
	if len(before) > 0 && !stays && len(after) == 0 && without.Problem == testreport.NoTests {
		return true
	}
	return (without.Problem == "" || with.Problem != "") && (without.ExitCode == 0 || with.ExitCode != 0 || without.Policy || flaky)
}

func byID(report testreport.Report) map[string]lang.Case {
	cases := make(map[string]lang.Case, len(report.Cases))
	for _, c := range report.Cases {
		cases[c.ID] = c
	}
	return cases
}
