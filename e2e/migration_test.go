package e2e

import (
	"database/sql"
	"encoding/json"
	"errors"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/require"

	"hydranet/internal/contract"
	"hydranet/internal/propose/demo"
	"hydranet/internal/propose/model"
	"hydranet/internal/propose/model/modeltest"
	"hydranet/internal/runs/engine"
)

const openRunsFile = recordedAt + "/open.json"

// leaveRunsOpen kills one run in each state that an outage does not lead to. It returns their ids.
func leaveRunsOpen(t *testing.T) map[string]string {
	var waiting atomic.Int32
	var hangs atomic.Bool
	u := recordedUser(t, func(req model.Request) modeltest.Response {
		if hangs.Load() && turn(req) == 2 {
			waiting.Add(1)
			<-t.Context().Done()
		}
		return fallsForTheSymptom(req)
	})
	require.NoError(t, demo.Create(t.Context(), "receipt", u.repo))
	u.env = append(u.env, "HYDRA_MODEL=ollama/scripted", "HYDRA_SANDBOX=bubblewrap")
	open := map[string]string{}
	leave := func(state string, until func(*process), flags ...string) {
		fix := u.StartFix(flags...)
		until(fix)
		open[state] = u.Hydra("show", "last", "--json").Run
		fix.Kill()
	}
	inACall := func(*process) { u.Until("the model is asked", func() bool { return waiting.Swap(0) > 0 }) }
	leave("awaiting approval", func(*process) {
		u.Until("it asks", func() bool { return u.Hydra("show", "last", "--json").State == contract.Awaiting })
	}, "--approve", "final")
	hangs.Store(true)
	leave("interrupted", inACall, "--history-limit", "40")
	leave("paused", func(fix *process) {
		inACall(fix)
		u.OK("override", "last", "look at the units")
		u.OK("pause", "last")
	})
	c := newTeam(u)
	c.Join(c.Machine("mind", contract.RoleInference), c.Machine("one", contract.RoleSandbox))
	leave("on a cluster", inACall)
	c.serving.Kill()
	for _, node := range c.nodes {
		node.running.Kill()
	}
	u.KillEngine()
	return open
}

func (u *user) eventsOf(run string) (events []contract.Event) {
	for line := range strings.Lines(u.OK("log", run, "--json")) {
		var e contract.Event
		require.NoError(u, json.Unmarshal([]byte(line), &e))
		events = append(events, e)
		require.Len(u, events, e.Seq)
	}
	return events
}

// Each file of testdata/open is a HYDRA_HOME in which a release's own binary left runs open, and is never recorded
// again. To add one, run this test with -record DIR and that binary in HYDRA_TEST_BINARY.
func TestRunsThatAReleaseLeftOpenGoOnWhereTheyStood(t *testing.T) {
	t.Parallel()
	if *record != "" {
		text, err := json.Marshal(leaveRunsOpen(t))
		require.NoError(t, err)
		require.NoError(t, os.WriteFile(openRunsFile, text, 0o600))
		packHome(t, filepath.Join(*record, "open.tar.gz"))
		return
	}
	homes, _ := filepath.Glob("testdata/open/*.tar.gz")
	require.NotEmpty(t, homes)
	for _, home := range homes {
		t.Run(filepath.Base(home), func(t *testing.T) {
			u := recordedUser(t, fallsForTheSymptom)
			mustRun(t, "tar", "-C", recordedAt, "--no-same-owner", "-xzf", home)
			var open map[string]string
			text, err := os.ReadFile(openRunsFile)
			require.NoError(t, err)
			require.NoError(t, json.Unmarshal(text, &open))
			finishes := func(state string, goOn func(run string)) {
				run := open[state]
				before, asked := u.eventsOf(run), len(u.server.Requests())
				goOn(run)
				u.Is(u.Hydra("resume", run, "--json"), contract.Verified)
				after, calls := u.eventsOf(run), 0
				require.Equal(t, before, after[:len(before)], state)
				for _, e := range after[len(before):] {
					require.False(t, e.Tool == contract.Baseline || e.Type == contract.AwaitingApproval, "%s, %s is repeated", state, e.Summary)
					if e.Type == contract.AgentThought {
						calls++
					}
				}
				requests := u.server.Requests()[asked:]
				if require.Len(t, requests, calls, state); state != "awaiting approval" {
					require.Equal(t, 2, turn(requests[0]), "%s, the conversation does not go on", state)
					require.Equal(t, state == "paused", strings.Contains(prompt(requests[0]), "look at the units"))
				}
				require.Contains(t, u.Git("diff", "HEAD", "hydra/fix-"+run), "shop/units.py")
			}
			finishes("awaiting approval", func(run string) { u.OK("approve", run) })
			finishes("interrupted", func(string) {})
			finishes("paused", func(run string) { require.Equal(t, contract.Paused, u.Hydra("show", run, "--json").State) })
			finishes("on a cluster", func(string) {
				u.env = append(u.env, "HYDRA_SANDBOX=bubblewrap")
				c := newTeam(u)
				c.Join(c.Machine("mind-2", contract.RoleInference), c.Machine("one-2", contract.RoleSandbox))
			})
		})
	}
}

// The changes undo what Temporal's SQLite schema gained after its version 0.6.
func TestAnEngineDatabaseOfAnOlderSchemaIsUpgradedWithItsRuns(t *testing.T) {
	var down atomic.Bool
	down.Store(true)
	u := newUser(t, "receipt", whileDown(&down))
	require.Equal(t, 75, u.Fix().Code)
	before := u.Events()
	u.KillEngine()
	files := engine.FilesIn(u.home)
	db, err := sql.Open("sqlite", files.Path(engine.DatabaseFile))
	require.NoError(t, err)
	_, err = db.Exec(`DROP TABLE current_chasm_executions; DROP TABLE tasks_v2; DROP TABLE task_queues_v2; DROP TABLE chasm_node_maps;
		ALTER TABLE current_executions DROP COLUMN data; ALTER TABLE current_executions DROP COLUMN data_encoding`)
	require.NoError(t, errors.Join(err, db.Close()))

	require.NoError(t, os.WriteFile(files.Path(engine.SchemaFile), []byte("99.0/0.1\n"), 0o600))
	require.Contains(t, u.Resume().Stderr, "use the hydra that wrote it")
	require.NoError(t, os.WriteFile(files.Path(engine.SchemaFile), []byte("0.6/0.1\n"), 0o600))
	down.Store(false)
	u.Is(u.Resume(), contract.Verified)
	require.Equal(t, before, u.Events()[:len(before)])
}
