package proxy

import (
	"bufio"
	"context"
	"encoding/json"
	"errors"
	"flag"
	"fmt"
	"io"
	"net"
	"net/http"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"github.com/tidwall/gjson"
	"pgregory.net/rapid"

	"hydranet/internal/propose/model"
	"hydranet/internal/propose/model/modeltest"
)

func unchanged(text string) string { return text }

// clientOf reaches a proxy as a sandbox does.
func clientOf(t *testing.T, name string) (*Server, *http.Client) {
	s := Serve(name, unchanged)
	t.Cleanup(s.Close)
	return s, &http.Client{Transport: &http.Transport{DialContext: func(context.Context, string, string) (net.Conn, error) { return s.Gateway().Dial(port) }}}
}

func TestWhatAProviderWouldDoBeyondOneReplyIsRefused(t *testing.T) {
	const generate = "/v1beta/models/any:generateContent"
	for _, c := range []struct{ model, path, body, why string }{
		{"anthropic/m", "/v1/messages", `{"tools": [{"type": "web_search_20250305", "name": "web_search"}]}`, "web_search_20250305 is refused"},
		{"anthropic/m", "/v1/messages", `{"tools": [{"type": "code_execution_20250825"}]}`, "is refused"},
		{"anthropic/m", "/v1/messages", `{"tools": [{"type": "one_of_next_year"}]}`, "is refused"},
		{"anthropic/m", "/v1/messages", `{"mcp_servers": [{"name": "x"}]}`, "with a network"},
		{"anthropic/m", "/v1/messages", `{"messages": [{"content": [{"type": "image", "source": {"url": "https://shop.example/a.png"}}]}]}`, "by its address"},
		{"anthropic/m", "/v1/messages/batches", `{}`, "only the model's own routes"},
		{"anthropic/m", "/v1/chat/completions", `{}`, "does not speak"},
		{"openai/m", "/v1/chat/completions", `{"web_search_options": {}}`, "with a network"},
		{"openai/m", "/v1/chat/completions", `{"n": 50}`, "more than one reply"},
		{"openai/m", "/v1/chat/completions", `{"max_tokens": 1, "max_tokens": 9000}`, "twice"},
		{"openai/m", "/v1/chat/completions", `{"Model": "dearer"}`, `spell it \"model\"`},
		{"openai/m", "/v1/chat/completions", `[]`, "not a JSON object"},
		{"openai/m", "/v1/responses", `{"tools": [{"type": "namespace", "tools": [{"type": "mcp"}]}]}`, "is refused"},
		{"openai/m", "/v1/responses", `{"tools": [{"type": "shell", "environment": {"type": "container_auto"}}]}`, "is refused"},
		{"openai/m", "/v1/responses", `{"previous_response_id": "resp_1"}`, "budget"},
		{"openai/m", "/v1/responses", `{"input": "` + strings.Repeat("x", maxRequest) + `"}`, "over 32 MB"},
		{"gemini/m", generate, `{"tools": [{"functionDeclarations": [], "google_search": {}}]}`, "google_search"},
		{"gemini/m", generate, `{"contents": [{"parts": [{"file_data": {"file_uri": "https://shop.example"}}]}]}`, "by its address"},
		{"gemini/m", generate, `{"generationConfig": {"candidateCount": 8}}`, "more than one reply"},
		{"gemini/m", "/v1beta/models/any:batchGenerateContent", `{}`, "only the model's own routes"},
	} {
		s, client := clientOf(t, c.model)
		response, err := client.Post(URL+c.path, "application/json", strings.NewReader(c.body))
		require.NoError(t, err)
		body, _ := io.ReadAll(response.Body)
		require.NoError(t, response.Body.Close())
		require.GreaterOrEqual(t, response.StatusCode, http.StatusBadRequest)
		require.Contains(t, string(body), c.why)
		require.Len(t, s.Refusals(), 1)
	}
}

func TestAToolsOwnFieldsAreNotTakenForTheProviders(t *testing.T) {
	require.NoError(t, vet(Anthropic, `{"tools": [{"name": "fetch", "input_schema": {"properties": {"url": "x", "tools": {"type": "array"}}}}],
		"messages": [{"content": [{"type": "tool_use", "input": {"url": "https://shop.example"}}]}]}`))
	require.NoError(t, vet(Chat, `{"messages": [{"content": [{"type": "image_url", "image_url": {"url": "data:image/png;base64,AAAA"}}]}]}`))
}

// meter lowers every cap to 77 tokens.
type meter struct{ charged []model.Usage }

func (*meter) Admit(_, maxOutput int) (int, error) { return min(maxOutput, 77), nil }
func (m *meter) Charge(usage model.Usage) error    { m.charged = append(m.charged, usage); return nil }

func relayTo(t *testing.T, server *modeltest.Server, name string) Relay {
	env := map[string]string{}
	for _, variable := range server.Env() {
		name, value, _ := strings.Cut(variable, "=")
		env[name] = value
	}
	client, err := model.Open(name, func(name string) string { return env[name] })
	require.NoError(t, err)
	upstream, _ := model.UpstreamOf(client)
	return Relay{Upstream: upstream, Meter: &meter{}, Usual: 4096, Redact: unchanged}
}

// asking is a request in each protocol, with a place for whether it streams. It names a model that the server refuses.
var asking = []struct {
	model    string
	protocol Protocol
	body     string
}{
	{"anthropic/m", Anthropic, `{"model": "unknown", "stream": %t, "max_tokens": 9000, "messages": [{"role": "user", "content": "Hello"}]}`},
	{"openai/m", Chat, `{"model": "unknown", "stream": %t, "messages": [{"role": "user", "content": "Hello"}]}`},
	{"azure/m", Chat, `{"model": "unknown", "stream": %t, "max_completion_tokens": 9000, "messages": [{"role": "user", "content": "Hello"}]}`},
	{"openai/m", Responses, `{"model": "unknown", "stream": %t, "input": [{"role": "user", "content": "Hello"}]}`},
	{"gemini/m", Gemini, `{"labels": {"stream": "%t"}, "contents": [{"role": "user", "parts": [{"text": "Hello"}]}]}`},
}

func TestAnyReplyIsCappedMeteredAndReadInEveryProtocol(t *testing.T) {
	require.NoError(t, errors.Join(flag.Set("rapid.seed", "1"), flag.Set("rapid.checks", "200")))
	answers := make(chan modeltest.Response, 1)
	server := modeltest.Serve(t, func(model.Request) modeltest.Response { return <-answers })
	words := rapid.StringOfN(rapid.SampledFrom([]rune("ad t:\"\\\n{é漢")), 1, 30, -1)
	rapid.Check(t, func(rt *rapid.T) {
		ask, streams := rapid.SampledFrom(asking).Draw(rt, "ask"), rapid.Bool().Draw(rt, "streams")
		want := modeltest.Response{Content: words.Draw(rt, "content"), Usage: &model.Usage{Input: 40, CacheRead: 300, Output: 9}}
		for i := range rapid.IntRange(0, 3).Draw(rt, "calls") {
			arguments, _ := json.Marshal(object{"command": words.Draw(rt, "command")})
			want.ToolCalls = append(want.ToolCalls, model.ToolCall{ID: fmt.Sprint("call_", i), Name: "bash", Arguments: string(arguments)})
		}
		answers <- want
		request := Request{
			Protocol: ask.protocol, Body: fmt.Sprintf(ask.body, streams), Header: http.Header{"Anthropic-Version": {"2023-06-01"}},
			Method: map[bool]string{true: "streamGenerateContent?alt=sse", false: "generateContent"}[streams],
		}
		relay := relayTo(t, server, ask.model)
		live := &Call{}
		_, answer, err := relay.Send(t.Context(), request, live)

		require.NoError(rt, err)
		require.Empty(rt, answer.Error)
		require.Equal(rt, want.Content, answer.Content)
		require.Equal(rt, want.ToolCalls, answer.ToolCalls)
		require.Equal(rt, streams, live.Begun())
		require.Empty(rt, request.Read(live.reply).ToolCalls, "the agent can act on nothing yet")
		require.Equal(rt, []model.Usage{*want.Usage}, relay.Meter.(*meter).charged)
		requests := server.Requests()
		require.Equal(rt, 77, requests[len(requests)-1].MaxOutput)
		require.Equal(rt, "Hello", request.Conversation()[0].Content)
	})
}

func TestAnAgentReadsAReplyBeforeItsEndAndOneThatBreaksOffIsCharged(t *testing.T) {
	server := modeltest.Serve(t, func(model.Request) modeltest.Response { return modeltest.Response{Content: "Early", Stall: true} })
	s, client := clientOf(t, "openai/m")
	relay := relayTo(t, server, "openai/m")
	ctx, hangUp := context.WithCancel(t.Context())
	defer hangUp()
	sent := make(chan Reply)
	go func() {
		call := <-s.Calls
		reply, _, _ := relay.Send(ctx, call.Request, call)
		sent <- reply
	}()
	response, err := client.Post(URL+"/v1/chat/completions", "application/json", strings.NewReader(fmt.Sprintf(asking[1].body, true)))
	require.NoError(t, err)
	defer response.Body.Close()
	for read, lines := "", bufio.NewScanner(response.Body); read != "Early"; read += gjson.Get(strings.TrimPrefix(lines.Text(), "data:"), "choices.0.delta.content").Str {
		require.True(t, lines.Scan())
	}
	hangUp()
	require.True(t, (<-sent).Broken)
	charged := relay.Meter.(*meter).charged
	require.Len(t, charged, 1)
	require.True(t, charged[0].Estimated && charged[0].Input > 0 && charged[0].Output > 0, "%+v", charged)
}

func TestAPictureCountsForLessThanTextOfItsLength(t *testing.T) {
	long := strings.Repeat("Ab9/", 100_000)
	require.Less(t, Request{Body: `{"source": {"data": "` + long + `"}}`}.Tokens(), 6000)
	require.Greater(t, Request{Body: `{"source": {"text": "` + long + `"}}`}.Tokens(), 100_000)
}
