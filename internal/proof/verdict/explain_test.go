package verdict

import (
	"testing"

	"github.com/stretchr/testify/require"

	"hydranet/internal/lang"
)

func TestAFailureKeepsTheFramesOfTheProjectAndItsLibrariesButNotTheRunners(t *testing.T) {
	kept := `TypeError: no such unit
    at parse (/workspace/node_modules/ms/index.js:30:9)
    at Object.<anonymous> (/workspace/test/duration.test.js:9:29)`
	message := kept + `
    at Script.runInThisContext (node:vm:137:12)
    at new Promise (<anonymous>)
    at _runTest (/workspace/node_modules/jest-circus/build/run.js:252:3)
    at file:///workspace/node_modules/.pnpm/@vitest+runner@2.1.0/node_modules/@vitest/runner/dist/index.js:146:14
    at node:internal/main/run_main_module:28:49`
	require.Equal(t, "FAILED hours\n"+kept, Explain([]lang.Case{{ID: "hours", Status: lang.Failed, Message: message}}, ""))
	require.Equal(t, kept, Explain(nil, message))
}

func TestAPytestFailureKeepsItsErrorAndLosesItsListings(t *testing.T) {
	const frame = "kth.py:12: in kth\n    return kth(above, k)\n"
	const rule = "_ _ _ _ _ _ _ _ _ _ _ _ _ _ _ _ \n"
	message := "k = 4\n\n    @slow\n    def test_kth(k):\n        unused = 1\n    \n        items = [1]\n>       assert kth(items, k) == 5\n\ntest_kth.py:9: \n" +
		rule + frame + frame + frame + rule + "\narr = []\n\n    def kth(arr, k):\n>       pivot = arr[0]\nE       IndexError\n\nkth.py:2: IndexError"
	require.Equal(t, "k = 4\n\n        items = [1]\n>       assert kth(items, k) == 5\n\ntest_kth.py:9: \n"+
		frame+"\narr = []\n\n>       pivot = arr[0]\nE       IndexError\n\nkth.py:2: IndexError", Explain(nil, message))
}

func TestABriefFailureKeepsTheInputsAndTheValues(t *testing.T) {
	require.Equal(t, "n = 2, rows = [1]\nassert [] == [1]\nRight contains one more item: 1", Brief("n = 2, rows = [1]\n\n    def test_rows(n, rows):\n"+
		">       assert make(n) == rows\nE       assert [] == [1]\nE         Right contains one more item: 1\nE         Full diff:\nE         - [1]\n\na.py:3: AssertionError"))
	require.Equal(t, "AssertionError: 3 == 2", Brief("AssertionError: 3 == 2\n    at pick (/workspace/pick.js:4:3)\n"))
}
