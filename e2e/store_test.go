package e2e

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/require"

	"hydranet/internal/batch"
	"hydranet/internal/contract"
	"hydranet/internal/disk"
	"hydranet/internal/propose/model"
	"hydranet/internal/propose/model/modeltest"
	"hydranet/internal/runs/engine"
	"hydranet/internal/runs/store/bucket/buckettest"
)

const bucketURL = "s3://" + buckettest.Name + "/team"

// Attach keeps the user's home in a bucket of its own, and returns the flags that name its server.
func (u *user) Attach() []string {
	u.env = append(u.env, buckettest.Env...)
	flags := []string{bucketURL, "--endpoint", buckettest.Start(u)}
	u.OK(append([]string{"store", "attach"}, flags...)...)
	return flags
}

// MoveHome gives the user an empty home, as on another machine.
func (u *user) MoveHome() {
	u.home = filepath.Join(u.TempDir(), "second home")
	u.env = append(slices.Clone(u.env), "HYDRA_HOME="+u.home)
	u.Cleanup(func() { u.KillEngine() })
}

func ledgerStory(req model.Request) modeltest.Response {
	return replies(bash("echo 1 >> ledger.txt"), bash("echo 2 >> ledger.txt; "+waitsFor("second")), fixMedian)(req)
}

// letGo ends a waitsFor, unless its folder has just gone.
func letGo(marker string) {
	_ = os.WriteFile(strings.TrimSuffix(marker, ".pyc")+"-over.pyc", nil, 0o644)
}

// loseTheCoordinator destroys it with its disk while a command runs, and has a second one finish the run at the same address.
func (c *team) loseTheCoordinator(bucket []string, serve func()) {
	require.Zero(c, c.Fix("--detach").Code)
	c.During("second.pyc")
	c.serving.Kill()
	c.KillEngine()
	require.NoError(c, os.RemoveAll(c.home))

	c.MoveHome()
	c.OK(append([]string{"store", "take-over"}, bucket...)...)
	serve()
	c.Until("the run has ended", func() bool {
		for _, m := range c.nodes {
			for _, marker := range m.Wrote("second.pyc") {
				letGo(marker)
			}
		}
		return c.Hydra("show", "last", "--json").State == contract.Complete
	})
	r := c.Hydra("show", "last", "--json")
	require.Equal(c, contract.Verified, r.Verdict, r.Stdout)
	require.Equal(c, "1\n2", c.Git("show", r.Branch+":ledger.txt"))
	c.Git("--git-dir", filepath.Join(c.home, "runs", r.Run, "repo.git"), "fsck", "--strict")
	require.Len(c, c.server.Requests(), 4, "no model call is repeated")
}

// The embedded engine goes with the disk, so the run goes through its stored steps again.
func TestASecondCoordinatorTakesOverFromTheBucketAlone(t *testing.T) {
	u := newUser(t, "median", ledgerStory)
	bucket := u.Attach()
	c := newTeam(u)
	c.Join(c.Machine("mind", contract.RoleInference), c.Machine("one", contract.RoleSandbox))
	c.loseTheCoordinator(bucket, func() {
		c.OK("cluster", "drain", "one") // the run waits for a seat this time, which must not change its steps' keys
		c.Serve()
		c.Until("the run waits", func() bool {
			return strings.Contains(c.Hydra("log", "last").Stdout, "waiting for a node of the role sandbox")
		})
		c.OK("cluster", "drain", "one", "--undo")
	})
}

func TestASecondCoordinatorTakesOverWithASeparateTemporalServer(t *testing.T) {
	u := newUser(t, "median", ledgerStory)
	u.UseSeparateTemporal()
	bucket := u.Attach()
	c := newTeam(u)
	c.Join(c.Machine("mind", contract.RoleInference), c.Machine("one", contract.RoleSandbox))
	c.loseTheCoordinator(bucket, func() { c.Serve() })
	manifests, _ := filepath.Glob(filepath.Join(c.home, "runs", "*", "run.json"))
	manifest, err := os.ReadFile(manifests[0])
	require.NoError(t, err)
	require.NotContains(t, string(manifest), `"rewound"`, "the history goes on")
	require.NoDirExists(t, engine.FilesIn(c.home).Dir)
}

func TestAHomeThatIsTakenOverStopsAndItsHeirHasItsRunsAndBatches(t *testing.T) {
	old := newUser(t, "median", replies(fixMedian))
	removed := old.Fix()
	bucket := old.Attach()
	old.OK("gc", "--older-than", "1ms")
	kept, report := old.Fix(), old.Batch(old.Tasks(plainTask("one")))
	serving := old.Start("serve", "--json")
	serving.Prints(`"url"`)
	require.Contains(t, old.Hydra("store", "detach").Stderr, "another hydra is working")

	heir := *old
	heir.MoveHome()
	require.Contains(t, heir.Hydra(append([]string{"store", "attach"}, bucket...)...).Stderr, "holds a home already")
	heir.OK(append([]string{"store", "take-over"}, bucket...)...)
	for _, command := range [][]string{{"log", kept.Run, "--json"}, {"diff", kept.Run}} {
		require.Equal(t, old.OK(command...), heir.OK(command...))
	}
	require.Contains(t, heir.OK("batch", "show", "last"), report.Batch)
	require.Contains(t, heir.Hydra(append([]string{"store", "take-over"}, bucket...)...).Stderr, "is the home of "+bucketURL+" already")
	require.NotContains(t, heir.OK("runs"), removed.Run)

	require.Contains(t, serving.Wait().Stderr, "has taken this home's store over")
	require.Contains(t, old.Fix().Stderr, "has taken this home's store over")
	require.Contains(t, old.Hydra("doctor").Stdout, "has taken this home's store over")
	require.Contains(t, old.Hydra("gc", "--older-than", "1ms").Stdout, "has taken this home's store over")
	require.Contains(t, old.Hydra(append([]string{"store", "take-over"}, bucket...)...).Stderr, "has runs of its own")
	old.OK("store", "detach")
	old.Is(old.Fix(), contract.Verified)

	// The same address on another server holds nothing, and the old home's cache is gone.
	require.NoError(t, disk.RemoveAll(filepath.Join(old.home, "cache")))
	bucket = heir.Attach()
	heir.MoveHome()
	heir.OK(append([]string{"store", "take-over"}, bucket...)...)
	heir.Is(heir.Hydra("fork", kept.Run, "--at", "base", "--json"), contract.Verified)
}

func TestAScheduledBatchWhoseWorkflowIsLostEndsAndSaysSo(t *testing.T) {
	u := newUser(t, "median", func(model.Request) modeltest.Response { return modeltest.Response{Delay: true} })
	serving := u.Start("serve", "--json")
	serving.Prints(`"url"`)
	u.OK("schedule", "create", "nightly", u.Tasks(plainTask("one")), "--cron", "0 2 * * *")
	u.OK("schedule", "trigger", "nightly")
	u.Until("the model is called", func() bool { return len(u.server.Requests()) > 0 })
	serving.Kill()
	u.KillEngine()
	require.NoError(t, os.RemoveAll(engine.FilesIn(u.home).Dir))

	u.Start("serve", "--json")
	u.Until("the batch has ended", func() bool { return strings.Contains(u.Hydra("batch", "show", "last").Stdout, "its workflow was lost") })
}

func TestARunIsSuspendedWhileItsBucketRefusesAndRepeatsNothing(t *testing.T) {
	u := newUser(t, "median", ledgerStory)
	u.Attach()
	worker := u.StartFix()
	u.DuringCommand("second.pyc")
	worker.Kill()

	stranger := *u
	stranger.env = append(slices.Clone(u.env), "AWS_SECRET_ACCESS_KEY=not-the-secret")
	worker = stranger.Start("resume", "last", "--json")
	u.Until("it is suspended", func() bool {
		for _, marker := range u.Working("second.pyc") {
			letGo(marker)
		}
		return worker.stdout.String() != ""
	})
	r := worker.Wait()
	require.Equal(t, contract.Suspended, r.State)
	require.Contains(t, r.Reason, "AWS_SECRET_ACCESS_KEY")

	require.Contains(t, stranger.Fix().Stderr, "AWS_SECRET_ACCESS_KEY")
	folders, _ := filepath.Glob(filepath.Join(u.home, "runs", "*"))
	require.Len(t, folders, 1, "a run that cannot be saved is not begun")

	r = u.Hydra("resume", r.Run, "--json")
	u.Is(r, contract.Verified)
	require.Equal(t, "1\n2", u.Git("show", r.Branch+":ledger.txt"))
	require.Len(t, u.server.Requests(), 4)
}

func TestOpenWorkGoesOnInItsHeirAsItWasLeft(t *testing.T) {
	var answering atomic.Bool
	u := newUser(t, "median", func(req model.Request) modeltest.Response {
		if turn(req) == 2 && !answering.Load() && !strings.Contains(prompt(req), "task done") {
			return modeltest.Response{Delay: true}
		}
		return replies(bash("echo 1 >> ledger.txt"), bash("echo 2 >> ledger.txt"), fixMedian)(req)
	})
	bucket := u.Attach()
	pinned := plainTask("pinned")
	pinned["commit"] = u.Git("rev-parse", "HEAD")
	working := u.Start("batch", u.Tasks(plainTask("done"), pinned), "--concurrency", "1", "--setup", "echo made > setup.pyc")
	u.Until("the second task is at its third call", func() bool { return u.callsFor("task pinned") == 3 })
	alone := u.StartFix()
	u.Until("the run is at its third call", func() bool { return len(u.server.Requests()) == 4+3+3 })
	u.OK("pause", "last")
	paused := u.Hydra("show", "last", "--json").Run
	working.Kill()
	alone.Kill()

	heir := *u
	heir.MoveHome()
	heir.OK(append([]string{"store", "take-over"}, bucket...)...)
	require.Contains(t, u.Hydra("override", paused, "too late").Stderr, "has taken this home's store over")
	u.KillEngine()
	require.NoError(t, disk.RemoveAll(u.home))
	answering.Store(true)

	report := heir.Batch("resume", "last")
	require.Equal(t, map[string]batch.Status{"done": batch.Resolved, "pinned": batch.Resolved}, statuses(report))
	require.NotEmpty(t, heir.Hydra("show", report.Tasks[1].Run, "--json").Branch, "its checkout and its environment are made again")
	require.Equal(t, []int{4, 5}, []int{u.callsFor("task done"), u.callsFor("task pinned")}, "only the call in flight is repeated")

	require.Contains(t, heir.OK("override", paused, "keep it short"), "is paused")
	heir.Is(heir.Hydra("resume", paused, "--json"), contract.Verified)
	require.Len(t, u.server.Requests(), 4+5+5)
}
