package proof

import (
	"context"
	"path"
	"regexp"
	"slices"
	"strings"

	"hydranet/internal/code/workspace"
	"hydranet/internal/lang"
	"hydranet/internal/lang/languages"
	"hydranet/internal/proof/testreport"
	"hydranet/internal/proof/verdict"
	"hydranet/internal/sandbox/environment"
)

// patch is a tree's difference from the base, sorted by trust.
type patch struct {
	verdict.Patch
	changes []workspace.Change
	files   map[string]lang.Change
}

// Classify says what a tree does to the base's tests, going by the files' names and the test commands.
func (p *Prover) Classify(ctx context.Context, tree string) (verdict.Patch, error) {
	sorted, err := p.classify(tree, []string{p.Settings.Test}, nil, nil)
	if err == nil {
		err = ctx.Err()
	}
	return sorted.Patch, err
}

// classify knows as tests the files of the cases too, and as hooks the scripts of the commands.
func (p *Prover) classify(tree string, commands []string, cases []lang.Case, approved []string) (patch, error) {
	repo := p.Executor.Repo
	changes, err := repo.Changes(p.base(), tree)
	if err != nil {
		return patch{}, err
	}
	described, err := p.changes(tree)
	if err != nil {
		return patch{}, err
	}
	protection := verdict.Protection{
		Base: repo.FS(p.base()), Allowed: slices.Concat(p.Settings.AllowTestChange, approved), Manifest: environment.DeclaresDependencies,
	}
	protection.InTests, protection.InSource = p.mentions(described)
	for _, c := range cases {
		protection.Known = append(protection.Known, c.File)
	}
	protection.Known = slices.Compact(protection.Known)
	for _, command := range commands {
		dir, rest := testreport.Folder(command)
		protection.Scripts = p.scripts(protection.Scripts, dir, rest, true)
	}
	sorted := patch{Patch: verdict.Classify(described, protection), changes: changes, files: map[string]lang.Change{}}
	for _, c := range described {
		sorted.files[c.Path] = c
	}
	return sorted, nil
}

// changes returns the files in which a tree differs from the base, with their contents.
func (p *Prover) changes(tree string) (described []lang.Change, _ error) {
	changes, err := p.Executor.Repo.Changes(p.base(), tree)
	if err != nil {
		return nil, err
	}
	for _, change := range changes {
		c := lang.Change{Path: change.Path}
		if c.Before, err = content(p.Executor.Repo, change.Before); err != nil {
			return nil, err
		}
		if c.After, err = content(p.Executor.Repo, change.After); err != nil {
			return nil, err
		}
		described = append(described, c)
	}
	return described, nil
}

var (
	shellWord = regexp.MustCompile(`[^\s;&|()'"<>=,]+`)
	// runsNext is a word after which a source file is a script to run, and not an argument such as the code to cover.
	runsNext = regexp.MustCompile(`^(python[\d.]*|node|tsx|run|-r|--require|--import|-c|--config)$`)
	// scriptName tells a script that runs tests from a program that is being tested.
	scriptName = regexp.MustCompile(`(?i)test|check|spec|manage\.py|setup|^run`)
)

// scripts adds the files that a command runs or configures its runner with, and those that they run in turn.
func (p *Prover) scripts(found []string, dir, command string, given bool) []string {
	words := shellWord.FindAllString(command, -1)
	for i, word := range words {
		names := []string{word}
		switch word {
		case "make":
			names = []string{"Makefile", "GNUmakefile", "makefile"}
		case "npm", "pnpm", "yarn":
			// Its language judges the manifest itself.
			if manifest := path.Join(dir, "package.json"); given {
				found = p.scripts(found, dir, string(p.read(p.base(), manifest)), false)
			}
		}
		for _, name := range names {
			name = path.Join(dir, name)
			isCode := languages.Of(name) != nil
			runs := i == 0 || runsNext.MatchString(path.Base(words[i-1]))
			if isCode && !runs || (isCode || !given) && !scriptName.MatchString(path.Base(name)) || environment.DeclaresDependencies(name) || slices.Contains(found, name) {
				continue
			}
			if text := p.read(p.base(), name); text != nil || word == "make" {
				if found = append(found, name); !isCode && (word == "make" || strings.HasPrefix(string(text), "#!") || path.Ext(name) == ".sh") {
					found = p.scripts(found, dir, string(text), false)
				}
			}
		}
	}
	return found
}

// tree returns the base with only some of the patch's files. Of one that mixes code and tests, it takes a half.
func (p *Prover) tree(sorted patch, wanted []string, half func(verdict.Halves) []byte) (string, error) {
	tree, err := p.Executor.Repo.With(p.base(), slices.DeleteFunc(slices.Clone(sorted.changes), func(c workspace.Change) bool {
		return !slices.Contains(wanted, c.Path)
	}))
	contents := map[string][]byte{}
	for name, halves := range sorted.Mixed {
		contents[name] = half(halves)
	}
	if err != nil {
		return "", err
	}
	return p.with(tree, contents)
}

// with returns a tree in which some files have other contents.
func (p *Prover) with(tree string, contents map[string][]byte) (string, error) {
	if len(contents) == 0 {
		return tree, nil
	}
	return p.Executor.Repo.WithContents(tree, contents)
}
