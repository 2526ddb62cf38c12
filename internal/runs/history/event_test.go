package history

import (
	"testing"

	"github.com/stretchr/testify/require"

	"hydranet/internal/contract"
)

func TestWhatTheFirstReleaseSaidOnlyInWordsGetsItsField(t *testing.T) {
	seat, err := DecodeEvent([]byte(`{"type":"TOOL_RESULT","tool":"Claim","node":"a on b","summary":"inference on a on b"}`))
	require.NoError(t, err)
	require.Equal(t, contract.RoleInference, seat.Role)

	waiting, err := DecodeEvent([]byte(`{"type":"TOOL_CALLED","tool":"Claim","summary":"waiting for a node of the role sandbox: none is up on time"}`))
	require.NoError(t, err)
	require.Empty(t, waiting.Role)

	end, err := DecodeEvent([]byte(`{"type":"RUN_COMPLETE","outcome":{"ending":"out_of_budget","reason":"the budget of tokens is used up\n  raise --max-tokens to go further"}}`))
	require.NoError(t, err)
	require.Equal(t, "tokens", end.Outcome.Exhausted)
}
