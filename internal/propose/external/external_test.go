package external

import (
	"os"
	"testing"

	"github.com/stretchr/testify/require"

	"hydranet/internal/contract"
	"hydranet/internal/propose/model"
)

func TestTheManualHasEachAgentsVersionAndWhatHoldsForIt(t *testing.T) {
	manual, err := os.ReadFile("../../../docs/agents.md")
	require.NoError(t, err)
	for name, p := range catalog() {
		crash, news := map[bool]string{true: "Resumed", false: "Replayed"}[p.Saves], map[bool]string{true: "In its session", false: "Afresh"}[p.Resumes]
		require.Regexp(t, "`"+name+"` . "+p.Version+" .* "+crash+" . "+news, string(manual))
	}
}

func TestARunKeepsTheVersionsThatItBeganWithAndHasAHeadForEachAgent(t *testing.T) {
	s := contract.Settings{Model: "openai/m", Heads: 1, Budget: contract.Budget{Attempts: 2}, Agents: []contract.Agent{{Name: "mini"}, {Name: "claude", Version: "2.0.1", Model: "anthropic/m"}}}
	require.NoError(t, Settle(&s))
	require.Equal(t, "mini-swe-agent@"+catalog()["mini-swe-agent"].Version, s.Agents[0].String())
	require.Equal(t, "claude-code@2.0.1=anthropic/m", s.Agents[1].String())
	require.Equal(t, 2, s.Heads)

	s.Agents = append(s.Agents, contract.Agent{Name: contract.OwnSearch})
	require.ErrorContains(t, Settle(&s), "only 2 attempts")
	s.Agents, s.Escalate = []contract.Agent{{Name: "codex"}}, "gemini/m"
	require.ErrorContains(t, Settle(&s), "codex cannot use gemini/m")
}

func TestATurnsActionsAreReadWhateverTheAgentCallsItsTools(t *testing.T) {
	actions, _ := lastActions([]model.Message{
		{Role: model.RoleAssistant, ToolCalls: []model.ToolCall{
			{Name: "exec_command", Arguments: `{"cmd": "pytest"}`},
			{Name: "str_replace_editor", Arguments: `{"command": "create", "path": "a.py"}`},
			{Name: "Read", Arguments: `{"file_path": "b.py"}`},
		}},
		{Role: model.RoleTool, Content: "Wall time: 0.3 seconds\nProcess exited with code 1\n"},
		{Role: model.RoleTool, Content: "created"},
		{Role: model.RoleTool, Content: "x = 1\n\n<total_tokens>1900 tokens left</total_tokens>"},
	})
	require.Len(t, actions, 3)
	require.Equal(t, Action{Kind: contract.ActionRun, Summary: "pytest", Argument: "pytest", Output: "Process exited with code 1\n", Failed: true}, actions[0])
	require.Equal(t, contract.ActionEdit, actions[1].Kind)
	require.Equal(t, []any{contract.ActionRead, "Read b.py", "x = 1"}, []any{actions[2].Kind, actions[2].Summary, actions[2].Output})
}
