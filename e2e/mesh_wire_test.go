package e2e

import (
	"flag"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"hydranet/internal/contract"
	"hydranet/internal/propose/model"
	"hydranet/internal/propose/model/modeltest"
)

var ballast = flag.Int("ballast", 60, "megabytes outside the slice in TestOnlyTheSliceCrossesTheWire")

func TestOnlyTheSliceCrossesTheWireAndThenOnlyItsChanges(t *testing.T) {
	var w *wire
	var atCall []int64
	u := newUser(t, "median", func(req model.Request) modeltest.Response {
		atCall = append(atCall, w.bytes.Load())
		return replies(
			edit("app/table.txt", "row 20000", "row 20000, edited by the model"),
			bash("sed -i '10s/$/ edited by a command/' app/table.txt"),
			edit("app/calc.py", "    return 1", "    return 2"),
		)(req)
	})
	// The slice is 5 MB: a thousand files that do not compress, and a text of 1 MB.
	random := rand.NewChaCha8([32]byte{})
	noise := func(size int) string { data := make([]byte, size); _, _ = random.Read(data); return string(data) }
	var table strings.Builder
	for i := 0; table.Len() < 1e6; i++ {
		fmt.Fprintf(&table, "row %d\n%x\n", i, noise(12))
	}
	files := map[string]string{
		"app/table.txt": table.String(), "app/calc.py": "def calc():\n    return 1\n",
		"app/test_calc.py": "import unittest, calc\n\nclass T(unittest.TestCase):\n    def test_it(self):\n        self.assertEqual(calc.calc(), 2)\n",
	}
	for i := range 1000 {
		files[fmt.Sprintf("app/data/%d/%d.bin", i%10, i)] = noise(4000)
	}
	require.NoError(t, os.Mkdir(filepath.Join(u.repo, "assets"), 0o755))
	for i := range *ballast / 10 {
		require.NoError(t, os.WriteFile(filepath.Join(u.repo, "assets", fmt.Sprint(i, ".bin")), []byte(noise(10e6)), 0o644))
	}
	u.Git("config", "core.compression", "0")
	u.Commit(files)

	c := newTeam(u)
	w = newWire(t, c.address, 0)
	c.Join(c.Machine("mind", contract.RoleInference, "--host", w.address), c.Machine("one", contract.RoleSandbox, "--host", w.address))
	const tests = "python3 -m unittest discover -s app"
	fix := func() (total int64, beforeWork int64) {
		atCall = nil
		before := w.bytes.Load()
		r := c.Fix("--path", "app", "--test", tests, "--suite", tests)
		c.Is(r, contract.Verified)
		require.NotContains(t, r.Stderr, "warning")
		return w.bytes.Load() - before, atCall[0] - before
	}
	first, _ := fix()
	edited, commanded := atCall[1]-atCall[0], atCall[2]-atCall[1]
	_, unchanged := fix()
	c.Commit(map[string]string{"app/table.txt": strings.Replace(table.String(), "row 7\n", "row 7, edited by the user\n", 1)})
	_, again := fix()
	t.Logf("the whole first run: %d bytes; a turn that edits a line of the 1 MB file: %d; one whose command does: %d; "+
		"a later run up to its first model call: %d, and after the user has edited a line: %d", first, edited, commanded, unchanged, again)
	require.Greater(t, first, int64(4e6))
	require.Less(t, first, int64(6e6))
	require.Less(t, edited, int64(20e3))
	require.Less(t, commanded, int64(20e3))
	require.Less(t, unchanged, int64(100e3))
	require.Less(t, again-unchanged, int64(20e3))

	if *ballast < 500 {
		whole := c.StartFix()
		whole.Sees("MB; the setting `path`")
		require.Contains(t, whole.stderr.String(), fmt.Sprintf("warning: a node gets the whole repository, %d", *ballast+5))
	}
}
