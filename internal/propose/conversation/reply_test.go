package conversation

import (
	"testing"

	"github.com/stretchr/testify/require"

	"hydranet/internal/contract"
	"hydranet/internal/propose/model"
)

func TestADiffIsAnEditThoughTheModelWasOfferedTools(t *testing.T) {
	const diff = "```diff\ndiff --git a/a.py b/a.py\n--- a/a.py\n+++ b/a.py\n@@ -1 +1 @@\n-x = 1\n+x = 2\n```"
	_, actions := Read(contract.ProtocolTools, model.Reply{Content: "The fix:\n" + diff})
	require.Len(t, actions, 1)
	require.Equal(t, contract.ActionEdit, actions[0].Kind)
	_, actions = Read(contract.ProtocolTools, model.Reply{Content: "Done. Check it with:\n```bash\npytest\n```"})
	require.Empty(t, actions)
}
