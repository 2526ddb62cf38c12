package model_test

import (
	"context"
	"encoding/json"
	"flag"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"hydranet/internal/propose/model"
	"hydranet/internal/propose/model/modeltest"
	"hydranet/internal/text"
)

// A fixed seed makes a failure repeatable; -rapid.seed overrides it.
var _ = flag.Set("rapid.seed", "1")

var (
	hello    = model.Request{Messages: []model.Message{{Role: model.RoleUser, Content: "hello"}}}
	readTool = model.Tool{Name: "read", Description: "Reads a file.", Schema: json.RawMessage(`{"properties":{"path":{"type":"string"}},"type":"object"}`)}
)

func eachProvider(t *testing.T, test func(t *testing.T, provider string)) {
	for _, provider := range []string{"ollama", "openai", "anthropic", "gemini", "azure"} {
		t.Run(provider, func(t *testing.T) { test(t, provider) })
	}
}

// scripted answers with each response in turn, and then with the last one.
func scripted(t *testing.T, provider string, responses ...modeltest.Response) (model.Client, *modeltest.Server) {
	var calls atomic.Int32
	server := modeltest.Serve(t, func(model.Request) modeltest.Response {
		return responses[min(int(calls.Add(1)), len(responses))-1]
	})
	idle := time.Minute
	if responses[0].Stall {
		idle = 500 * time.Millisecond
	}
	client, err := model.OpenImpatient(provider+"/m", server.Getenv, idle)
	require.NoError(t, err)
	return client, server
}

func TestAConversationWithToolsArrivesWhole(t *testing.T) {
	eachProvider(t, func(t *testing.T, provider string) {
		calls := []model.ToolCall{{ID: "c", Name: "read", Arguments: `{"path":"é.py"}`}, {ID: "d", Name: "read", Arguments: `{"path":"d.py"}`}}
		client, server := scripted(t, provider, modeltest.Response{Content: "Looking.", Thinking: "hmm", ToolCalls: calls, Usage: &model.Usage{Input: 30, CacheRead: 70, Output: 5}})
		req := model.Request{Tools: []model.Tool{readTool}, MaxOutput: 100, Messages: []model.Message{
			{Role: model.RoleSystem, Content: "Fix bugs."},
			{Role: model.RoleUser, Content: "It fails."},
			{Role: model.RoleAssistant, ToolCalls: []model.ToolCall{{ID: "a", Name: "read", Arguments: `{"path":"a.py"}`}, {ID: "b", Name: "read", Arguments: `{}`}}},
			{Role: model.RoleTool, ToolCallID: "a", Content: "x = 1"},
			{Role: model.RoleTool, ToolCallID: "b", Content: "no path"},
			{Role: model.RoleUser, Content: "Tests still fail."},
		}}
		reply, err := client.Complete(t.Context(), req)
		require.NoError(t, err)
		want := model.Reply{Content: "Looking.", ToolCalls: calls, Usage: model.Usage{Input: 30, CacheRead: 70, Output: 5}}
		if provider == "ollama" {
			want.Usage = model.Usage{Input: 100, Output: 5}
		}
		require.NotNil(t, reply.Reasoning)
		require.Positive(t, reply.Writing)
		reply.Reasoning, reply.Writing = nil, 0
		require.Equal(t, want, reply)
		got := server.Requests()[0]
		got.Window = 0
		require.Equal(t, req, got)
	})
}

func TestAnyOrderOfMessagesIsAcceptedAndNoneIsLost(t *testing.T) {
	eachProvider(t, func(t *testing.T, provider string) {
		client, server := scripted(t, provider, modeltest.Response{Content: "ok"})
		id := rapid.SampledFrom([]string{"a", "b"})
		message := rapid.Custom(func(t *rapid.T) model.Message {
			m := model.Message{
				Role:    rapid.SampledFrom([]model.Role{model.RoleSystem, model.RoleUser, model.RoleAssistant, model.RoleTool}).Draw(t, "role"),
				Content: rapid.StringMatching(`|[a-z]{8}`).Draw(t, "content"),
			}
			switch m.Role {
			case model.RoleTool:
				m.ToolCallID = id.Draw(t, "id")
			case model.RoleAssistant:
				for _, id := range rapid.SliceOfN(id, 0, 2).Draw(t, "calls") {
					m.ToolCalls = append(m.ToolCalls, model.ToolCall{ID: id, Name: "read", Arguments: "{}"})
				}
			}
			return m
		})
		rapid.Check(t, func(rt *rapid.T) {
			req := model.Request{Tools: []model.Tool{readTool}, Messages: rapid.SliceOfN(message, 0, 8).Draw(rt, "messages")}
			_, err := client.Complete(t.Context(), req)
			require.NoError(rt, err)
			requests := server.Requests()
			sent, _ := json.Marshal(requests[len(requests)-1])
			for _, m := range req.Messages {
				require.Contains(rt, string(sent), m.Content)
			}
		})
	})
}

func TestFlawedRepliesCarryNoToolCalls(t *testing.T) {
	whole := model.ToolCall{Name: "edit", Arguments: `{"path":"a.py"}`}
	cases := map[string]struct {
		response modeltest.Response
		want     model.Flaw
	}{
		"stopped for length":         {modeltest.Response{ToolCalls: []model.ToolCall{whole}, CutOff: true}, model.FlawCutOff},
		"text stopped for length":    {modeltest.Response{Content: "a.py\n<<<<<<< SEA", CutOff: true}, model.FlawCutOff},
		"cut arguments, normal stop": {modeltest.Response{ToolCalls: []model.ToolCall{whole, {Name: "edit", Arguments: `{"path":"a`}}}, model.FlawCutOff},
		"reasoning field only":       {modeltest.Response{Thinking: "the whole answer"}, model.FlawThinkingOnly},
		"think tags only":            {modeltest.Response{Content: "<think>so</think>\n"}, model.FlawThinkingOnly},
		"think tag never closed":     {modeltest.Response{Content: "<think>so"}, model.FlawThinkingOnly},
		"blank":                      {modeltest.Response{Content: " \n"}, model.FlawEmpty},
	}
	eachProvider(t, func(t *testing.T, provider string) {
		for name, c := range cases {
			client, _ := scripted(t, provider, c.response)
			reply, err := client.Complete(t.Context(), hello)
			require.NoError(t, err, name)
			if provider == "gemini" && strings.HasPrefix(name, "cut arguments") {
				c.want = model.FlawBadCall // its server parses the arguments
			}
			require.Equal(t, c.want, reply.Flaw, name)
			require.Empty(t, reply.ToolCalls, name)
			require.NotEmpty(t, reply.Flaw.Correction(), name)
			require.NotEmpty(t, reply.Flaw.Hint().Remedy, name)
		}
	})
}

func TestReasoningIsRemovedButCodeThatNamesTheTagIsNot(t *testing.T) {
	code := "a.txt\n<<<<<<< SEARCH\n</think>\n=======\n>>>>>>> REPLACE"
	for content, want := range map[string]string{
		"<think>rm it?</think>\nDone.": "Done.", "rm it?\n</think>\nDone.": "Done.", code: code,
		"rm it, or not.</think>Done.": "Done.", "[THINK]rm it?[/THINK]Done.": "Done.", "<|channel>thought\nrm it?<channel|>Done.": "Done.",
		"<|channel|>analysis<|message|>rm it?<|end|><|start|>assistant<|channel|>final<|message|>Done.<|return|>": "Done.",
		"It drops `</think>` now.": "It drops `</think>` now.",
	} {
		client, _ := scripted(t, "openai", modeltest.Response{Content: content})
		reply, err := client.Complete(t.Context(), hello)
		require.NoError(t, err)
		require.Equal(t, want, reply.Content)
	}
}

func TestToolCallsGetDistinctIDs(t *testing.T) {
	eachProvider(t, func(t *testing.T, provider string) {
		call := model.ToolCall{Name: "read", Arguments: "{}"}
		client, _ := scripted(t, provider, modeltest.Response{ToolCalls: []model.ToolCall{call, call}})
		reply, err := client.Complete(t.Context(), hello)
		require.NoError(t, err)
		require.NotEmpty(t, reply.ToolCalls[0].ID)
		require.NotEqual(t, reply.ToolCalls[0].ID, reply.ToolCalls[1].ID)
	})
}

func TestAPartialReplyIsDiscardedAndTheCallRepeated(t *testing.T) {
	for name, failure := range map[string]modeltest.Response{
		"error event": {Content: "half", StreamError: "Overloaded"},
		"hangup":      {Content: "half", Hangup: true},
		"stall":       {Content: "half", Stall: true},
		"503":         {Status: 503},
		"429":         {Status: 429, Content: "slow down"},
	} {
		t.Run(name, func(t *testing.T) {
			eachProvider(t, func(t *testing.T, provider string) {
				client, _ := scripted(t, provider, failure, modeltest.Response{Content: "whole"})
				reply, err := client.Complete(t.Context(), hello)
				require.NoError(t, err)
				require.Equal(t, "whole", reply.Content)
			})
		})
	}
}

func TestFailuresAreSortedAndRetriedInOneLayer(t *testing.T) {
	cases := []struct {
		response modeltest.Response
		kind     model.Kind
		requests int
		says     string
	}{
		{modeltest.Response{Status: 500, Content: "boom"}, model.Outage, 4, "boom"},
		{modeltest.Response{StreamError: "Overloaded"}, model.Outage, 4, "Overloaded"},
		{modeltest.Response{Status: 429, Content: "You exceeded your current quota"}, model.Outage, 1, "exceeded your current quota"},
		{modeltest.Response{Status: 429, Content: "later", RetryAfter: "259200"}, model.Outage, 1, "72h"},
		{modeltest.Response{Status: 400, Content: "Your credit balance is too low"}, model.Outage, 1, "credit"},
		{modeltest.Response{Status: 400, Content: "prompt is too long: 9 > 8"}, model.Overflow, 1, "too long"},
		{modeltest.Response{Status: 500, Content: "the input length exceeds the context length"}, model.Overflow, 1, "too long"},
		{modeltest.Response{Status: 400, Content: "m does not support tools"}, model.Rejected, 1, "--protocol text"},
		{modeltest.Response{Status: 403, Content: "your input was flagged"}, model.Rejected, 1, "reword the issue"},
		{modeltest.Response{Status: 401, Content: "no"}, model.Rejected, 1, "credentials"},
	}
	eachProvider(t, func(t *testing.T, provider string) {
		for _, c := range cases {
			client, server := scripted(t, provider, c.response)
			_, err := client.Complete(t.Context(), hello)
			require.ErrorContains(t, err, c.says)
			require.ErrorContains(t, err, "\n  ")
			require.Equal(t, c.kind, model.KindOf(err), err)
			require.Len(t, server.Requests(), c.requests, err)
		}
	})
}

func TestAPromptIsNeverTruncatedInSilence(t *testing.T) {
	long := model.Request{Messages: []model.Message{{Role: model.RoleUser, Content: strings.Repeat("total = total + price\n", 2000)}}}
	eachProvider(t, func(t *testing.T, provider string) {
		client, server := scripted(t, provider, modeltest.Response{Content: "invented", Usage: &model.Usage{Input: 2050, Output: 2}})
		tooSmall := long
		tooSmall.Window = 4096
		_, err := client.Complete(t.Context(), tooSmall)
		require.Equal(t, model.Overflow, model.KindOf(err))
		require.Empty(t, server.Requests())

		_, err = client.Complete(t.Context(), long)
		require.Equal(t, model.Overflow, model.KindOf(err))
		require.ErrorContains(t, err, "read 2050 tokens")
	})
}

func TestMissingUsageIsEstimatedAndMarked(t *testing.T) {
	eachProvider(t, func(t *testing.T, provider string) {
		client, _ := scripted(t, provider, modeltest.Response{Content: "an answer", NoUsage: true})
		reply, err := client.Complete(t.Context(), hello)
		require.NoError(t, err)
		require.Equal(t, model.Usage{Input: model.EstimateTokens(hello), Output: text.Tokens("an answer"), Estimated: true}, reply.Usage)
	})
}

func TestCancellationIsNoOutage(t *testing.T) {
	eachProvider(t, func(t *testing.T, provider string) {
		ctx, cancel := context.WithCancel(t.Context())
		server := modeltest.Serve(t, func(model.Request) modeltest.Response {
			cancel()
			return modeltest.Response{Stall: true}
		})
		client, err := model.Open(provider+"/m", server.Getenv)
		require.NoError(t, err)
		_, err = client.Complete(ctx, hello)
		require.ErrorIs(t, err, context.Canceled)
	})
}

func TestEstimatesOfPartsBoundTheWhole(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		a, b := rapid.String().Draw(t, "a"), rapid.String().Draw(t, "b")
		require.LessOrEqual(t, text.Tokens(a+b), text.Tokens(a)+text.Tokens(b))
	})
}
