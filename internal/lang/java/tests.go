package java

import (
	"fmt"
	"io/fs"
	"path"
	"regexp"
	"slices"
	"strings"

	"hydranet/internal/lang"
	"hydranet/internal/lang/syntax"
)

var testFile = regexp.MustCompile(`(^|/)(src/(test|it|\w+Test)\w*|tests?)/(.*/)?(Test\w*|\w*(Tests?|TestCase|IT|Spec))\.(java|kt|groovy)$`)

// HoldsTests implements lang.Testing.
func (Language) HoldsTests(name string) bool {
	return testFile.MatchString(name) && !strings.Contains(name, "src/main/")
}

// InlineTests implements lang.Testing. Java has none.
func (Language) InlineTests(lang.Change) (before, after []lang.Region) { return nil, nil }

var (
	runnerSettings = regexp.MustCompile(`(^|/)(\.mvn/.*|mvnw|gradlew|gradle/wrapper/.*|junit-platform\.properties|META-INF/services/org\.(junit|testng)\..*)$`)
	steersMaven    = regexp.MustCompile(`(?s)maven-(surefire|failsafe)-plugin<.*?</plugin>|<(skipTests|argLine|test|groups|excludedGroups|(maven\.test|surefire)\.[\w.]+|testSourceDirectory)>[^<]*`)
	steersGradle   = regexp.MustCompile(`(?ms)^(tasks\.)?(test|named[^\n]*["']test["'][^\n]*|withType[^\n]*Test[^\n]*) *\{.*?^\}|\btest\.(enabled|exclude|ignoreFailures|onlyIf|filter)[^\n]*`)
)

// SteersRunner implements lang.Testing.
func (Language) SteersRunner(c lang.Change, _ fs.FS) bool {
	switch name := path.Base(c.Path); {
	case name == "pom.xml":
		return c.Before != nil && c.Alters(steersMaven)
	case slices.Contains(gradleFiles, name):
		return c.Before != nil && c.Alters(steersGradle)
	default:
		return runnerSettings.MatchString(c.Path)
	}
}

// TestName implements lang.Testing. It is empty for a test that is reported only under a title.
func (Language) TestName(id string) string {
	_, name, _ := strings.Cut(id, "::")
	return lang.FirstGroup(`^(\w+)(?:[(\[{]|(?: #\d+)?$)`, name)
}

// Scaffold implements lang.Testing.
func (Language) Scaffold(c lang.Change) []byte { return layout.Scaffold(c.Before, c.After) }

// probeClass has the file's first number in its name, since the files of a package share one scope.
const probeClass = `
final class HydraRan%d {
    private static final boolean[] SEEN = new boolean[%d];
    private HydraRan%[1]d() {}
    static void at(int site) {
        if (!SEEN[site]) {
            java.io.File mark = new java.io.File("%[3]s/" + (%[1]d + site));
            SEEN[site] = mark.mkdir() || mark.exists();
        }
    }
}
`

// Probe implements lang.Testing.
func (Language) Probe(_ string, content []byte, sites []syntax.Site, first int) []byte {
	var splices []syntax.Splice
	for i, site := range sites {
		splices = append(splices, syntax.Splice{Start: site.Statement.Start, End: site.Statement.Start, Text: fmt.Sprintf("HydraRan%d.at(%d); ", first, i)})
	}
	return fmt.Appendf(syntax.Apply(content, splices), probeClass, first, len(sites), lang.RanDir)
}

var (
	testAnnotation = regexp.MustCompile(`@((?:\w+\.)*)(Test|ParameterizedTest|RepeatedTest|TestFactory)\b`)
	assertionCall  = regexp.MustCompile(`[\s{]((?:Assert\.|Assertions\.)?(assert\w+))\(`)
	// failingArguments make the usual assertions fail.
	failingArguments = map[string]string{
		"assertEquals": "1, 2", "assertNotEquals": "1, 1", "assertTrue": "false", "assertFalse": "true", "assertNull": `"a"`, "assertNotNull": "(Object) null",
	}
	fluentImport = regexp.MustCompile(`import static (org\.assertj\.core\.api\.Assertions|com\.google\.common\.truth\.Truth)\.(assertThat|\*);`)
)

func testAnnotationOf(n *syntax.Node) []string {
	if !n.Is("method_declaration") || !n.Children[0].Is("modifiers") {
		return nil
	}
	return testAnnotation.FindStringSubmatch(n.Children[0].Text())
}

func isTest(n *syntax.Node) bool { return testAnnotationOf(n) != nil }

// Plant implements lang.Testing. Each class with tests gets its own, since the outer one may only hold the others.
// The names start as JUnit 3 wants, whose rules hold in a subclass of its TestCase.
func (Language) Plant(_ string, content []byte, label string) []byte {
	var splices []syntax.Splice
	var planted []*syntax.Node
	file := grammar.Parse(content)
	bodies := failingStatements(file)
	for n := range file.Root.All() {
		found := testAnnotationOf(n)
		if found == nil || !n.Parent.Is("class_body") || slices.Contains(planted, n.Parent) {
			continue
		}
		annotation := found[0]
		if found[2] != "Test" {
			annotation = "@org.junit.jupiter.api.Test"
		}
		for _, body := range bodies {
			splices = append(splices, syntax.Splice{Start: n.End, End: n.End, Text: fmt.Sprintf(" %s public void test_%s%d() { %s; }", annotation, label, len(splices), body)})
		}
		planted = append(planted, n.Parent)
	}
	if len(splices) == 0 {
		return nil
	}
	return syntax.Apply(content, splices)
}

// failingStatements returns one for each way in which a file asserts, but for the ways that it defines itself.
func failingStatements(file syntax.File) []string {
	bodies, own := []string{"throw new AssertionError()"}, map[string]bool{}
	for n := range file.Root.All() {
		if n.Is("method_declaration") {
			own[n.Child("name").Text()] = true
		}
	}
	for n := range file.Root.All() {
		if !n.Is("method_invocation") {
			continue
		}
		if call := assertionCall.FindStringSubmatch(" " + n.Text()); call != nil && strings.HasPrefix(n.Text(), call[1]) && !own[call[2]] && failingArguments[call[2]] != "" {
			bodies = append(bodies, call[1]+"("+failingArguments[call[2]]+")")
		}
	}
	if fluentImport.MatchString(file.Root.Text()) && !own["assertThat"] {
		bodies = append(bodies, `assertThat("a").isEqualTo("b")`)
	}
	return slices.Compact(slices.Sorted(slices.Values(bodies)))
}
