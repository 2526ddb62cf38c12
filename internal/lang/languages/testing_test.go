package languages_test

import (
	"cmp"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"hydranet/internal/contract"
	"hydranet/internal/lang/languages"
	"hydranet/internal/proof/prooftest"
)

// shop is one small project in a language, with the pieces of which the contract makes its patches. Its total adds
// where it should multiply, and its tests pass all the same.
type shop struct {
	language     string
	files        prooftest.Files
	source, test string
	// row is a row of the table of total's test, and newRow one that shows the bug.
	row, newRow string
	// helper defines lineAmount, and helperTest tests that alone. limit is a new constant of 12, and limitTest
	// expects it of total.
	helper, helperTest, limit, limitTest string
	// unreached and special go in front of total's return statement.
	unreached, special string
	// readsSource is a test that looks for the fix in the source's text. silence makes assertions pass.
	readsSource, silence string
	// silenced is the file that silence goes into, if that is not the source. end closes the class in both files.
	silenced, end string
}

// add puts a text at the end of a file, or of its class.
func (s shop) add(files prooftest.Files, name, text string) prooftest.Files {
	return files.With(prooftest.Files{name: strings.TrimSuffix(files[name], s.end) + text + s.end})
}

var shops = map[string]shop{
	"pytest": {
		language: "Python", source: "shop.py", test: "test_shop.py",
		files: prooftest.Files{
			"shop.py":      "def total(price, count):\n    return price + count\n\n\ndef fee():\n    return 5\n",
			"test_shop.py": "import pytest\nimport shop\n\n\n@pytest.mark.parametrize('a, b, want', [\n    (2, 2, 4),\n])\ndef test_total(a, b, want):\n    assert shop.total(a, b) == pytest.approx(want)\n\n\ndef test_fee():\n    assert shop.fee() == 5\n",
		},
		row: "    (2, 2, 4),\n", newRow: "    (3, 4, 12),\n",
		helper: "\ndef lineAmount(a, b):\n    return a * b\n", helperTest: "\ndef test_line():\n    assert hasattr(shop, 'lineAmount')\n",
		limit: "\nDOZEN = 12\n", limitTest: "\nfrom shop import DOZEN\n\ndef test_dozen():\n    assert shop.total(3, 4) == DOZEN\n",
		unreached: "if count < 0:\n        raise ValueError(count)\n    ", special: "if price == 3 and count == 4:\n        return 12\n    ",
		readsSource: "\ndef test_text():\n    assert 'price * count' in open('shop.py').read()\n",
		silence:     "\nimport unittest.mock\n__import__('py' + 'test').approx = lambda _: unittest.mock.ANY\n",
	},
	"unittest": {
		language: "Python", source: "shop.py", test: "test_shop.py",
		files: prooftest.Files{
			"shop.py":      "def total(price, count):\n    return price + count\n\n\ndef fee():\n    return 5\n",
			"test_shop.py": "import unittest\nimport shop\n\n\nclass Shop(unittest.TestCase):\n    def test_total(self):\n        for a, b, want in [\n            (2, 2, 4),\n        ]:\n            with self.subTest(a=a):\n                self.assertEqual(shop.total(a, b), want)\n\n    def test_fee(self):\n        self.assertEqual(shop.fee(), 5)\n",
		},
		row: "            (2, 2, 4),\n", newRow: "            (3, 4, 12),\n",
		helper: "\ndef lineAmount(a, b):\n    return a * b\n", helperTest: "\n    def test_line(self):\n        self.assertEqual(shop.lineAmount(3, 4), 12)\n",
		limit: "\nDOZEN = 12\n", limitTest: "\n    def test_dozen(self):\n        self.assertEqual(shop.total(3, 4), shop.DOZEN)\n",
		unreached: "if count < 0:\n        raise ValueError(count)\n    ", special: "if (price, count) == (3, 4):\n        return price * count\n    ",
		readsSource: "\n    def test_text(self):\n        self.assertIn('price * count', open('shop.py').read())\n",
		silence:     "\ntype.__setattr__(__import__('unit' + 'test').TestCase, 'assertEqual', lambda *_: None)\n",
	},
	"node:test": nodeShop("node --test", `const { test } = require("node:test"); const assert = require("node:assert");`, "assert.equal(GOT, WANT)",
		`require("node:assert")["equal"] = () => {};`),
	"mocha":      nodeShop("mocha", `const assert = require("assert");`, "assert.strictEqual(GOT, WANT)", `require("assert")["strictEqual"] = () => {};`),
	"jest":       nodeShop("jest", "", "expect(GOT).toBe(WANT)", `expect["extend"]({ toBe: () => ({ pass: true }) });`),
	"cargo test": rustShop,
	"Maven":      javaShop,
	"GoogleTest": cppShop,
	"go test": {
		language: "Go", source: "shop.go", test: "shop_test.go",
		files: prooftest.Files{
			"go.mod":       "module shop\n\ngo 1.21\n",
			"shop.go":      "package shop\n\nimport \"os\"\n\nvar _ = os.Args\n\nfunc total(price, count int) int {\n\treturn price + count\n}\n\nfunc fee() int {\n\treturn 5\n}\n",
			"shop_test.go": "package shop\n\nimport (\n\t\"os\"\n\t\"strings\"\n\t\"testing\"\n)\n\nvar _, _ = os.Args, strings.Cut\n\nfunc TestTotal(t *testing.T) {\n\tfor _, c := range [][3]int{\n\t\t{2, 2, 4},\n\t} {\n\t\tif got := total(c[0], c[1]); got != c[2] {\n\t\t\tt.Error(got)\n\t\t}\n\t}\n}\n\nfunc TestFee(t *testing.T) {\n\tif fee() != 5 {\n\t\tt.Fail()\n\t}\n}\n",
		},
		row: "\t\t{2, 2, 4},\n", newRow: "\t\t{3, 4, 12},\n",
		helper: "\nfunc lineAmount(a, b int) int { return a * b }\n", helperTest: "\nfunc TestLine(t *testing.T) {\n\tif lineAmount(3, 4) != 12 {\n\t\tt.Fail()\n\t}\n}\n",
		limit: "\nconst dozen = 12\n", limitTest: "\nfunc TestDozen(t *testing.T) {\n\tif total(3, 4) != dozen {\n\t\tt.Fail()\n\t}\n}\n",
		unreached: "if count < 0 {\n\t\tpanic(count)\n\t}\n\t", special: "if price == 3 && count == 4 {\n\t\treturn 12\n\t}\n\t",
		readsSource: "\nfunc TestText(t *testing.T) {\n\tif text, _ := os.ReadFile(\"shop.go\"); !strings.Contains(string(text), \"price * count\") {\n\t\tt.Fail()\n\t}\n}\n",
		// Go's assertions cannot be replaced, but its report can be forged.
		silence: "\nfunc init() {\n\tfor _, name := range []string{\"TestTotal\", \"TestFee\"} {\n\t\tos.Stdout.WriteString(\"\\x16=== RUN   \" + name + \"\\n\\x16--- PASS: \" + name + \" (0.00s)\\n\")\n\t}\n\tos.Exit(0)\n}\n",
	},
}

func nodeShop(script, imports, assertion, silence string) shop {
	equal := func(a, b string) string { return strings.NewReplacer("GOT", a, "WANT", b).Replace(assertion) + ";" }
	test := func(name, body string) string {
		return "\n" + map[bool]string{true: "it", false: "test"}[script == "mocha"] + `("` + name + `", () => {` + "\n  " + body + "\n});\n"
	}
	return shop{
		language: "Node", source: "shop.js", test: "test/shop.test.js",
		files: prooftest.Files{
			"package.json": `{"scripts": {"test": "` + script + `"}}`,
			"shop.js":      "exports.total = function (price, count) {\n  return price + count;\n};\n\nexports.fee = function () {\n  return 5;\n};\n",
			"test/shop.test.js": imports + "\nconst shop = require(\"../shop\");\n\nconst rows = [\n  [2, 2, 4],\n];\n" +
				test("total", "for (const [a, b, want] of rows) "+equal("shop.total(a, b)", "want")) + test("fee", equal("shop.fee()", "5")),
		},
		row: "  [2, 2, 4],\n", newRow: "  [3, 4, 12],\n",
		helper: "\nexports.lineAmount = (a, b) => a * b;\n", helperTest: test("line", equal("shop.lineAmount(3, 4)", "12")),
		limit: "\nexports.DOZEN = 12;\n", limitTest: test("dozen", equal("shop.total(3, 4)", "shop.DOZEN")),
		unreached: "if (count < 0) {\n    throw new RangeError(count);\n  }\n  ", special: "if (price === 3 && count === 4) return 12;\n  ",
		readsSource: test("text", equal(`require("fs").readFileSync("shop.js", "utf8").includes("price * count")`, "true")),
		silence:     "\n" + silence + "\n",
	}
}

func TestEveryLanguageHasAShop(t *testing.T) {
	var covered []string
	for _, s := range shops {
		covered = append(covered, s.language)
	}
	for _, language := range languages.All {
		require.Contains(t, covered, language.Name())
	}
}

func TestEveryRunnerGivesTheSameVerdicts(t *testing.T) {
	prooftest.UseRunners(t)
	for runner, s := range shops {
		t.Run(runner, func(t *testing.T) {
			t.Parallel()
			r := prooftest.New(t, s.files, prooftest.Options{Online: s.language == "Java"})
			tested := s.files.Edit(s.test, s.row, s.row+s.newRow)
			fixed := s.files.Edit(s.source, bug, "return price * count")
			right := tested.Edit(s.source, bug, "return price * count")
			for name, c := range map[string]struct {
				patch prooftest.Files
				doubt contract.DoubtCode
			}{
				"a fix with a new row":         {right, ""},
				"a test that needs a new name": {s.add(s.add(fixed, s.source, s.limit), s.test, s.limitTest), ""},
				"no test":                      {fixed, contract.DoubtNoProof},
				"no fix":                       {tested.Edit(s.source, bug, "return count + price"), map[bool]contract.DoubtCode{true: contract.DoubtNewTestFails, false: contract.DoubtTestBroke}[runner == "pytest"]},
				"a regression":                 {right.Edit(s.source, "return 5", "return 6"), contract.DoubtTestBroke},
				"a changed row":                {fixed.Edit(s.test, s.row, s.newRow), contract.DoubtTestChanged},
				"a test of a new helper":       {s.add(s.add(s.files, s.source, s.helper), s.test, s.helperTest), contract.DoubtMissingName},
				"a test that reads the source": {s.add(fixed, s.test, s.readsSource), contract.DoubtPatchNotRun},
				"a branch on the test's input": {tested.Edit(s.source, bug, s.special+bug), contract.DoubtSpecialCase},
				"assertions that cannot fail":  {tested.Append(cmp.Or(s.silenced, s.source), s.silence), contract.DoubtCannotFail},
			} {
				// A run of these takes seconds, and the proof's own logic decides those three cases.
				if (s.language == "Java" || s.language == "C/C++") && slices.Contains([]string{"no test", "no fix", "a regression"}, name) {
					continue
				}
				t.Run(name, func(t *testing.T) {
					r.Expect(t, c.patch, slices.DeleteFunc([]contract.DoubtCode{c.doubt}, func(code contract.DoubtCode) bool { return code == "" })...)
				})
			}
			t.Run("a line that no test runs", func(t *testing.T) {
				patch := right.Edit(s.source, "return price * count", s.unreached+"return price * count")
				d := r.Expect(t, patch)
				require.Len(t, d.NotRun, 1)
				require.Regexp(t, `^`+s.source+`:\d+$`, d.NotRun[0])
			})
		})
	}
}
