package languages_test

import (
	"flag"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"hydranet/internal/lang"
	"hydranet/internal/lang/java"
	"hydranet/internal/lang/languages"
	"hydranet/internal/proof/verdict"
	"hydranet/internal/sandbox/environment"
)

// A fixed seed makes a failure repeatable; -rapid.seed overrides it.
var _ = flag.Set("rapid.seed", "1")

func TestSuitesOfCompiledProjects(t *testing.T) {
	const crate, test = "[package]\nname = 'a'\n", "#[test]\nfn a() {}\n"
	for name, c := range map[string]struct {
		files map[string]string
		want  []string
	}{
		"a workspace, and a crate outside of it": {map[string]string{
			"Cargo.toml": "[workspace]\nmembers = ['crates/*']\nexclude = ['tool']\n", "crates/a/Cargo.toml": crate, "crates/a/src/lib.rs": test,
			"tool/Cargo.toml": crate, "tool/src/main.rs": test, "fuzz/Cargo.toml": crate,
		}, []string{"cargo test --workspace", "cd tool && cargo test"}},
		"the features of CI, as saved on Windows": {map[string]string{
			"Cargo.toml": "\ufeff[package]\r\nname = 'a'\r\n[features]\r\ndefault = []\r\nserde = []\r\nsimd = []\r\nlean = []\r\nall = ['simd']\r\n",
			"src/a.rs":   "#[cfg(not(feature = \"lean\"))]\n" + test, "src/lib.rs": "#![cfg_attr(feature = \"simd\", feature(portable_simd))]\n", ".github/workflows/ci.yml": "jobs:\n  t:\n    steps:\n    - run: cargo test --all-features\n",
		}, []string{"cargo test --features serde"}},
		"a core in Rust that only Python loads": {map[string]string{
			"Cargo.toml": crate + "[dependencies]\npyo3 = '0.23'\n", "src/lib.rs": "", "src/a.rs": "", "pyproject.toml": "[tool.pytest.ini_options]\n", "test_a.py": "",
		}, []string{"python3 -m pytest", ""}},
		"modules of Maven": {map[string]string{
			"pom.xml":   `<?xml version="1.0" encoding="ISO-8859-1"?><project><name>caf` + "\xe9" + `</name><modules><module>a</module></modules></project>`,
			"a/pom.xml": "<project/>", "a/src/test/java/ATest.java": "", "a/src/it/sample/pom.xml": "<project/>",
		}, []string{"mvn test"}},
		"Gradle with Kotlin": {map[string]string{"settings.gradle.kts": "", "a/build.gradle.kts": "", "a/src/test/kotlin/ATest.kt": ""}, []string{"gradle test"}},
		"options of CMake": {map[string]string{
			"CMakeLists.txt":       "project(a)\noption(A_BUILD_TESTS \"\" OFF)\noption(A_FUZZ_TESTS \"\" OFF)\noption(A_DOCS \"\" ON)\n# option(B_TESTS \"\")\n",
			"tests/CMakeLists.txt": "enable_testing()\n", "a.c": "", "build/release.sh": "",
		}, []string{"cmake -B cmake-build -DA_BUILD_TESTS=ON -DA_DOCS=OFF && cmake --build cmake-build && ctest --test-dir cmake-build"}},
		"CMake without tests": {map[string]string{"CMakeLists.txt": "project(a)\n", "a.c": "", "Makefile": "test:\n\t./a\n"}, []string{"make test"}},
	} {
		var suites []string
		for _, p := range environment.Projects(scanFiles(c.files, "").FS, "") {
			suites = append(suites, p.Suite)
		}
		require.Equal(t, c.want, suites, name)
	}
}

func TestTheBuildChoosesTheJDK(t *testing.T) {
	for settings, want := range map[string]string{
		"<maven.compiler.source>1.6</maven.compiler.source>": "11", "<source>1.8</source>": "17", "<release>21</release>": "21", "<java.version>22</java.version>": "25",
	} {
		rate := java.Language{}.RateVersions(scanFiles(map[string]string{"pom.xml": settings}, ""), lang.Project{Dir: "."})
		require.Equal(t, want, slices.MaxFunc(java.Language{}.Traits().Releases, func(a, b string) int { return rate(a) - rate(b) }), settings)
	}
}

func TestAFileOfRustComesApartIntoItsCodeAndItsTests(t *testing.T) {
	code := []string{"pub fn a() -> u8 { 1 }\n", "/// Prose.\nfn b() {}\n", "impl S {\n    fn c(&self) {}\n}\n", "use std::fmt;\n"}
	tests := []string{"#[test]\nfn t() { a(); }\n", "// Why.\n#[cfg(test)]\nmod tests {\n    #[test]\n    fn u() {}\n}\n", "#[cfg(all(test, unix))]\nmod more;\n"}
	grammar := languages.Of("a.rs").Grammar("a.rs")
	items := func(content []byte) (names []string) {
		for name := range grammar.Parse(content).Declared() {
			names = append(names, name)
		}
		return names
	}
	rapid.Check(t, func(t *rapid.T) {
		version := func() (whole, codeOnly, testsOnly string) {
			for _, item := range rapid.Permutation(slices.Concat(code, tests)).Draw(t, "order") {
				if !rapid.Bool().Draw(t, "kept") {
					continue
				}
				if whole += item + "\n"; slices.Contains(code, item) {
					codeOnly += item
				} else {
					testsOnly += item
				}
			}
			return whole, codeOnly, testsOnly
		}
		before, oldCode, oldTests := version()
		after, newCode, newTests := version()
		never := func(string) bool { return false }
		patch := verdict.Classify([]lang.Change{{Path: "a.rs", Before: []byte(before + "\n"), After: []byte(after + "\n")}}, verdict.Protection{Manifest: never, InTests: never, InSource: never})
		halves, mixed := patch.Mixed["a.rs"]
		if !mixed {
			require.ElementsMatch(t, items([]byte(oldTests)), items([]byte(newTests)))
			return
		}
		require.ElementsMatch(t, items([]byte(newCode+oldTests)), items(halves.Fix), "%s", halves.Fix)
		require.ElementsMatch(t, items([]byte(oldCode+newTests)), items(halves.Tests), "%s", halves.Tests)
	})
}

func TestFilesOfTestsAreKnownByTheirNames(t *testing.T) {
	for name, want := range map[string]bool{
		"xmltest.cpp": true, "src/CartTests.cc": true, "test_cart.c": true, "src/latest.c": false, "path_shortest.cpp": false, "testament.c": false,
		"t/calc.t": true, "lib/cart_spec.rb": true, "lib/Calc.pm": false, "src/cart/tests.rs": true, "src/cart.rs": false, "a/src/test/java/Helper.java": true, "a/src/main/java/org/test/MockTest.java": false,
	} {
		require.Equal(t, want, verdict.IsTest(name), name)
	}
}
