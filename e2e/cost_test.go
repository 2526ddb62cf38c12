package e2e

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"hydranet/internal/batch"
	"hydranet/internal/propose/model"
	"hydranet/internal/propose/model/modeltest"
)

func TestABatchOnNodesChargesARefusedTaskAndSaysThatItsCostIsUnknown(t *testing.T) {
	c := newTeam(newUser(t, "median", func(req model.Request) modeltest.Response {
		if strings.Contains(prompt(req), "task refused") {
			return modeltest.Response{Status: 400, Content: "your input was flagged"}
		}
		return replies(fixMedian)(req)
	}))
	c.JoinThree()
	r := c.Batch(c.Tasks(plainTask("refused"), plainTask("fixed")), "--model", "gemini/new", "--protocol", "text", "--total-cost", "5")

	require.Equal(t, batch.Resolved, r.Tasks[1].Status)
	var sent int
	for _, req := range c.server.Requests() {
		if strings.Contains(prompt(req), "task refused") {
			sent += model.EstimateTokens(req)
		}
	}
	require.Positive(t, sent)
	require.Equal(t, sent, r.Tasks[0].Spent.Tokens)
	require.True(t, r.Spent.CostUnknown)
	require.Contains(t, c.OK("batch", "show", r.Batch), "cost unknown")
	require.Contains(t, c.OK("show", r.Tasks[1].Run), "cost unknown")
}
