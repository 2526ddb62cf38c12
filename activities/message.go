package activities

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/aymanbagabas/go-udiff"

	"hydranet/internal/code/commitmsg"
	"hydranet/internal/code/index"
	"hydranet/internal/code/workspace"
	"hydranet/internal/contract"
	"hydranet/internal/lang/structure"
	"hydranet/internal/proof/verdict"
)

// commitMessage writes the message of a fix. Where the model gave no account, the attempt's hypothesis is the cause,
// and the subject names what changed. The same outcome always gives the same message.
func (s *files) commitMessage(ctx context.Context, origin workspace.Origin, outcome contract.Outcome) (string, error) {
	proof, account := outcome.Proof, outcome.Proof.Account
	sources, places, err := s.changedPlaces(ctx, outcome.Result.Tree)
	if err != nil {
		return "", err
	}
	hypothesis, err := s.repo.LatestAction(outcome.Result.Commit, contract.HypothesisLabel)
	if err != nil {
		return "", err
	}
	m := commitmsg.Message{
		Subject:  cmp.Or(account.Subject, "Fix "+enumerate(places, 2)),
		Trailers: []string{contract.RunTrailer + s.run.ID, "Hydra-Verdict: " + string(outcome.Verdict)},
	}
	if account.Cause == "" {
		if account.Cause = "Reported: " + s.manifest.Input.Task.Title; hypothesis != "" && hypothesis != contract.NoHypothesis && !strings.HasPrefix(hypothesis, contract.LeftToAgent) {
			account.Cause = strings.TrimRight(account.Cause, ".") + ". Suspected cause: " + hypothesis
		}
	}
	m.Paragraphs = []string{account.Cause, cmp.Or(account.Change, "This changes "+enumerate(places, 8)+".")}
	if account.Caveats != "" {
		m.Paragraphs = append(m.Paragraphs, "Caveats: "+account.Caveats)
	}
	for _, test := range proof.Fixed {
		m.Facts = append(m.Facts, "Failed before, passes now: "+test)
	}
	if proof.MoreFixed > 0 {
		m.Facts = append(m.Facts, fmt.Sprintf("So do %d more tests.", proof.MoreFixed))
	}
	for _, reason := range proof.Reasons {
		m.Facts = append(m.Facts, "Not proved: "+reason)
	}
	return m.Format(commitmsg.Learn(origin.Subjects(ctx), origin.Subjects(ctx, sources...))), nil
}

// changedPlaces returns the files that a tree changes, without its tests if there are others. Each place is one of those
// files, with the definitions that change in it: "median in stats.py".
func (s *files) changedPlaces(ctx context.Context, tree string) (sources, places []string, err error) {
	var tests []string
	err = s.eachChange(s.base(), tree, func(change workspace.Change, before, after []byte) {
		if verdict.IsTest(change.Path) {
			tests = append(tests, change.Path)
			return
		}
		place := path.Base(change.Path)
		if names := changedDefinitions(ctx, change.Path, before, after); len(names) > 0 {
			place = enumerate(names, 2) + " in " + place
		}
		sources, places = append(sources, change.Path), append(places, place)
	})
	if len(sources) == 0 {
		return tests, tests, err
	}
	return sources, places, err
}

// changedDefinitions names the innermost definitions of a file's old content that hold a change.
func changedDefinitions(ctx context.Context, name string, before, after []byte) (names []string) {
	parsed, _ := index.Parse(ctx, name, before) // the file's name will do
	for _, edit := range udiff.Lines(string(before), string(after)) {
		line := 1 + bytes.Count(before[:edit.Start], []byte("\n"))
		for _, symbol := range slices.Backward(parsed.Symbols) {
			if symbol.Kind == structure.Variable && symbol.Parent >= 0 || line < symbol.StartLine || line > symbol.EndLine || line == symbol.StartLine && edit.Start == edit.End {
				continue
			}
			if !slices.Contains(names, symbol.Name) {
				names = append(names, symbol.Name)
			}
			break
		}
	}
	return names
}

// enumerate joins at most that many names, and counts the rest.
func enumerate(names []string, most int) string {
	if len(names) > most {
		return fmt.Sprintf("%s and %d more", strings.Join(names[:most-1], ", "), len(names)-most+1)
	} else if last := len(names) - 1; last > 0 {
		return strings.Join(names[:last], ", ") + " and " + names[last]
	}
	return strings.Join(names, "")
}
