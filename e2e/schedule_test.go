package e2e

import (
	"encoding/json"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"hydranet/internal/batch"
	"hydranet/internal/propose/model"
	"hydranet/internal/propose/model/modeltest"
	"hydranet/internal/runs"
	"hydranet/internal/runs/store"
)

// Batches waits until that many have ended, and returns them, oldest first.
func (u *user) Batches(count int) (reports []batch.Report) {
	home, err := store.OpenHome(u.home)
	require.NoError(u, err)
	u.Until("enough batches have ended", func() bool {
		reports = nil
		for _, b := range batch.All(home) {
			if report, err := b.FinalReport(); err == nil {
				reports = append(reports, report)
			}
		}
		return len(reports) >= count
	})
	return reports
}

func (u *user) Schedules() (listed []runs.Schedule) {
	require.NoError(u, json.Unmarshal([]byte(u.OK("schedule", "list", "--json")), &listed))
	return listed
}

func TestAScheduleFiresByItselfNeverOverlapsAndItsBatchSurvivesAKill(t *testing.T) {
	var later atomic.Bool
	u := newUser(t, "median", func(req model.Request) modeltest.Response {
		switch first := strings.Contains(prompt(req), "task first"); {
		case first == later.Load():
			return say("Done.")
		case first:
			return replies(bash("touch /tmp/first"), bash("echo entry >> ledger.txt; test ! -e /tmp/first || sleep 3600"), fixMedian)(req)
		}
		return replies(fixMedian)(req)
	})
	serve := func() *process { p := u.Start("serve", "--json"); p.Prints("url"); return p }
	server := serve()
	created := u.Hydra("schedule", "create", "nightly", u.Tasks(plainTask("second"), plainTask("first")), "--cron", "@every 2s", "--concurrency", "1", "--max-attempts", "1", "--max-steps", "6")
	require.Zero(t, created.Code, created.Stderr)
	require.NotContains(t, created.Stderr, "warning")
	u.DuringCommand("ledger.txt")
	u.Until("a time is skipped", func() bool { return u.Schedules()[0].Skipped > 0 })
	require.Contains(t, u.Hydra("schedule", "trigger", "nightly").Stderr, "never overlap")
	u.OK("schedule", "pause", "nightly")
	finished := u.callsFor("task second")
	server.Kill()
	u.KillEngine()

	serve()
	night := u.Batches(1)[0]
	require.Equal(t, map[string]batch.Status{"first": batch.Resolved, "second": batch.Unresolved}, statuses(night))
	require.Equal(t, []int{finished, 3}, []int{u.callsFor("task second"), u.callsFor("task first")})

	u.RecordBatch("batch-scheduled", night.Batch)

	later.Store(true)
	u.Until("the schedule is free", func() bool { return u.Hydra("schedule", "trigger", "nightly").Code == 0 })
	next := u.Batches(2)[1]
	require.Equal(t, &batch.Comparison{Previous: night.Batch, Agent: "hydra", Fixed: []string{"second"}, Regressed: []string{"first"}, Tokens: next.Spent.Tokens - night.Spent.Tokens}, next.Comparison)
	require.Positive(t, next.Missed)
	require.Regexp(t, `regressed +first`, u.OK("batch", "show", "last"))
	require.Equal(t, []any{true, 2}, []any{u.Schedules()[0].Paused, u.Schedules()[0].Started})
	u.OK("schedule", "delete", "nightly")
	require.Empty(t, u.Schedules())
}

func TestAScheduleWarnsOfAServerThatCannotRunItAndReportsAMissedTime(t *testing.T) {
	u := newUser(t, "median", replies(fixMedian))
	file := u.Tasks(plainTask("a"))
	create := func(name string, flags ...string) result {
		return u.Hydra(append([]string{"schedule", "create", name, file, "--json"}, flags...)...)
	}
	for want, flags := range map[string][]string{
		"--cron is missing": nil, `--cron "61 * * * *" is refused`: {"--cron", "61 * * * *"}, "no time zone": {"--cron", "@daily", "--time-zone", "Mars/Olympus"},
	} {
		require.Contains(t, create("bad", flags...).Stderr, want)
	}
	tokyo := create("tokyo", "--cron", "30 2 * * *", "--time-zone", "Asia/Tokyo")
	require.Contains(t, tokyo.Stderr, "no server is running")
	require.Equal(t, "17:30", u.Schedules()[0].Next.UTC().Format("15:04"))
	require.Contains(t, create("tokyo", "--cron", "@daily").Stderr, "already")
	require.Equal(t, "tokyo\n:4\n", u.OK("__complete", "schedule", "pause", ""))
	u.OK("schedule", "delete", "tokyo")
	require.Contains(t, create("never", "--cron", "0 0 31 2 *").Stderr, "no date fits")
	u.OK("schedule", "delete", "never")

	require.Zero(t, create("often", "--cron", "@every 3s", "--late", "10s").Code)
	u.KillEngine()
	time.Sleep(17 * time.Second) // what is missed is time itself
	u.Until("the missed times are counted", func() bool { return u.Schedules()[0].Missed > 0 })
	u.OK("schedule", "delete", "often")

	u.env = append(u.env, "OLLAMA_HOST="+deadAddress(t))
	u.Start("serve", "--json").Prints("url")
	u.env = u.env[:len(u.env)-1]
	require.Contains(t, create("blind", "--cron", "@daily").Stderr, "warning: the server could not run this batch now: Ollama at")
}
