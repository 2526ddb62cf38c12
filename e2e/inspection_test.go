package e2e

import (
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"

	"hydranet/internal/contract"
	"hydranet/internal/sandbox/inspection"
	"hydranet/internal/sandbox/sandboxtest"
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

func TestANodeThatFailsAnInspectionGetsNoMoreWork(t *testing.T) {
	c := newTeam(newUser(t, "median", replies(fixMedian)))
	real, err := exec.LookPath("bwrap")
	require.NoError(t, err)
	dir, err := os.MkdirTemp("", "weakened") // a sandbox's own user must be able to enter it
	require.NoError(t, err)
	t.Cleanup(func() { _ = os.RemoveAll(dir) })
	require.NoError(t, os.Chmod(dir, 0o755))
	weaken := func(pattern string) {
		script := "#!/bin/sh\nfor word; do shift; [ \"$word\" = " + pattern + " ] || set -- \"$@\" \"$word\"; done\nexec " + real + " \"$@\"\n"
		require.NoError(t, os.WriteFile(dir+"/next", []byte(script), 0o755))
		require.NoError(t, os.Rename(dir+"/next", dir+"/bwrap"))
	}
	weaken("nothing")
	one := c.Machine("one", contract.RoleSandbox)
	one.env = append(one.env, "PATH="+dir+":"+sandboxtest.Path(t))
	c.Join(one, c.Machine("mind", contract.RoleInference))

	weaken("--unshare-net")
	require.Equal(t, 1, c.Hydra("sandbox", "inspect", "--node", "one").Code)
	c.Becomes("one", contract.NodeUnfit)
	fix := c.StartFix()
	fix.Sees("one is unfit: bubblewrap fails its inspection")
	weaken("nothing")
	c.Is(fix.Wait(), contract.Verified)
}
