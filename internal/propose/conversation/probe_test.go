package conversation

import (
	"testing"

	"github.com/stretchr/testify/require"

	"hydranet/internal/contract"
	"hydranet/internal/propose/model"
	"hydranet/internal/propose/model/modeltest"
)

func TestAProbeSaysWhichTurnFailed(t *testing.T) {
	const tools, text = contract.ProtocolTools, contract.ProtocolText
	call := modeltest.Response{Thinking: "hmm", ToolCalls: []model.ToolCall{{ID: "a", Name: "read", Arguments: `{"path":"word.txt"}`}}}
	answer, refusal := modeltest.Response{Content: "Marigold."}, modeltest.Response{Status: 400, Content: "no such thing"}
	for _, c := range []struct {
		protocol      contract.Protocol
		first, second modeltest.Response
		says, fails   string
	}{
		{protocol: tools, first: call, second: answer, says: "used the result"},
		{protocol: tools, first: refusal, fails: "the first turn.*no such thing"},
		{protocol: tools, first: answer, fails: "(?s)called no tool.*--protocol text"},
		{protocol: tools, first: modeltest.Response{Refused: true}, fails: "the first turn.*refusing"},
		{protocol: text, first: call, second: refusal, fails: "the second turn.*no such thing"},
		{protocol: text, first: answer, says: "the text protocol does without"},
	} {
		server := modeltest.Serve(t, func(req model.Request) modeltest.Response {
			if len(req.Messages) == 1 {
				return c.first
			}
			return c.second
		})
		said, err := Probe(t.Context(), "openai/deepseek", contract.ModelFacts{Protocol: c.protocol, Window: 8192, MaxOutput: 2048}, server.Getenv)
		if c.fails != "" {
			require.Regexp(t, c.fails, err)
			continue
		}
		require.NoError(t, err)
		require.Contains(t, said, c.says)
	}
}
