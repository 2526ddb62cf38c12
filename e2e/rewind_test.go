package e2e

import (
	"os"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"hydranet/internal/contract"
	"hydranet/internal/propose/model"
	"hydranet/internal/propose/model/modeltest"
	"hydranet/internal/runs/engine"
)

// loseHistories ends a worker, and destroys the embedded engine with its database.
func (u *user) loseHistories(worker *process) {
	worker.Kill()
	u.KillEngine()
	require.NoError(u, os.RemoveAll(engine.FilesIn(u.home).Dir))
}

func (u *user) untilAsked(times int) {
	u.Until("a person is asked", func() bool {
		return strings.Count(u.Hydra("log", "last", "--json").Stdout, `"AWAITING_APPROVAL"`) == times
	})
}

func TestWhatAPersonSaidOutlivesEveryLossOfTheHistory(t *testing.T) {
	u := newUser(t, "median", func(req model.Request) modeltest.Response {
		return replies(bash("echo 1 >> ledger.txt"), fixMedian, "Done.", bash("echo 2 >> ledger.txt"), "Done.", bash("echo 3 >> ledger.txt"))(req)
	})
	worker := u.StartFix("--approve", "final", "--reaper=false")
	u.untilAsked(1)
	u.OK("override", "last", "note-one")
	u.OK("reject", "last", "note-two")
	u.untilAsked(2)

	u.loseHistories(worker)
	u.OK("override", "last", "note-three")
	worker = u.Start("resume", "last")
	u.Until("it has been rejected again", func() bool { return strings.Contains(u.Hydra("log", "last").Stdout, "reject from") })
	u.Until("it waits", func() bool { return u.Hydra("show", "last", "--json").State == contract.Awaiting })
	u.OK("reject", "last", "note-four")
	u.Until("the model hears of that", func() bool { return u.callsFor("note-four") > 0 })
	u.Until("it waits again", func() bool { return u.Hydra("show", "last", "--json").State == contract.Awaiting })
	paid := len(u.server.Requests())
	last := prompt(u.server.Requests()[paid-1])
	for _, note := range []string{"note-one", "note-two", "note-three", "note-four"} {
		require.Equal(t, 1, strings.Count(last, note), note)
	}
	asked := map[string]bool{}
	for _, req := range u.server.Requests() {
		asked[prompt(req)] = true
	}
	require.Len(t, asked, paid, "no call is made twice")

	u.loseHistories(worker)
	worker = u.Start("resume", "last", "--json")
	u.untilAsked(3)
	u.OK("approve", "last")
	r := worker.Wait()
	u.Is(r, contract.Verified)
	require.Equal(t, "1\n2\n3", u.Git("show", r.Branch+":ledger.txt"))
	require.Len(t, u.server.Requests(), paid)
}

func TestAnOverrideOutlivesTheHistoryOfARunThatHasDoneNothingYet(t *testing.T) {
	u := newUser(t, "median", replies(fixMedian))
	c := newTeam(u)
	require.Zero(t, c.Fix("--detach").Code)
	c.OK("override", "last", "keep the ledger")
	c.loseHistories(c.serving)
	c.Serve()
	c.Join(c.Machine("mind", contract.RoleInference), c.Machine("one", contract.RoleSandbox))
	c.Until("the model is called", func() bool { return len(c.server.Requests()) > 0 })
	require.Contains(t, prompt(c.server.Requests()[0]), "keep the ledger")
}
