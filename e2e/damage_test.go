package e2e

import (
	"bytes"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/require"

	"hydranet/internal/contract"
	"hydranet/internal/propose/model"
	"hydranet/internal/propose/model/modeltest"
	"hydranet/internal/runs/engine"
)

// suspendedUser has a run that is out of credit after its model's first turn, and that can go on.
func suspendedUser(t *testing.T, flags ...string) (*user, string) {
	var down atomic.Bool
	down.Store(true)
	u := newUser(t, "median", func(req model.Request) modeltest.Response {
		if down.Load() && turn(req) > 0 {
			return modeltest.Response{Status: 402, Content: "no credit"}
		}
		return replies(bash("echo entry >> ledger.txt"), fixMedian)(req)
	})
	r := u.Fix(flags...)
	u.IsSuspended(r, "no credit")
	down.Store(false)
	return u, filepath.Join(u.home, "runs", r.Run)
}

// spoil overwrites the middle of each file that a pattern matches, and returns a function that restores them.
func spoil(t testing.TB, pattern string) (restore func()) {
	paths, _ := filepath.Glob(pattern)
	require.NotEmpty(t, paths, pattern)
	kept := map[string][]byte{}
	for _, path := range paths {
		data, err := os.ReadFile(path)
		require.NoError(t, err)
		kept[path] = bytes.Clone(data)
		clear(data[len(data)/4 : len(data)*3/4])
		require.NoError(t, os.WriteFile(path, data, 0o600))
	}
	return func() {
		for path, data := range kept {
			require.NoError(t, os.WriteFile(path, data, 0o600))
		}
	}
}

func TestADamagedFileSuspendsARunUntilItIsRestored(t *testing.T) {
	u, dir := suspendedUser(t)
	for _, pattern := range []string{"run.json", "blobs/*", "repo.git/objects/??/*"} {
		restore := spoil(t, filepath.Join(dir, pattern))
		u.IsSuspended(u.Resume(), regexp.QuoteMeta(dir)+`\S* is damaged.*\n  \S`)
		restore()
	}
	r := u.Resume()
	u.Is(r, contract.Verified)
	require.Equal(t, "entry", u.Git("show", r.Branch+":ledger.txt"))
}

func TestARunWithDamagedTextsCanBeGivenUp(t *testing.T) {
	u, dir := suspendedUser(t)
	spoil(t, filepath.Join(dir, "blobs", "*"))
	u.IsSuspended(u.Resume(), "is damaged")
	u.Hydra("abort", "last")
	if u.Resume().State == contract.Suspended { // at its delivery, which a second abort gives up
		u.Hydra("abort", "last")
	}
	require.Equal(t, contract.Complete, u.Resume().State)
}

func TestWhatCanBeMadeAgainIsMadeAgain(t *testing.T) {
	u, dir := suspendedUser(t, "--history-limit", "40")
	for _, pattern := range []string{"steps/*", "history/*.gz", "repo.git/objects/pack/*", "repo.git/refs/heads/hydra/*", "repo.git/refs/heads/base"} {
		spoil(t, filepath.Join(dir, pattern))
	}
	u.Commit(map[string]string{"later.txt": "the checkout has moved on"})
	u.Is(u.Resume(), contract.Verified)
	spoil(t, filepath.Join(dir, "history/*.gz"))
	u.Is(u.Resume(), contract.Verified)
}

func TestLastNeverAnswersForAnOlderRun(t *testing.T) {
	u := newUser(t, "median", replies(fixMedian))
	older, newer := u.Fix(), u.Fix("--max-steps", "1")
	record := filepath.Join(u.home, "runs", newer.Run, "run.json")
	for _, damage := range []func(){func() { spoil(t, record) }, func() { require.NoError(t, os.Remove(record)) }} {
		damage()
		u.OK("gc")
		u.IsSuspended(u.Resume(), newer.Run+"/run.json is damaged.*spare copy")
	}
	mustRun(t, "cp", strings.Replace(record, "run.json", "run.spare.json", 1), record)
	require.Equal(t, newer.Run, u.Resume().Run)

	require.Equal(t, 2, u.Fix("--setup", "exit 1").Code)
	require.Contains(t, u.Resume().Stderr, "did not get through its set-up")

	killed := u.StartFix("--setup", "touch installing; sleep 3600")
	u.Until("set-up runs", func() (found bool) {
		_ = filepath.WalkDir(u.home, func(path string, _ fs.DirEntry, _ error) error {
			found = found || filepath.Base(path) == "installing"
			return nil
		})
		return found
	})
	require.Contains(t, u.Resume().Stderr, "still being set up")
	killed.Kill()
	require.Equal(t, 2, u.Fix("--model", "ollama/unknown").Code)
	u.OK("gc")
	r := u.Resume()
	require.Equal(t, 2, r.Code, r.Stdout)
	require.Contains(t, r.Stderr, "did not get through its set-up")
	u.Is(u.Hydra("resume", "--json", older.Run), contract.Verified)
}

func TestADamagedEngineDatabaseIsNamedAndEveryRunOutlivesIt(t *testing.T) {
	u, dir := suspendedUser(t, "--history-limit", "40")
	open := filepath.Base(dir)
	u.OK("override", open, "keep the ledger")
	closed := u.Fix()
	u.Is(closed, contract.Verified)
	calls := len(u.server.Requests())
	u.KillEngine()
	files := engine.FilesIn(u.home)
	require.NoError(t, os.Remove(files.Path("temporal.db-wal")))
	spoil(t, files.Path("temporal.db"))

	const named = `(?s)temporal.db is damaged.*hydra doctor --repair`
	require.Regexp(t, named, u.Fix().Stderr)
	require.Regexp(t, named, u.Hydra("doctor").Stdout)
	u.IsSuspended(u.Hydra("resume", open), named)
	repaired := u.Hydra("doctor", "--repair")
	require.Zero(t, repaired.Code, repaired.Stdout)
	require.Contains(t, repaired.Stderr, "hydra resume "+open)

	u.Is(u.Hydra("resume", "--json", closed.Run), contract.Verified)
	r := u.Hydra("resume", "--json", open)
	u.Is(r, contract.Verified)
	require.Equal(t, "entry", u.Git("show", r.Branch+":ledger.txt"))
	require.Len(t, u.server.Requests(), calls+2, "the first turn is not paid for again")
	require.Contains(t, prompt(u.server.Requests()[calls]), "keep the ledger")

	u.KillEngine()
	require.NoError(t, os.Truncate(files.Path("temporal.db"), 0))
	require.Regexp(t, named, u.Hydra("doctor").Stdout)
}
