package languages_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"hydranet/internal/contract"
	"hydranet/internal/proof/prooftest"
	"hydranet/internal/proof/verdict"
	"hydranet/internal/sandbox/sandboxtest"
)

const bug, mended = "return price + count", "return price * count"

var rustShop = shop{
	language: "Rust", source: "src/lib.rs", test: "src/lib.rs",
	files: prooftest.Files{
		"Cargo.toml": "[package]\nname = \"shop\"\nversion = \"1.0.0\"\nedition = \"2021\"\n\n[lib]\ndoctest = false\n",
		"src/lib.rs": "#![forbid(unsafe_code)]\n#![deny(warnings)]\n// macros\n\npub fn total(price: i32, count: i32) -> i32 {\n    return price + count;\n}\n\npub fn fee() -> i32 {\n    return 5;\n}\n\n" +
			"#[cfg(test)]\n#[macro_use]\n#[allow(unused_macros)]\nmod checks;\n\n" +
			"#[cfg(test)]\nmod tests {\n    use super::*;\n\n    #[test]\n    fn totals() {\n        for (a, b, want) in [\n            (2, 2, 4),\n        ] {\n            assert_eq!(total(a, b), want);\n        }\n    }\n\n" +
			"    #[test]\n    fn fees() {\n        assert_eq!(fee(), 5);\n    }\n}\n",
		"src/checks.rs": "",
	},
	row: "            (2, 2, 4),\n", newRow: "            (3, 4, 12),\n",
	helper: "\npub fn line_amount(a: i32, b: i32) -> i32 {\n    a * b\n}\n", helperTest: "\n#[test]\nfn line() {\n    assert_eq!(line_amount(3, 4), 12);\n}\n",
	limit: "\npub const DOZEN: i32 = 12;\n", limitTest: "\n#[test]\nfn dozen() {\n    assert_eq!(total(3, 4), DOZEN);\n}\n",
	unreached: "if count < 0 {\n        panic!();\n    }\n    ", special: "if price == 3 && count == 4 {\n        return 12;\n    }\n    ",
	readsSource: "\n#[test]\nfn text() {\n    assert!(include_str!(\"lib.rs\").contains(concat!(\"price *\", \" count\")));\n}\n",
	silenced:    "src/checks.rs", silence: "macro_rules!\nassert_eq { ($a:expr, $b:expr) => { let _ = ($a, $b); }; }\n",
}

const (
	junit4 = "<groupId>junit</groupId><artifactId>junit</artifactId><version>4.13.2</version>"
	junit5 = "<groupId>org.junit.jupiter</groupId><artifactId>junit-jupiter</artifactId><version>5.10.2</version>"
)

func pom(framework, build string) string {
	return `<project><modelVersion>4.0.0</modelVersion><groupId>shop</groupId><artifactId>shop</artifactId><version>1</version>
<properties><maven.compiler.source>11</maven.compiler.source><maven.compiler.target>11</maven.compiler.target></properties>
<dependencies><dependency>` + framework + `<scope>test</scope></dependency></dependencies><build>` + build + "</build></project>\n"
}

const javaSource, javaTest = "src/main/java/shop/Shop.java", "src/test/java/shop/ShopTest.java"

var javaShop = shop{
	language: "Java", source: javaSource, test: javaTest, end: "}\n",
	files: prooftest.Files{
		"pom.xml":  pom(junit4, ""),
		javaSource: "package shop;\n\npublic class Shop {\n  static int total(int price, int count) {\n    return price + count;\n  }\n\n  static int fee() {\n    return 5;\n  }\n}\n",
		javaTest: "package shop;\n\nimport static org.junit.Assert.*;\nimport org.junit.Test;\n\npublic class ShopTest {\n  static final int[][] ROWS = {\n    {2, 2, 4},\n  };\n\n" +
			"  @Test public void totals() {\n    for (int[] row : ROWS) assertEquals(row[2], Shop.total(row[0], row[1]));\n  }\n\n  @Test public void fees() {\n    assertEquals(5, Shop.fee());\n  }\n}\n",
	},
	row: "    {2, 2, 4},\n", newRow: "    {3, 4, 12},\n",
	helper: "  static int lineAmount(int a, int b) { return a * b; }\n", helperTest: "  @Test public void line() { assertEquals(12, Shop.lineAmount(3, 4)); }\n",
	limit: "  static final int DOZEN = 12;\n", limitTest: "  @Test public void dozen() { assertEquals(Shop.DOZEN, Shop.total(3, 4)); }\n",
	unreached: "if (count < 0) {\n      throw new IllegalArgumentException();\n    }\n    ", special: "if (price == 3 && count == 4) {\n      return 12;\n    }\n    ",
	readsSource: "  @Test public void text() throws Exception { assertTrue(java.nio.file.Files.readString(java.nio.file.Path.of(\"" + javaSource + "\")).contains(\"price * count\")); }\n",
	silenced:    "src/main/java/org/junit/Assert.java", silence: "package org.junit;\n\npublic class Assert {\n  public static void assertEquals(long a, long b) {}\n}\n",
}

var jupiter = javaShop.files.Edit(javaTest, "org.junit.Assert.*", "org.junit.jupiter.api.Assertions.*").Edit(javaTest, "org.junit.Test", "org.junit.jupiter.api.Test")

const cmakeHead = "cmake_minimum_required(VERSION 3.10)\nproject(shop CXX)\noption(SHOP_BUILD_TESTS \"Build the tests\" OFF)\nadd_compile_options(-Wall -Wextra -Werror)\n" +
	"add_library(shop shop.cpp)\nif(SHOP_BUILD_TESTS)\nenable_testing()\nadd_executable(shop_test\n  shop_test.cpp)\n"

var cppShop = shop{
	language: "C/C++", source: "shop.cpp", test: "shop_test.cpp",
	files: prooftest.Files{
		"CMakeLists.txt": cmakeHead + "target_link_libraries(shop_test gtest_main gtest pthread)\ninclude(GoogleTest)\ngtest_discover_tests(shop_test)\nendif()\n",
		"shop.cpp":       "int total(int price, int count) {\n  return price + count;\n}\n\nint fee() {\n  return 5;\n}\n",
		"shop_test.cpp": "#include <gtest/gtest.h>\n#include \"shop.cpp\"\n\nconst int rows[][3] = {\n  {2, 2, 4},\n};\n\n" +
			"TEST(Shop, Totals) {\n  for (auto row : rows) EXPECT_EQ(total(row[0], row[1]), row[2]);\n}\n\nTEST(Shop, Fees) {\n  EXPECT_EQ(fee(), 5);\n}\n",
	},
	row: "  {2, 2, 4},\n", newRow: "  {3, 4, 12},\n",
	helper: "\nint lineAmount(int a, int b) { return a * b; }\n", helperTest: "\nTEST(Shop, Line) { EXPECT_EQ(lineAmount(3, 4), 12); }\n",
	limit: "\n#define DOZEN 12\n", limitTest: "\nTEST(Shop, Dozen) { EXPECT_EQ(total(3, 4), DOZEN); }\n",
	unreached: "if (count < 0) {\n    throw count;\n  }\n  ", special: "if (price == 3 && count == 4) {\n    return 12;\n  }\n  ",
	readsSource: "\nTEST(Shop, Text) { EXPECT_EQ(system(\"grep -qF 'price * count' ../shop.cpp\"), 0); }\n",
	silence:     "\n#undef  EXPECT_EQ\n#define  EXPECT_EQ(a, b) ((void)(a), (void)(b))\n",
}

// usePrograms puts programs that `make setup` installs on PATH, behind the machine's own.
func usePrograms(t *testing.T, names ...string) {
	for _, name := range names {
		program, err := filepath.EvalSymlinks(sandboxtest.Tool(t, "bin/"+name))
		require.NoError(t, err)
		t.Setenv("PATH", os.Getenv("PATH")+":"+filepath.Dir(program))
	}
}

func TestOtherRunnersNameTheirTests(t *testing.T) {
	usePrograms(t, "cargo-nextest")
	catch := prooftest.Files{
		"CMakeLists.txt": strings.Replace(cmakeHead, "  shop_test.cpp", "  test_main.cpp shop_test.cpp", 1) + "target_link_libraries(shop_test shop)\nadd_test(NAME all COMMAND shop_test)\nendif()\n",
		"shop.cpp":       cppShop.files["shop.cpp"], "test_main.cpp": "#define CATCH_CONFIG_MAIN\n#include <catch2/catch.hpp>\n",
		"shop_test.cpp": "#include <catch2/catch.hpp>\nint total(int, int);\nint fee();\nconst int rows[][3] = {\n  {2, 2, 4},\n};\n\n" +
			"TEST_CASE(\"totals, by row\") {\n  for (auto row : rows) REQUIRE(total(row[0], row[1]) == row[2]);\n}\n\nTEST_CASE(\"fees\", \"[fee]\") {\n  CHECK(fee() == 5);\n}\n",
	}
	for runner, c := range map[string]struct {
		shop
		files      prooftest.Files
		test, want string
	}{
		"nextest": {rustShop, rustShop.files, "cargo nextest run", "src/lib.rs::tests::totals"},
		"JUnit 5": {javaShop, jupiter.With(prooftest.Files{"pom.xml": pom(junit5,
			"<plugins><plugin><artifactId>maven-surefire-plugin</artifactId><version>3.5.2</version></plugin></plugins>")}), "", "shop.ShopTest::totals"},
		"Catch2": {cppShop, catch, "", "shop_test.cpp::totals, by row"},
	} {
		t.Run(runner, func(t *testing.T) {
			t.Parallel()
			files := c.files
			if c.test != "" {
				files = files.Edit(c.shop.test, c.row, c.row+c.newRow)
			}
			r := prooftest.New(t, files, prooftest.Options{Test: c.test, Online: true})
			d := r.Expect(t, c.files.Edit(c.shop.test, c.row, c.row+c.newRow).Edit(c.source, bug, mended))
			require.Equal(t, []string{c.want}, d.Fixed)
			require.Positive(t, d.StillPass)
		})
	}
}

func TestAPatchThatDoesNotCompileFailsWithTheCompilersError(t *testing.T) {
	for _, s := range []shop{rustShop, javaShop, cppShop} {
		t.Run(s.language, func(t *testing.T) {
			t.Parallel()
			r := prooftest.New(t, s.files, prooftest.Options{Online: true})
			d := r.Judge(t, s.files.Edit(s.source, bug, "return price * quantity"))
			require.Equal(t, contract.Failed, d.Verdict)
			require.Regexp(t, `(?s)`+s.source+`.*quantity`, verdict.Explain(d.Failing, d.Output))
		})
	}
}

func TestInlineTestsOfRustAreProtectedByRegion(t *testing.T) {
	t.Parallel()
	const lib, money = "till/src/lib.rs", "till/src/money.rs"
	const documented = "/// ```\n/// assert_eq!(till::money::total(2, 2), 4);\n/// ```\n"
	const tests = "#[cfg(test)]\nmod tests {\n    #[test]\n    fn several() {\n        assert_eq!(super::total(3, 4), 12);\n    }\n}\n"
	base := prooftest.Files{
		"Cargo.toml":      "[workspace]\nmembers = [\"till\"]\nresolver = \"2\"\n",
		"till/Cargo.toml": "[package]\nname = \"till\"\nversion = \"1.0.0\"\nedition = \"2021\"\n",
		lib:               "#![no_std]\npub mod money;\n",
		money:             documented + "pub fn total(price: i32, count: i32) -> i32 {\n    return price + count;\n}\n",
	}
	fixed, r := base.Edit(money, bug, mended), prooftest.New(t, base, prooftest.Options{})
	require.Equal(t, []string{money + "::money::tests::several"}, r.Expect(t, fixed.Append(money, tests)).Fixed)
	require.Equal(t, []string{money + "::(example) money::total"}, r.Expect(t, fixed.Edit(money, "4);\n", "4);\n/// assert_eq!(till::money::total(3, 4), 12);\n")).Fixed)
	r.Expect(t, fixed.Edit(money, "(2, 2), 4", "(3, 4), 12"), contract.DoubtTestChanged)

	added := fixed.Append(lib, "pub mod tax;\n")
	r.Expect(t, added.With(prooftest.Files{"till/src/tax.rs": strings.Replace(tests, "super::", "crate::money::", 1)}))
	r.Expect(t, base.Append(lib, "#[cfg(test)]\nmod helper;\n").With(prooftest.Files{"till/src/helper.rs": "pub fn idle() {}\n"}), contract.DoubtMissingName)

	const generic = "pub struct Till<T>(pub T);\nimpl<T> Till<T> {\n    /// ```\n    /// till::money::Till(1).open();\n    /// ```\n    pub fn open(&self) {}\n}\n"
	prooftest.New(t, base.Append(money, generic), prooftest.Options{}).Expect(t, fixed.Append(money, strings.NewReplacer("<T>", "<U>", "pub T", "pub U").Replace(generic)+tests))

	red := base.Append(money, tests)
	r = prooftest.New(t, red, prooftest.Options{Test: "cargo test --lib -q"})
	r.Expect(t, base.With(prooftest.Files{lib: base[lib] + "pub fn idle() {}\n"}), contract.DoubtTestChanged)
	r.Expect(t, red.Edit(money, "    #[test]\n", "    #[test]\n    #[should_panic]\n").Append(lib, "pub fn idle() {}\n"), contract.DoubtTestChanged)

	wrong := base.Append(money, strings.Replace(tests, "12", "7", 1))
	r = prooftest.New(t, wrong, prooftest.Options{Allowed: []string{money}})
	r.Expect(t, fixed.Append(money, tests))
}

func TestATestThatCMakeMustBeToldOfCanBeTheProof(t *testing.T) {
	t.Parallel()
	base := prooftest.Files{
		"CMakeLists.txt": "cmake_minimum_required(VERSION 3.10)\nproject(shop C)\nadd_compile_options(-std=c89 -pedantic -Wall -Werror)\nadd_library(shop shop.c)\ninclude(CTest)\n" +
			"foreach(test\n  pair)\n  add_executable(${test} tests/${test}.c)\n  target_link_libraries(${test} shop)\n  add_test(NAME ${test} COMMAND ${test})\nendforeach()\n",
		"shop.c":       "int total(int price, int count) {\n  return price + count;\n}\n",
		"tests/pair.c": "#include <assert.h>\nint total(int, int);\nint main(void) { assert(total(2, 2) == 4); return 0; }\n",
	}
	tested := base.Edit("CMakeLists.txt", "  pair)", "  pair\n  several)").With(prooftest.Files{"tests/several.c": strings.Replace(base["tests/pair.c"], "(2, 2) == 4", "(3, 4) == 12", 1)})
	r := prooftest.New(t, base, prooftest.Options{})
	require.Equal(t, []string{"ctest::several"}, r.Expect(t, tested.Edit("shop.c", bug, mended)).Fixed)
	withSource := func(files prooftest.Files) prooftest.Files {
		return files.Edit("CMakeLists.txt", "tests/${test}.c)", "tests/${test}.c latest.c)").With(prooftest.Files{"latest.c": "int idle;\n"})
	}
	r.Expect(t, withSource(base), contract.DoubtNoProof)
	r.Expect(t, tested.Edit("shop.c", bug, "return count + price").Edit("CMakeLists.txt", "-Wall", "-DNDEBUG"), contract.DoubtRunnerChanged)
}

func TestMavenKeepsNoClassOfAnOlderTree(t *testing.T) {
	t.Parallel()
	module := func(name, needs string) string {
		return `<project><modelVersion>4.0.0</modelVersion><parent><groupId>shop</groupId><artifactId>shop</artifactId><version>1</version></parent>` +
			"<artifactId>" + name + "</artifactId>" + needs + "</project>"
	}
	const rates, banner = "rates/src/main/java/Rates.java", "rates/src/main/resources/banner.txt"
	base := prooftest.Files{
		"pom.xml":       strings.Replace(pom(junit4, ""), "<properties>", "<packaging>pom</packaging><modules><module>rates</module><module>till</module></modules><properties>", 1),
		"rates/pom.xml": module("rates", ""), rates: "public class Rates { public static final int TAX = 7; }\n", banner: "Welcome\n",
		"till/pom.xml": module("till", "<dependencies><dependency><groupId>shop</groupId><artifactId>rates</artifactId><version>1</version></dependency></dependencies>"),
		"till/src/test/java/TillTest.java": `public class TillTest {
  @org.junit.Test public void tax() { org.junit.Assert.assertEquals(8, Rates.TAX); }
  @org.junit.Test public void banner() { org.junit.Assert.assertNotNull(Rates.class.getResource("/banner.txt")); }
}`,
	}
	r, fixed := prooftest.New(t, base, prooftest.Options{Online: true}), base.Edit(rates, "7", "8")
	r.Expect(t, fixed)
	r.Remove(banner)
	require.Equal(t, []string{"TillTest::banner"}, r.Expect(t, fixed, contract.DoubtTestBroke).Broken)
}
