// Package sandboxtest gives tests the real tools that `make setup` installs. A missing tool fails the test.
package sandboxtest

import (
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"hydranet/internal/sandbox"
)

// Image is a Docker image with Python, pytest and git.
const Image = "hydranet-test/python:latest"

// BaseImage returns a local stand-in for the public image that one of hydra's starts from, such as "python".
func BaseImage(kind string) string { return "hydranet-test/base:" + kind }

// CommonBase returns the one stand-in for all the public images, which exists only where those cannot be pulled.
// Elsewhere it returns "", so that each of hydra's images starts from its own.
func CommonBase() string {
	if exec.Command("docker", "image", "inspect", BaseImage("debian")).Run() != nil {
		return ""
	}
	return BaseImage("debian")
}

// Backends names both back ends.
var Backends = []string{sandbox.BackendBubblewrap, sandbox.BackendDocker}

// Tool returns the path of something under .tools.
func Tool(t testing.TB, name string) string {
	t.Helper()
	_, here, _, _ := runtime.Caller(0)
	// A second work tree may link to the first one's tools, whose scripts name their real path.
	tools, err := filepath.EvalSymlinks(filepath.Join(filepath.Dir(here), "..", "..", "..", ".tools"))
	require.NoError(t, err, "run `make setup` first")
	path := filepath.Join(tools, name)
	_, err = os.Stat(path)
	require.NoError(t, err, "run `make setup` first")
	return path
}

// Path returns a value for PATH under which bubblewrap finds pytest, Django, jest, vitest and pnpm.
func Path(t testing.TB) string {
	t.Helper()
	return strings.Join([]string{Tool(t, "python/bin"), Tool(t, "node/node_modules/.bin"), os.Getenv("PATH")}, ":")
}

// Folder returns a working folder that holds the files and belongs to the sandbox's user. A file that starts
// with "#!" is executable.
func Folder(t testing.TB, files map[string]string) string {
	t.Helper()
	dir := filepath.Join(t.TempDir(), "work")
	Write(t, dir, files)
	return dir
}

// Write adds files to a working folder.
func Write(t testing.TB, dir string, files map[string]string) {
	t.Helper()
	require.NoError(t, os.MkdirAll(dir, 0o755))
	for name, text := range files {
		mode := os.FileMode(0o644)
		if strings.HasPrefix(text, "#!") {
			mode = 0o755
		}
		require.NoError(t, os.MkdirAll(filepath.Dir(filepath.Join(dir, name)), 0o755))
		require.NoError(t, os.WriteFile(filepath.Join(dir, name), []byte(text), mode))
	}
	require.NoError(t, sandbox.Adopt(dir))
}
