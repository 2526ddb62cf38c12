package testreport

import (
	"cmp"
	"io/fs"
	"path"
	"regexp"
	"slices"
	"strings"

	"hydranet/internal/fault"
	"hydranet/internal/lang"
	"hydranet/internal/lang/junit"
	"hydranet/internal/lang/languages"
)

var declaration = regexp.MustCompile(`^\s*<\?xml.*?\?>`)

// FailedInReport returns the failing tests of a JUnit report that some other machine has written. It is decoded
// already, whatever its first line says.
func FailedInReport(document string) ([]lang.Case, error) {
	results, found := junit.Read([]string{declaration.ReplaceAllString(document, "")})
	if !found || len(results.Cases) == 0 && results.Problem != "" {
		return nil, fault.New("%s", cmp.Or(results.Problem, "it is no JUnit report")).Remedy("name the XML file that the test runner writes")
	}
	return failing(results.Cases), nil
}

// stamp matches what a CI service puts before each line of a log, and the spaces after one.
var stamp = regexp.MustCompile(`(?m)^\x{FEFF}?\d{4}-\d\d-\d\dT[\d:.]+Z (##\[error\])?|[ \t]+$`)

// FailedInLog returns the failing tests that a build's log names.
func FailedInLog(log string) []lang.Case {
	log = stamp.ReplaceAllString(plain(log), "")
	tap, _ := parseTAP(log)
	cases := failing(tap.Cases)
	for _, language := range languages.All {
		runners := language.Runners()
		if runners.ReadConsole != nil {
			results, _ := runners.ReadConsole(log)
			cases = append(cases, failing(results.Cases)...)
		}
		if runners.Failed == nil {
			continue
		}
		for _, match := range runners.Failed.FindAllStringSubmatch(log, -1) {
			if at := runners.Failed.SubexpIndex("name"); at > 0 {
				match = append(match, match[at])
				match[at] = ""
			}
			id := strings.Join(slices.DeleteFunc(match[1:], func(part string) bool { return part == "" }), "::")
			cases = append(cases, lang.Case{ID: id, Status: lang.Failed})
		}
	}
	return cases
}

func failing(cases []lang.Case) []lang.Case {
	return slices.DeleteFunc(cases, func(c lang.Case) bool { return !c.Broken() })
}

// CommandFor returns the command that runs such tests here: the suite of each project that has some, limited to their
// files where it can be. It is empty if no project has a suite.
func CommandFor(failed []lang.Case, files fs.FS, projects []lang.Project) string {
	projects = slices.DeleteFunc(slices.Clone(projects), func(p lang.Project) bool { return p.Suite == "" })
	if len(projects) == 0 {
		return ""
	}
	tree := lang.Scan(files, "")
	tests := slices.DeleteFunc(slices.Clone(tree.Files), func(name string) bool { return !languages.HoldsTests(name) && !languages.MixesTests(name) })
	// A command of one project is all that can be narrowed, and the proof runs the others' suites anyway.
	chosen, own := -1, []string(nil)
	for _, c := range failed {
		file := fileOf(c, tree, tests)
		if at := projectOf(file, projects); at >= 0 && (chosen < 0 || chosen == at) {
			chosen, own = at, append(own, file)
		}
	}
	suite := projects[max(chosen, 0)].Suite
	if narrowed, possible := Narrow(suite, slices.Compact(slices.Sorted(slices.Values(own)))); possible && len(own) > 0 {
		return narrowed
	}
	return suite
}

// projectOf returns the innermost project of a file's language that holds it, or -1.
func projectOf(file string, projects []lang.Project) int {
	best, language := -1, languages.Of(file)
	for i, p := range projects {
		if language != nil && lang.Below(file, p.Dir) && cmp.Or(p.Language, language.Name()) == language.Name() && (best < 0 || lang.Below(p.Dir, projects[best].Dir)) {
			best = i
		}
	}
	return best
}

// fileOf finds a test's file by the path or the class in its id, or else as the only one that holds its name.
func fileOf(c lang.Case, tree lang.Tree, tests []string) string {
	owner, _, _ := strings.Cut(c.ID, "::")
	only := func(fits func(name string) bool) string {
		if found := slices.DeleteFunc(slices.Clone(tests), func(name string) bool { return !fits(name) }); len(found) == 1 {
			return found[0]
		}
		return ""
	}
	// The other machine's path may begin above the root, or in a package.
	named := "/" + strings.ReplaceAll(cmp.Or(c.File, owner), `\`, "/")
	file := only(func(name string) bool {
		return strings.HasSuffix(named, "/"+name) || strings.HasSuffix("/"+name, named)
	})
	for class := "/" + strings.ReplaceAll(owner, ".", "/"); file == "" && class != "/"; class = path.Dir(class) {
		file = only(func(name string) bool { return strings.HasSuffix("/"+strings.TrimSuffix(name, path.Ext(name)), class) })
	}
	if title := ownTitle.ReplaceAllString(c.ID, "$1"); file == "" && title != "" {
		file = only(func(name string) bool { return strings.Contains(tree.Read(name), title) })
	}
	return file
}

// ownTitle finds a test's own name in an id, without those of its suites and its rows.
var ownTitle = regexp.MustCompile(`^(?:.*(?:::| > ))?([^/\[(]*).*`)
