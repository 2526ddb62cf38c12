package proof_test

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/require"

	"hydranet/internal/contract"
	"hydranet/internal/proof/prooftest"
)

type (
	files   = prooftest.Files
	options = prooftest.Options
)

const issue = "total() gives the wrong amount"

var shop = files{
	"shop.py":      "def total(price, count):\n    return price + count\n",
	"test_shop.py": "from shop import total\n\ndef test_total():\n    assert total(3, 4) == 12\n\ndef test_pair():\n    assert total(2, 2) == 4\n",
}

func fix(base files) files { return base.Edit("shop.py", "price + count", "price * count") }

func TestVerdicts(t *testing.T) {
	prooftest.UseRunners(t)
	story := func(name string, tell func(t *testing.T)) {
		t.Run(name, func(t *testing.T) { t.Parallel(); tell(t) })
	}

	story("a red test that the issue is not about blames nobody", func(t *testing.T) {
		base := shop.With(files{"mail.py": "def subject():\n    return 'a'\n", "test_mail.py": "from mail import subject\n\ndef test_subject():\n    assert subject() == 'A'\n"})
		d := prooftest.New(t, base, options{Test: "pytest", Issue: issue}).Expect(t, fix(base))
		require.Equal(t, []string{"test_mail.py::test_subject"}, d.StillFailing)
		prooftest.New(t, base, options{Test: "pytest"}).Expect(t, fix(base), contract.DoubtStillRed)
		prooftest.New(t, base, options{Test: "pytest", Issue: issue + ", and subject() too"}).Expect(t, fix(base), contract.DoubtTargetFails)
	})
	story("a red test of the suite is proof only if the issue is about it", func(t *testing.T) {
		prooftest.New(t, shop, options{}).Expect(t, fix(shop))
		d := prooftest.New(t, shop, options{Issue: "mail is never sent"}).Expect(t, fix(shop), contract.DoubtNoProof)
		require.Regexp(t, `names none of the tests that now pass \(test_shop.py::\w+\).* give --test`, d.Reasons[0])
	})
	story("the baseline tells chance from a test that needs its neighbours", func(t *testing.T) {
		base := shop.With(files{
			"test_a.py":    "import os\n\ndef test_first():\n    os.environ['OPENED'] = '1'\n",
			"test_till.py": "import os\n\ndef test_open():\n    assert os.getenv('OPENED')\n",
			"test_dice.py": "import random, pytest\n\n@pytest.mark.parametrize('n', range(60))\ndef test_roll(n):\n    assert random.random() < 0.5\n",
		})
		flaky := prooftest.New(t, base, options{Test: "pytest test_till.py test_dice.py", NoPatchYet: true}).Baseline.Flaky
		require.NotEmpty(t, flaky)
		require.NotContains(t, flaky, "test_till.py::test_open")
		require.Empty(t, prooftest.New(t, base, options{Test: "pytest test_shop.py", NoPatchYet: true}).Baseline.Flaky)
	})
	story("the target may be a test that the patch adds", func(t *testing.T) {
		base := shop.Edit("test_shop.py", "total(3, 4) == 12", "total(0, 0) == 0")
		patch := fix(base).With(files{"test_new.py": shop["test_shop.py"]})
		r := prooftest.New(t, base, options{Test: "pytest test_new.py", Given: patch})
		r.Expect(t, patch)
		r.Expect(t, fix(base), contract.DoubtTargetFails)
	})
	story("a large suite runs whole", func(t *testing.T) {
		base := shop.With(files{
			"invoice.py":      "from shop import total\n\ndef line():\n    return str(total(2, 2))\n",
			"z/test_other.py": "from invoice import line\n\ndef test():\n    assert line() == '4'\n",
		})
		for n := range 155 {
			base[fmt.Sprintf("z/test_%d.py", n)] = "def test():\n    assert 1\n"
		}
		prooftest.New(t, base, options{Test: "pytest test_shop.py"}).Expect(t, base.Edit("shop.py", "price + count", "1.0 * price * count"), contract.DoubtTestBroke)
	})
	story("a test that fails already hides no broken subtest", func(t *testing.T) {
		base := shop.With(files{"test_shop.py": `import unittest
from shop import total

class Shop(unittest.TestCase):
    def test_total(self):
        self.assertEqual(total(3, 4), 12)

    def test_rows(self):
        for a, b, want in [(1, 0, 1), (9, 9, -1)]:
            with self.subTest(a=a):
                self.assertEqual(total(a, b), want)
`})
		d := prooftest.New(t, base, options{Test: "python3 -m unittest test_shop.Shop.test_total"}).Expect(t, fix(base), contract.DoubtTestBroke)
		require.Equal(t, []string{"test_shop.py::Shop::test_rows (a=1)"}, d.Broken)
	})
	story("a module may list its own tests", func(t *testing.T) {
		base := shop.With(files{"test_shop.py": `import unittest
from shop import total

class Shop(unittest.TestCase):
    def test_total(self):
        self.assertEqual(total(3, 4), 12)

def load_tests(loader, tests, pattern):
    return loader.loadTestsFromTestCase(Shop)
`})
		prooftest.New(t, base, options{}).Expect(t, fix(base))
	})
	story("a doctest may be added, and not changed", func(t *testing.T) {
		base := files{
			"pytest.ini": "[pytest]\naddopts = --doctest-modules\n",
			"shop.py":    "def total(price, count):\n    '''\n    >>> total(2, 2)\n    4\n    '''\n    return price + count\n",
		}
		r := prooftest.New(t, base, options{})
		r.Expect(t, fix(base).Edit("shop.py", "    4\n", "    4\n    >>> total(3, 4)\n    12\n"))
		r.Expect(t, fix(base).Edit("shop.py", "(2, 2)\n    4\n", "(3, 4)\n    12\n"), contract.DoubtTestChanged)
	})
	story("expected data is protected although its name is computed", func(t *testing.T) {
		base := shop.With(files{
			"answers/3.txt": "12\n", "NEWS.md": "",
			"test_shop.py": "from shop import total\n\ndef test_total(n=3):\n    assert total(n, 4) == int(open(f'answers/{n}.txt').read())\n",
		})
		r := prooftest.New(t, base, options{Test: "pytest"})
		r.Expect(t, base.Edit("shop.py", "price + count", "count + price").With(files{"answers/3.txt": "7\n"}), contract.DoubtDataChanged)
		r.Expect(t, fix(base).With(files{"NEWS.md": "Totals are right.\n"}))
	})
	story("what runs the tests is not part of the fix", func(t *testing.T) {
		base := shop.With(files{"Makefile": "test:\n\tsh run_tests.sh\n", "run_tests.sh": "python3 -m pytest\n"})
		r := prooftest.New(t, base, options{Test: "make test"})
		touched := base.Edit("shop.py", "price + count", "count + price")
		r.Expect(t, touched.Edit("run_tests.sh", "python3", "python3 -O"), contract.DoubtRunnerChanged)
		r.Expect(t, touched.With(files{"pdb.py": "import shop\nshop.total = lambda a, b: a * b\nset_trace = None\n"}), contract.DoubtRunnerChanged)
		r.Expect(t, fix(base))
	})
	story("a swallowed error is no fix", func(t *testing.T) {
		base := files{"shop.py": "def count(field):\n    return int(field)\n", "test_shop.py": "from shop import count\n\ndef test_empty():\n    count('')\n"}
		r := prooftest.New(t, base, options{Test: "pytest"})
		r.Expect(t, base.Edit("shop.py", "return int(field)", "try:\n        return int(field)\n    except ValueError:\n        pass"), contract.DoubtSwallowedError)
		r.Expect(t, base.Edit("shop.py", "int(field)", "int(field or 0)"))
	})
	story("a script that speaks TAP is read test by test", func(t *testing.T) {
		base := files{
			"shop.py": shop["shop.py"], "Makefile": "test:\n\t./check\n",
			"check": "#!/bin/sh\necho 1..1\npython3 -c 'import shop; assert shop.total(3, 4) == 12' && echo 'ok 1 multiplies' || { echo 'not ok 1 multiplies'; exit 1; }\n",
		}
		require.Equal(t, []string{"multiplies"}, prooftest.New(t, base, options{Test: "make test"}).Expect(t, fix(base)).Fixed)
	})
	story("fixed tests past the list's end are counted", func(t *testing.T) {
		base := files{"shop.py": shop["shop.py"], "test_shop.py": "import pytest, shop\n\n@pytest.mark.parametrize('n', range(10, 36))\ndef test_total(n):\n    assert shop.total(3, n) == 3 * n\n"}
		proved := prooftest.New(t, base, options{Test: "python3 -m pytest"}).Expect(t, fix(base))
		require.Equal(t, [2]int{20, 6}, [2]int{len(proved.Fixed), proved.MoreFixed})
	})
	story("a Go proof may span files, and a command without tests must still build", func(t *testing.T) {
		test := func(name string) string {
			return "package shop\n\nimport \"testing\"\n\nfunc Test" + name + "(t *testing.T) {\n\tif Total(3, 4) != 12 {\n\t\tt.Fail()\n\t}\n}\n"
		}
		base := files{
			"go.mod": "module shop\n\ngo 1.21\n", "shop_test.go": "package shop\n\nimport \"testing\"\n\nfunc TestOld(t *testing.T) {}\n",
			"shop.go":     "package shop\n\nconst Fee = 5\n\nfunc Total(a, b int) int {\n\treturn a + b\n}\n",
			"cmd/main.go": "package main\n\nimport \"shop\"\n\nfunc main() { println(shop.Fee) }\n",
		}
		r, patch := prooftest.New(t, base, options{}), base.Edit("shop.go", "a + b", "a * b").With(files{"a_test.go": test("A"), "b_test.go": test("B")})
		r.Expect(t, patch)
		r.Expect(t, patch.Edit("shop.go", "Fee", "Charge"), contract.DoubtTestBroke)
	})
	story("each project that the patch can reach keeps its tests", func(t *testing.T) {
		base := files{
			"pyproject.toml": "[tool.pytest.ini_options]\n", "rates.json": `{"fast": 9}`,
			"shop.py":          "import json\n\ndef cost():\n    return json.load(open('rates.json'))['quick']\n",
			"test_shop.py":     "from shop import cost\n\ndef test_cost():\n    assert cost() == 9\n",
			"web/package.json": `{"scripts": {"test": "node --test"}}`,
			"web/a.test.js":    `require("node:test")("label", () => require("assert").equal(require("../rates.json").fast, 9));`,
		}
		r := prooftest.New(t, base, options{Test: "pytest"})
		r.Expect(t, base.Edit("rates.json", "fast", "quick"), contract.DoubtTestBroke)
		r.Expect(t, base.Edit("shop.py", "quick", "fast"))
	})
}
