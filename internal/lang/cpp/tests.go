package cpp

import (
	"bytes"
	"fmt"
	"io/fs"
	"path"
	"regexp"
	"slices"
	"strings"

	"hydranet/internal/lang"
	"hydranet/internal/lang/syntax"
)

var (
	testFile = regexp.MustCompile(`^((unit_?)?tests?[_.-].*|.*[tT]ests?)\.(c|cc|cpp|cxx)$`)
	// otherWord matches the words that only end like "test".
	otherWord = regexp.MustCompile(`(?i)(^|[^a-z])(la|con|at|pro|de|grea|fas|shor|smar|ligh|tigh|hot|bes)tests?\.\w+$`)
)

// HoldsTests implements lang.Testing.
func (Language) HoldsTests(name string) bool {
	return testFile.MatchString(path.Base(name)) && !otherWord.MatchString(name)
}

var (
	opensCommand = regexp.MustCompile(`(?m)^[ \t]*\w+\s*\(`)
	aboutTests   = regexp.MustCompile(`(?i)test`)
	anything     = regexp.MustCompile(``)
	// steersTests matches what turns assertions off, or puts other code in front of the tests.
	steersTests = regexp.MustCompile(`NDEBUG|CMAKE_BUILD_TYPE\s+"?\w+|CATCH_CONFIG_DISABLE\b|\s-include\b|WILL_FAIL|SKIP_RETURN_CODE|SKIP_REGULAR_EXPRESSION`)
)

// InlineTests implements lang.Testing. They are the commands of CMake that are about tests.
func (Language) InlineTests(c lang.Change) (before, after []lang.Region) {
	switch {
	case !isCMake(c.Path):
		return nil, nil
	case aboutTests.MatchString(path.Dir(c.Path)):
		return lang.Registrations(c, opensCommand, anything)
	}
	olds, nows := lang.Registrations(c, opensCommand, aboutTests)
	for i, now := range nows {
		if !listsOnlyProduct(olds[i].Tests, now.Tests) {
			before, after = append(before, olds[i]), append(after, now)
		}
	}
	return before, after
}

// listsOnlyProduct reports whether a command gains sources of the product and none of tests, as a program of tests does
// that compiles the product itself.
func listsOnlyProduct(old, now string) bool {
	gained := slices.DeleteFunc(strings.Fields(now), func(word string) bool {
		return slices.Contains(strings.Fields(old), word) || Language{}.Grammar(word) == nil
	})
	return len(gained) > 0 && !slices.ContainsFunc(gained, func(name string) bool {
		return Language{}.HoldsTests(name) || aboutTests.MatchString(path.Dir(name))
	})
}

// SteersRunner implements lang.Testing.
func (Language) SteersRunner(c lang.Change, _ fs.FS) bool {
	return strings.HasPrefix(path.Base(c.Path), "CTestCustom") || isCMake(c.Path) && c.Alters(steersTests)
}

// TestName implements lang.Testing. An id is "Suite.Name" for GoogleTest, and "file::title" for Catch2.
func (Language) TestName(id string) string {
	if _, title, isCatch := strings.Cut(id, "::"); isCatch {
		return lang.FirstGroup(`^(.*?)(?: #\d+)?$`, title)
	}
	return lang.FirstGroup(`\.(\w+)`, id)
}

// Scaffold implements lang.Testing.
func (l Language) Scaffold(c lang.Change) []byte {
	return layout(l.Grammar(c.Path)).Scaffold(c.Before, c.After)
}

// probeMacro includes no header, since one would come before the file's own macros of features. It leaves errno as
// it was. Its names hold the file's first number, since a header's probes meet those of other files.
const probeMacro = `#ifndef HYDRA_RAN_%[1]d
#ifdef __cplusplus
extern "C" {
#endif
extern int hydra_mkdir_%[1]d(const char *, unsigned) __asm__("mkdir");
extern int *hydra_errno_%[1]d(void) __asm__("__errno_location");
extern char hydra_seen_%[1]d[%[2]d];
__attribute__((weak)) char hydra_seen_%[1]d[%[2]d];
#ifdef __cplusplus
}
#endif
#define HYDRA_RAN_%[1]d(at, name) do { if (!hydra_seen_%[1]d[at]) { int hydra_saved = *hydra_errno_%[1]d(); hydra_seen_%[1]d[at] = 1; ` +
	`hydra_mkdir_%[1]d("%[3]s/" name, 0755); *hydra_errno_%[1]d() = hydra_saved; } } while (0)
#endif
#line 1
`

// Probe implements lang.Testing.
func (Language) Probe(_ string, content []byte, sites []syntax.Site, first int) []byte {
	var splices []syntax.Splice
	for i, site := range sites {
		splices = append(splices, syntax.Splice{Start: site.Statement.Start, End: site.Statement.Start, Text: fmt.Sprintf(`HYDRA_RAN_%d(%d, "%d"); `, first, i, first+i)})
	}
	return append(fmt.Appendf(nil, probeMacro, first, len(sites), lang.RanDir), bytes.TrimPrefix(syntax.Apply(content, splices), []byte("\ufeff"))...)
}

var (
	declaresGoogleTest = regexp.MustCompile(`(?m)^\s*(TYPED_)?TEST(_[FP])?\s*\(\s*\w+\s*,`)
	declaresCatchTest  = regexp.MustCompile(`(?m)^\s*(TEST_CASE|SCENARIO)\w*\s*\(`)
	// otherFrameworks declare tests with the same macros.
	otherFrameworks = regexp.MustCompile(`doctest|unity_fixture|CppUTest`)
	assertion       = regexp.MustCompile(`\b((?:EXPECT|ASSERT)_(EQ|NE|TRUE|FALSE|STREQ)|REQUIRE|CHECK)\(`)
	// failingArguments are by the end of an assertion's name. Those of Catch2 have no such end.
	failingArguments = map[string]string{"EQ": "1, 2", "NE": "1, 1", "TRUE": "false", "FALSE": "true", "STREQ": `"a", "b"`, "": "1 == 2"}
)

// Plant implements lang.Testing. It knows GoogleTest and Catch2.
func (Language) Plant(name string, content []byte, label string) []byte {
	form, isCatch := "\nTEST(%[1]s%[2]d, %[1]s%[2]d) { %[3]s; }\n", declaresCatchTest.Match(content)
	if isCatch {
		form = "\nTEST_CASE(\"%s%d\") { %s; }\n"
	}
	if !isCatch && !declaresGoogleTest.Match(content) || otherFrameworks.Match(content) || strings.HasPrefix(path.Ext(name), ".h") {
		return nil
	}
	var bodies []string
	for _, match := range assertion.FindAllSubmatch(content, -1) {
		if isCatch == (len(match[2]) == 0) {
			bodies = append(bodies, string(match[0])+failingArguments[string(match[2])]+")")
		}
	}
	if len(bodies) == 0 {
		return nil
	}
	content = bytes.Clone(content)
	for i, body := range slices.Compact(slices.Sorted(slices.Values(bodies))) {
		content = fmt.Appendf(content, form, label, i, body)
	}
	return content
}
