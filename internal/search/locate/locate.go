// Package locate ranks the functions that may hold a bug, by what the failing tests run, by their stack trace, by
// retrieval, and by the commit that broke them.
package locate

import (
	"cmp"
	"context"
	"io/fs"
	"maps"
	"slices"

	"hydranet/internal/code/index"
	"hydranet/internal/code/retrieval"
	"hydranet/internal/code/workspace"
	"hydranet/internal/contract"
	"hydranet/internal/lang/languages"
	"hydranet/internal/proof"
	"hydranet/internal/proof/verdict"
	"hydranet/internal/search/reaper"
)

// probedBytes bounds the source code that gets probes, since all of it is parsed, and compiled again.
const probedBytes = 2 << 20

// Shortlist asks retrieval for the files that the failing tests and the issue point at.
func Shortlist(ctx context.Context, engine *retrieval.Engine, prover *proof.Prover, b proof.Baseline) ([]retrieval.Lead, error) {
	origin := prover.Executor.Origin
	source, err := retrieval.OpenTree(prover.Executor.Repo, origin.Base.Tree)
	if err != nil {
		return nil, err
	}
	q := retrieval.Query{Issue: prover.Issue, Failure: b.Target.Output, Repository: origin.Root}
	for i, test := range prover.FailingTests(origin.Base.Tree, b, *b.Target) {
		if i == 0 {
			q.Issue, q.Failure = cmp.Or(q.Issue, test.ID), ""
		}
		q.Issue, q.Failure = q.Issue+"\n```\n"+test.Text+"\n```\n", q.Failure+test.Message+"\n"
	}
	return engine.Leads(ctx, source, q, probedBytes)
}

// Result is a ranking, with the tests that it is for.
type Result struct {
	proof.Coverage `json:"-"`
	Test           string `json:"test"`
	// Suspects leaves out a function for which nothing speaks.
	Suspects []Ranked `json:"suspects"`
}

// Locate runs the failing tests on a tree, and ranks the functions of the shortlist.
func Locate(ctx context.Context, prover *proof.Prover, b proof.Baseline, in contract.LocateInput, leads []retrieval.Lead) (result Result, err error) {
	repo := prover.Executor.Repo
	blamed, err := changedFunctions(ctx, repo, in.Culprit)
	if err != nil {
		return result, err
	}
	var paths []string
	for _, name := range slices.Sorted(maps.Keys(blamed)) {
		if !slices.ContainsFunc(leads, func(lead retrieval.Lead) bool { return lead.Path == name }) {
			leads = append(leads, retrieval.Lead{Path: name})
		}
	}
	for _, lead := range leads {
		paths = append(paths, lead.Path)
	}
	if result.Coverage, err = prover.Cover(ctx, in.Tree, b, paths); err != nil {
		return result, err
	}
	var files []File
	for _, lead := range leads {
		content, missing := fs.ReadFile(repo.FS(in.Tree), lead.Path)
		if missing != nil || verdict.IsTest(lead.Path) {
			continue
		}
		parsed, err := index.Parse(ctx, lead.Path, content)
		if err != nil {
			return result, err
		}
		// Tests inside the file are no suspects. They stay in the list, since a symbol names its parent by position.
		inTest := languages.InTestCode(lead.Path, content)
		for i, s := range parsed.Symbols {
			if inTest(s.NameLine) {
				parsed.Symbols[i].Kind = ""
			}
		}
		files = append(files, File{
			Lead: lead, Symbols: parsed.Symbols, Blamed: blamed[lead.Path],
			Failing: result.Failing[lead.Path], Common: result.Common[lead.Path], Passing: result.Passing[lead.Path], Loading: result.Loading[lead.Path],
		})
	}
	result.Test, result.Suspects = prover.Settings.Test, Rank(files, result.Tests)
	return result, nil
}

// changedFunctions lists, by file, the definitions that the culprit changed.
func changedFunctions(ctx context.Context, repo *workspace.Repository, culprit contract.Culprit) (map[string][]string, error) {
	if culprit.Passes == "" {
		return nil, nil
	}
	changes, err := repo.Changes(culprit.Passes, culprit.Fails)
	changed := map[string][]string{}
	for _, change := range changes {
		before, after, err := repo.Contents(change)
		if err != nil {
			return nil, err
		}
		for _, hunk := range reaper.Hunks(ctx, change.Path, before, after) {
			changed[change.Path] = append(changed[change.Path], hunk.Symbol)
		}
	}
	return changed, err
}
