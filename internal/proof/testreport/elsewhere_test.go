package testreport

import (
	"testing"
	"testing/fstest"

	"github.com/stretchr/testify/require"

	"hydranet/internal/lang"
)

func TestABuildsLogNamesItsFailingTests(t *testing.T) {
	for log, want := range map[string]string{
		"2026-03-01T10:00:00.1234567Z \x1b[31mFAILED\x1b[0m tests/test_a.py::test_b - assert 1 == 2\r\n2026-03-01T10:00:00.2Z 1 failed, 3 passed in 0.1s\r\n": "tests/test_a.py::test_b",
		"--- FAIL: TestTotal (0.00s)\n    --- FAIL: TestTotal/row (0.00s)\nFAIL\n":                                                                            "TestTotal",
		"test tests::fees ... ok\ntest tests::totals ... FAILED \n":                                                                                           "tests::totals",
		"[ERROR] shop.ShopTest.totals -- Time elapsed: 0.01 s <<< FAILURE!\n":                                                                                 "shop.ShopTest::totals",
		"totals(shop.ShopTest)  Time elapsed: 0.01 sec  <<< FAILURE!\n":                                                                                       "shop.ShopTest::totals",
		"ShopTest > totals() FAILED\n> Task :test FAILED\n":                                                                                                   "ShopTest::totals()",
		" FAIL  src/a.test.ts > cart > totals\n":                                                                                                              "src/a.test.ts::cart > totals",
		"  cart\n    1) totals\n\n  1 failing\n\n  1) cart\n       totals:\n":                                                                                 "totals",
		"  1 failing\n\n  1) totals:\n     Error: no\n":                                                                                                       "totals",
		"The following tests FAILED:\n\t  1 - Shop.Totals (Failed)\n":                                                                                         "Shop.Totals",
		"npm error code ENOSPC\nError: Process completed with exit code 1.\n":                                                                                 "",
		"Choose one of:\n    1) install it\n    2) do without\nError: Process completed with exit code 1.\n":                                                  "",
	} {
		found := ""
		for _, c := range FailedInLog(log) {
			found += c.ID
		}
		require.Equal(t, want, found, log)
	}
}

func TestFailingTestsLeadToTheCommandThatRunsThem(t *testing.T) {
	files := fstest.MapFS{
		"tests/test_a.py": {}, "tests/unit/test_b.py": {}, "web/src/a.test.ts": {}, "api/cart/cart_test.go": {Data: []byte("func TestTotal(")}, "api/fee/fee_test.go": {},
	}
	projects := []lang.Project{
		{Language: "Python", Dir: ".", Suite: "pytest"}, {Language: "Node", Dir: "web", Suite: "cd web && npx vitest run"}, {Language: "Go", Dir: "api", Suite: "cd api && go test ./..."},
	}
	for failed, want := range map[lang.Case]string{
		{ID: "tests.unit.test_b.TestCart::test_total[1]"}:        "pytest tests/unit/test_b.py",
		{ID: "x", File: `D:\a\shop\shop\tests\test_a.py`}:        "pytest tests/test_a.py",
		{ID: "src/a.test.ts::cart > totals"}:                     "cd web && npx vitest run src/a.test.ts",
		{ID: "example.com/shop/cart::TestTotal/row"}:             "cd api && go test ./cart",
		{ID: "nowhere::'; rm -rf .", File: "../$(elsewhere).py"}: "pytest",
	} {
		require.Equal(t, want, CommandFor([]lang.Case{failed}, files, projects), failed.ID)
	}
}
