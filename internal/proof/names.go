package proof

import (
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/aymanbagabas/go-udiff"

	"hydranet/internal/lang"
	"hydranet/internal/lang/languages"
	"hydranet/internal/lang/syntax"
	"hydranet/internal/proof/testreport"
	"hydranet/internal/proof/verdict"
)

var identifier = regexp.MustCompile(`[\w$]+`)

// newNames are what a patch's source has and the base's lacks.
type newNames struct {
	// declared are its new top-level definitions, and words all that is new to one of its files.
	declared, words map[string]bool
	// testWords are those of the lines that it adds to tests.
	testWords map[string]bool
	// files are the source files that it adds.
	files []string
}

func wordsOf(text string) map[string]bool {
	words := map[string]bool{}
	for _, word := range identifier.FindAllString(text, -1) {
		words[word] = true
	}
	return words
}

func (v *verification) newNames() newNames {
	names := newNames{declared: map[string]bool{}, words: map[string]bool{}, testWords: wordsOf(v.addedTestLines())}
	for _, name := range v.patch.Source {
		c := v.patch.files[name]
		if halves, mixed := v.patch.Mixed[name]; mixed {
			c.After = halves.Fix
		}
		had := wordsOf(string(c.Before))
		for word := range wordsOf(string(c.After)) {
			names.words[word] = names.words[word] || !had[word]
		}
		if c.Before == nil {
			names.files = append(names.files, name)
			for word := range wordsOf(strings.TrimSuffix(name, path.Ext(name))) {
				names.words[word] = true
			}
		}
		language := languages.Of(name)
		if language == nil || c.After == nil {
			continue
		}
		g := language.Grammar(name)
		statements, declared := g.NewDeclarations(c.Before, c.After)
		for _, word := range declared {
			word = word[strings.LastIndexByte(word, '.')+1:]
			names.words[word] = true
			// A name that the file only imports is as likely the test's own.
			names.declared[word] = names.declared[word] || slices.ContainsFunc(statements, func(n *syntax.Node) bool {
				return !n.Is(g.Imports...) && !g.Idle(n) && slices.Contains(n.Names(), word)
			})
		}
	}
	return names
}

func (n newNames) inTests(name string) bool { return n.testWords[name] }

// missingIn returns the new name that a failure says is missing, if it counts.
func (n newNames) missingIn(failure string, counts func(string) bool) string {
	for _, name := range testreport.MissingNames(failure) {
		if n.words[name] && counts(name) && !strings.Contains(failure, "'NoneType' object has no attribute '"+name) {
			return name
		}
	}
	return ""
}

// hidden matches a compiler's refusal to let a test see what exists.
var hidden = regexp.MustCompile(`(\w+)[^\s\w]*(?:\([^)]*\)[^\s\w]*)?(?: const\S*)? (?:of struct \S+ )?(?:is private|has private access|is not public in)`)

// keepsFromLoading returns the new file, or the private name, for want of which a test could not even be built.
func (n newNames) keepsFromLoading(t verdict.Test) string {
	if t.Status != lang.Errored {
		return ""
	}
	for _, name := range n.files {
		if strings.Contains(t.Message, path.Base(name)) {
			return name
		}
	}
	if match := hidden.FindStringSubmatch(t.Message); match != nil {
		return match[1]
	}
	return ""
}

// usedBy returns a new definition that a test names. Its failure may then be that name's absence in any disguise.
func (n newNames) usedBy(test string) string {
	for _, word := range identifier.FindAllString(test, -1) {
		if n.declared[word] && n.testWords[word] {
			return word
		}
	}
	return ""
}

func (v *verification) addedTestLines() string {
	var added strings.Builder
	for _, name := range slices.Concat(v.patch.NewTests, v.patch.Altered, v.patch.Allowed) {
		c := v.patch.files[name]
		if halves, mixed := v.patch.Mixed[name]; mixed {
			c.After = halves.Tests
		}
		for _, edit := range udiff.Lines(string(c.Before), string(c.After)) {
			added.WriteString(edit.New)
		}
	}
	return added.String()
}

// scaffold returns the tree without the fix, but with the files and the definitions that the fix adds.
func (v *verification) scaffold() (string, error) {
	contents := map[string][]byte{}
	for _, name := range v.patch.Source {
		c, language := v.patch.files[name], languages.Of(name)
		switch {
		case language == nil || c.After == nil || v.patch.IsAllowedTest(name):
		case c.Before == nil:
			contents[name] = c.After
		default:
			c.Before = v.read(v.unfixed, name)
			contents[name] = language.Scaffold(c)
		}
	}
	return v.with(v.unfixed, contents)
}
