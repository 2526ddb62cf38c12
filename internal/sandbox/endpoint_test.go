package sandbox

import (
	"crypto/sha256"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"github.com/docker/docker/api/types/system"
	"github.com/stretchr/testify/require"
)

func TestTheEngineIsFoundAsTheDockerCommandFindsIt(t *testing.T) {
	dir := t.TempDir()
	t.Setenv("DOCKER_CONFIG", dir)
	t.Setenv("DOCKER_HOST", "")
	t.Setenv("DOCKER_CONTEXT", "")
	socket := func(name string) string { return "unix://" + filepath.Join(dir, name) }
	for _, args := range [][]string{
		{"context", "create", "colima", "--docker", "host=" + socket("colima")},
		{"context", "create", "other", "--docker", "host=" + socket("other")},
		{"context", "use", "colima"},
	} {
		output, err := exec.Command("docker", args...).CombinedOutput()
		require.NoError(t, err, "%s", output)
	}
	complaint := func() error {
		_, err := NewDocker(t.Context())
		return err
	}
	require.ErrorContains(t, complaint(), "no Docker engine answers at "+socket("colima"))
	require.Empty(t, Sweep(t.Context(), "some home", func(Owner) bool { return true }))

	t.Setenv("DOCKER_CONTEXT", "other")
	require.ErrorContains(t, complaint(), socket("other"))
	require.NoError(t, os.RemoveAll(filepath.Join(dir, "contexts", "meta", fmt.Sprintf("%x", sha256.Sum256([]byte("other"))))))
	require.ErrorContains(t, complaint(), `context "other" is not defined`)

	t.Setenv("DOCKER_HOST", socket("explicit"))
	require.ErrorContains(t, complaint(), socket("explicit"))
}

func TestTheContainersUserMapsToTheHostUser(t *testing.T) {
	uid, gid := HostUser()
	own := fmt.Sprintf("%d:%d", uid, gid)
	for name, c := range map[string]struct {
		engine          Engine
		user, namespace string
	}{
		"rootful":         {Engine{}, own, ""},
		"remapped":        {Engine{info: system.Info{SecurityOptions: []string{"name=userns"}}}, own, "host"},
		"rootless Docker": {Engine{Rootless: true}, "0:0", ""},
		"rootless Podman": {Engine{Rootless: true, Podman: true}, own, "keep-id"},
	} {
		user, namespace := c.engine.user()
		require.Equal(t, c.user, user, name)
		require.EqualValues(t, c.namespace, namespace, name)
	}
}

func TestAnOwnerIsGoneOnlyWhenThatIsProved(t *testing.T) {
	self, ok := parseOwner(Owner{}.label())
	require.True(t, ok)
	require.False(t, self.Gone())

	reused := self
	reused.Started = "1"
	require.True(t, reused.Gone(), "a later process has the same PID")

	reused.Host = "elsewhere"
	require.False(t, reused.Gone())
}
