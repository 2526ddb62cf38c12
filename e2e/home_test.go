package e2e

import (
	"encoding/json"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/gofrs/flock"
	"github.com/stretchr/testify/require"

	"hydranet/internal/batch"
	"hydranet/internal/contract"
	"hydranet/internal/disk"
	"hydranet/internal/propose/demo"
	"hydranet/internal/propose/model"
	"hydranet/internal/propose/model/modeltest"
)

// A run remembers where its repository and its tools are. So a recorded home is always at this path, and uses only the
// system's Python.
const recordedAt = "/tmp/hydranet-recorded-home"

// transcript is what the commands that read printed when a home was recorded, and a token that was made then.
type transcript struct {
	Token   string
	Printed map[string]string
}

// whileDown makes the model run out of credit after its first turn.
func whileDown(down *atomic.Bool) script {
	return func(req model.Request) modeltest.Response {
		if down.Load() && turn(req) > 0 {
			return modeltest.Response{Status: 402, Content: "no credit"}
		}
		return fallsForTheSymptom(req)
	}
}

// recordedUser is the user of a recorded home.
func recordedUser(t *testing.T, model script) *user {
	lock := flock.New(recordedAt+".lock", flock.SetPermissions(0o644))
	require.NoError(t, lock.Lock())
	u := &user{TB: t, home: recordedAt + "/home", repo: recordedAt + "/repo"}
	t.Cleanup(func() { u.KillEngine(); _ = disk.RemoveAll(recordedAt); _ = lock.Close() })
	require.NoError(t, disk.RemoveAll(recordedAt))
	require.NoError(t, os.Mkdir(recordedAt, 0o755))
	u.server = modeltest.Serve(t, model)
	u.env = append(u.server.Env(), "PATH=/usr/bin:/bin", "HOME="+recordedAt, "HYDRA_HOME="+u.home)
	return u
}

// fill stores one of everything: settings, an index, a finished and a suspended run, a finished and a suspended batch,
// a schedule, a token and a cluster.
func (u *user) fill(down *atomic.Bool) {
	require.NoError(u, demo.Create(u.Context(), "receipt", u.repo))
	require.NoError(u, os.Mkdir(u.home, 0o700))
	require.NoError(u, os.WriteFile(u.home+"/hydra.config.json", []byte(`{"version": 1, "model": "ollama/scripted", "sandbox": "bubblewrap"}`), 0o600))
	u.OK("index", "--repo", u.repo)
	fixed := u.Fix()
	u.Is(fixed, contract.Verified)
	tasks := u.Tasks(object{"id": "receipt", "repo": "repo", "issue": "repo/ISSUE.md"})
	first := u.Batch(tasks)
	down.Store(true)
	u.report(u.Hydra("batch", "--json", tasks), 75)
	require.Equal(u, 75, u.Fix().Code)
	down.Store(false)
	u.OK("schedule", "create", "nightly", tasks, "--cron", "0 2 * * *", "--time-zone", "Europe/Berlin")
	u.OK("schedule", "pause", "nightly")
	u.OK("cluster", "init", "--listen", "127.0.0.1:0")

	kept := transcript{Token: caller{user: u}.As("--role", "viewer", "--expires", "876000h").token, Printed: map[string]string{}}
	for _, line := range []string{
		"runs", "show " + fixed.Run, "log " + fixed.Run, "diff " + fixed.Run, "log last", "batch show " + first.Batch, "schedule list", "cluster status", "index-status --repo " + u.repo,
	} {
		kept.Printed[line] = u.OK(append(strings.Fields(line), "--json")...)
	}
	text, err := json.Marshal(kept)
	require.NoError(u, err)
	require.NoError(u, os.WriteFile(recordedAt+"/transcript.json", text, 0o600))
	u.KillEngine()
}

func packHome(t *testing.T, archive string) {
	require.NoError(t, os.MkdirAll(filepath.Dir(archive), 0o755))
	mustRun(t, "tar", "-C", recordedAt, "--exclude=*.log", "--exclude=*.sample", "-czf", archive, ".")
}

// holds checks that a value of today has all that a recorded one had. It may have further fields.
func holds(t testing.TB, recorded, now any, where string) {
	switch recorded := recorded.(type) {
	case map[string]any:
		require.IsType(t, recorded, now, where)
		for key, value := range recorded {
			holds(t, value, now.(map[string]any)[key], where+"."+key)
		}
	case []any:
		require.Len(t, now, len(recorded), where)
		for i, value := range recorded {
			holds(t, value, now.([]any)[i], where)
		}
	default:
		require.Equal(t, recorded, now, where)
	}
}

func values(t testing.TB, text string) (all []any) {
	for decoder := json.NewDecoder(strings.NewReader(text)); decoder.More(); {
		all = append(all, nil)
		require.NoError(t, decoder.Decode(&all[len(all)-1]))
	}
	return all
}

// Each file of testdata/homes is a HYDRA_HOME as a release left it, and is never recorded again. To add one, run this
// test with -record DIR. The keys inside were made for it, and open nothing else.
func TestTheHomeOfEveryReleaseOpensWhole(t *testing.T) {
	t.Parallel()
	var down atomic.Bool
	homes, _ := filepath.Glob("testdata/homes/*.tar.gz")
	if *record != "" {
		homes = []string{filepath.Join(*record, "home.tar.gz")}
		t.Run("recording", func(t *testing.T) {
			recordedUser(t, whileDown(&down)).fill(&down)
			packHome(t, homes[0])
		})
	}
	require.NotEmpty(t, homes)
	for _, home := range homes {
		t.Run(filepath.Base(home), func(t *testing.T) {
			u := recordedUser(t, whileDown(&down))
			mustRun(t, "tar", "-C", recordedAt, "--no-same-owner", "-xzf", home)
			var kept transcript
			text, err := os.ReadFile(recordedAt + "/transcript.json")
			require.NoError(t, err)
			require.NoError(t, json.Unmarshal(text, &kept))
			require.NotEmpty(t, kept.Printed)
			for line, printed := range kept.Printed {
				holds(t, values(t, printed), values(t, u.OK(append(strings.Fields(line), "--json")...)), line)
			}

			require.Contains(t, u.OK("show", "last", "--json"), `"doubts":[]`)
			resumed := u.Resume()
			u.Is(resumed, contract.Verified)
			require.Equal(t, 1, resumed.Firings)
			second := u.Batch("resume", "last")
			require.Equal(t, map[batch.Status]int{batch.Resolved: 1}, second.Counts)
			require.NotNil(t, second.Comparison)
			require.Contains(t, u.OK("search", "--repo", u.repo, "to_minor"), "shop/units.py")
			u.OK("cluster", "init", "--listen", "127.0.0.1:"+lowPort(t)) // the recorded port may be taken
			viewer := u.ServeAPI()
			viewer.token = kept.Token
			status, body := viewer.Try("listRuns", nil)
			require.Equal(t, 200, status, body)
		})
	}
}
