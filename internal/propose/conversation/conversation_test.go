package conversation

import (
	"flag"
	"fmt"
	"os"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"hydranet/internal/contract"
	"hydranet/internal/propose/model"
	"hydranet/internal/runs/store"
)

func TestMain(m *testing.M) {
	_ = flag.Set("rapid.seed", "1")
	os.Exit(m.Run())
}

func TestTheFirstPromptFitsWhateverItsPartsHold(t *testing.T) {
	long := strings.Repeat("some long text, é\n", 20_000)
	dead := Dead{Attempt: 1, Hypothesis: "the cache", Why: "it circled", Failure: "KeyError", Files: []string{"cache.py"}}
	messages := Open(Task{Issue: "Title\n" + long + "the end", Guide: long, Test: "pytest", Failure: long, Kept: long, Dead: []Dead{dead, dead, dead, dead}, Rivals: []string{"the parser"}}, 6000)
	require.Less(t, model.EstimateTokens(model.Request{Messages: messages}), 6000*7/10, "there is room for retrieved code")
	for _, kept := range []string{"Title", "the end", "believed: the cache", "cache.py", "KeyError", "- the parser", "three new hypotheses"} {
		require.Contains(t, messages[1].Content, kept)
	}
}

func TestCompactionFitsAndKeepsWhatMustStand(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		room := Room(rapid.IntRange(2000, 9000).Draw(t, "room"))
		messages := append(Open(Task{Protocol: contract.ProtocolTools, Issue: "the issue"}, room), Instruction("use tabs"))
		turns := rapid.IntRange(1, 30).Draw(t, "turns")
		for i := range turns {
			id, text := fmt.Sprint("call", i), strings.Repeat("word ", rapid.IntRange(0, 3000).Draw(t, "size"))
			messages = append(messages,
				model.Message{Role: model.RoleAssistant, ToolCalls: []model.ToolCall{{ID: id, Name: "run", Arguments: encode(map[string]string{"command": "echo " + text})}}},
				model.Message{Role: model.RoleTool, ToolCallID: id, Content: text})
		}
		before := encode(messages)
		compacted := Compact(messages, room, Standing{contract.ProtocolTools, "+a changed line", []string{"use tabs"}})

		require.Equal(t, before, encode(messages), "the stored conversation is not changed")
		require.LessOrEqual(t, model.EstimateTokens(model.Request{Messages: compacted}), int(room))
		require.Contains(t, compacted[1].Content, "the issue")
		require.Equal(t, 1, strings.Count(encode(compacted), "use tabs"))
		require.Equal(t, fmt.Sprint("call", turns-1), compacted[len(compacted)-1].ToolCallID)
		for i, m := range compacted {
			if m.Role == model.RoleTool {
				require.Equal(t, m.ToolCallID, compacted[i-1].ToolCalls[0].ID, "a result follows its call")
			}
		}
		if len(compacted) < len(messages) {
			require.Contains(t, compacted[2].Content, "+a changed line")
		}
	})
}

func TestEveryToolCallGetsExactlyOneAnswer(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		var reply model.Reply
		var want, got []string
		for i := range rapid.IntRange(1, 6).Draw(t, "calls") {
			want = append(want, fmt.Sprint(i))
			reply.ToolCalls = append(reply.ToolCalls, model.ToolCall{
				ID: want[i], Name: rapid.SampledFrom([]string{"edit", "run", "read", "search", "other"}).Draw(t, "name"),
				Arguments: rapid.SampledFrom([]string{`{}`, `null`, `{"path": 1}`, `{"path": "a", "replace": "b", "command": "ls", "query": "q", "start_line": "3"}`}).Draw(t, "arguments"),
			})
		}
		_, actions := Read(contract.ProtocolTools, reply)
		for _, action := range actions {
			got = append(got, action.Calls...)
		}
		require.ElementsMatch(t, want, got)
	})
}

func TestTheTextProtocolTakesAToolCallToo(t *testing.T) {
	prose, actions := Read(contract.ProtocolText, model.Reply{Content: "Looking.\n<tool_call>\n" + `{"name": "run", "arguments": {"command": "ls"}}` + "\n</tool_call>"})
	require.Equal(t, "Looking.", prose)
	require.Equal(t, []Action{{Kind: contract.ActionRun, Summary: "ls", Argument: "ls"}}, actions)
}

func TestANewHypothesisMustDifferFromTheDead(t *testing.T) {
	dead := []string{"the cache returns stale rows"}
	weighed := Weigh("1. **Hypothesis (70%):** The cache returns stale rows.\n2. Hypothesis (10%): a clock is wrong\n- Hypothesis 3 (20%) - the query lacks a filter", dead)
	require.Equal(t, []string{"the query lacks a filter", "a clock is wrong", "The cache returns stale rows."}, []string{weighed[0].Text, weighed[1].Text, weighed[2].Text})
	require.Zero(t, weighed[2].Weight)
	require.Equal(t, "the query is wrong", Weigh("1. the cache returns stale rows\n2. the query is wrong", dead)[0].Text)
	require.Equal(t, "It needs padding.", Weigh("It needs padding.\n```js\npad(x)\n```", nil)[0].Text)
	require.Equal(t, "(none stated)", Weigh("", nil)[0].Text)
}

func TestReadAndSearchStayWithinTheirBounds(t *testing.T) {
	tree := fstest.MapFS{"src/a.py": {Data: []byte(strings.Repeat("call(x)\n", 500))}, "logo.png": {Data: []byte("\x00call(x)")}}
	text, _ := Look{Path: "/workspace/src/a.py", Start: 11}.Read(tree, 300)
	require.Regexp(t, `^src/a.py, lines 11-\d\d of 500:\ncall`, text)
	text, _ = Look{Path: "."}.Read(tree, 300)
	require.Equal(t, "logo.png\nsrc/\n", text)
	_, found := Look{Path: "../../etc/passwd"}.Read(tree, 300)
	require.False(t, found)

	text, err := Look{Query: "call("}.Search(t.Context(), tree)
	require.NoError(t, err)
	require.Contains(t, text, "src/a.py:60: call(x)\nand 440 more")
}

func TestAConversationIsReadBackByAnotherProcess(t *testing.T) {
	run := store.Run{Dir: t.TempDir()}
	messages := []model.Message{{Role: model.RoleUser, Content: "1"}, {Role: model.RoleAssistant, Content: "2"}, {Role: model.RoleUser, Content: "3"}}
	first, err := (&Transcripts{Run: run}).Save("", 0, messages[:2])
	require.NoError(t, err)
	second, err := (&Transcripts{Run: run}).Save(first, 2, messages)
	require.NoError(t, err)
	loaded, err := (&Transcripts{Run: run}).Load(second)
	require.NoError(t, err)
	require.Equal(t, messages, loaded)
}
