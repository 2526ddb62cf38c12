package node

import (
	"bytes"
	"encoding/json"
	"io/fs"
	"maps"
	"path"
	"reflect"
	"regexp"
	"slices"
	"strings"

	"hydranet/internal/lang"
	"hydranet/internal/lang/syntax"
)

var (
	testFileName = regexp.MustCompile(`([._-](test|spec)(-d)?|(^|/)tests?|(^|/)test[-_][^/]*|(^|/)__tests__/.*)\.[cm]?[jt]sx?$`)
	// testCall declares a test.
	testCall = regexp.MustCompile(`(?m)^\s*(it|test)(?:\.\w+)*\s*\(`)
	numbered = regexp.MustCompile(` #\d+$`)

	// runnerFile is loaded by a runner or by Node without any test asking for it.
	runnerFile = regexp.MustCompile(`(^|/)(\.npmrc|\.babelrc[^/]*|\.mocharc[^/]*|mocha\.opts|\.taprc|setupTests\.[^/]*|` +
		`(jest|vitest|vite|babel|ava)[.-](config|setup|workspace|preset)\.[^/]*)$|(^|/)node_modules/`)
	scriptWord = regexp.MustCompile(`[\w:.-]+`)
)

// HoldsTests implements lang.Testing.
func (Language) HoldsTests(name string) bool { return testFileName.MatchString(name) }

// InlineTests implements lang.Testing. They are vitest's in-source tests.
func (l Language) InlineTests(c lang.Change) (before, after []lang.Region) {
	if l.Grammar(c.Path) == nil {
		return nil, nil
	}
	return inSourceTests(l.Grammar(c.Path), c.Before), inSourceTests(l.Grammar(c.Path), c.After)
}

// inSourceTests returns the block that holds them. A file without one could have it at its end.
func inSourceTests(g *syntax.Grammar, content []byte) []lang.Region {
	const guard = "import.meta.vitest"
	region := lang.Region{Start: len(content), End: len(content)}
	if !bytes.Contains(content, []byte(guard)) {
		return []lang.Region{region}
	}
	for _, n := range g.Parse(content).Root.Children {
		if n.Is("if_statement") && strings.Contains(n.Child("condition").Text(), guard) {
			region = lang.Region{Start: n.Start, End: n.End}
			for line := range strings.Lines(n.Text()) {
				region.Tests += strings.TrimSpace(line) + "\n"
			}
		}
	}
	return []lang.Region{region}
}

// SteersRunner implements lang.Testing. A fix may well change a version or an export in package.json.
func (Language) SteersRunner(c lang.Change, _ fs.FS) bool {
	if path.Base(c.Path) == "package.json" && c.Before != nil {
		return !reflect.DeepEqual(testSettings(c.Before), testSettings(c.After))
	}
	return runnerFile.MatchString(c.Path)
}

// testSettings are the runners' keys of a package.json, its test scripts and the scripts that those run.
func testSettings(content []byte) any {
	var manifest struct {
		Scripts                              map[string]string
		Jest, Babel, Mocha, Vitest, Ava, Tap any
	}
	if json.Unmarshal(content, &manifest) != nil {
		return string(content)
	}
	run := map[string]string{}
	var follow func(name string)
	follow = func(name string) {
		if script, exists := manifest.Scripts[name]; exists && run[name] == "" && script != "" {
			run[name] = script
			for _, word := range append(scriptWord.FindAllString(script, -1), "pre"+name, "post"+name) {
				follow(word)
			}
		}
	}
	for name := range maps.Keys(manifest.Scripts) {
		if strings.Contains(name, "test") {
			follow(name)
		}
	}
	manifest.Scripts = run
	return manifest
}

// TestName implements lang.Testing.
func (Language) TestName(id string) string {
	_, titles, _ := strings.Cut(numbered.ReplaceAllString(id, ""), "::")
	return titles[strings.LastIndex(" > "+titles, " > "):]
}

// Scaffold implements lang.Testing. A statement that names old things too, such as a list of exports, replaces the old one.
func (l Language) Scaffold(change lang.Change) []byte {
	g := l.Grammar(change.Path)
	added, _ := g.NewDeclarations(change.Before, change.After)
	content := bytes.Clone(change.Before)
	for _, old := range slices.Backward(g.Parse(change.Before).Root.Children) {
		if slices.ContainsFunc(added, func(n *syntax.Node) bool {
			return n.Kind == old.Kind && (n.Child("declaration") == nil) == (old.Child("declaration") == nil) &&
				slices.ContainsFunc(declares(n), func(name string) bool { return slices.Contains(declares(old), name) })
		}) && !old.Is("lexical_declaration", "variable_declaration") {
			content = slices.Delete(content, old.Start, old.End)
		}
	}
	for _, n := range added {
		content = append(content, "\n"+n.Text()+"\n"...)
	}
	return content
}
