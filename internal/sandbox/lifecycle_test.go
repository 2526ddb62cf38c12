package sandbox_test

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"hydranet/internal/sandbox"
)

// job is what a copy of the test binary does when it plays an owner that will be killed.
type job struct {
	Backend string
	Spec    sandbox.Spec
	Script  string
}

func TestMain(m *testing.M) {
	var j job
	if json.Unmarshal([]byte(os.Getenv("SANDBOX_TEST_JOB")), &j) != nil {
		os.Exit(m.Run())
	}
	fmt.Fprintln(os.Stderr, j.own(context.Background()))
	os.Exit(1)
}

func (j job) own(ctx context.Context) error {
	backend, err := connect(ctx, j.Backend)
	if err != nil {
		return err
	}
	box, err := backend.Start(ctx, j.Spec)
	if err != nil {
		return err
	}
	_, err = box.Exec(ctx, sandbox.Command{Script: j.Script})
	time.Sleep(time.Minute)
	return err
}

func (u *user) startOwner(script string) *exec.Cmd {
	text, err := json.Marshal(job{Backend: u.backend.Name(), Spec: u.spec, Script: script})
	require.NoError(u, err)
	owner := exec.CommandContext(u.Context(), os.Args[0])
	owner.Env, owner.Stderr = append(os.Environ(), "SANDBOX_TEST_JOB="+string(text)), os.Stderr
	require.NoError(u, owner.Start())
	u.waitForFile("started")
	require.NoError(u, os.Remove(filepath.Join(u.spec.Dir, "started")))
	return owner
}

func (u *user) sandboxes() []sandbox.Info { return sandbox.List(u.Context(), u.spec.Owner.Home) }

func (u *user) waitUntilNoneIsLeft() {
	u.Helper()
	require.Eventually(u, func() bool { return len(u.sandboxes()) == 0 }, time.Minute, 20*time.Millisecond)
}

func TestKillingTheOwnerLeavesNothingBehind(t *testing.T) {
	onBothBackends(t, func(u *user) {
		for _, script := range []string{"touch started; sleep %s", "setsid sleep %s & touch started"} {
			nap := uniqueSleep()
			owner := u.startOwner(fmt.Sprintf(script, nap))
			listed := u.sandboxes()
			require.Len(u, listed, 1)
			require.Equal(u, owner.Process.Pid, listed[0].Owner.PID)
			require.False(u, listed[0].Owner.Gone())

			require.NoError(u, owner.Process.Kill())
			require.Error(u, owner.Wait())
			require.True(u, listed[0].Owner.Gone())
			u.waitUntilNoneIsLeft()
			require.Eventually(u, func() bool { return !hostRuns(nap) }, time.Minute, 20*time.Millisecond)
		}
	})
}

func TestASandboxEndsWithItsLifetime(t *testing.T) {
	onBothBackends(t, func(u *user) {
		u.spec.Limits.Lifetime = 4 * time.Second
		u.run("sleep 999 &")
		u.waitUntilNoneIsLeft()
		require.Eventually(u, func() bool {
			_, err := u.box.Exec(u.Context(), sandbox.Command{Script: "true"})
			return errors.Is(err, sandbox.ErrGone)
		}, time.Minute, 20*time.Millisecond)
	})
}

func TestSweepRemovesOnlyTheDoomedOfOneHome(t *testing.T) {
	onBothBackends(t, func(u *user) {
		home := u.spec.Owner.Home
		start := func(home, run string) sandbox.Sandbox {
			u.spec.Owner = sandbox.Owner{Home: home, Run: run}
			return u.start()
		}
		foreign, spared, doomed := start(home+"-other", "doomed"), start(home, "spared"), start(home, "doomed")
		require.Empty(u, sandbox.Sweep(u.Context(), home, sandbox.Owner.Gone))

		removals := sandbox.Sweep(u.Context(), home, func(o sandbox.Owner) bool { return o.Run == "doomed" })
		require.Len(u, removals, 1)
		require.Equal(u, sandbox.OutcomeRemoved, removals[0].Outcome)
		require.Len(u, u.sandboxes(), 1)
		for box, alive := range map[sandbox.Sandbox]bool{foreign: true, spared: true, doomed: false} {
			result, err := box.Exec(u.Context(), sandbox.Command{Script: "true"})
			require.Equal(u, alive, err == nil && !result.Lost)
		}
	})
}

func TestClosingDuringACommandLosesItAndLeavesNothing(t *testing.T) {
	onBothBackends(t, func(u *user) {
		box, nap := u.start(), uniqueSleep()
		ended := make(chan sandbox.Result)
		go func() {
			result, _ := box.Exec(u.Context(), sandbox.Command{Script: "touch started; sleep " + nap})
			ended <- result
		}()
		u.waitForFile("started")
		require.NoError(u, box.Close())
		require.False(u, hostRuns(nap))
		require.Empty(u, u.sandboxes())
		require.True(u, (<-ended).Lost)
		_, err := box.Exec(u.Context(), sandbox.Command{Script: "true"})
		require.ErrorIs(u, err, sandbox.ErrGone)
	})
}

func TestTheFirstCommandNeverRacesTheStart(t *testing.T) {
	onBothBackends(t, func(u *user) {
		var group sync.WaitGroup
		for i := range 8 {
			group.Go(func() {
				box, err := u.backend.Start(u.Context(), u.spec)
				if !assert.NoError(u, err) {
					return
				}
				result, err := box.Exec(u.Context(), sandbox.Command{Script: fmt.Sprintf("echo %d >~/n; cat ~/n", i)})
				assert.NoError(u, err)
				assert.Equal(u, sandbox.Result{Stdout: fmt.Sprintln(i)}, result)
				assert.NoError(u, box.Close())
			})
		}
		group.Wait()
		require.Empty(u, u.sandboxes())
	})
}

func TestAWorkspaceThatIsNotWritableFailsTheHealthCheck(t *testing.T) {
	onBothBackends(t, func(u *user) {
		require.NoError(u, os.Chmod(u.spec.Dir, 0o555))
		_, err := u.backend.Start(u.Context(), u.spec)
		require.ErrorContains(u, err, "the working folder is not writable")
		require.Empty(u, u.sandboxes())
	})
}

func TestAMissingImageIsNamed(t *testing.T) {
	docker, err := sandbox.NewDocker(t.Context())
	require.NoError(t, err)
	_, err = docker.Start(t.Context(), sandbox.Spec{Dir: t.TempDir(), Image: "hydranet-test/absent"})
	require.ErrorContains(t, err, "the image hydranet-test/absent is not on the Docker engine")
}

func TestATimeoutThatRacesTheCommandsEndNeverSpoilsTheNext(t *testing.T) {
	onBothBackends(t, func(u *user) {
		for i := range 150 {
			raced := u.exec(sandbox.Command{Script: "sleep 0.002 & echo raced", Timeout: time.Duration(i+1) * 50 * time.Microsecond})
			require.False(u, raced.Lost)
			require.Contains(u, []int{0, sandbox.ExitTimedOut}, raced.ExitCode)
			next := u.run(fmt.Sprint("echo ", i))
			require.Equal(u, fmt.Sprintln(i), next.Stdout+next.Stderr)
			require.Zero(u, next.ExitCode)
		}
	})
}

func TestATimeoutThatComesBeforeTheCommandStillStopsIt(t *testing.T) {
	onBothBackends(t, func(u *user) {
		for range 10 {
			result := u.exec(sandbox.Command{Script: "sleep 999", Timeout: time.Nanosecond})
			require.Equal(u, sandbox.Result{ExitCode: sandbox.ExitTimedOut, TimedOut: true}, result)
		}
	})
}

func TestAPausedSandboxGoesOnWhereItWas(t *testing.T) {
	onBothBackends(t, func(u *user) {
		u.run("echo kept >/tmp/note; sleep 999 &")
		for _, paused := range []bool{true, true, false} {
			require.NoError(u, u.sandboxes()[0].Pause(u.Context(), paused))
			require.Eventually(u, func() bool { return (u.sandboxes()[0].State == sandbox.StatePaused) == paused }, time.Minute, 10*time.Millisecond)
		}
		require.Equal(u, sandbox.Result{Stdout: "kept\n", Background: true}, u.run("cat /tmp/note"))

		require.NoError(u, u.sandboxes()[0].Pause(u.Context(), true))
		require.NoError(u, u.sandboxes()[0].Remove(u.Context()))
		require.Empty(u, u.sandboxes())
	})
}
