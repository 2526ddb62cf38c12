package e2e

import (
	"encoding/json"
	"testing"

	"github.com/stretchr/testify/require"

	"hydranet/internal/contract"
)

// With two cores, four runs that find no node keep the others from beginning.
func TestARunWaitsForItsTurnCanBeAbortedMeanwhileAndBeginsWhenThereIsRoom(t *testing.T) {
	u := newUser(t, "median", replies(fixMedian))
	u.env = append(u.env, "GOMAXPROCS=2")
	c := newTeam(u)
	for range 4 {
		c.Start("log", c.Fix("--detach").Run, "--follow").Prints("waiting for a node")
	}
	aborted, last := c.Fix("--detach").Run, c.Fix("--detach").Run
	queued := c.Hydra("show", last, "--json")
	require.Equal(t, contract.Running, queued.State)
	require.Contains(t, queued.Reason, "waits for its turn")
	c.OK("abort", aborted)
	require.Equal(t, contract.EndedAborted, c.Hydra("show", aborted, "--json").Ending)
	require.Empty(t, c.OK("log", last, "--json"))

	c.JoinThree()
	c.Until("the five are verified", func() bool {
		var verified []contract.Status
		require.NoError(t, json.Unmarshal([]byte(c.OK("runs", "--verdict", "verified", "--json")), &verified))
		return len(verified) == 5
	})
}
