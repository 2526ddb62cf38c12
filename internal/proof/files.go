package proof

import (
	"bytes"
	"regexp"
	"slices"
	"sync"

	"hydranet/internal/code/workspace"
	"hydranet/internal/lang"
	"hydranet/internal/lang/languages"
	"hydranet/internal/lang/syntax"
	"hydranet/internal/proof/verdict"
)

// files lists those of a tree's paths that are wanted.
func (p *Prover) files(tree string, wanted func(name string) bool) (names []string, err error) {
	files, err := p.Executor.Repo.Files(tree)
	for _, file := range files {
		if wanted(file.Path) {
			names = append(names, file.Path)
		}
	}
	return names, err
}

// read returns a file's content, and nil if the tree has no such file. A damaged store shows when the tree is run.
func (p *Prover) read(tree, name string) []byte {
	entry, _ := p.Executor.Repo.Lookup(tree, name)
	if entry.IsDir() {
		return nil
	}
	data, _ := content(p.Executor.Repo, entry)
	return data
}

// content is nil only for no file, never for an empty one.
func content(repo *workspace.Repository, entry workspace.Entry) ([]byte, error) {
	if !entry.Exists() {
		return nil, nil
	}
	data, err := repo.Content(entry)
	return append([]byte{}, data...), err
}

// finder returns a function that names the first of the wanted files to hold a text. It reads them on first use.
func (p *Prover) finder(tree string, wanted func(name string) bool) func(text string) string {
	var names []string
	contents := sync.OnceValue(func() (contents [][]byte) {
		names, _ = p.files(tree, wanted)
		for _, name := range names {
			contents = append(contents, p.read(tree, name))
		}
		return contents
	})
	return func(text string) string {
		if at := slices.IndexFunc(contents(), func(content []byte) bool { return bytes.Contains(content, []byte(text)) }); at >= 0 {
			return names[at]
		}
		return ""
	}
}

// mentions tells whether the base's tests hold a text, and whether the source does once it has the changes.
// Every checkpoint asks, so the base is searched only once for each text.
func (p *Prover) mentions(changes []lang.Change) (inTests, inSource func(text string) bool) {
	code := sync.OnceValue(func() map[string][]byte {
		contents := map[string][]byte{}
		names, _ := p.files(p.base(), func(name string) bool { return languages.Of(name) != nil })
		for _, name := range names {
			contents[name] = p.read(p.base(), name)
		}
		return contents
	})
	holders := func(text string) (names []string) {
		if known, is := p.holders.Load(text); is {
			return known.([]string)
		}
		for name, content := range code() {
			if bytes.Contains(content, []byte(text)) {
				names = append(names, name)
			}
		}
		p.holders.Store(text, names)
		return names
	}
	changed := map[string]bool{}
	for _, c := range changes {
		changed[c.Path] = true
	}
	inTests = func(text string) bool { return slices.ContainsFunc(holders(text), verdict.IsTest) }
	return inTests, func(text string) bool {
		return slices.ContainsFunc(holders(text), func(name string) bool { return !verdict.IsTest(name) && !changed[name] }) ||
			slices.ContainsFunc(changes, func(c lang.Change) bool {
				return !verdict.IsTest(c.Path) && languages.Of(c.Path) != nil && bytes.Contains(c.After, []byte(text))
			})
	}
}

func isTestCode(name string) bool { return verdict.IsTest(name) && languages.Of(name) != nil }

// lastTitle finds a test's own name in an id of a runner that names no files.
var lastTitle = regexp.MustCompile(`^(?:.*(?:::| > | › ))?(.*?)(?:\[.*\])?(?: #\d+)?$`)

func testName(c lang.Case) string {
	if language := languages.Of(c.File); language != nil {
		return language.TestName(c.ID)
	}
	return lastTitle.ReplaceAllString(c.ID, "$1")
}

// maxDescribed bounds the tests whose code is read.
const maxDescribed = 200

// describe finds the code of the tests that fail in a report. A test without a file gets the one that holds its name.
func (p *Prover) describe(tree string, cases []lang.Case) (tests []verdict.Test) {
	find, parsed := p.finder(tree, isTestCode), map[string]syntax.File{}
	for _, c := range cases {
		if !c.Broken() || len(tests) == maxDescribed {
			continue
		}
		test := verdict.Test{Case: c, Place: c.File, Name: testName(c)}
		if c.File == "" {
			test.Place = find(test.Name)
		}
		if language := languages.Of(test.Place); language != nil {
			if parsed[test.Place].Root == nil {
				parsed[test.Place] = language.Grammar(test.Place).Parse(p.read(tree, test.Place))
			}
			test.Test = parsed[test.Place].Test(test.Name)
		}
		tests = append(tests, test)
	}
	return tests
}
