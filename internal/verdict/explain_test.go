package verdict

import (
	"testing"

	"github.com/stretchr/testify/require"

	"hydranet/internal/testreport"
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
	require.Equal(t, "FAILED hours\n"+kept, Explain([]testreport.Case{{ID: "hours", Status: testreport.Failed, Message: message}}, ""))
	require.Equal(t, kept, Explain(nil, message))
}
