package e2e

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"

	"hydranet/internal/contract"
	"hydranet/internal/inspection"
)

func TestInspectionWritesBothReportsAndReconcilesARealRun(t *testing.T) {
	u := newUser(t, "receipt", nil)
	u.Is(u.Fix("--model", "scripted/demo", "--prices", `{"scripted/demo": {"input": 1, "output": 8}}`), contract.Verified)
	dir := t.TempDir()
	report := decode[inspection.Report](t, u.OK("sandbox", "inspect", "--json", "--out", dir))
	require.True(t, report.Passed)
	require.Regexp(t, `spend.model_cost \| passed \| the calls of 1 recorded runs add up to the \$0\.0*[1-9]`, report.Markdown())
	markdown, _ := os.ReadFile(filepath.Join(dir, "inspection.md"))
	stored, _ := os.ReadFile(filepath.Join(dir, "inspection.json"))
	require.Equal(t, string(markdown), decode[inspection.Report](t, string(stored)).Markdown())
	u.LeftNothing()

	absent := u.Hydra("sandbox", "inspect", "--sandbox", "docker", "--image", "hydranet-test/absent")
	require.Equal(t, 1, absent.Code)
	require.Contains(t, absent.Stdout, "# Sandbox inspection: failed")
}
