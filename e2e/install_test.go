package e2e

import (
	"bytes"
	"crypto/sha256"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

// serveRelease publishes an archive of the binary under test as v0.2.0, at the addresses that GitHub gives a release's
// files. v0.1.0 has the same checksum and a damaged archive, and v0.0.1 is for another platform.
func serveRelease(t *testing.T) (releases string) {
	made, err := exec.Command("../scripts/archive", binary, "v0.2.0", t.TempDir()).Output()
	require.NoError(t, err)
	path := strings.TrimSpace(string(made))
	archive, err := os.ReadFile(path)
	require.NoError(t, err)
	name, sum := filepath.Base(path), sha256.Sum256(archive)
	damaged := strings.Replace(name, "v0.2.0", "v0.1.0", 1)
	files := map[string][]byte{
		"v0.2.0/SHA256SUMS": fmt.Appendf(nil, "%x  hydra_v0.2.0_plan9_arm.tar.gz\n%x  %s\n", sha256.Sum256(nil), sum, name), "v0.2.0/" + name: archive,
		"v0.1.0/SHA256SUMS": fmt.Appendf(nil, "%x  %s\n", sum, damaged), "v0.1.0/" + damaged: archive[:4096],
		"v0.0.1/SHA256SUMS": fmt.Appendf(nil, "%x  hydra_v0.0.1_plan9_arm.tar.gz\n", sum),
	}
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if file, is := strings.CutPrefix(r.URL.Path, "/acme/hydra/releases/latest/download/"); is {
			http.Redirect(w, r, "/acme/hydra/releases/download/v0.2.0/"+file, http.StatusFound)
		} else if content, has := files[strings.TrimPrefix(r.URL.Path, "/acme/hydra/releases/download/")]; has {
			_, _ = w.Write(content)
		} else {
			http.NotFound(w, r)
		}
	}))
	t.Cleanup(server.Close)
	return server.URL + "/acme/hydra/releases"
}

func TestTheInstallScriptInstallsOnlyWhatMatchesItsChecksum(t *testing.T) {
	t.Parallel()
	releases, home := serveRelease(t), filepath.Join(t.TempDir(), "my home")
	script, err := os.ReadFile("../scripts/install.sh")
	require.NoError(t, err)
	install := func(script []byte, args ...string) (string, error) {
		cmd := exec.Command("sh", append([]string{"-s", "--"}, args...)...)
		cmd.Stdin, cmd.Env = bytes.NewReader(script), []string{"HOME=" + home, "PATH=" + os.Getenv("PATH")}
		out, err := cmd.CombinedOutput()
		return string(out), err
	}
	out, err := install(script)
	require.Error(t, err)
	require.Contains(t, out, "belongs to no release")

	// The release workflow publishes it so.
	published := bytes.Replace(script, []byte("releases=''"), []byte("releases='"+releases+"'"), 1)
	out, err = install(published)
	require.NoError(t, err, out)
	require.Regexp(t, `installed .*/my home/.local/bin/hydra: hydra .*\n(.*\n)*add .* to your PATH`, out)
	for want, args := range map[string][]string{
		"does not match its checksum": {"--version", "0.1.0"}, "name no archive for": {"--version", "v0.0.1"}, "cannot download": {"--version", "v9.9.9"},
		"--to has no value": {"--to"}, "there is no option": {"--prefix", "x"},
	} {
		out, err := install(published, args...)
		require.Error(t, err)
		require.Contains(t, out, want)
	}
	installed, err := filepath.Glob(filepath.Join(home, ".local", "bin", "*"))
	require.NoError(t, err)
	require.Len(t, installed, 1)
	require.NoError(t, exec.Command("cmp", binary, installed[0]).Run())

	t.Run("as the action's first step", func(t *testing.T) {
		temp := t.TempDir()
		step := actionStep(t, 0, map[string]string{"github.action_ref": "main", "github.action_repository": "acme/hydra"})
		step.Env = append(step.Env, "PATH="+os.Getenv("PATH"), "RUNNER_TEMP="+temp, "GITHUB_SERVER_URL="+strings.TrimSuffix(releases, "/acme/hydra/releases"))
		out, err := step.CombinedOutput()
		require.NoError(t, err, "%s", out)
		require.FileExists(t, filepath.Join(temp, "hydra-bin", "hydra"))
	})
}
