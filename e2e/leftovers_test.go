package e2e

import (
	"bytes"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"hydranet/internal/contract"
	"hydranet/internal/propose/model"
	"hydranet/internal/propose/model/modeltest"
	"hydranet/internal/runs/engine"
	"hydranet/internal/sandbox/sandboxtest"
)

func docker(t testing.TB, args ...string) string {
	t.Helper()
	var complaint strings.Builder
	cmd := exec.Command("docker", args...)
	cmd.Stderr = &complaint
	out, err := cmd.Output()
	require.NoError(t, err, "docker %v: %s", args, &complaint)
	return strings.TrimSpace(string(out))
}

// processesNaming returns the command lines that hold a text.
func processesNaming(text string) []string {
	var found []string
	files, _ := filepath.Glob("/proc/[1-9]*/cmdline")
	for _, file := range files {
		if line, _ := os.ReadFile(file); bytes.Contains(line, []byte(text)) {
			found = append(found, string(line))
		}
	}
	return found
}

func TestTwentyRunsThatSucceedFailAndCrashLeaveNothing(t *testing.T) {
	const daemon = "86399.25" // a sleep that no other test starts
	u := newUser(t, "median", func(req model.Request) modeltest.Response {
		background := bash("setsid sleep " + daemon + " >/dev/null 2>&1 & touch /tmp/scratch /data/scratch")
		switch {
		case strings.Contains(prompt(req), "please succeed"):
			return replies(background + fixMedian)(req)
		case strings.Contains(prompt(req), "please crash"):
			return say(background + bash("touch running; sleep 3600"))
		default:
			return say(background)
		}
	})
	temporary := t.TempDir()
	u.env = append(u.env, "TMPDIR="+temporary)
	// Docker makes a volume for each container of an image that declares one.
	build := exec.Command("docker", "build", "--quiet", "-")
	build.Stdin = strings.NewReader("FROM " + sandboxtest.Image + "\nVOLUME /data\n")
	built, err := build.Output()
	require.NoError(t, err)
	image := strings.TrimSpace(string(built))
	defer docker(t, "rmi", image)
	foreign := docker(t, "create", "--label", "dev.hydranet.home=another", image, "true")
	defer docker(t, "rm", "--volumes", foreign)

	var volumes []string
	for i := range 20 {
		ending := []string{"succeed", "fail", "crash"}[i%3]
		args := []string{"fix", "--json", "--repo", u.repo, "--issue", "please " + ending, "--suite", "pytest", "--test", "pytest", "--max-steps", "4"}
		if i%2 == 1 {
			args = append(args, "--sandbox", "docker", "--image", image)
		}
		fix := u.Start(args...)
		if ending != "crash" {
			u.Is(fix.Wait(), map[string]contract.Verdict{"succeed": contract.Verified, "fail": contract.Failed}[ending])
			u.LeftNothing()
			continue
		}
		u.DuringCommand("running")
		require.NotEmpty(t, processesNaming(daemon))
		if i%2 == 1 {
			inspect := []string{"inspect", "--format", "{{range .Mounts}}{{.Name}} {{end}}"}
			for _, box := range u.Sandboxes() {
				inspect = append(inspect, box.ID)
			}
			volumes = append(volumes, strings.Fields(docker(t, inspect...))...)
		}
		fix.Kill()
	}

	u.Until("the engine has left", func() bool { _, running := engine.FilesIn(u.home).Running(); return !running })
	u.Until("no process is left", func() bool { return len(processesNaming(u.home))+len(processesNaming(daemon)) == 0 })
	u.LeftNothing()
	require.Equal(t, foreign, docker(t, "ps", "--all", "--quiet", "--no-trunc", "--filter", "ancestor="+image), "only what is not ours stays")
	require.NotEmpty(t, volumes)
	for _, volume := range strings.Fields(docker(t, "volume", "ls", "--quiet")) {
		require.False(t, slices.Contains(volumes, volume), "the volume %s is left", volume)
	}
	left, err := os.ReadDir(temporary)
	require.NoError(t, err)
	require.Empty(t, left)
	require.Contains(t, u.OK("gc"), "nothing to remove\n")
}
