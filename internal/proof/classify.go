package proof

import (
	"bytes"
	"context"
	"path"
	"slices"
	"strings"

	"hydranet/internal/proof/testreport"
	"hydranet/internal/proof/verdict"
	"hydranet/internal/workspace"
)

// patch is a tree's difference from the base, sorted by trust.
type patch struct {
	verdict.Patch
	changes []workspace.Change
}

// Classify says what a tree does to the base's tests, going by the files' names and the test commands.
func (p *Prover) Classify(ctx context.Context, tree string) (verdict.Patch, error) {
	sorted, err := p.classify(ctx, tree, Baseline{}, nil)
	return sorted.Patch, err
}

func (p *Prover) classify(ctx context.Context, tree string, b Baseline, approved []string) (patch, error) {
	repo := p.Executor.Repo
	changes, err := repo.Changes(p.base(), tree)
	if err != nil {
		return patch{}, err
	}
	var cases []testreport.Case
	for _, report := range []*testreport.Report{b.Target, b.Whole} {
		if report != nil {
			cases = append(cases, report.Cases...)
		}
	}
	protection := verdict.Protection{
		Known:     knownTests(cases, p.Settings.Test+" "+b.Suite),
		Doctested: verdict.Doctested(cases),
		Allowed:   slices.Concat(p.Settings.AllowTestChange, approved),
		OwnRunner: func(name string) bool {
			folder, _ := repo.Lookup(p.base(), path.Join(path.Dir(name), "__init__.py"))
			return folder.Exists()
		},
	}
	protection.InTests = func(text string) bool {
		return slices.ContainsFunc(protection.Known, func(name string) bool {
			entry, _ := repo.Lookup(p.base(), name)
			if !verdict.IsRunnable(name) || !entry.Exists() {
				return false
			}
			test, _ := repo.Content(entry)
			return bytes.Contains(test, []byte(text))
		})
	}
	var described []verdict.Change
	for _, change := range changes {
		c := verdict.Change{Path: change.Path}
		if c.Before, err = content(repo, change.Before); err != nil {
			return patch{}, err
		}
		if c.After, err = content(repo, change.After); err != nil {
			return patch{}, err
		}
		c.Extends = c.Before != nil && verdict.IsRunnable(c.Path) && verdict.Extends(ctx, c.Path, c.Before, c.After)
		described = append(described, c)
	}
	return patch{verdict.Classify(described, protection), changes}, ctx.Err()
}

// content is nil only for no file, never for an empty one.
func content(repo *workspace.Repository, entry workspace.Entry) ([]byte, error) {
	if !entry.Exists() {
		return nil, nil
	}
	data, err := repo.Content(entry)
	return append([]byte{}, data...), err
}

// knownTests are the files that held tests in the baseline, and those that the commands run.
func knownTests(cases []testreport.Case, commands string) []string {
	var files []string
	for _, word := range strings.FieldsFunc(commands, func(r rune) bool { return strings.ContainsRune(" \t\n;&|()'\"<>=", r) }) {
		name, _, _ := strings.Cut(word, "::")
		if files = append(files, path.Clean(name)); name == "make" {
			files = append(files, "Makefile", "GNUmakefile", "makefile")
		}
	}
	for _, c := range cases {
		files = append(files, c.File)
	}
	slices.Sort(files)
	return slices.Compact(files)
}

// tree returns the base with only some of the patch's files.
func (p *Prover) tree(sorted patch, groups ...[]string) (string, error) {
	wanted := slices.Concat(groups...)
	return p.Executor.Repo.With(p.base(), slices.DeleteFunc(slices.Clone(sorted.changes), func(c workspace.Change) bool {
		return !slices.Contains(wanted, c.Path)
	}))
}
