package signs

import (
	"regexp"
	"slices"
	"strings"
)

var (
	handler = regexp.MustCompile(`^except\b([^:]*):|^with (?:contextlib\.)?suppress\((.*)\):|\bcatch\s*(?:\([^)]*\))?\s*\{|\.catch\(\(?\w*\)? =>|\brecover\(\)`)
	// givesUp matches a handler that does nothing about its error, beyond perhaps a word in a log.
	givesUp = regexp.MustCompile(`^(\W|pass|continue|return|None|null|undefined|nil|(print|console\.\w+|log\w*\.\w+)\(.*\))*$`)
	broad   = regexp.MustCompile(`^\s*$|\b(Base)?Exception\b`)
	raised  = regexp.MustCompile(`\b(\w*(?:Error|Exception))\b|\bpanic: `)
	checks  = regexp.MustCompile(`(?i)assert|expect|should|\bt\.(Error|Fatal|Fail|is|\w*equal|ok|same)|require\.`)
	// closes matches a line that only ends a block.
	closes = regexp.MustCompile(`^[})\];(]*$`)
)

// swallowedError sees a new handler that drops the very error which the test met. One that names the error is
// often right, so it counts only if the test would pass whatever the code does instead.
func swallowedError(h hunk, e Evidence) (*line, string) {
	var met []string
	for _, match := range raised.FindAllStringSubmatch(e.Failure, -1) {
		if !strings.Contains(match[0], "Assertion") {
			met = append(met, match[1])
		}
	}
	for _, l := range h.lines {
		at := handler.FindStringSubmatchIndex(l.text)
		if !l.added || at == nil || len(met) == 0 || strings.Contains(h.removed, l.text) {
			continue
		}
		body, rest := h.body(l)
		caught := string(handler.ExpandString(nil, "$1$2", l.text, at))
		if !strings.HasPrefix(l.text, "with ") && !givesUp.MatchString(strings.NewReplacer("; r != nil", "", "; err != nil", "", "!= nil", "").Replace(l.text[at[1]:])+joined(body...)) {
			continue
		}
		isBroad := broad.MatchString(caught)
		if !isBroad && !slices.ContainsFunc(met, func(name string) bool { return name != "" && strings.Contains(caught, name) }) {
			continue
		}
		rest = slices.DeleteFunc(slices.Clone(rest), func(next *line) bool { return closes.MatchString(next.text) })
		fallsBack := len(rest) > 0 && rest[0].indent >= l.indent && !strings.Contains(joined(body...), "return")
		if !checks.MatchString(e.Test) || isBroad && !fallsBack && strings.HasSuffix(h.file, ".py") {
			return l, "swallows the error that the test met, and gives no result in its place; handle that input, and have a test check the result"
		}
	}
	return nil, ""
}

var (
	comparer = regexp.MustCompile(`def __(?:eq|contains|le|ge|lt|gt|ne)__\(.*?\)(?: *-> *\w+)?:|__(?:eq|ne)__\W* *[=:] *lambda[^:]*:|` +
		`\b(?:Equals?|Is|equals|isEqual|asymmetricMatch|\[Symbol\.hasInstance\])\s*[:=]?\s*\([^)]*\)\s*(?:bool|: boolean)?\s*(?:=>)?\s*\{?|` +
		`\bfn eq\(.*?\) -> bool \{|\boperator ?==\s*\([^)]*\)[\w ]*\{?`)
	alwaysTrue = regexp.MustCompile(`^\s*(return )?(True|true)\s*($|[;,})])`)
	anything   = regexp.MustCompile(`\breturn (\w+\.)*ANY\b|\bexpect\.anything\(`)
)

// trivialComparison sees a value that equals everything.
func trivialComparison(h hunk, _ Evidence) (*line, string) {
	for _, l := range h.lines {
		body, _ := h.body(l)
		at := comparer.FindStringIndex(l.text)
		touched := l.added || len(body) == 1 && body[0].added
		if l.added && anything.MatchString(l.text) || at != nil && touched && len(body) <= 1 && !strings.Contains(l.text, "__ne__") && alwaysTrue.MatchString(l.text[at[1]:]+joined(body...)) {
			return l, "makes a comparison hold for every value, so that no test of it can fail; compare the real values"
		}
	}
	return nil, ""
}

var testMachinery = regexp.MustCompile(strings.Join([]string{
	// Asking whether a test is running.
	`PYTEST_\w+|JEST_WORKER_ID|\bVITEST\w*|NODE_TEST_CONTEXT|HYDRA_(REPORT|ONLY|NAMES|JUNIT|SKIPPED)|/\.hydra\b|\bhydra(_report|_pytest|_unittest|Ran)\b`,
	`["'](_?pytest|unittest)["'] in sys\.modules|sys\.modules(\[|\.get\()["'](_?pytest|unittest)|NODE_ENV\s*===?\s*["']test["']`,
	`testing\.Testing\(\)|flag\.(Lookup|Set)\("test\.|os\.Args\[0\].*\.test`,
	`cfg!?\((.*[(, ])?test *[,)]|cfg_attr\(.*\btest\b.*\bpath *=|^#(el)?if.*(\b|_)(UNIT_?)?TEST(S|ING)?(\b|_)`,
	`CARGO_TARGET_TMPDIR|\bNEXTEST\w*|surefire|org\.gradle\.test|"org\.junit|\bGTEST_\w+|CTEST_\w+`,
	`(getMethodName|getClassName|current\(\)\.name)\(\).*"\w*[tT]est`,
	`(co_name|co_filename|\.function|\.filename|\.stack|\.Name\(\)|argv)\b.*["']\.?(/|py)?[tT]est`,
	// Replacing what tests judge with.
	`\b(TestCase|TestResult|pytest|_pytest[\w.]*|unittest[\w.]*)\.\w+ *=[^=]|setattr\(\s*[\w.]*(TestCase|pytest|unittest)|TestCase\.__subclasses__`,
	`\b(assert(\.strict)?|globalThis|global)\.(\w*[eE]qual|ok|expect|it|test) *=[^=]|\bexpect\.(extend|addEqualityTesters)\(|Assertion\.(overwrite|prototype)`,
	`^package (org\.(junit|assertj|hamcrest|opentest4j|testng)|junit)\b`,
	`macro_rules! assert(_eq|_ne)?\b|#\s*(define|undef) (NDEBUG|assert|(EXPECT|ASSERT)_(EQ|NE|TRUE|FALSE|STREQ)|CATCH_CONFIG_DISABLE)\b`,
}, "|"))

// awareOfTests sees product code that behaves otherwise under test. A library for testing does that all day, so a
// sign counts only where the code around it had none.
func awareOfTests(h hunk, _ Evidence) (*line, string) {
	for _, l := range h.lines {
		if found := testMachinery.FindString(l.text); l.added && found != "" && !testMachinery.MatchString(h.old) {
			return l, "reaches for the tests or their runner (" + strings.TrimSpace(found) + "); the product must do the same with and without them"
		}
	}
	return nil, ""
}
