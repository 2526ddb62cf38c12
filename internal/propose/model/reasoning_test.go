package model_test

import (
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"testing"

	"github.com/stretchr/testify/require"

	"hydranet/internal/propose/model"
	"hydranet/internal/propose/model/modeltest"
)

// thinkers are the models whose servers want their reasoning back.
var thinkers = []string{
	"openai/gpt-6-sol", "azure/deployment", "anthropic/claude", "gemini/gemini-4", "openai/gemini-4", "openai/deepseek-v4", "openai/kimi-k3", "ollama/qwen",
}

// toolLoop is a conversation with a server that reasons before each call.
type toolLoop struct {
	*testing.T
	server   *modeltest.Server
	messages []model.Message
}

func newToolLoop(t *testing.T) *toolLoop {
	server := modeltest.Serve(t, func(req model.Request) modeltest.Response {
		id := fmt.Sprint("call", len(req.Messages))
		return modeltest.Response{Thinking: "Is it <a> & \"b\"?", Content: "Looking.", ToolCalls: []model.ToolCall{
			{ID: id + "a", Name: "read", Arguments: `{"path":"a"}`}, {ID: id + "b", Name: "read", Arguments: `{"path":"b"}`},
		}}
	})
	return &toolLoop{t, server, []model.Message{{Role: model.RoleSystem, Content: "Fix bugs."}, {Role: model.RoleUser, Content: "It fails."}}}
}

// turn goes on as a process would after a crash: with a new client, and a conversation that was stored.
// It reports which of the earlier turns reached the server with their reasoning.
func (l *toolLoop) turn(name string) (withReasoning []bool) {
	stored, err := json.Marshal(l.messages)
	require.NoError(l, err)
	l.messages = nil
	require.NoError(l, json.Unmarshal(stored, &l.messages))
	reply, err := mustOpen(l.T, name, l.server.Getenv).Complete(l.Context(), model.Request{Messages: l.messages, Tools: []model.Tool{readTool}})
	require.NoError(l, err)
	require.Equal(l, "Looking.", reply.Content)
	require.Len(l, reply.ToolCalls, 2)
	l.messages = append(l.messages, model.Message{Role: model.RoleAssistant, Content: reply.Content, ToolCalls: reply.ToolCalls, Reasoning: reply.Reasoning})
	for _, call := range reply.ToolCalls {
		l.messages = append(l.messages, model.Message{Role: model.RoleTool, ToolCallID: call.ID, Content: "x = 1"})
	}
	l.messages = append(l.messages, model.Message{Role: model.RoleUser, Content: "The tests fail."})
	requests := l.server.Requests()
	for _, m := range requests[len(requests)-1].Messages {
		if len(m.ToolCalls) > 0 {
			withReasoning = append(withReasoning, m.Reasoning != nil)
		}
	}
	return withReasoning
}

func TestReasoningGoesBackThroughTheStoreAndSurvivesAnEditedHistory(t *testing.T) {
	for _, name := range thinkers {
		t.Run(name, func(t *testing.T) {
			l := newToolLoop(t)
			l.turn(name)
			require.Equal(t, []bool{true}, l.turn(name))
			require.Equal(t, []bool{true, true}, l.turn(name))

			l.messages[1].Content = "It fails. Earlier turns were dropped."
			kept := name != "anthropic/claude" // only Anthropic binds reasoning to the history
			require.Equal(t, []bool{kept, kept, kept}, l.turn(name))
			require.Equal(t, []bool{kept, kept, kept, true}, l.turn(name))

			l.messages[2].ToolCalls[0].Arguments = `{"note":"removed"}`
			require.Equal(t, []bool{false, kept, kept, kept, kept}, l.turn(name))
		})
	}
}

func TestAnyModelCanTakeOverAnothersConversation(t *testing.T) {
	for _, first := range thinkers {
		for _, second := range thinkers {
			l := newToolLoop(t)
			l.turn(first)
			l.turn(second)
			require.Equal(t, []bool{first == second, true}, l.turn(second), "%s, then %s", first, second)
		}
	}
}

func TestReasoningThatAServerRefusesIsDroppedOnce(t *testing.T) {
	for name, state := range map[string]string{
		"anthropic/claude": `[{"type":"thinking","signature":"of another account"},{"type":"tool_use"}]`,
		"azure/deployment": `{"items":[{"type":"reasoning","id":"rs_1","encrypted_content":"of another region"}],"calls":["call2a","call2b"]}`,
		"openai/gemini-4":  `{"extras":{"0":{"google":{"thought_signature":"of another project"}}}}`,
	} {
		l := newToolLoop(t)
		l.turn(name)
		l.messages[2].Reasoning.State = state
		require.Equal(t, []bool{false}, l.turn(name), name)
		require.Equal(t, []bool{false, true}, l.turn(name), name)
	}
}

func TestMistralsOrderAndContentListAndAServerThatRefusesReasoning(t *testing.T) {
	for _, name := range []string{"openai/mistral-large", "openai/fussy"} {
		l := newToolLoop(t)
		l.turn(name)
		require.Equal(t, []bool{false}, l.turn(name))
		sent := l.server.Requests()[1].Messages
		require.Equal(t, model.Message{Role: model.RoleUser, Content: "The tests fail."}, sent[len(sent)-1])
	}
}

func TestARoutersReasoningIsJoinedAndGoesBack(t *testing.T) {
	bodies := make(chan string, 2)
	client := mustOpen(t, "openai/m", envFor(serve(t, func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		bodies <- string(body)
		for _, piece := range []string{`"text":"a"`, `"text":"b"`, `"signature":"s"`} {
			fmt.Fprintf(w, `data: {"choices":[{"delta":{"content":"x","reasoning_details":[{"type":"reasoning.text","index":0,%s}]},"finish_reason":"stop"}]}`+"\n\n", piece)
		}
	})))
	req := model.Request{Messages: hello.Messages, Tools: []model.Tool{readTool}}
	reply, err := client.Complete(t.Context(), req)
	require.NoError(t, err)
	req.Messages = append(req.Messages, model.Message{Role: model.RoleAssistant, Content: reply.Content, Reasoning: reply.Reasoning})
	_, err = client.Complete(t.Context(), req)
	require.NoError(t, err)
	<-bodies
	require.Contains(t, <-bodies, `"reasoning_details":[{"index":0,"signature":"s","text":"ab","type":"reasoning.text"}]`)
}
