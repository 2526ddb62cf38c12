package e2e

import (
	"encoding/json"
	"os/exec"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/mcp"
	"github.com/stretchr/testify/require"

	"hydranet/internal/contract"
)

func TestAnAgentSearchesRunsVerifiesAndStartsAFixOverMCP(t *testing.T) {
	u := newUser(t, "median", replies(fixMedian))
	server := exec.Command(binary, "mcp", "--repo", u.repo)
	server.Env = u.env
	session, err := mcp.NewClient(&mcp.Implementation{Name: "agent"}, nil).Connect(t.Context(), &mcp.CommandTransport{Command: server}, nil)
	require.NoError(t, err)
	defer session.Close()
	call := func(tool string, arguments map[string]any, fails bool) string {
		result, err := session.CallTool(t.Context(), &mcp.CallToolParams{Name: tool, Arguments: arguments})
		require.NoError(t, err)
		text := result.Content[0].(*mcp.TextContent).Text
		require.Equal(t, fails, result.IsError, text)
		return text
	}
	require.Contains(t, call("search", map[string]any{"query": "--median of unsorted values"}, false), `"stats.py"`)
	require.Regexp(t, `"exit_code": ?7`, call("run", map[string]any{"command": "rm stats.py; exit 7"}, false))
	require.Contains(t, call("verify", map[string]any{"base": "--help"}, true), "--help")

	var started struct{ Run string }
	require.NoError(t, json.Unmarshal([]byte(call("fix", map[string]any{"issue": "median ignores the order", "test": "python3 -m pytest -q"}, false)), &started))
	u.OK("log", "--follow", started.Run)
	var shown struct {
		Verdict contract.Verdict
		Branch  string
	}
	require.NoError(t, json.Unmarshal([]byte(call("show", map[string]any{"run": started.Run}, false)), &shown))
	require.Equal(t, contract.Verified, shown.Verdict)

	u.Write(map[string]string{"stats.py": u.Git("show", "HEAD:stats.py") + "\nUNUSED = 1\n"})
	require.Regexp(t, `"verdict": ?"failed".*target_fails`, call("verify", nil, false))
	u.Git("checkout", shown.Branch, "--", "stats.py")
	require.Regexp(t, `"verdict": ?"verified"`, call("verify", nil, false))
}
