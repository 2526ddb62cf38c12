package executor

import (
	"os"
	"os/exec"
	"path/filepath"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"hydranet/internal/code/workspace"
	"hydranet/internal/sandbox"
	"hydranet/internal/sandbox/environment"
	"hydranet/internal/sandbox/sandboxtest"
)

func newExecutor(t testing.TB, options environment.Options) *Executor {
	checkout, state := t.TempDir(), t.TempDir()
	setup := exec.Command("sh", "-c", "git init -q && echo base >file && git add . && git -c user.name=t -c user.email=t@localhost commit -qm base")
	setup.Dir = checkout
	require.NoError(t, setup.Run())
	origin, err := workspace.Inspect(t.Context(), checkout)
	require.NoError(t, err)
	require.NoError(t, workspace.Copy(t.Context(), &origin, filepath.Join(state, "repo")))
	e := &Executor{Origin: origin, Dir: filepath.Join(state, "work"), Owner: sandbox.Owner{Home: state}}
	e.Repo, err = workspace.Open(filepath.Join(state, "repo"))
	require.NoError(t, err)
	e.Rules, err = e.Repo.Rules(origin.Base.Tree, nil)
	require.NoError(t, err)
	options.Dir = sandboxtest.Folder(t, nil)
	e.Environment, err = environment.Prepare(t.Context(), options)
	require.NoError(t, err)
	t.Cleanup(func() {
		e.Release()
		require.NoError(t, e.Repo.Close())
	})
	return e
}

func TestAWarmSandboxServesOneAttemptAtThatAttemptsTree(t *testing.T) {
	e := newExecutor(t, environment.Options{Backend: sandbox.BackendBubblewrap, Warm: 2})
	running := func() []sandbox.Info { return sandbox.List(t.Context(), e.Owner.Home) }
	tree, want := e.Origin.Base.Tree, "base\n"
	for attempt := 1; attempt <= 4; attempt++ {
		effect, err := e.Exec(t.Context(), Step{Attempt: attempt, Key: "step", Tree: tree},
			sandbox.Command{Script: "cat file /tmp/trace; echo used >/tmp/trace; echo more >>file"})
		require.NoError(t, err)
		require.Equal(t, want, effect.Stdout)
		tree, want = effect.Tree, want+"more\n"
		require.Eventually(t, func() bool { return len(running()) == attempt+2 }, time.Minute, 10*time.Millisecond)
	}

	sandbox.Sweep(t.Context(), e.Owner.Home, func(sandbox.Owner) bool { return true })
	effect, err := e.Exec(t.Context(), Step{Attempt: 5, Key: "step", Tree: tree}, sandbox.Command{Script: "cat file"})
	require.NoError(t, err, "a warm sandbox that has died is replaced")
	require.Equal(t, want, effect.Stdout)

	e.Release()
	require.Empty(t, running())
	left, err := os.ReadDir(e.Dir)
	require.NoError(t, err)
	require.Empty(t, left)
}
