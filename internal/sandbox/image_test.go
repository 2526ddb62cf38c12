package sandbox_test

import (
	"errors"
	"fmt"
	"os/exec"
	"slices"
	"strings"
	"testing"
	"testing/fstest"
	"time"

	"github.com/stretchr/testify/require"

	"hydranet/internal/sandbox"
	"hydranet/internal/sandbox/sandboxtest"
)

func build(t *testing.T, dockerfile string) (*sandbox.Docker, string, error) {
	docker, err := sandbox.NewDocker(t.Context())
	require.NoError(t, err)
	id, err := docker.Build(t.Context(), sandbox.Build{Context: fstest.MapFS{"Dockerfile": {Data: []byte(dockerfile)}}})
	if err == nil {
		t.Cleanup(func() { require.NoError(t, exec.Command("docker", "rmi", id).Run()) })
	}
	return docker, id, err
}

func TestAnImageNeedsNothingButAShell(t *testing.T) {
	docker, id, err := build(t, `FROM `+sandboxtest.BaseImage("python")+` AS full
RUN mkdir /bare && cp -L --parents /bin/sh $(ldd /bin/sh | grep -o '/[^ ]*') /bare
FROM scratch
COPY --from=full /bare /
ENTRYPOINT ["/absent"]
`)
	require.NoError(t, err)
	u := &user{T: t, backend: docker, spec: sandbox.Spec{Dir: sandboxtest.Folder(t, nil), Image: id}}
	require.Equal(t, sandbox.Result{ExitCode: 4, Stdout: "out\n", Stderr: "err\n"}, u.run("echo out; echo err >&2; exit 4"))
	require.True(t, u.exec(sandbox.Command{Script: "while :; do :; done", Timeout: time.Second}).TimedOut)
	require.Equal(t, sandbox.Result{Stdout: "alive\n"}, u.run("echo alive"))
}

func TestAnImageWithoutAShellIsExplained(t *testing.T) {
	docker, id, err := build(t, "FROM scratch\nCOPY Dockerfile /\n")
	require.NoError(t, err)
	u := &user{T: t, spec: sandbox.Spec{Dir: sandboxtest.Folder(t, nil), Image: id, Owner: sandbox.Owner{Home: id}}}
	_, err = docker.Start(t.Context(), u.spec)
	require.ErrorContains(t, err, "the image needs /bin/sh")
	require.Empty(t, u.sandboxes())
}

func TestAFailedBuildQuotesItsOutput(t *testing.T) {
	_, _, err := build(t, "FROM "+sandboxtest.BaseImage("python")+"\nRUN printf 'no such %s\\n' package; exit 7\n")
	require.ErrorContains(t, err, "no such package")
}

func TestVariablesShowNeitherInInspectNorOnACommandLine(t *testing.T) {
	onBothBackends(t, func(u *user) {
		value := "value-" + uniqueSleep()
		u.spec.Env = []string{"TOKEN=" + value}
		require.Equal(u, value, u.run(`sleep 99 & printf %s "$TOKEN"`).Stdout)
		require.False(u, hostRuns(value))
		if info := u.sandboxes()[0]; info.Backend == sandbox.BackendDocker {
			inspected, err := exec.Command("docker", "inspect", info.ID).Output()
			require.NoError(u, err)
			require.NotContains(u, string(inspected), value)
			require.Error(u, exec.Command("docker", "logs", info.ID).Run(), "the engine keeps a log")
		}
	})
}

func TestOnlyTheImagesThatHydraBuiltAreItsOwn(t *testing.T) {
	docker, err := sandbox.NewDocker(t.Context())
	require.NoError(t, err)
	hash := fmt.Sprintf("%012x", time.Now().UnixNano()%(1<<48))
	built, builtOn, renamed := "hydranet/packages:"+hash, "hydranet/mine:"+hash, "hydranet/base:"+hash
	base, err := docker.Build(t.Context(), sandbox.Build{Context: fstest.MapFS{"Dockerfile": {Data: []byte("FROM scratch\nCOPY Dockerfile /" + hash)}}})
	require.NoError(t, err)
	_, err = docker.Build(t.Context(), sandbox.Build{Tag: built, Context: fstest.MapFS{"Dockerfile": {Data: []byte("FROM " + base)}}})
	require.NoError(t, err)
	t.Cleanup(func() { _ = exec.Command("docker", "rmi", builtOn, renamed, built).Run() })
	theirs, err := docker.Build(t.Context(), sandbox.Build{Context: fstest.MapFS{"Dockerfile": {Data: []byte("FROM " + built + "\nENV MINE=1")}}})
	require.NoError(t, err)
	require.NoError(t, errors.Join(docker.Tag(t.Context(), theirs, builtOn), docker.Tag(t.Context(), base, renamed)))

	own, err := docker.OwnImages(t.Context())
	require.NoError(t, err)
	own = slices.DeleteFunc(own, func(image sandbox.OwnImage) bool { return !strings.HasSuffix(image.Name, hash) })
	require.Len(t, own, 1)
	require.Equal(t, built, own[0].Name)
	require.NoError(t, docker.RemoveImage(t.Context(), own[0]))
	_, err = docker.Image(t.Context(), built)
	require.ErrorIs(t, err, sandbox.ErrNoImage)
	for _, name := range []string{base, builtOn, renamed} {
		_, err = docker.Image(t.Context(), name)
		require.NoError(t, err, name)
	}
}
