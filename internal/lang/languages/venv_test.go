package languages_test

import (
	"archive/zip"
	"bytes"
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"

	"hydranet/internal/sandbox"
	"hydranet/internal/sandbox/environment"
	"hydranet/internal/sandbox/sandboxtest"
)

// wheelOf is a package with one empty module of that name.
func wheelOf(t *testing.T, name string) string {
	var packed bytes.Buffer
	archive, info := zip.NewWriter(&packed), name+"-1.dist-info/"
	for path, content := range map[string]string{
		name + ".py": "", info + "RECORD": "", info + "METADATA": "Metadata-Version: 2.1\nName: " + name + "\nVersion: 1\n",
		info + "WHEEL": "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n",
	} {
		file, err := archive.Create(path)
		require.NoError(t, err)
		_, err = file.Write([]byte(content))
		require.NoError(t, err)
	}
	require.NoError(t, archive.Close())
	return packed.String()
}

func TestSetUpInstallsBesideAnActiveVirtualEnvironmentAndLeavesItAlone(t *testing.T) {
	venv := filepath.Join(sandboxtest.Folder(t, nil), "active")
	require.NoError(t, exec.Command("python3", "-m", "venv", venv).Run())
	packages, _ := filepath.Glob(venv + "/lib/python3*/site-packages")
	require.Len(t, packages, 1)
	for _, module := range []string{"theirs.py", "pytest.py"} {
		require.NoError(t, os.WriteFile(filepath.Join(packages[0], module), nil, 0o644))
	}
	t.Setenv("PATH", venv+"/bin:"+os.Getenv("PATH"))

	env, err := environment.Prepare(t.Context(), environment.Options{
		Backend: sandbox.BackendBubblewrap, CacheDir: t.TempDir(), Dir: sandboxtest.Folder(t, map[string]string{"app.py": "", "added-1-py3-none-any.whl": wheelOf(t, "added")}),
		Setup: "pip install --no-index added-1-py3-none-any.whl",
	})
	require.NoError(t, err)
	require.Empty(t, env.SetupFailure)
	box, err := env.Start(t.Context(), sandboxtest.Folder(t, nil), sandbox.Owner{})
	require.NoError(t, err)
	defer box.Close()
	result, err := box.Exec(t.Context(), sandbox.Command{Script: "python3 -c 'import added, theirs' && pytest"})
	require.NoError(t, err)
	require.Zero(t, result.ExitCode, result.Stderr)
	require.NoFileExists(t, filepath.Join(packages[0], "added.py"))
}
