package e2e

import (
	"encoding/json"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"hydranet/internal/contract"
	"hydranet/internal/runs"
)

// GC runs `hydra gc`, and returns what is left by kind.
func (u *user) GC(flags ...string) map[string]runs.Usage {
	u.Helper()
	var collected runs.Collected
	require.NoError(u, json.Unmarshal([]byte(u.OK(append([]string{"gc", "--json"}, flags...)...)), &collected))
	usage := map[string]runs.Usage{}
	for _, each := range collected.Usage {
		usage[each.Kind] = each
	}
	return usage
}

// notImages are the kinds that a test may free: the Docker engine's images are those of other tests too.
const notImages = "environments,index,baselines,objects,slices,checkouts,mirrors"

// installs is a set-up that leaves 10 MB under a name.
func installs(name string) string { return "head -c 10000000 /dev/zero >" + name + ".bin" }

// Installed returns the names that such set-ups have left in the cache.
func (u *user) Installed() (names []string) {
	paths, _ := filepath.Glob(filepath.Join(u.home, "cache", "environments", "[0-9a-f]*", "files", "*.bin"))
	for _, path := range paths {
		names = append(names, strings.TrimSuffix(filepath.Base(path), ".bin"))
	}
	return slices.Sorted(slices.Values(names))
}

func TestAnOpenRunKeepsItsEnvironmentAndAForkOfAClosedOneMakesItAgain(t *testing.T) {
	u, _ := suspendedUser(t, "--setup", installs("run"), "--suite", "test -s run.bin && python3 -m pytest")
	left := u.GC("--free", notImages)
	require.Equal(t, []string{"run"}, u.Installed())
	require.Greater(t, left["environments"].InUse, int64(10e6))
	require.Zero(t, left["baselines"].Count)
	require.Positive(t, left["index"].Freed)

	require.NoError(t, os.RemoveAll(filepath.Join(u.home, "cache")))
	closed := u.Resume()
	u.Is(closed, contract.Verified)
	require.Greater(t, u.GC("--free", notImages, "--dry-run", "--older-than", "0s")["environments"].Freed, int64(10e6))
	require.Equal(t, []string{"run"}, u.Installed())
	require.Regexp(t, `(?s)environment \S+: removed.*environments +0 `, u.OK("gc", "--free", notImages))
	require.Empty(t, u.Installed())

	fork := u.Hydra("fork", closed.Run, "--json", "--at", "base")
	u.Is(fork, contract.Verified)
	require.Contains(t, fork.Stderr, "prepared again")
}

func TestTheCacheDropsWhatWasLeastUsedAndIsNotInUse(t *testing.T) {
	u := newUser(t, "median", noModel)
	u.Git("rm", "-rq", ".")
	u.Commit(map[string]string{"README": "a project of no language"})
	use := func(name, command string) *process {
		return u.Start("sandbox", "run", "--repo", u.repo, "--setup", installs(name), command)
	}
	busy := use("busy", "touch started; sleep 3600")
	u.DuringCommand("started")
	for _, name := range []string{"first", "second", "first"} {
		require.Zero(t, use(name, "true").Wait().Code)
	}
	u.env = append(u.env, "HYDRA_CACHE_LIMIT=25m")
	u.GC()
	require.Equal(t, []string{"busy", "first"}, u.Installed())

	busy.Kill()
	u.env = append(u.env, "HYDRA_CACHE_LIMIT=16m")
	require.NoError(t, os.RemoveAll(filepath.Join(u.home, "cache", ".maintained"))) // as if ten minutes had passed
	u.Start("serve")
	u.Until("the server has trimmed the cache", func() bool { return slices.Equal(u.Installed(), []string{"first"}) })
}

func TestABatchsCheckoutStaysAsLongAsItsRuns(t *testing.T) {
	u := newUser(t, "median", replies(fixMedian))
	task := plainTask("a")
	task["repo"], task["commit"] = "file://"+u.repo, u.Git("rev-parse", "HEAD")
	u.Batch(u.Tasks(task))
	left := u.GC("--free", notImages+",engine")
	require.Equal(t, []int{1, 1}, []int{left["checkouts"].Count, left["mirrors"].Count})
	u.Until("the histories are gone", func() bool {
		u.GC("--free", "engine")
		return !strings.Contains(u.temporal("workflow", "list"), "hydra-")
	})
	u.Is(u.Resume(), contract.Verified)
	require.NotEmpty(t, u.Events(contract.RunComplete))
	u.Is(u.Hydra("fork", "last", "--json", "--at", "base"), contract.Verified)

	left = u.GC("--older-than", "0s", "--free", notImages)
	require.Equal(t, []int{0, 0, 0, 1}, []int{left["checkouts"].Count, left["mirrors"].Count, left["runs"].Count, left["batches"].Count})
	u.env = append(u.env, "HYDRA_KEEP_RUNS=1ms")
	require.Zero(t, u.GC()["batches"].Count)
}

func TestTheNextRunClearsTheFoldersOfOneThatCrashed(t *testing.T) {
	u := newUser(t, "median", replies(bash("touch started; sleep 3600")))
	crashed := u.StartFix()
	u.DuringCommand("started")
	crashed.Kill()
	require.Contains(t, u.OK("gc", "--dry-run"), "would be removed")
	u.OK("sandbox", "run", "--repo", u.repo, "true")
	u.LeftNothing()
}
